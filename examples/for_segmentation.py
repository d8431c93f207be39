"""Segmentation: the masks come back untouched, and the loss is for each pixel."""

import torch
from torch import nn

import demo
import vita_aug
from classifiers import conv_block


def main() -> list[float]:
    model = nn.Sequential(*conv_block(3, 8), nn.Conv2d(8, 2, 3, padding=1))
    optimiser, losses = torch.optim.Adam(model.parameters(), 0.02), []
    multi = vita_aug.MultiSourceBatch()
    for x, _ in demo.digit_batches(40):
        masks = (x[:, 0] > 0.5).long()  # ink or paper
        masks[:, 0] = 255  # an unlabelled rim
        batch = multi(x, masks)
        losses.append(demo.descend(optimiser, batch.loss(model(batch.images), ignore_index=255)))
    return demo.summarised(losses)


if __name__ == "__main__":
    main()
