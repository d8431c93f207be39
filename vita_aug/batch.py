"""What `MultiSourceBatch` returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from .edge.labels import IGNORED, Criterion, Labels, Task, logits_of
from .recipes import Recipe
from .sources.provenance import Provenance
from .sources.sizes import at_size


class Origin:
    """How a batch was made. Not a dataclass, which Lightning would take apart to cast it."""

    def __init__(
        self, recipe: Recipe, multi_label: bool, provenance: Provenance | None = None
    ) -> None:
        self.recipe, self.multi_label = recipe, multi_label
        self.provenance = provenance or Provenance()


def _fit(
    task: Task, smoothing: float, weight: torch.Tensor | None, multi_label: bool
) -> torch.Tensor:
    if task.kind == "values":
        raise ValueError(
            "The labels are neither classes, nor probabilities that sum to 1, nor yes-or-no labels "
            "in [0, 1]. For regression, pass criterion=; for soft yes-or-no labels, build the "
            "transform with multi_label=True."
        )
    # A batch in which every image happens to have one label would pass for class probabilities.
    if task.kind == "yes-or-no" and task.logits.shape[1] > 1 and not multi_label:
        raise ValueError("The labels are multi-hot: build the transform with multi_label=True.")
    return task.mean_loss(smoothing, None if weight is None else weight.to(task.logits))


@dataclass(eq=False)
class Batch:
    """Every view of a batch, for one forward pass."""

    images: torch.Tensor
    """`views` equal blocks. Row i of each block was made from image i."""
    labels: torch.Tensor | None
    """One for each row of `images`, if there are labels."""
    views: int
    extras: dict[Any, Any]
    """The batch's other entries, by key or position; `batch[key]` gives one. A tensor or list
    with an item for each image is repeated as the labels are."""
    origin: Origin = field(repr=False)

    def __iter__(self) -> Iterator[Any]:
        """Lets `images, labels = batch` feed a loop's own loss and metrics."""
        return iter((self.images, self.labels))

    def __getitem__(self, key: Any) -> Any:
        return self.extras[key]

    @property
    def recipe(self) -> Recipe:
        return self.origin.recipe

    @property
    def sources(self) -> torch.Tensor:
        """For each row, the `Source` flags of what went into it, as an integer."""
        return self.origin.provenance.flags(len(self.images), self.images.device)

    def loss(
        self,
        output: Any,
        *,
        label_smoothing: float = 0.0,
        weight: torch.Tensor | None = None,
        ignore_index: int = IGNORED,
        criterion: Criterion | None = None,
    ) -> torch.Tensor:
        """Cross-entropy plus the recipe's consistency term, for `output = model(self.images)`.

        `label_smoothing`, the class `weight` and `ignore_index` are those of `F.cross_entropy`. Or
        `criterion(logits, labels)`, which returns a mean, replaces cross-entropy altogether; in
        regression it also measures how far each view is from their mean. An ignored pixel counts
        in neither term. Without labels, this is the consistency term alone. The clean view counts
        as much as the recipe's `clean_weight` says.
        """
        logits = logits_of(output)
        if logits.shape[:1] != self.images.shape[:1]:
            raise ValueError(
                f"Expected logits of shape ({len(self.images)}, classes), got "
                f"{tuple(logits.shape)}. Pass model(batch.images), with every view."
            )
        if criterion and (label_smoothing or weight is not None):
            raise ValueError("With criterion=, set label smoothing and weights on the criterion.")
        if not len(logits):
            return logits.sum()
        multi_label = self.origin.multi_label
        if self.labels is None and criterion:
            return self._spread(logits, logits, criterion)
        if self.labels is None:
            return self._consistency(Labels.predicted(logits, multi_label).meet(logits))
        ignore_index = getattr(criterion, "ignore_index", ignore_index)
        task = Labels(self.labels, multi_label, ignore_index).meet(logits, criterion)
        fitted = self.recipe.objective.fitted(len(logits)) if self.views > 1 else slice(None)

        def cross_entropy(rows: slice) -> torch.Tensor:
            part = replace(task, logits=task.logits[rows], targets=task.targets[rows])
            return _fit(part, label_smoothing, weight, multi_label)

        if criterion is None:
            return self._weighted(cross_entropy, fitted) + self._consistency(task)
        logits, labels = task.arguments_for(criterion) or (logits, self.labels.to(logits.device))

        def users_loss(rows: slice) -> torch.Tensor:
            # Always as many rows, so that a criterion can use `extras`, such as weights.
            copies = len(logits[fitted]) // len(logits[rows])
            return criterion(*(torch.cat([each[rows]] * copies) for each in (logits, labels)))

        fit = self._weighted(users_loss, fitted)
        if task.kind == "values":
            return fit + self._spread(logits, labels, criterion)
        return fit + self._consistency(task)

    def _weighted(self, mean_loss: Callable[[slice], torch.Tensor], fitted: slice) -> torch.Tensor:
        """The mean over the fitted views, in which the clean one has the recipe's weight."""
        recipe, loss = self.recipe, mean_loss(fitted)
        if self.views == 1 or not (recipe.clean_view and recipe.samples):
            return loss
        weight = at_size(self.images.shape[-3:], recipe.tiny_clean_weight, recipe.clean_weight)
        if weight == 1:
            return loss
        start = fitted.start or 0
        clean = mean_loss(slice(start, start + len(self.images) // self.views))
        return loss + (clean - loss) * ((weight - 1) / (weight + recipe.samples))

    def _consistency(self, task: Task) -> torch.Tensor:
        if self.views == 1:
            return task.logits[:0].sum()
        objective = self.recipe.objective
        divergences = objective.divergence(task.choices().chunk(objective.groups(self.views)))
        if task.logits.ndim == 2 or task.kind == "probabilities":
            return self.recipe.consistency_weight * divergences.mean()
        counted = task.counted[: len(divergences)]
        return (
            self.recipe.consistency_weight
            * (divergences * counted).sum()
            / counted.sum().clamp(min=1)
        )

    def _spread(
        self, outputs: torch.Tensor, like: torch.Tensor, criterion: Criterion
    ) -> torch.Tensor:
        """Regression's consistency term, in the units of the user's own loss."""
        if self.views == 1:
            return outputs[:0].sum()
        groups = self.recipe.objective.groups(self.views)
        mean = torch.cat([outputs.detach().unflatten(0, (groups, -1)).mean(0)] * groups)
        mean = mean.reshape(like.shape) if mean.numel() == like.numel() else mean
        return self.recipe.consistency_weight * criterion(outputs, mean)

    def _map(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Batch:
        def changed(value: Any) -> Any:
            return change(value) if isinstance(value, torch.Tensor) else value

        extras = {key: changed(value) for key, value in self.extras.items()}
        return replace(self, images=change(self.images), labels=changed(self.labels), extras=extras)

    def to(self, device: torch.device | str, non_blocking: bool = False) -> Batch:
        """A copy on `device`, for a batch that was made in a `collate_fn`."""
        return self._map(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Batch:
        return self._map(torch.Tensor.pin_memory)
