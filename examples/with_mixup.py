"""After MixUp or CutMix, with their soft labels."""

from torch.utils.data import DataLoader
from torchvision.transforms import v2

import demo
import vita_aug


def main() -> float:
    model, optimiser = demo.model_and_optimiser()
    mix = v2.RandomChoice([kind(alpha=0.2, num_classes=10) for kind in (v2.MixUp, v2.CutMix)])
    multi = vita_aug.MultiSourceBatch(mean=demo.MEAN, std=demo.STD)
    for _ in range(demo.EPOCHS):
        for x, y in DataLoader(demo.Digits(), demo.BATCH_SIZE, shuffle=True):
            batch = multi(mix(x, y))
            demo.descend(optimiser, batch.loss(model(batch.images)))
    return demo.report(model)


if __name__ == "__main__":
    main()
