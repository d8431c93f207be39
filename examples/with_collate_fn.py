"""The views are made in DataLoader workers."""

from torch.utils.data import DataLoader, default_collate
from torchvision.transforms import v2

import demo
import vita_aug


def main() -> float:
    model, optimiser = demo.model_and_optimiser()
    # Unlike a lambda, a Compose can be sent to spawned workers.
    collate = v2.Compose([default_collate, vita_aug.MultiSourceBatch(mean=demo.MEAN, std=demo.STD)])
    options = {"num_workers": 2, "persistent_workers": True, "collate_fn": collate}
    loader = DataLoader(demo.Digits(), demo.BATCH_SIZE, shuffle=True, **options)
    for _ in range(demo.EPOCHS):
        for batch in loader:
            demo.descend(optimiser, batch.loss(model(batch.images)))
    return demo.report(model)


if __name__ == "__main__":
    main()
