"""A small segmenter, and street scenes to train it on."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F
from torchvision.io import decode_image

from classifiers import Normalize, conv_block
from vita_aug.files.images import find_images, read_image

STRIDE, IGNORED = 2, -100


class Segmenter(nn.Module):
    """0.1M parameters. In training its logits have half of each side, which is much cheaper."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(Normalize(), *conv_block(3, 16, 4, 2), *conv_block(16, 32, 4, 2))
        self.coarse = nn.Sequential(
            *conv_block(32, 48, stride=2), *conv_block(48, 64, stride=2), *conv_block(64, 64)
        )
        self.lateral = nn.Conv2d(64, 32, 1)
        self.head = nn.Sequential(
            *conv_block(32, 32), nn.Conv2d(32, classes * STRIDE**2, 1), nn.PixelShuffle(STRIDE)
        )

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        fine = self.fine(pixels)
        context = F.interpolate(self.lateral(self.coarse(fine)), fine.shape[2:], mode="bilinear")
        logits = self.head(fine + context)
        return logits if self.training else F.interpolate(logits, pixels.shape[2:], mode="bilinear")


@dataclass
class Scenes:
    """uint8 images and their masks. Indexed by a list of rows, it gives a training batch."""

    images: torch.Tensor
    masks: torch.Tensor

    @classmethod
    def read(cls, folder: Path, classes: int) -> Scenes:
        """`images/` and `masks/`, with the same names. A label of `classes` or more is ignored."""
        paths = find_images(folder / "images")
        masks = [decode_image(folder / "masks" / f"{path.stem}.png")[0].long() for path in paths]
        stacked = torch.stack(masks)
        return cls(
            torch.stack([*map(read_image, paths)]), stacked.where(stacked < classes, IGNORED)
        )

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each scene flipped at random, and cropped by a margin of 16 pixels."""
        images, masks = [], []
        for row in rows:
            image, mask = self.images[row], self.masks[row]
            if torch.rand(()) < 0.5:
                image, mask = image.flip(-1), mask.flip(-1)
            top, left = torch.randint(17, (2,)).tolist()
            down, across = slice(top, top - 16 or None), slice(left, left - 16 or None)
            images.append(image[:, down, across])
            masks.append(mask[down, across][::STRIDE, ::STRIDE])
        return torch.stack(images), torch.stack(masks)
