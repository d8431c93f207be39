"""Adversarial differences: stored ones, or attacks on the model as it trains."""

from dataclasses import dataclass

import torch

from ..attacks.gradient import GradientAttack
from ..attacks.perturbations import sample_perturbations
from ..operations.pyramid import enlarged
from .base import DifferenceSource, Request, Source

# An enlarged perturbation keeps this many cells to a side, or it would be a gradient of light.
FEWEST_CELLS = 16


@dataclass(frozen=True)
class Adversarial(DifferenceSource):
    """`Source.ADVERSARIAL`."""

    enlarged: bool = False
    """Whether another image's perturbation is enlarged 2, 4 or more times, as the size allows."""
    kept: float = 0.0
    moves_pixels = False
    flags = (Source.ADVERSARIAL, Source.OWN_ADVERSARIAL)

    def differences(self, request: Request) -> torch.Tensor:
        scene, draws, live = request.scene, request.draws, request.scene.live
        count, (_, channels, height, width) = len(request.rows), request.samples.shape
        stored = scene.placement.perturbations(scene.pixels)
        if live and (request.keeps is not False or live.needs_fresh_attack):
            return live.attack(*request.images_and_rows(), draws, stored)
        stored = live.perturbations(stored) if live else stored
        if not self.enlarged:
            return sample_perturbations(stored, (count, channels, height, width), draws)
        octaves = max((min(height, width) // FEWEST_CELLS).bit_length() - 1, 1)
        parts = []
        for octave, rows in enumerate(draws.split(count, [1 / octaves] * octaves), 1):
            if size := rows.stop - rows.start:
                shape = size, channels, -(-height >> octave), -(-width >> octave)
                parts.append(enlarged(sample_perturbations(stored, shape, draws), height, width))
        return torch.cat(parts)


@dataclass(frozen=True)
class Attacked(DifferenceSource):
    """One attack on the rows themselves, for adversarial training."""

    attack: GradientAttack
    against_labels: bool
    """Else it moves the prediction away from where it was, whatever the label."""
    moves_pixels = False
    flags = Adversarial.flags

    def differences(self, request: Request) -> torch.Tensor:
        live = request.scene.live
        assert live is not None, "a transform refuses such a recipe without a model"
        images, rows = request.images_and_rows()
        return live.run(self.attack, images, rows, request.draws, self.against_labels)
