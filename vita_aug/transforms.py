"""The two transforms that users call."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from .adversaries import LiveAdversary, RenewingStore, StoredAdversary
from .attacks.gradient import GradientAttack
from .augmenter import Augmenter
from .batch import Batch
from .containers import as_given
from .core import Sampler
from .curriculum import Curriculum
from .hardness import hardest_views
from .normalization import Statistic
from .perturbations import Perturbations
from .pixels import from_pixels_, to_pixels
from .provenance import Provenance
from .recipes import RECIPES, Recipe, Source
from .translators.placement import Placement


class _Vita(Augmenter):
    def __init__(
        self,
        translator: str | Path | nn.Module | None = None,
        *,
        model: nn.Module | None = None,
        mean: Statistic = None,
        std: Statistic = None,
        recipe: str | Recipe = "default",
        seed: int | None = None,
        multi_label: bool = False,
        curriculum: Curriculum | None = None,
    ) -> None:
        """
        Args:
            translator: A name, a folder or a module. None is a bundled one for the images' size.
            model: The classifier, to attack and to choose among the recipe's `candidates`. None
                uses the translator's stored perturbations and one draw.
            mean: With `std`, the normalisation of float batches, and the one that `model` expects.
            recipe: A name in `vita_aug.RECIPES`, or a `Recipe`.
            seed: Starts a private random stream. Without it, `torch.manual_seed` governs.
            multi_label: The logits are independent yes-or-no labels, for attacks and the loss.
            curriculum: Its level scales the strength of the recipe's stages and translation.
        """
        super().__init__(model, mean, std, seed, curriculum)
        self.recipe = recipe if isinstance(recipe, Recipe) else self.recipe_named(recipe)
        self.multi_label = multi_label
        self._placement = Placement(translator)
        self._store = RenewingStore()
        self._check_recipe()

    def _check_recipe(self) -> None:
        if self._victim is None and self.recipe.needs_model:
            raise ValueError("This recipe attacks the images themselves, so it needs model=.")

    @classmethod
    def recipe_named(cls, name: str) -> Recipe:
        """The `Recipe` that `name` means to this transform."""
        if not isinstance(name, str) or name not in RECIPES:
            raise ValueError(f"recipe must be a Recipe or one of {list(RECIPES)}, got {name!r}.")
        return RECIPES[name]

    def _views(
        self, images: torch.Tensor, labels: torch.Tensor | None, recipe: Recipe
    ) -> tuple[torch.Tensor, Provenance]:
        """The views of a batch in its own dtype and normalisation, and what went into them."""
        recipe = recipe.for_lone_image() if len(images) == 1 else recipe
        recipe = recipe.scaled(self._level) if self.curriculum else recipe
        with self._working_on(images):
            if not len(images):
                return images.clone(), Provenance()
            translator, stored = self._placement.ready_for(images)
            live = self._live_adversary(images.device, labels, recipe, stored)
            adversary = live or StoredAdversary(stored)
            pixels = to_pixels(images, self.normalization)
            drawn, provenance = [], Provenance([])
            for _ in range(recipe.candidates if live else 1):
                draws = self._stream.draws(len(images) * recipe.views, images.device)
                sampler = Sampler(pixels, recipe, translator, adversary, draws)
                del pixels  # the sampler drops this copy once it has a clean view
                drawn.append(sampler.views())
                provenance.marks_by_draw.append(sampler.marks)
                pixels = sampler.pixels
            views = drawn[0]
            if live and len(drawn) > 1:
                views, provenance.picked = hardest_views(live, drawn, pixels)
            if live and recipe.uses(Source.ADVERSARIAL):
                live.renew(pixels, draws)
            views = from_pixels_(views, images, self.normalization)
            if recipe.clean_view:  # exactly as it came, not after a round trip
                views[: len(images)] = images
            return views, provenance

    def _live_adversary(
        self,
        device: torch.device,
        labels: torch.Tensor | None,
        recipe: Recipe,
        stored: Perturbations,
    ) -> LiveAdversary | None:
        if self._victim is None:
            return None
        self._store.move_to(device)
        labels = None if labels is None else labels.to(device)
        return LiveAdversary(self._victim, labels, recipe, self._store, stored, self.multi_label)

    def _stateful_parts(self) -> dict[str, Any]:
        return {**super()._stateful_parts(), "store.": self._store}

    def extra_repr(self) -> str:
        name = next((name for name, known in RECIPES.items() if known == self.recipe), self.recipe)
        settings = f"translator={self._placement.name!r}, {super().extra_repr()}, recipe={name!r}"
        return settings + ", multi_label=True" * self.multi_label


class VitaTransform(_Vita):
    """Replaces each image with one VITA sample of it, for training with any loss.

    Takes `x`, `(x, y)` or a dict, and returns the same structure, shape, dtype, device and row
    order. `x` is a batch `(N, C, H, W)`, one image `(C, H, W)` or a PIL image. In eval mode it
    returns its input.
    """

    @classmethod
    def recipe_named(cls, name: str) -> Recipe:
        return super().recipe_named("single-view" if name == "default" else name)

    def _check_recipe(self) -> None:
        if isinstance(self.recipe.regularizer, GradientAttack):
            raise ValueError("Adversarial training needs its own loss: use MultiSourceBatch.")
        super()._check_recipe()

    def forward(self, *inputs: Any) -> Any:
        if not self.training and inputs:
            return as_given(inputs)
        contents = self._open(inputs)
        recipe = replace(self.recipe, samples=1, clean_view=False, regularizer=None)
        samples, _ = self._views(contents.images, contents.labels, recipe)
        return contents.rebuild(samples)


class MultiSourceBatch(_Vita):
    """Turns a labelled batch into a `Batch` of several views, for the full VITA loss.

    Takes `x, y`, `(x, y)` or a dict. In eval mode the `Batch` has one view, the input, and its
    loss is plain cross-entropy.
    """

    def forward(self, *inputs: Any) -> Batch:
        contents = self._open(inputs)
        images, labels = contents.images, contents.labels
        if labels is None:
            raise ValueError(
                "MultiSourceBatch needs numeric labels: call it as multi(images, labels), or put "
                "them in the dict under 'labels'."
            )
        if not self.training:
            return Batch(images, labels, 1, self.recipe, self.multi_label)
        views, provenance = self._views(images, labels, self.recipe)
        labels = torch.cat([labels] * self.recipe.views)
        return Batch(views, labels, self.recipe.views, self.recipe, self.multi_label, provenance)
