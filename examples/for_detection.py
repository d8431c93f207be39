"""Detection: a list of images of different sizes with their boxes, for a torchvision detector."""

import torch
from torch import nn
from torch.nn import functional as F
from torchvision.models.detection import RetinaNet
from torchvision.models.detection.anchor_utils import AnchorGenerator

import demo
import vita_aug
from classifiers import conv_block


def scene(digit: torch.Tensor) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    left, _, top, _ = margins = torch.randint(9, (4,)).tolist()
    box = torch.tensor([[left, top, left + 16.0, top + 16]])
    return F.pad(digit, margins), {"boxes": box, "labels": torch.zeros(1, dtype=torch.long)}


def main() -> list[float]:
    backbone = nn.Sequential(*conv_block(3, 16, stride=2), *conv_block(16, 16, stride=2))
    backbone.out_channels = 16
    anchors = AnchorGenerator(((16,),), ((1.0,),))
    model = RetinaNet(backbone, 1, min_size=32, max_size=32, anchor_generator=anchors)
    optimiser, losses = torch.optim.Adam(model.parameters(), demo.LEARNING_RATE), []
    vita = vita_aug.VitaTransform()
    for digits, _ in demo.digit_batches(50, size=4):
        images, targets = zip(*map(scene, digits), strict=True)
        images, targets = vita(images, targets)
        losses.append(demo.descend(optimiser, sum(model(images, targets).values())))
    return demo.summarised(losses)


if __name__ == "__main__":
    main()
