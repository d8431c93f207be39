"""Where random numbers come from, so that workers, ranks and epochs all draw differently."""

import math
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
import torch
from torch import distributed as dist
from torch.utils.data import get_worker_info

from .edge.transfers import send

# Enough for a whole call on photos, which makes it one host-to-device copy.
NUMBERS_PER_ROW = 48
FEWEST_ROWS_ROUNDED_TO_NEAREST = 4


class Draws:
    """The random numbers of one call: a pool made on the CPU, the same for any device.

    What does not fit in it, such as an attack's random start, is drawn on the device itself.
    """

    def __init__(
        self,
        rows: int,
        device: torch.device,
        generator: torch.Generator | None = None,
        offsets: torch.Generator | None = None,
    ) -> None:
        self.device, self._generator, self._offsets = device, generator, offsets
        self._pool, self._used = self.uniform_on_host(rows * NUMBERS_PER_ROW), 0
        self._sent: torch.Tensor | None = None

    def uniform_on_host(self, *shape: int) -> torch.Tensor:
        drawn = torch.rand(shape, generator=self._generator, dtype=torch.float32, device="cpu")
        if self._offsets is None:
            return drawn
        return (drawn + torch.empty_like(drawn).uniform_(generator=self._offsets)).frac()

    def uniform(self, *shape: int) -> torch.Tensor:
        """Uniform in [0, 1)."""
        start, stop = self._used, self._used + math.prod(shape)
        if stop > len(self._pool):
            generator = torch.Generator("cpu" if self.device.type == "meta" else self.device)
            generator.manual_seed(self.seed())
            return torch.rand(shape, generator=generator, dtype=torch.float32, device=self.device)
        if self._sent is None:
            self._sent = send(self._pool, self.device)
        self._used = stop
        return self._sent[start:stop].view(shape)

    def carried(self, integers: torch.Tensor) -> torch.Tensor:
        """Small host `integers` on the device. As a call's first request, it costs no copy."""
        if self._sent is not None or integers.numel() > len(self._pool):
            return send(integers, self.device)
        self._pool[: integers.numel()] = integers.flatten()
        return self.uniform(*integers.shape).long()

    def seed(self) -> int:
        high, low = self.uniform_on_host(2).tolist()
        return int(high * 2**16) << 16 | int(low * 2**16)

    @contextmanager
    def as_global(self, seed: int) -> Iterator[None]:
        """For the user's code: torch's, NumPy's and Python's global streams start from `seed`."""
        of_python, of_numpy = random.getstate(), np.random.get_state()
        has_own = self.device.type not in ("cpu", "meta")
        kind = self.device.type if has_own else "cuda"
        with torch.random.fork_rng([self.device] * has_own, device_type=kind):
            torch.default_generator.manual_seed(seed)
            if has_own:
                state = torch.Generator(self.device).manual_seed(seed).get_state()
                torch.get_device_module(self.device).set_rng_state(state, self.device)
            random.seed(seed)
            np.random.seed(seed)
            try:
                yield
            finally:
                random.setstate(of_python)
                np.random.set_state(of_numpy)

    def between(self, bounds: tuple[float, float], *shape: int) -> torch.Tensor:
        low, high = bounds
        scaled = self.uniform(*shape) * (high - low)
        return scaled + low if low else scaled

    def normal(self, *shape: int) -> torch.Tensor:
        return self.between((-1 + 1e-6, 1 - 1e-6), *shape).erfinv() * math.sqrt(2)

    def below(self, limit: int, *shape: int) -> torch.Tensor:
        """Integers from 0 to `limit` - 1."""
        return (self.uniform(*shape) * limit).long()

    def permutation(self, count: int) -> torch.Tensor:
        return self.uniform(count).argsort()

    def others(self, rows: torch.Tensor, count: int) -> torch.Tensor:
        """The shuffle: for each of `rows`, another of `count` images, unless there is only one."""
        return (rows + self.below(count - 1, 1)).add_(1).remainder_(count)

    def split(self, count: int, shares: list[float]) -> list[slice]:
        """Consecutive slices of `count` rows with these shares. Slices need no masks or syncs."""
        rounding = 0.5
        # Rounding to the nearest would skew a tiny batch, and keep a tiny share empty for good.
        is_tiny = count < FEWEST_ROWS_ROUNDED_TO_NEAREST or any(0 < s * count < 1 for s in shares)
        if is_tiny and not torch.compiler.is_compiling():
            rounding = self.uniform_on_host(1).tolist()[0]
        stops = [min(int(total * count + rounding + 1e-9), count) for total in accumulate(shares)]
        return [slice(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]


class FrameDraws(Draws):
    """Draws for rows that are the frames of clips, in which a clip's frames all get the same."""

    def __init__(self, draws: Draws, frames: int) -> None:
        self.device, self._of_clips, self._frames = draws.device, draws, frames

    def uniform(self, *shape: int) -> torch.Tensor:
        if not shape or shape[0] % self._frames > 1:  # a partner may follow as one more row
            return self._of_clips.uniform(*shape)
        drawn = self._of_clips.uniform(-(-shape[0] // self._frames), *shape[1:])
        return drawn.repeat_interleave(self._frames, 0)[: shape[0]]

    def uniform_on_host(self, *shape: int) -> torch.Tensor:
        return self._of_clips.uniform_on_host(*shape)

    def split(self, count: int, shares: list[float]) -> list[slice]:
        parts = self._of_clips.split(count // self._frames, shares)
        return [slice(part.start * self._frames, part.stop * self._frames) for part in parts]


def _generator(*key: object) -> torch.Generator:
    return torch.Generator().manual_seed(random.Random(repr(key)).getrandbits(63))


def _current_rank(otherwise: int) -> int:
    return dist.get_rank() if dist.is_available() and dist.is_initialized() else otherwise


class Stream:
    """A private stream if there is a seed, else torch's global one.

    The private state is a seed and a count of calls. It is the same on all ranks, so each of them
    can resume from the checkpoint of rank 0.
    """

    def __init__(self, seed: int | None) -> None:
        if seed is not None and not (hasattr(seed, "__index__") and abs(seed) < 2**63):
            raise ValueError(f"seed must be None or an integer below 2**63, got {seed!r}.")
        self.seed = None if seed is None else int(seed)
        self.calls = 0
        self._parent_rank = int(os.environ.get("RANK", 0))

    def __getstate__(self) -> dict[str, object]:
        # A spawned DataLoader worker is in no process group, so its rank has to travel with it.
        return {**vars(self), "_parent_rank": _current_rank(self._parent_rank)}

    def draws(self, rows: int, device: torch.device) -> Draws:
        worker = get_worker_info()
        rank = _current_rank(self._parent_rank if worker else 0)
        if self.seed is None:
            # Ranks are often given one global seed; an offset of their own parts their draws.
            return Draws(rows, device, offsets=_generator(rank) if rank else None)
        self.calls += 1
        # A worker gets a fresh copy of this stream each epoch, but the loader renews its seed.
        return Draws(rows, device, _generator(self.seed, rank, worker and worker.seed, self.calls))

    def state(self) -> dict[str, torch.Tensor]:
        return {} if self.seed is None else {"stream": torch.tensor([self.seed, self.calls])}

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        if "stream" in state:
            self.seed, self.calls = state["stream"].tolist()
