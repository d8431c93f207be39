"""Making the standard corruptions on every core, and keeping them for a second run."""

import functools
import hashlib
import importlib
import os
import tempfile
import zlib
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType

import numpy as np

from . import sets

# Starting a process and compiling glass_blur takes as long as corrupting about this many pixels.
PIXELS_WORTH_A_WORKER = 20_000_000
# The slowest corruption takes 300 times as long as the fastest, so each worker needs a queue.
JOBS_AHEAD, JOBS_A_WORKER = 16, 3
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_MAKERS = ("imagecorruptions", "numpy", "scipy", "scikit-image", "opencv", "pillow", "numba")


@functools.cache
def _makers_checksum() -> bytes:
    """Changes with any code that the corrupted pixels depend on."""
    versions = sorted(
        f"{each.name} {each.version}"
        for each in distributions()
        if (each.name or "").lower().startswith(_MAKERS)
    )
    return hashlib.sha256(str(versions).encode() + Path(sets.__file__).read_bytes()).digest()


def _checked(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4)


@dataclass(frozen=True)
class Job:
    """A few images under one corruption."""

    images: np.ndarray
    rows: list[int]
    corruption: str
    severities: list[int]
    seed: int
    cache: Path | None

    def run(self) -> np.ndarray:
        """uint8 `(severities, images, C, H, W)`."""
        make = self._cached if self.cache else self._made
        return np.stack([make(*each) for each in zip(self.images, self.rows, strict=True)], 1)

    def _made(self, image: np.ndarray, row: int) -> np.ndarray:
        name, seed = self.corruption, self.seed
        return np.stack([sets.corrupt(image, name, each, row, seed) for each in self.severities])

    def _cached(self, image: np.ndarray, row: int) -> np.ndarray:
        """A file is named after all that went into it, so none is ever stale."""
        assert self.cache
        settings = repr((image.shape, row, self.corruption, self.severities, self.seed)).encode()
        key = hashlib.sha256(_makers_checksum() + settings + image.tobytes()).hexdigest()
        path = self.cache / key[:2] / f"{key[2:40]}.pixels"
        kept = path.read_bytes() if path.exists() else b""
        if len(kept) == len(self.severities) * image.size + 4 and _checked(kept[:-4]) == kept:
            return np.frombuffer(kept[:-4], np.uint8).reshape(-1, *image.shape)
        made = self._made(image, row)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as unfinished:
            unfinished.write(_checked(made.tobytes()))
        os.replace(unfinished.name, path)
        return made


def _loky() -> ModuleType:
    """Unlike multiprocessing's, its workers do not run the user's script again."""
    try:
        return importlib.import_module("loky")
    except ImportError as error:
        raise sets.missing_extra(error) from error


def usual_workers(images: int, pixels_each: int) -> int:
    """One for each core, but no more than the work repays."""
    # Below 100x100, an image's time is mostly the calls' own.
    repaid = images * max(pixels_each, 100 * 100) // PIXELS_WORTH_A_WORKER
    workers = min(_loky().cpu_count(), repaid) if repaid > 1 else 0
    return workers if workers > 1 else 0


def run_jobs[T](jobs: Iterable[tuple[T, Job]], workers: int) -> Generator[tuple[T, np.ndarray]]:
    """Each job's result beside its tag, in order, with only a few made ahead."""
    if not workers:
        yield from ((tag, job.run()) for tag, job in jobs)
        return
    pool = _loky().ProcessPoolExecutor(workers, env=_ONE_THREAD)
    waiting: deque[tuple[T, Future[np.ndarray]]] = deque()
    try:
        for tag, job in jobs:
            waiting.append((tag, pool.submit(job.run)))
            if len(waiting) > JOBS_AHEAD + JOBS_A_WORKER * workers:
                tag, future = waiting.popleft()
                yield tag, future.result()
        while waiting:
            tag, future = waiting.popleft()
            yield tag, future.result()
    finally:
        pool.shutdown(kill_workers=bool(waiting))
