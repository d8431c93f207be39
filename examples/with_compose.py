"""One image at a time, inside a data set's transform."""

from torch.nn import functional as F
from torch.utils.data import DataLoader
from torchvision.transforms import v2

import demo
import vita_aug


def main() -> float:
    model, optimiser = demo.model_and_optimiser()
    dataset = demo.Digits(v2.Compose([vita_aug.VitaTransform(), demo.to_normalised]))
    for _ in range(demo.EPOCHS):
        for x, y in DataLoader(dataset, demo.BATCH_SIZE, shuffle=True):
            demo.descend(optimiser, F.cross_entropy(model(x), y))
    return demo.report(model)


if __name__ == "__main__":
    main()
