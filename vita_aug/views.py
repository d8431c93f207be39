"""The method itself: differences, their transfer, and the views. Pixels in, pixels out."""

from dataclasses import dataclass, field

import torch
from torch.nn import functional as F

from .attacks.hardness import pick_by_loss, take_picked
from .attacks.live import LiveModel
from .recipes import Recipe, Stage
from .sources.base import Scene
from .sources.provenance import Mark

# Larger temporaries miss the cache, and the allocator maps fresh pages for each of them.
MOST_VALUES_AT_ONCE_ON_CPU = 2**21


@dataclass
class Sampler:
    """Makes the views of the scene's pixels, which it leaves unchanged."""

    scene: Scene
    recipe: Recipe
    marks: list[Mark] = field(default_factory=list)

    def views(self) -> torch.Tensor:
        """Algorithm 1, as row-aligned blocks: [clean], vicinal samples, [a twin of each]."""
        recipe, draws, count = self.recipe, self.scene.draws, len(self.scene.pixels)
        batch = torch.cat([self.scene.pixels] * recipe.views)
        if recipe.clean_view:  # one copy is enough
            self.scene.pixels = batch[:count]
        start = count * recipe.clean_view
        vicinal = slice(start, start + count * recipe.samples)
        drawn = vicinal if recipe.redraw else slice(start, min(start + count, vicinal.stop))

        changed = self._changed_rows(drawn.stop - start)
        for stage in recipe.stages:  # x_aug and x_adv: x + lambda * shuffled differences
            self._add_stage(batch, drawn, stage, self._shuffled(changed, drawn.stop - start))
        self._copy(batch, drawn, up_to=vicinal.stop)

        if recipe.translation:  # x_vita: netT of those
            self._add_stage(batch, vicinal, (recipe.translation,), self._last_blocks_first())

        if twin := recipe.objective.twin:  # x_reg: aug_ops or pgd_attack on x_all
            x_all, x_reg = slice(0, vicinal.stop), slice(vicinal.stop, len(batch))
            self._copy(batch, x_all, up_to=len(batch))
            self._add_stage(batch, x_reg, (twin,), draws.permutation(x_all.stop))
        batch[start:].clamp_(0, 1)
        return batch

    def _changed_rows(self, count: int) -> torch.Tensor | None:
        """Those that the stages may change, or None for all."""
        if not self.recipe.untouched:
            return None
        (part,) = self.scene.draws.split(count, [1 - self.recipe.untouched])
        return self.scene.draws.permutation(count)[part]

    def _shuffled(self, rows: torch.Tensor | None, count: int) -> torch.Tensor:
        order = self.scene.draws.permutation(count if rows is None else len(rows))
        return order if rows is None else rows[order]

    def _copy(self, batch: torch.Tensor, block: slice, up_to: int) -> None:
        """Fills the rows after `block` with copies of it."""
        size, marks = block.stop - block.start, list(self.marks)
        for start in range(block.stop, up_to, max(size, 1)):
            batch[start : start + size] = batch[block].clamp_(0, 1)
            self.marks += [m._replace(offset=m.offset + start - block.start) for m in marks]

    def _last_blocks_first(self) -> torch.Tensor:
        keys = self.scene.draws.uniform(self.recipe.samples, len(self.scene.pixels))
        if len(keys) > 1:
            keys = keys - torch.arange(len(keys), device=keys.device)[:, None]
        return keys.flatten().argsort()

    def _add_stage(
        self, batch: torch.Tensor, block: slice, stage: Stage, order: torch.Tensor
    ) -> None:
        """Shares the rows of `block` among the stage's differences, in `order`."""
        at_once = max(len(order), 1)
        if batch.is_cpu:
            at_once = max(MOST_VALUES_AT_ONCE_ON_CPU // batch[0].numel(), 1)
        parts = self.scene.draws.split(len(order), [kind.share for kind in stage])
        for kind, part in zip(stage, parts, strict=True):
            for start in range(part.start, part.stop, at_once):
                rows = order[start : min(start + at_once, part.stop)]
                keeps = kind.add_to_(batch[block], rows, self.scene)
                self.marks.append(Mark(rows, block.start, kind.maker.flags, keeps))


def hardest_views(
    drawn: list[torch.Tensor], pixels: torch.Tensor, recipe: Recipe, live: LiveModel
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row from the draw in which its sample has the highest loss, and which draw that is."""
    clean = len(pixels) * recipe.clean_view
    samples = [views[clean : clean + len(pixels) * recipe.samples] for views in drawn]
    labels = live.labels or live.victim.labels_for(pixels, live.multi_label)
    picked = F.pad(pick_by_loss(live.victim, samples, labels), (clean, 0))
    # A twin was made from its own view, so it comes from the same draw.
    picked = picked.repeat(len(drawn[0]) // len(picked))
    return take_picked(torch.cat(drawn), picked), picked
