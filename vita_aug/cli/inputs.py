"""The images that a command is given, and the size to work on them at."""

import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm.auto import tqdm

from ..files.images import read_image
from ..translators.loading import LARGEST_SMALL_SIDE

PHOTO_SIZE = 224
MOST_NAMED = 10


def _side_or_fault(path: Path) -> int | ValueError:
    try:
        side = min(read_image(path, enough=LARGEST_SMALL_SIDE + 1).shape[1:])
    except ValueError as error:
        return error
    return side if side <= LARGEST_SMALL_SIDE else PHOTO_SIZE


def survey(paths: list[Path]) -> int:
    """The size that suits most of the images. Reads all, so that a bad one stops no run later."""
    with ThreadPoolExecutor() as pool:
        reading = pool.map(_side_or_fault, paths, buffersize=64)
        results = list(tqdm(reading, "reading", len(paths), leave=False, unit="image", delay=2))
    if faults := [str(each) for each in results if isinstance(each, ValueError)]:
        more = f" And {len(faults) - MOST_NAMED} more." * (len(faults) > MOST_NAMED)
        raise ValueError(" ".join(faults[:MOST_NAMED]) + more)
    return statistics.median_high(each for each in results if isinstance(each, int))
