"""Draws docs/sources.png from three photos that come with scikit-image.

The cat is by Stefan van der Walt and the coffee by Rachel Michetti, both CC0. The astronaut,
Eileen Collins, is by NASA and in the public domain.
"""

from pathlib import Path

import torch
from skimage import data
from torchvision.transforms.v2 import functional as TF

from vita_aug.cli.preview import preview

if __name__ == "__main__":
    photos = [TF.to_image(photo) for photo in (data.chelsea(), data.coffee(), data.astronaut())]
    images = torch.stack([TF.center_crop(TF.resize(photo, 128), 128) for photo in photos])
    preview(images, seed=1).save(Path(__file__).with_name("sources.png"), optimize=True)
