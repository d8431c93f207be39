"""The consistency losses."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch.nn import functional as F


def logits_of(output: Any) -> torch.Tensor:
    """The logits in a model's output: itself, its `.logits` or its `["logits"]`."""
    if isinstance(output, Mapping):
        logits = output.get("logits")
    else:
        logits = getattr(output, "logits", output)
    if not isinstance(logits, torch.Tensor):
        raise TypeError(
            f"Expected logits, or an object with .logits, got {type(output).__name__}. "
            "Wrap the model so that it returns its logits."
        )
    return logits


def jsd_loss(
    *logits: torch.Tensor, reduction: Literal["mean", "sum", "none"] = "mean"
) -> torch.Tensor:
    """The Jensen-Shannon divergence, in nats, between the predictions for two or more views.

    Each of `logits` is `(N, classes)`, and row i of every view shows the same image. There is no
    cross-entropy term and no weight. `reduction` is over the N images, as in `torch.nn`; the mean
    of no images is 0.
    """
    if len(logits) < 2:
        raise ValueError(
            f"jsd_loss needs two or more views, got {len(logits)}. "
            "Pass them apart: jsd_loss(*logits.chunk(batch.views))."
        )
    shapes = [tuple(view.shape) for view in logits]
    if len(shapes[0]) != 2 or any(shape != shapes[0] for shape in shapes):
        raise ValueError(f"Every view must have the same shape (N, classes), got {shapes}.")
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}.")

    stacked = torch.stack(logits)
    dtype = torch.promote_types(stacked.dtype, torch.float32)
    # The floor keeps a masked class (logit -inf) from giving 0 * inf.
    log_p = stacked.log_softmax(-1, dtype=dtype).clamp(min=-1e30)
    log_mixture = log_p.logsumexp(0) - math.log(len(logits))
    divergence = (log_p.exp() * (log_p - log_mixture)).sum((0, 2)) / len(logits)
    if reduction == "none":
        return divergence
    return divergence.sum() / (max(len(divergence), 1) if reduction == "mean" else 1)


def kl_loss(reference: torch.Tensor, changed: torch.Tensor) -> torch.Tensor:
    """TRADES' term: KL(reference || changed) between two sets of logits, averaged over rows."""
    log_p, log_q = reference.log_softmax(1), changed.log_softmax(1)
    return F.kl_div(log_q, log_p, reduction="batchmean", log_target=True)
