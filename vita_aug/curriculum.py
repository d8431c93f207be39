"""How strength or hardness changes over training."""

from collections.abc import Callable
from typing import Any

import torch

PEAK = 0.75
MILDEST = 0.1
SHAPES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "rising": lambda done: done,
    "rise-and-fall": lambda done: min(done / PEAK, (1 - done) / (1 - PEAK)),
}


class SharedNumber:
    """A setting whose changes DataLoader workers see, persistent ones too."""

    def __init__(self) -> None:
        with torch.inference_mode(False):
            self._value = torch.zeros((), dtype=torch.float64, device="cpu").share_memory_()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._value = state["_value"].cpu().share_memory_()

    def get(self) -> float:
        return self._value.tolist()

    def set(self, value: float) -> None:
        self._value.fill_(float(value))


class Curriculum:
    """A level in [0, 1] that follows training, for any transform's or policy's `curriculum=`.

    Call `set_progress` before each epoch. DataLoader workers see the change, persistent ones too.
    """

    def __init__(self, shape: str = "constant", warm_up: float = 0.0) -> None:
        """
        Args:
            shape: "constant"; "rising", from 0.1 to 1; or "rise-and-fall", which peaks at 75%.
            warm_up: The fraction of training, at the start, in which the level is 0.
        """
        if shape not in SHAPES or not 0 <= warm_up < 1:
            raise ValueError(
                f"Expected a shape in {list(SHAPES)} and warm_up in [0, 1), "
                f"got {shape!r} and {warm_up}."
            )
        self.shape, self.warm_up = shape, warm_up
        self._progress = SharedNumber()

    def set_progress(self, done: float) -> None:
        """`done` is the fraction of training that is over, such as `epoch / epochs`."""
        if not 0 <= done <= 1:
            raise ValueError(
                f"Progress is a fraction in [0, 1], such as epoch / epochs: got {done}."
            )
        self._progress.set(done)

    @property
    def level(self) -> float:
        done = (self._progress.get() - self.warm_up) / (1 - self.warm_up)
        return 0.0 if done < 0 else MILDEST + (1 - MILDEST) * SHAPES[self.shape](done)

    def state(self) -> dict[str, torch.Tensor]:
        return {"progress": torch.tensor(self._progress.get(), dtype=torch.float64)}

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        if "progress" in state:
            self.set_progress(state["progress"].item())

    def __repr__(self) -> str:
        return f"Curriculum({self.shape!r}, warm_up={self.warm_up})"
