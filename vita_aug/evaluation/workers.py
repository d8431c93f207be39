"""Sharing out the standard corruptions to every core."""

import functools
import hashlib
import importlib
import inspect
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, wait
from importlib.metadata import distributions
from itertools import batched
from types import ModuleType

import numpy as np

from . import blurs, standard

# Starting a process takes as long as corrupting about this many pixels.
PIXELS_WORTH_A_WORKER = 10_000_000
# The slowest corruption takes 100 times as long as the fastest, so each worker needs a queue.
JOBS_A_WORKER = 15
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_SENT = (standard, blurs)
_MAKERS = ("imagecorruptions", "numpy", "scipy", "scikit-image", "opencv", "pillow")


@functools.cache
def makers_checksum() -> bytes:
    versions = sorted(
        f"{each.name} {each.version}"
        for each in distributions()
        if (each.name or "").lower().startswith(_MAKERS)
    )
    return hashlib.sha256(str([*versions, *map(inspect.getsource, _SENT)]).encode()).digest()


def _loky() -> ModuleType:
    """Unlike multiprocessing's, its workers do not run the user's script again."""
    try:
        return importlib.import_module("loky")
    except ImportError as error:
        raise standard.missing_extra(error) from error


def usual_workers(images: int, pixels_each: int) -> int:
    """One for each core, but no more than the work repays."""
    # Below 100x100, an image's time is mostly the calls' own.
    repaid = images * max(pixels_each, 100 * 100) // PIXELS_WORTH_A_WORKER
    workers = min(_loky().cpu_count(), repaid) if repaid > 1 else 0
    return workers if workers > 1 else 0


def run_jobs[T](
    jobs: Iterable[tuple[T, standard.Job]], workers: int, in_turns: bool
) -> Generator[tuple[T, np.ndarray]]:
    """Each job's result beside its tag, in order, with only a few made ahead.

    With `in_turns`, the workers rest while the caller works, and so leave it every core.
    """
    standard.reuse_freed_memory()
    if not workers:
        yield from ((tag, job.run()) for tag, job in jobs)
        return
    loky = _loky()
    for module in _SENT:
        importlib.import_module("cloudpickle").register_pickle_by_value(module)
    pool = loky.ProcessPoolExecutor(workers, env=_ONE_THREAD)
    waiting: deque[tuple[T, Future[np.ndarray]]] = deque()

    def results(keeping: int) -> Generator[tuple[T, np.ndarray]]:
        while len(waiting) > keeping:
            tag, future = waiting.popleft()
            yield tag, future.result()

    ahead = JOBS_A_WORKER * workers
    try:
        for few in batched(jobs, ahead if in_turns else 1, strict=False):
            waiting.extend((tag, pool.submit(job.run)) for tag, job in few)
            if in_turns:
                wait([future for _, future in waiting])
            yield from results(0 if in_turns else ahead)
        yield from results(0)
    finally:
        pool.shutdown(kill_workers=bool(waiting))
