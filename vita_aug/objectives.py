"""The losses. An objective says which extra rows a batch has, and what is done with them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import torch
from torch.nn import functional as F

from .attacks.gradient import GradientAttack
from .sources.adversarial import Attacked
from .sources.difference import Difference

type Divergence = Callable[[Sequence[torch.Tensor]], torch.Tensor]
"""From each view's logits, with choices on axis 1, to a value for every other position."""


def _log_probabilities(logits: torch.Tensor) -> torch.Tensor:
    logits = logits[:, None] if logits.ndim == 1 else logits
    if logits.shape[1] == 1:
        logits = torch.cat([logits, torch.zeros_like(logits)], 1)
    dtype = torch.promote_types(logits.dtype, torch.float32)
    # The floor keeps a masked class (logit -inf), or one that underflows, from giving 0 * inf.
    return logits.log_softmax(1, dtype=dtype).clamp(min=math.log(torch.finfo(dtype).tiny) / 2)


def jsd_loss(
    *logits: torch.Tensor, reduction: Literal["mean", "sum", "none"] = "mean"
) -> torch.Tensor:
    """The Jensen-Shannon divergence, in nats, between the predictions for two or more views.

    Each of `logits` is `(N, classes, ...)`, and row i of every view shows the same image. A lone
    logit on axis 1 is a choice between yes and no. There is no cross-entropy term and no weight.
    `reduction` is over every axis but the classes', as in `torch.nn`; the mean of nothing is 0.
    """
    if len(logits) < 2:
        raise ValueError(
            f"jsd_loss needs two or more views, got {len(logits)}. "
            "Pass them apart: jsd_loss(*logits.chunk(batch.views))."
        )
    shapes = [tuple(view.shape) for view in logits]
    if not shapes[0] or any(shape != shapes[0] for shape in shapes):
        raise ValueError(f"Every view must have the same shape (N, classes, ...), got {shapes}.")
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}.")

    # View by view, because the temporaries of a stack would miss the cache.
    log_ps = [_log_probabilities(view) for view in logits]
    ps = [log_p.exp() for log_p in log_ps]
    log_mean = (reduce(torch.add, ps) / len(ps)).log()
    parts = ((p * (log_p - log_mean)).sum(1) for p, log_p in zip(ps, log_ps, strict=True))
    divergence = reduce(torch.add, parts) / len(ps)
    if reduction == "none":
        return divergence
    return divergence.sum() / (max(divergence.numel(), 1) if reduction == "mean" else 1)


def _jsd(views: Sequence[torch.Tensor]) -> torch.Tensor:
    return jsd_loss(*views, reduction="none")


def _kl(views: Sequence[torch.Tensor]) -> torch.Tensor:
    log_p, log_q = (view.log_softmax(1) for view in views)
    return F.kl_div(log_q, log_p, reduction="none", log_target=True).sum(1)


@dataclass(frozen=True)
class Objective:
    """Every row is fitted to its label, and all of an image's views must agree."""

    twin: Difference | None = None
    """If set, the batch has every view a second time, with this added."""
    divergence: Divergence = _jsd

    def fitted(self, rows: int) -> slice:
        return slice(rows)

    def groups(self, views: int) -> int:
        """Into how many equal blocks, which must agree, the rows fall."""
        return views


@dataclass(frozen=True)
class Twins(Objective):
    """One half is fitted to the labels, and each view must agree with its twin."""

    fits_twins: bool = False

    def fitted(self, rows: int) -> slice:
        return slice(rows // 2, rows) if self.fits_twins else slice(rows // 2)

    def groups(self, views: int) -> int:
        return 2


def objective_for(
    regularizer: Difference | GradientAttack | None, cross_entropy_on: str
) -> Objective:
    fits_twins = cross_entropy_on == "twins"
    if isinstance(regularizer, GradientAttack):  # FAT fits the twins, and TRADES the views
        return Twins(Difference(Attacked(regularizer, against_labels=fits_twins)), _kl, fits_twins)
    return Twins(regularizer, _jsd, fits_twins) if regularizer else Objective()
