"""What went into each row of a batch, worked out only when it is asked for."""

from dataclasses import dataclass, field

import torch

from .recipes import Source

Marks = list[tuple[torch.Tensor, int, Source | torch.Tensor]]
"""Rows, an offset to add to them, and their source, or which of them kept their weak difference."""


@dataclass
class Provenance:
    marks_by_draw: list[Marks] = field(default_factory=lambda: [[]])
    picked: torch.Tensor | None = None
    """The draw that each row was taken from, if there were several."""

    def flags(self, count: int, device: torch.device) -> torch.Tensor:
        flags = torch.zeros(len(self.marks_by_draw), count, dtype=torch.long, device=device)
        for draw, marks in enumerate(self.marks_by_draw):
            for rows, offset, source in marks:
                if isinstance(source, torch.Tensor):
                    source = torch.where(source.to(device), Source.OWN_WEAK, Source.WEAK)
                flags[draw, rows.to(device) + offset] |= source
        return flags[0] if self.picked is None else flags.gather(0, self.picked.to(device)[None])[0]
