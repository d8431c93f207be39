"""Thirteen bands of uint16, as satellites give them."""

import torch
from torch import nn

import demo
import vita_aug


def main() -> list[float]:
    model = nn.Sequential(nn.Conv2d(13, 3, 1), demo.model_and_optimiser()[0])
    optimiser, losses = torch.optim.Adam(model.parameters(), demo.LEARNING_RATE), []
    multi = vita_aug.MultiSourceBatch()
    for x, y in demo.digit_batches(70):
        tiles = (x[:, :1] * torch.linspace(4000, 10_000, 13).view(13, 1, 1)).to(torch.uint16)
        batch = multi(tiles, y)
        losses.append(demo.descend(optimiser, batch.loss(model(batch.images / 10_000))))
    return demo.summarised(losses)


if __name__ == "__main__":
    main()
