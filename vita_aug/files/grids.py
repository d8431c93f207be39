"""Labelled grids of images."""

from collections.abc import Mapping

import torch
from PIL import Image, ImageDraw, ImageFont

SMALLEST_CELL = 96
GAP, LABEL_HEIGHT = 4, 34


def draw_grid(columns: Mapping[str, torch.Tensor], most_across: int = 9) -> Image.Image:
    """A column for each batch of floats in [0, 1], under its label."""
    count, _, height, width = next(iter(columns.values())).shape
    zoom = -(-SMALLEST_CELL // width)
    height, width = height * zoom, width * zoom
    across = min(len(columns), most_across)
    band = LABEL_HEIGHT + count * (height + GAP)
    size = across * (width + GAP) + GAP, -(-len(columns) // across) * band
    grid = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(grid), ImageFont.load_default(12)
    for number, (label, images) in enumerate(columns.items()):
        left, top = GAP + number % across * (width + GAP), number // across * band + LABEL_HEIGHT
        pen.text((left + width / 2, top - 3), label, "black", font, "md", spacing=2, align="center")
        levels = (images.detach().cpu().clamp(0, 1) * 255).round().byte().expand(-1, 3, -1, -1)
        for row, image in enumerate(levels.permute(0, 2, 3, 1).numpy()):
            cell = Image.fromarray(image).resize((width, height), Image.Resampling.NEAREST)
            grid.paste(cell, (left, top + row * (height + GAP)))
    return grid
