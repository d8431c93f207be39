"""Labelled grids of images."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

SMALLEST_CELL, SMALLEST_CELL_IN_ROW = 96, 128
GAP, LABEL_HEIGHT, LABEL_WIDTH = 4, 34, 200
_SIGNATURE = "Drawn by vita_aug"


def _cells(images: torch.Tensor, least_width: int) -> list[Image.Image]:
    """Enlarged a whole number of times, so that each pixel stays sharp."""
    zoom = -(-least_width // images.shape[3])
    size = images.shape[3] * zoom, images.shape[2] * zoom
    levels = (images.detach().cpu().clamp(0, 1) * 255).round().byte().expand(-1, 3, -1, -1)
    return [
        Image.fromarray(image).resize(size, Image.Resampling.NEAREST)
        for image in levels.permute(0, 2, 3, 1).numpy()
    ]


def draw_grid(columns: Mapping[str, torch.Tensor], most_across: int = 9) -> Image.Image:
    """A column for each batch of floats in [0, 1], under its label."""
    cells = [_cells(images, SMALLEST_CELL) for images in columns.values()]
    (width, height), across = cells[0][0].size, min(len(columns), most_across)
    band = LABEL_HEIGHT + len(cells[0]) * (height + GAP)
    size = across * (width + GAP) + GAP, -(-len(columns) // across) * band
    grid = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(grid), ImageFont.load_default(12)
    for number, (label, column) in enumerate(zip(columns, cells, strict=True)):
        left, top = GAP + number % across * (width + GAP), number // across * band + LABEL_HEIGHT
        pen.text((left + width / 2, top - 3), label, "black", font, "md", spacing=2, align="center")
        for row, cell in enumerate(column):
            grid.paste(cell, (left, top + row * (height + GAP)))
    return grid


def draw_rows(rows: Sequence[tuple[str, torch.Tensor]]) -> Image.Image:
    """A row for each batch of floats in [0, 1], after its label, whose first line is a title."""
    cells = [_cells(images, SMALLEST_CELL_IN_ROW) for _, images in rows]
    width, height = cells[0][0].width + GAP, max(cells[0][0].height, SMALLEST_CELL_IN_ROW) + GAP
    scale = height / (SMALLEST_CELL_IN_ROW + GAP)  # so that labels stay legible beside photos
    margin = round(LABEL_WIDTH * scale)
    grid = Image.new("RGB", (margin + len(cells[0]) * width, len(rows) * height + GAP), "white")
    pen = ImageDraw.Draw(grid)
    large, small = (ImageFont.load_default(size * scale) for size in (17, 13))
    for number, ((label, _), row) in enumerate(zip(rows, cells, strict=True)):
        top, (title, _, notes) = GAP + number * height, label.partition("\n")
        title = textwrap.fill(title, 17, max_lines=2, placeholder="...")
        pen.text((2 * GAP, top + GAP), title, "black", large)
        below = pen.textbbox((2 * GAP, top + GAP), title, large)[3]
        pen.text((2 * GAP, below + GAP), notes, "dimgray", small)
        for column, cell in enumerate(row):
            grid.paste(cell, (margin + column * width, top))
    return grid


def encode_drawing(drawing: Image.Image, kind: str = "PNG") -> bytes:
    """Signs a PNG or JPEG, so that a later run can tell it from the user's own images."""
    text, content = PngInfo(), io.BytesIO()
    text.add_text("comment", _SIGNATURE)
    drawing.save(content, kind, pnginfo=text, comment=_SIGNATURE)
    return content.getvalue()


def save_drawing(drawing: Image.Image, path: Path) -> None:
    kind = Image.registered_extensions().get(path.suffix.lower(), "")
    if kind not in Image.SAVE:
        raise ValueError(f"Cannot save an image as {path}. Give it a suffix such as .png.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_drawing(drawing, kind))


def is_drawing(path: Path) -> bool:
    """Whether `encode_drawing` made this file."""
    try:
        with Image.open(path) as image:
            return image.info.get("comment") in (_SIGNATURE, _SIGNATURE.encode())
    except OSError, ValueError, Image.DecompressionBombError:
        return False
