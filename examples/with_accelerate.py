"""With Accelerate, on dict batches."""

from accelerate import Accelerator
from torch.utils.data import DataLoader

import demo
import vita_aug


def main() -> float:
    accelerator = Accelerator()
    loader = DataLoader(demo.DigitDicts(), demo.BATCH_SIZE, shuffle=True)
    model, optimiser, loader = accelerator.prepare(*demo.model_and_optimiser(), loader)
    multi = vita_aug.MultiSourceBatch(model=model, mean=demo.MEAN, std=demo.STD)
    accelerator.register_for_checkpointing(multi)
    for _ in range(demo.EPOCHS):
        for inputs in loader:
            batch = multi(inputs)
            accelerator.backward(batch.loss(model(batch.images)))
            optimiser.step()
            optimiser.zero_grad()
    return demo.report(model)


if __name__ == "__main__":
    main()
