"""Ranking augmented candidates of the same images by a model's loss."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from .adversaries import LiveAdversary
from .attacks.victim import Victim, multi_label_loss


def rank_by_loss(
    victim: Victim,
    candidates: Sequence[torch.Tensor],
    originals: torch.Tensor,
    labels: torch.Tensor | None,
    multi_label: bool = False,
) -> torch.Tensor:
    """`(candidates, rows)`: for each row, the candidates' numbers from the easiest to the hardest.

    Each candidate is one or more blocks that are row-aligned with `originals`.
    """
    with victim.borrowed(originals.device):
        labels = victim.predictions(originals, multi_label) if labels is None else labels
        labels = labels.to(originals.device)

        def losses(block: torch.Tensor) -> torch.Tensor:
            logits = victim.logits(block)
            if multi_label:
                return multi_label_loss(logits, labels).sum(1)
            targets = labels.long() if labels.ndim == 1 else labels.to(logits.dtype)
            return F.cross_entropy(logits, targets, reduction="none")

        # One block at a time needs no more memory than the training step.
        scored = [losses(block) for each in candidates for block in each.split(len(originals))]
    return torch.stack(scored).view(len(candidates), -1).argsort(0)


def hardest_views(
    live: LiveAdversary, drawn: list[torch.Tensor], pixels: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row from the draw in which its sample has the highest loss, and which draw that is."""
    recipe = live.recipe
    clean = len(pixels) * recipe.clean_view
    samples = [views[clean : clean + len(pixels) * recipe.samples] for views in drawn]
    picked = rank_by_loss(live.victim, samples, pixels, live.labels, live.multi_label)[-1]
    # A twin was made from its own view, so it comes from the same draw.
    picked = F.pad(picked, (clean, 0)).repeat(2 if recipe.regularizer else 1)
    rows = picked * len(picked) + torch.arange(len(picked), device=picked.device)
    return torch.cat(drawn).index_select(0, rows), picked
