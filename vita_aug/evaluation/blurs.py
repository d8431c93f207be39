"""Glass and zoom blur, which take over half of imagecorruptions' time: its pixels, made faster.

Images are uint8 `(H, W, 3)`. The settings are those of Hendrycks and Dietterich (2019).
"""

import math

import numpy as np

# Not a `type` statement, which would be pickled by name and make a worker import torch.
Layers = dict[tuple[int, ...], np.ndarray]

# For each severity: the blur's sigma, how far a pixel reaches, and the number of sweeps.
GLASS = ((0.7, 1, 2), (0.9, 2, 1), (1, 2, 3), (1.1, 3, 2), (1.5, 4, 2))
# For each severity: where the zoom factors stop, and their step.
ZOOM = ((1.11, 0.01), (1.16, 0.01), (1.21, 0.02), (1.26, 0.02), (1.31, 0.03))


def _sweep(shape: tuple[int, ...], reach: int, draws: np.random.RandomState) -> np.ndarray:
    """Where each pixel's value comes from, once each, last to first, has copied a neighbour."""
    height, width = shape[:2]
    places = np.arange(height * width)
    inner = places.reshape(height, width)[height - reach : reach : -1, width - reach : reach : -1]
    steps = draws.randint(-reach, reach, (*inner.shape, 2))
    source = places.copy()
    source[inner] += steps[..., 0] + steps[..., 1] * width
    # A later neighbour has had its turn, so it passes on what it copied.
    last_copier = np.where(source > places, source, places)
    while not np.array_equal(further := last_copier[last_copier], last_copier):
        last_copier = further
    return source[last_copier]


def glass_blur(image: np.ndarray, severity: int, seed: int) -> np.ndarray:
    from skimage.filters import gaussian

    def blurred(levels: np.ndarray) -> np.ndarray:
        return (gaussian(levels / 255, sigma, channel_axis=-1).clip(0, 1) * 255).astype(np.uint8)

    (sigma, reach, sweeps), draws = GLASS[severity - 1], np.random.RandomState(seed)
    pixels = blurred(image).reshape(-1, 3)
    for _ in range(sweeps):
        pixels = pixels.take(_sweep(image.shape, reach, draws), 0)
    return blurred(pixels.reshape(image.shape))


def zoom_blur(image: np.ndarray, severity: int, layers: Layers) -> np.ndarray:
    """`layers` keeps this image's enlargements, most of which several severities share."""
    from scipy.ndimage import zoom  # type: ignore[import-untyped]

    planes = (image.transpose(2, 0, 1) / 255).astype(np.float32, order="C")
    _, height, width = planes.shape
    factors, total = np.arange(1, *ZOOM[severity - 1]), np.zeros_like(planes)
    for factor in factors:
        rows, columns = math.ceil(height / factor), math.ceil(width / factor)
        key = (rows, columns, round(rows * factor), round(columns * factor))
        if key not in layers:
            top, left = (height - rows) // 2, (width - columns) // 2
            middle = planes[:, top : top + rows, left : left + columns]
            layers[key] = np.stack([zoom(plane, factor, order=1) for plane in middle])
        total += layers[key][:, :height, :width]
    mean = (planes + total) / (len(factors) + 1)
    return (mean.clip(0, 1) * 255).astype(np.uint8).transpose(1, 2, 0)
