"""Adversarial perturbations kept at a byte a value, and laid over images of any size."""

from dataclasses import dataclass
from functools import cached_property

import torch

from .randomness import Draws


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
    def _level_lengths(self) -> torch.Tensor:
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
        """Large perturbations cut into squares, which `sample` then recombines at random."""
        if min(self.levels.shape[2:]) < 2 * side:
            return self
        tiles = self.values().unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 1, 4, 5)
        return Perturbations.of(tiles.flatten(0, 2))

    def sample(self, shape: tuple[int, ...], draws: Draws) -> torch.Tensor:
        """Random perturbations of `(N, C, H, W)`: cropped if larger, side by side if smaller."""
        count, channels, height, width = shape
        tiles = self.levels[:, :channels, :height, :width]
        tile_height, tile_width = tiles.shape[2:]
        down, across = -(-height // tile_height), -(-width // tile_width)
        picks = draws.below(len(self), count * down * across)
        chosen = tiles.index_select(0, picks).view(count, down, across, *tiles.shape[1:])
        # Arranged while they are still bytes, which is a quarter of the memory traffic.
        mosaic = chosen.permute(0, 3, 1, 4, 2, 5).expand(-1, channels, -1, -1, -1, -1).contiguous()
        scales = self.scales[picks].view(count, 1, down, 1, across, 1)
        if down * across > 1:  # all as strong as the first, or one attack's tiles would dominate
            lengths = self._level_lengths[picks].view(scales.shape)
            scales = (scales * lengths)[:, :, :1, :, :1] / lengths
        values = mosaic.float().mul_(scales)
        return values.view(count, channels, down * tile_height, -1)[:, :, :height, :width]
