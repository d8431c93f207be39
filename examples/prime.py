"""PRIME (Modas et al., ECCV 2022), a rival: mixed chains of random filters, colours and warps."""

import math
from dataclasses import dataclass

import torch
from torch.nn import functional as F

from vita_aug.edge.transfers import send

CHAINS, LONGEST_CHAIN = 3, 3
LARGEST_CIFAR_SIDE = 64


def _uniform(high: float, like: torch.Tensor) -> torch.Tensor:
    return high * torch.rand(len(like), 1, 1, 1, device=like.device)


def _sines(frequencies: torch.Tensor, points: int) -> torch.Tensor:
    positions = torch.linspace(0, 1, points, device=frequencies.device)
    return (math.pi * frequencies[..., None] * positions).sin()


@dataclass(frozen=True)
class Prime:
    """The settings of the authors' CIFAR runs on small images, and of their ImageNet runs else."""

    strength: float = 1.0
    """Multiplies the deviation of all three operations."""

    def filter(self, images: torch.Tensor) -> torch.Tensor:
        count, channels = images.shape[:2]
        kernels = images.new_empty(count, 1, 3, 3).normal_() * _uniform(4 * self.strength, images)
        kernels[:, :, 1, 1] += 1
        planes, kernels = images.flatten(0, 1)[None], kernels.repeat_interleave(channels, 0)
        filtered = F.conv2d(planes, kernels, padding=1, groups=count * channels)
        return filtered.view(images.shape).clamp_(0, 1)

    def colour(self, images: torch.Tensor) -> torch.Tensor:
        count, channels, side, _ = images.shape
        is_small = side <= LARGEST_CIFAR_SIDE
        largest_cut, band, variance = (100, 100, 0.01) if is_small else (500, 20, 0.05)
        cuts = torch.randint(1, largest_cut + 1, (count, 1), device=images.device)
        frequencies = (cuts - torch.arange(band, device=images.device)).clamp(min=0)
        weights = images.new_empty(count, channels, band).normal_()
        weights *= self.strength * _uniform(variance, images)[..., 0].sqrt()
        table = weights @ _sines(frequencies, 256) + torch.linspace(0, 1, 256, device=cuts.device)
        levels = (images * 255).round_().long().flatten(2)
        return table.clamp_(0, 1).gather(2, levels).view(images.shape)

    def deform(self, images: torch.Tensor) -> torch.Tensor:
        """The few images of a call share the field's shape, and each draws its size and sign."""
        side = images.shape[-1]
        cut = int(torch.randint(2, (100 if side <= LARGEST_CIFAR_SIDE else 500) + 1, ()))
        modes = torch.arange(1.0, cut + 1, device=images.device)
        radius = modes.hypot(modes[:, None])
        weights = images.new_empty(2, cut, cut).normal_() * ((radius <= cut + 0.5) / radius)
        field = (_sines(modes, images.shape[-2]).T @ weights @ _sines(modes, side)).movedim(0, -1)
        least = 1 / (math.pi * side**2 * math.log(cut))
        most = max(least, 4 / (math.pi**3 * cut**2 * math.log(cut)))
        size = (least + _uniform(most - least, images)).sqrt().copysign(_uniform(1, images) - 0.5)
        identity = torch.eye(2, 3, device=images.device)[None]
        grid = F.affine_grid(identity, [1, *images.shape[1:]], align_corners=True)
        grid = torch.addcmul(grid, field, 2 * self.strength * size)  # the grid spans 2 a side
        return F.grid_sample(images, grid, padding_mode="border", align_corners=True)

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        """One view of floats in [0, 1]."""
        images, operations = images.contiguous(), (self.filter, self.colour, self.deform)
        weights = images.new_empty(CHAINS, len(images), 1, 1, 1).exponential_()  # Dirichlet(1)
        blend = _uniform(1, images)
        view = images * (1 - blend)
        for weight in weights / weights.sum(0) * blend:
            chain, lengths = images.clone(), torch.randint(1, LONGEST_CHAIN + 1, (len(images),))
            for step in range(LONGEST_CHAIN):
                choices = torch.randint(len(operations), lengths.shape)
                for choice, operation in enumerate(operations):
                    (rows,) = ((choices == choice) & (lengths > step)).nonzero(as_tuple=True)
                    if len(rows):
                        rows = send(rows, chain.device)
                        chain[rows] = operation(chain[rows])
            view.addcmul_(chain, weight)
        return view
