"""Images of different sizes, worked on as a few batches."""

from collections.abc import Callable, Iterator

import torch

MOST_PADDED_AREA = 1.5


def _groups(sizes: list[tuple[int, ...]]) -> Iterator[list[int]]:
    """Images of like size. Each group has two or more, so that differences can pass."""
    group: list[int] = []
    tallest = widest = area = 0
    order = sorted(range(len(sizes)), key=lambda row: (sizes[row][0] > sizes[row][1], sizes[row]))
    for number, row in enumerate(order):
        height, width = sizes[row]
        tallest, widest, area = max(tallest, height), max(widest, width), area + height * width
        is_wasteful = (len(group) + 1) * tallest * widest > MOST_PADDED_AREA * area
        if is_wasteful and min(len(group), len(order) - number) >= 2:
            yield group
            group, tallest, widest, area = [], height, width, height * width
        group.append(row)
    yield group


def _tile(canvas: torch.Tensor, image: torch.Tensor) -> None:
    """Repeats the image, which unlike a flat margin keeps its histogram and its spectrum."""
    _, height, width = image.shape
    canvas[:, :height, :width] = image
    for axis, filled, part in ((2, width, canvas[:, :height]), (1, height, canvas)):
        while more := min(filled, part.shape[axis] - filled):
            part.narrow(axis, filled, more).copy_(part.narrow(axis, 0, more))
            filled += more


def in_batches(
    change: Callable[[torch.Tensor], torch.Tensor], images: list[torch.Tensor]
) -> list[torch.Tensor]:
    """Each `(C, H, W)` of `images` as `change` leaves it when it is one of a batch."""
    changed, sizes = list(images), [tuple(image.shape[1:]) for image in images]
    for rows in _groups(sizes) if images else ():
        largest = map(max, zip(*(sizes[row] for row in rows), strict=True))
        batch = images[0].new_empty(len(rows), len(images[0]), *largest)
        for canvas, row in zip(batch, rows, strict=True):
            _tile(canvas, images[row].detach())
        for result, row in zip(change(batch), rows, strict=True):
            changed[row] = result[:, : sizes[row][0], : sizes[row][1]].contiguous()
    return changed
