"""What `MultiSourceBatch` returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
from torch.nn import functional as F

from .attacks.gradient import GradientAttack
from .losses import jsd_loss, kl_loss, logits_of
from .provenance import Provenance
from .recipes import Recipe

Criterion = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


@dataclass(eq=False)
class Batch:
    """Every view of a batch, for one forward pass."""

    images: torch.Tensor
    """`views` equal blocks. Row i of each block was made from image i."""
    labels: torch.Tensor
    """One for each row of `images`."""
    views: int
    recipe: Recipe = field(repr=False)
    multi_label: bool = field(default=False, repr=False)
    provenance: Provenance = field(default_factory=Provenance, repr=False)

    def __iter__(self) -> Iterator[torch.Tensor]:
        """Lets `images, labels = batch` feed a loop's own loss and metrics."""
        return iter((self.images, self.labels))

    @property
    def sources(self) -> torch.Tensor:
        """For each row, the `Source` flags of what went into it, as an integer."""
        return self.provenance.flags(len(self.images), self.images.device)

    def loss(
        self,
        output: Any,
        *,
        label_smoothing: float = 0.0,
        weight: torch.Tensor | None = None,
        criterion: Criterion | None = None,
    ) -> torch.Tensor:
        """Cross-entropy plus the recipe's consistency term, for `output = model(self.images)`.

        `label_smoothing` and the class `weight` are those of `F.cross_entropy`. Or
        `criterion(logits, labels)`, which returns a mean, replaces cross-entropy altogether.
        """
        logits = logits_of(output)
        if logits.ndim != 2 or len(logits) != len(self.images):
            raise ValueError(
                f"Expected logits of shape ({len(self.images)}, classes), got "
                f"{tuple(logits.shape)}. Pass model(batch.images), with every view."
            )
        if criterion is None:
            criterion = partial(self._cross_entropy, smoothing=label_smoothing, weight=weight)
        elif label_smoothing or weight is not None:
            raise ValueError("With criterion=, set label smoothing and weights on the criterion.")
        logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
        labels, recipe = self.labels.to(logits.device), self.recipe
        if not len(logits):
            return logits.sum()
        if self.views == 1:
            return criterion(logits, labels)

        views, fitted = logits.chunk(2 if recipe.regularizer else self.views), logits
        if recipe.regularizer:
            fitted = views[recipe.cross_entropy_on == "twins"]
        if self.multi_label:  # each label is a two-way choice of its own
            views = tuple(F.pad(view.reshape(-1, 1), (0, 1)) for view in views)
        divergence = kl_loss if isinstance(recipe.regularizer, GradientAttack) else jsd_loss
        return criterion(fitted, labels[: len(fitted)]) + recipe.consistency_weight * divergence(
            *views
        )

    def _cross_entropy(
        self,
        logits: torch.Tensor,
        labels: torch.Tensor,
        smoothing: float,
        weight: torch.Tensor | None,
    ) -> torch.Tensor:
        weight = None if weight is None else weight.to(logits)
        if self.multi_label:
            targets = labels.to(logits.dtype) * (1 - smoothing) + smoothing / 2
            return F.binary_cross_entropy_with_logits(logits, targets, weight)
        targets = labels.long() if labels.ndim == 1 else labels.to(logits.dtype)
        return F.cross_entropy(logits, targets, weight, label_smoothing=smoothing)

    def to(self, device: torch.device | str, non_blocking: bool = False) -> Batch:
        """A copy on `device`, for a batch that was made in a `collate_fn`."""
        images, labels = (
            t.to(device, non_blocking=non_blocking) for t in (self.images, self.labels)
        )
        return replace(self, images=images, labels=labels)

    def pin_memory(self) -> Batch:
        return replace(self, images=self.images.pin_memory(), labels=self.labels.pin_memory())
