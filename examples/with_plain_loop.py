"""The full method in a plain loop, where the model picks the harder of two draws."""

from torch.utils.data import DataLoader

import demo
import vita_aug


def main() -> float:
    model, optimiser = demo.model_and_optimiser()
    multi = vita_aug.MultiSourceBatch(model=model, mean=demo.MEAN, std=demo.STD)
    for _ in range(demo.EPOCHS):
        for x, y in DataLoader(demo.Digits(), demo.BATCH_SIZE, shuffle=True):
            batch = multi(x, y)
            demo.descend(optimiser, batch.loss(model(batch.images)))
    return demo.report(model)


if __name__ == "__main__":
    main()
