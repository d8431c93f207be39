"""Choosing among augmented candidates of the same images by a model's loss."""

from collections.abc import Sequence

import torch

from ..edge.labels import Labels
from .victim import Victim


def pick_by_loss(
    victim: Victim, candidates: Sequence[torch.Tensor], labels: Labels, rank: int = -1
) -> torch.Tensor:
    """For each row, the number of the candidate at `rank`, counted from the easiest.

    Each candidate is one or more blocks that are row-aligned with `labels`.
    """
    with victim.borrowed(candidates[0].device):
        # One block at a time needs no more memory than the training step.
        blocks = (block for each in candidates for block in each.split(len(labels.values)))
        losses = [labels.meet(victim.logits(block)).hardness() for block in blocks]
    return torch.stack(losses).view(len(candidates), -1).argsort(0)[rank]


def take_picked(stacked: torch.Tensor, picked: torch.Tensor) -> torch.Tensor:
    """Each row from its picked candidate, where `stacked` has the candidates one after another."""
    return stacked.index_select(
        0, picked * len(picked) + torch.arange(len(picked), device=picked.device)
    )
