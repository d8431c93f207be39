"""The method itself: differences, their transfer, and the views. Pixels in, pixels out."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import nn

from .attacks.gradient import GradientAttack
from .attacks.norms import row_norms
from .provenance import Marks
from .randomness import Draws
from .recipes import Difference, Recipe, Source, Stage
from .translators import Translator
from .weak import weak_differences_

# Larger temporaries miss the cache, and the allocator maps fresh pages for each of them.
MOST_VALUES_AT_ONCE_ON_CPU = 2**21


class Adversary(Protocol):
    """Where adversarial differences come from. `rows` index the batch, modulo its size."""

    def foreign(self, pixels: torch.Tensor, rows: torch.Tensor, draws: Draws) -> torch.Tensor:
        """A perturbation for each of `rows` that was made for another image."""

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
        """Algorithm 1, as row-aligned blocks: [clean], vicinal samples, [a twin of each]."""
        recipe, count = self.recipe, len(self.pixels)
        batch = self.pixels.repeat(recipe.views, 1, 1, 1)
        if recipe.clean_view:  # one copy is enough
            self.pixels = batch[:count]
        start = count * recipe.clean_view
        vicinal = slice(start, start + count * recipe.samples)
        drawn = vicinal if recipe.redraw else slice(start, min(start + count, vicinal.stop))

        for stage in recipe.stages:  # x_aug and x_adv: x + lambda * shuffled differences
            self._add_stage(batch, drawn, stage, self.draws.permutation(drawn.stop - start))
        batch[drawn].clamp_(0, 1)
        self._copy(batch, drawn, up_to=vicinal.stop)

        if recipe.translation:  # x_vita: netT of those
            self._add_stage(batch, vicinal, (recipe.translation,), self._last_blocks_first())

        if recipe.regularizer:  # x_reg: aug_ops or pgd_attack on x_all
            x_all, x_reg = slice(0, vicinal.stop), slice(vicinal.stop, len(batch))
            self._copy(batch.clamp_(0, 1), x_all, up_to=len(batch))
            order = self.draws.permutation(x_all.stop)
            if isinstance(recipe.regularizer, GradientAttack):
                attacked = self.adversary.own(batch[order], order, self.draws, recipe.regularizer)
                batch[x_reg].index_add_(0, order, attacked)
                self.marks.append((order, x_reg.start, Source.OWN_ADVERSARIAL))
            else:
                self._add_stage(batch, x_reg, (recipe.regularizer,), order)
        batch[start:].clamp_(0, 1)
        return batch

    def _copy(self, batch: torch.Tensor, block: slice, up_to: int) -> None:
        """Fills the rows after `block` with copies of it."""
        size, marks = block.stop - block.start, list(self.marks)
        for start in range(block.stop, up_to, max(size, 1)):
            batch[start : start + size] = batch[block]
            self.marks += [(rows, at + start - block.start, source) for rows, at, source in marks]

    def _last_blocks_first(self) -> torch.Tensor:
        keys = self.draws.uniform(self.recipe.samples, len(self.pixels))
        if len(keys) > 1:
            keys = keys - torch.arange(len(keys), device=keys.device)[:, None]
        return keys.flatten().argsort()

    def _add_stage(
        self, batch: torch.Tensor, block: slice, stage: Stage, order: torch.Tensor
    ) -> None:
        """Shares the rows of `block` among the stage's differences, in `order`."""
        at_once = max(len(order), 1)
        if batch.device.type == "cpu":
            at_once = max(MOST_VALUES_AT_ONCE_ON_CPU // batch[0].numel(), 1)
        parts = self.draws.split(len(order), [kind.share for kind in stage])
        for kind, part in zip(stage, parts, strict=True):
            for start in range(part.start, part.stop, at_once):
                self._add(kind, batch, block, order[start : min(start + at_once, part.stop)])

    def _add(self, kind: Difference, batch: torch.Tensor, block: slice, rows: torch.Tensor) -> None:
        difference, source = self._difference(kind, batch[block], rows)
        scale = self.draws.between(kind.strength, len(rows), 1, 1, 1)
        if kind.rms:
            length = kind.rms * math.sqrt(difference[0].numel())
            # The floor keeps mere rounding error from being blown up into a difference.
            scale = scale * length / row_norms(difference, floor=1e-3)
        batch[block].index_add_(0, rows, difference.mul_(scale))
        self.marks.append((rows, block.start, source))

    def _difference(
        self, kind: Difference, samples: torch.Tensor, rows: torch.Tensor
    ) -> tuple[torch.Tensor, Source | torch.Tensor]:
        pixels, draws, source = self.pixels, self.draws, kind.source
        if source == Source.ADVERSARIAL:
            return self.adversary.foreign(pixels, rows, draws), source
        if source == Source.WEAK:
            donors = draws.others(rows, len(pixels))
            sources: Source | torch.Tensor = source
            if kind.kept:
                sources = keeps = draws.uniform(len(rows)) < kind.kept
                donors = torch.where(keeps, rows % len(pixels), donors)
            images = pixels.index_select(0, donors)
            return weak_differences_(images, kind.operations, draws), sources
        own = samples.index_select(0, rows).clamp_(0, 1)
        if source == Source.OWN_WEAK:
            return weak_differences_(own, kind.operations, draws), source
        if source == Source.OWN_ADVERSARIAL:
            return self.adversary.own(own, rows, draws, None), source
        return self._translate(own).sub_(own), source

    def _translate(self, images: torch.Tensor) -> torch.Tensor:
        if isinstance(self.translator, Translator):
            return self.translator.sample(images, self.draws)
        translated = self.translator(images.clone())
        if getattr(translated, "shape", None) != images.shape:
            raise ValueError(
                f"The translator, a {type(self.translator).__name__}, did not return images of "
                f"shape {tuple(images.shape)}. If it is the classifier, pass it as model=."
            )
        return translated.clone()
