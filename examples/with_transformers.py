"""With the transformers `Trainer`, whose models return an object with `.logits`."""

from typing import Any

import transformers

import demo
import vita_aug


class VitaTrainer(transformers.Trainer):
    def __init__(self, *args: Any, multi: vita_aug.MultiSourceBatch, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.multi = multi
        self.model_accepts_loss_kwargs = False  # so that it averages over accumulated batches

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **_: Any) -> Any:
        batch = self.multi.train(model.training)(inputs)
        outputs = model(batch.images)
        loss = batch.loss(outputs, label_smoothing=self.args.label_smoothing_factor)
        return (loss, outputs) if return_outputs else loss


def main() -> float:
    config = transformers.ResNetConfig(
        embedding_size=32, hidden_sizes=[32], depths=[1], layer_type="basic", num_labels=10
    )
    model = transformers.ResNetForImageClassification(config)
    settings = transformers.TrainingArguments(
        "runs/transformers",
        num_train_epochs=demo.EPOCHS,
        per_device_train_batch_size=demo.BATCH_SIZE,
        learning_rate=demo.LEARNING_RATE,
        report_to="none",
    )
    multi = vita_aug.MultiSourceBatch(model=model, mean=demo.MEAN, std=demo.STD)
    trainer = VitaTrainer(model, settings, train_dataset=demo.DigitDicts(), multi=multi)
    trainer.train()
    print(trainer.evaluate(demo.DigitDicts()))
    return demo.report(model)


if __name__ == "__main__":
    main()
