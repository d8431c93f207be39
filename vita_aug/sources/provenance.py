"""What went into each row of a batch, worked out only when it is asked for."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch

from ..attacks.hardness import take_picked
from .base import Source


class Mark(NamedTuple):
    rows: torch.Tensor
    offset: int
    flags: tuple[Source, Source]
    keeps: bool | torch.Tensor


@dataclass
class Provenance:
    marks_by_draw: list[list[Mark]] = field(default_factory=lambda: [[]])
    picked: torch.Tensor | None = None
    """The draw that each row was taken from, if there were several."""

    def flags(self, count: int, device: torch.device) -> torch.Tensor:
        flags = torch.zeros(len(self.marks_by_draw), count, dtype=torch.long, device=device)
        for draw, marks in enumerate(self.marks_by_draw):
            for rows, offset, (transferred, own), keeps in marks:
                keeps = keeps if isinstance(keeps, bool) else keeps.to(device)
                flag = int(transferred) + keeps * (int(own) - int(transferred))
                flags[draw, rows.to(device) + offset] |= flag
        return (
            flags[0]
            if self.picked is None
            else take_picked(flags.flatten(), self.picked.to(device))
        )
