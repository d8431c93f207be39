"""On timm's normalised, prefetched and randomly erased batches, with its loss."""

from timm.data import create_loader
from timm.loss import LabelSmoothingCrossEntropy

import demo
import vita_aug
from vita_aug.precision import default_device


def main() -> float:
    model, optimiser = demo.model_and_optimiser()
    model.to(default_device())
    loader = create_loader(
        demo.Digits(),
        (3, 16, 16),
        demo.BATCH_SIZE,
        is_training=True,
        scale=(0.8, 1),
        hflip=0,
        re_prob=0.25,
        re_mode="pixel",
        mean=demo.MEAN,
        std=demo.STD,
        device=default_device(),
    )
    criterion = LabelSmoothingCrossEntropy()
    multi = vita_aug.MultiSourceBatch(mean=demo.MEAN, std=demo.STD)
    for _ in range(demo.EPOCHS):
        for x, y in loader:
            batch = multi(x, y)
            demo.descend(optimiser, batch.loss(model(batch.images), criterion=criterion))
    return demo.report(model)


if __name__ == "__main__":
    main()
