"""The method itself: differences, their transfer, and the views. Pixels in, pixels out."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import nn

from .attacks.gradient import GradientAttack
from .attacks.norms import row_norms
from .randomness import Draws
from .recipes import Difference, Recipe, Source, Stage
from .translators import Translator
from .weak import weak_differences_

Marks = list[tuple[torch.Tensor, int, Source]]
"""Rows, the offset to add to them, and the source that they took."""


class Adversary(Protocol):
    """Where adversarial differences come from. `rows` index the batch's images."""

    def foreign(self, pixels: torch.Tensor, rows: torch.Tensor, draws: Draws) -> torch.Tensor:
        """Perturbations fit to transfer: of the images at `rows`, or of earlier ones."""

    def own(
        self, samples: torch.Tensor, rows: torch.Tensor, draws: Draws, attack: GradientAttack | None
    ) -> torch.Tensor:
        """Perturbations of `samples` themselves, which were made from the images at `rows`."""


@dataclass
class Sampler:
    """Makes the views of one batch of `pixels`, which it leaves unchanged."""

    pixels: torch.Tensor
    recipe: Recipe
    translator: nn.Module
    adversary: Adversary
    draws: Draws
    marks: Marks = field(default_factory=list)

    def views(self) -> torch.Tensor:
        """Algorithm 1: row-aligned blocks of [clean], vicinal samples, then [a twin of each]."""
        recipe, samples, count = self.recipe, self.recipe.samples, len(self.pixels)
        drawn = samples if recipe.redraw else min(samples, 1)

        x_all = self.pixels.repeat(drawn, 1, 1, 1)
        for stage in recipe.stages if samples else ():
            self._add_stage_(x_all, stage, self.draws.permutation(len(x_all)))
        x_all.clamp_(0, 1)
        if drawn < samples:
            x_all = self._repeat(x_all, samples)

        if recipe.translation and samples:
            self._add_stage_(x_all, (recipe.translation,), self._last_blocks_first(samples))
            x_all.clamp_(0, 1)

        if recipe.clean_view:
            self.marks = [(rows, offset + count, source) for rows, offset, source in self.marks]
            x_all = torch.cat([self.pixels, x_all])
        if not recipe.regularizer:
            return x_all

        both = self._repeat(x_all, 2)
        x_reg = torch.arange(len(x_all), len(both), device=both.device)
        if isinstance(recipe.regularizer, GradientAttack):
            both[len(x_all) :] += self.adversary.own(
                x_all, x_reg % count, self.draws, recipe.regularizer
            )
            self.marks.append((x_reg, 0, Source.OWN_ADVERSARIAL))
        else:
            self._add_stage_(both, (recipe.regularizer,), x_reg[self.draws.permutation(len(x_reg))])
        return both.clamp_(0, 1)

    def _repeat(self, samples: torch.Tensor, times: int) -> torch.Tensor:
        self.marks = [
            (rows, offset + copy * len(samples), source)
            for copy in range(times)
            for rows, offset, source in self.marks
        ]
        return samples.repeat(times, 1, 1, 1)

    def _last_blocks_first(self, blocks: int) -> torch.Tensor:
        keys = self.draws.uniform(blocks, len(self.pixels))
        if blocks > 1:
            keys = keys - torch.arange(blocks, device=keys.device)[:, None]
        return keys.flatten().argsort()

    def _add_stage_(self, samples: torch.Tensor, stage: Stage, order: torch.Tensor) -> None:
        parts = self.draws.split(len(order), [kind.share for kind in stage])
        for kind, part in zip(stage, parts, strict=True):
            rows = order[part]
            if not len(rows):
                continue
            difference = self._difference(kind, samples, rows)
            scale = self.draws.between(kind.strength, len(rows), 1, 1, 1)
            if kind.rms:
                length = kind.rms * math.sqrt(difference[0].numel())
                # The floor keeps mere rounding error from being blown up into a difference.
                scale = scale * length / row_norms(difference).clamp(min=1e-3)
            samples.index_add_(0, rows, difference.mul_(scale))
            self.marks.append((rows, 0, kind.source))

    def _donors(self, rows: torch.Tensor) -> torch.Tensor:
        """The shuffle: for each row another image, unless the batch has only one."""
        count = len(self.pixels)
        return (rows + self.draws.between((1, max(count - 0.5, 1)), 1).long()) % count

    def _difference(
        self, kind: Difference, samples: torch.Tensor, rows: torch.Tensor
    ) -> torch.Tensor:
        if kind.source == Source.ADVERSARIAL:
            return self.adversary.foreign(self.pixels, self._donors(rows), self.draws)
        if kind.source == Source.WEAK:
            donors = self.pixels.index_select(0, self._donors(rows))
            return weak_differences_(donors, kind.operations, self.draws)
        own = samples.index_select(0, rows)
        if kind.source == Source.IMAGE:
            return self.pixels.index_select(0, self._donors(rows)).sub_(own)
        own.clamp_(0, 1)
        if kind.source == Source.OWN_WEAK:
            return weak_differences_(own, kind.operations, self.draws)
        if kind.source == Source.OWN_ADVERSARIAL:
            return self.adversary.own(own, rows % len(self.pixels), self.draws, None)
        if isinstance(self.translator, Translator):
            return self.translator.sample(own, self.draws).sub_(own)
        return self.translator(own.clone()) - own
