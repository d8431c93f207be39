"""Regression: your criterion fits the labels, and also draws the views together."""

import torch
from torch import nn

import demo
import vita_aug
from classifiers import pilot


def main() -> list[float]:
    model = pilot(classes=1, width=8)
    optimiser, losses = torch.optim.Adam(model.parameters(), demo.LEARNING_RATE), []
    multi, criterion = vita_aug.MultiSourceBatch(), nn.MSELoss()
    for x, y in demo.digit_batches(40):
        batch = multi(x, y.float())
        losses.append(demo.descend(optimiser, batch.loss(model(batch.images), criterion=criterion)))
    return demo.summarised(losses)


if __name__ == "__main__":
    main()
