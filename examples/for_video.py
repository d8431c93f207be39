"""Video: one draw for a whole clip."""

import torch
from torch.nn import functional as F
from torchvision import tv_tensors

import demo
import vita_aug


def main() -> list[float]:
    (model, optimiser), losses = demo.model_and_optimiser(), []
    vita = vita_aug.VitaTransform()
    for x, y in demo.digit_batches(60):
        clips = torch.stack([x.roll(step, -1) for step in (-1, 0, 1)], 1)  # (N, T, C, H, W)
        clips = vita(tv_tensors.Video(clips))
        logits = model(clips.flatten(0, 1)).unflatten(0, clips.shape[:2]).mean(1)
        losses.append(demo.descend(optimiser, F.cross_entropy(logits, y)))
    return demo.summarised(losses)


if __name__ == "__main__":
    main()
