"""How a recipe's settings follow the images' size."""

import math

TINY_SIDE, PHOTO_SIDE = 32, 64


def at_size(shape: tuple[int, ...], tiny: float | None, photo: float) -> float:
    """A setting for images of `(C, H, W)`, which moves with the logarithm of their side."""
    if tiny is None:
        return photo
    size = math.log(math.sqrt(shape[1] * shape[2]) / TINY_SIDE, PHOTO_SIDE / TINY_SIDE)
    size = min(max(size, 0), 1)
    return photo * size + tiny * (1 - size)
