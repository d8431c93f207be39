"""Adversarial perturbations kept at a byte a value."""

from dataclasses import dataclass
from functools import cached_property

import torch


@dataclass
class Perturbations:
    levels: torch.Tensor
    """int8 `(count, C, H, W)`."""
    scales: torch.Tensor
    """float32 `(count,)`: what one level is in pixel units."""

    @classmethod
    def quantize(cls, differences: torch.Tensor) -> Perturbations:
        """A row that is all zero or not finite gets the scale 0."""
        scales = (differences.abs().amax((1, 2, 3)).float() / 127).nan_to_num(0, 0, 0)
        levels = (differences / scales.view(-1, 1, 1, 1)).nan_to_num(0, 0, 0).round()
        return cls(levels.to(torch.int8, memory_format=torch.contiguous_format), scales)

    @classmethod
    def of(cls, differences: torch.Tensor) -> Perturbations:
        """The usable rows of `differences`: a failed attack leaves a zero one."""
        every = cls.quantize(differences)
        return every[every.scales > 0]

    @cached_property
    def level_lengths(self) -> torch.Tensor:
        return self.levels.flatten(1).float().norm(dim=1).clamp(min=1)

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, rows: slice | torch.Tensor) -> Perturbations:
        return Perturbations(self.levels[rows], self.scales[rows])

    def to(self, device: torch.device) -> Perturbations:
        return Perturbations(self.levels.to(device), self.scales.to(device))

    def values(self) -> torch.Tensor:
        """In pixel units."""
        return self.levels * self.scales.view(-1, 1, 1, 1)

    def in_tiles(self, side: int) -> Perturbations:
        """Large perturbations cut into squares, which are later recombined at random."""
        if min(self.levels.shape[2:]) < 2 * side:
            return self
        tiles = self.values().unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 1, 4, 5)
        return Perturbations.of(tiles.flatten(0, 2))
