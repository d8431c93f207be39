"""No labels: two views of each image, for a contrastive loss."""

import torch
from torch.nn import functional as F

import demo
import vita_aug


def main() -> list[float]:
    (model, optimiser), losses = demo.model_and_optimiser(), []
    multi = vita_aug.MultiSourceBatch()
    for x, _ in demo.digit_batches(40):
        batch = multi(x)
        _, first, second = F.normalize(model(batch.images)).chunk(batch.views)
        loss = F.cross_entropy(first @ second.T / 0.1, torch.arange(len(x)))
        losses.append(demo.descend(optimiser, loss))
    return demo.summarised(losses)


if __name__ == "__main__":
    main()
