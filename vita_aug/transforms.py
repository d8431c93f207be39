"""The two transforms that users call."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from .attacks.live import LiveModel, RenewingStore
from .attacks.victim import Victim
from .augmenter import Augmenter
from .batch import Batch, Origin
from .curriculum import Curriculum, SharedNumber
from .edge.containers import Contents, as_given
from .edge.labels import Labels
from .edge.lists import in_batches
from .edge.normalization import Statistic
from .edge.pixels import from_pixels_, full_scale, to_pixels, white_of
from .recipes import RECIPES, Recipe
from .sources.base import Scene, Source
from .sources.placement import Placement
from .sources.provenance import Provenance
from .views import Sampler, hardest_views


class _Vita(Augmenter):
    usual_recipe: str

    def __init__(
        self,
        translator: str | Path | nn.Module | None = None,
        *,
        model: nn.Module | None = None,
        mean: Statistic = None,
        std: Statistic = None,
        recipe: str | Recipe | None = None,
        strength: float = 1.0,
        seed: int | None = None,
        multi_label: bool = False,
        curriculum: Curriculum | None = None,
    ) -> None:
        """
        Args:
            translator: A name, a folder or a module. None is the bundled ones.
            model: The network in training, to choose among the recipe's `candidates` and for any
                live attacks. Without it, there is one draw, and perturbations are stored ones.
            mean: With `std`, the normalisation of float batches, and the one that `model` expects.
            recipe: A name in `vita_aug.RECIPES`, or a `Recipe`. None is "default" for
                `MultiSourceBatch`, and "single-view" for `VitaTransform`.
            strength: Multiplies every difference: 1 is the recipe, and 0 the identity. The
                attribute of this name can be set between steps.
            seed: Starts a private random stream. Without it, `torch.manual_seed` governs.
            multi_label: The logits are independent yes-or-no labels, for attacks and the loss.
            curriculum: Its level multiplies `strength`.
        """
        super().__init__(model, mean, std, seed, curriculum)
        recipe = self.usual_recipe if recipe is None else recipe
        if not isinstance(recipe, Recipe) and not (isinstance(recipe, str) and recipe in RECIPES):
            raise ValueError(f"recipe must be a Recipe or one of {list(RECIPES)}, got {recipe!r}.")
        self.recipe = RECIPES[recipe] if isinstance(recipe, str) else recipe
        self.multi_label = multi_label
        self._placement, self._store = Placement(translator), RenewingStore()
        self._strength = SharedNumber()
        self.strength = strength
        self._suited: tuple[Any, Recipe] | None = None
        self._check_recipe()

    @property
    def strength(self) -> float:
        return self._strength.get()

    @strength.setter
    def strength(self, strength: float) -> None:
        if isinstance(strength, str) or not 0 <= strength < math.inf:
            raise ValueError(f"strength must be a number of 0 or more, got {strength!r}.")
        self._strength.set(strength)

    def _check_recipe(self) -> None:
        if self._victim is None and self.recipe.needs_model:
            raise ValueError("This recipe attacks the images themselves, so it needs model=.")

    def _working_recipe(self) -> Recipe:
        return self.recipe

    def _recipe_for(self, images: torch.Tensor, pins_pixels: bool) -> Recipe:
        """Remembered, because building one would be a good part of a small call."""
        level, shape = self.strength * self._level, images.shape[-3:]
        is_alone = len(images) == 1
        key = (self.recipe, level, shape, pins_pixels, is_alone)
        if self._suited is None or self._suited[0] != key:
            recipe = self._working_recipe().suited_to(shape, pins_pixels).scaled(level)
            self._suited = key, recipe.for_lone_image() if is_alone else recipe
        return self._suited[1]

    def _views(self, contents: Contents) -> tuple[Any, Provenance]:
        """The views in the images' own form, and what went into them."""
        images, pins_pixels = contents.images, contents.pins_pixels
        if self._victim and (isinstance(images, list) or images.ndim == 5):
            raise ValueError("model= takes batches of still images: drop it for lists and clips.")
        if isinstance(images, list):
            views = in_batches(lambda x: self._views_of_batch(x, None, pins_pixels)[0], images)
            return views, Provenance()
        return self._views_of_batch(images, contents.labels, pins_pixels)

    def _views_of_batch(
        self, images: torch.Tensor, labels: Labels | None, pins_pixels: bool
    ) -> tuple[torch.Tensor, Provenance]:
        recipe = self._recipe_for(images, pins_pixels)
        with self._working_on(images) as victim:
            if not (images.numel() and self.strength * self._level):
                return torch.cat([images] * recipe.views), Provenance()
            white = white_of(images)
            if victim and images.dtype == torch.uint16:
                victim.white = white / full_scale(images.dtype)
            rows = len(images) * recipe.views * (recipe.candidates if victim else 1)
            draws = self._stream.draws(rows, images.device)
            scene = Scene(to_pixels(images, self.normalization, white), draws, self._placement)
            views, provenance = self._draw(scene, recipe, victim, labels)
            views = from_pixels_(views, images, self.normalization, white)
            if recipe.clean_view:  # exactly as it came, not after a round trip
                views[: len(images)] = images
            return views, provenance

    def _draw(
        self, scene: Scene, recipe: Recipe, victim: Victim | None, labels: Labels | None
    ) -> tuple[torch.Tensor, Provenance]:
        sampler = Sampler(scene, recipe)
        if victim is None:
            return sampler.views(), Provenance([sampler.marks])
        self._store.follow(scene.pixels.device)
        scene.live = live = LiveModel(
            victim, labels, self.multi_label, recipe.attacks, recipe.attack_budget, self._store
        )
        views, provenance = sampler.views(), Provenance([sampler.marks])
        if recipe.candidates > 1:
            drawn = [views]
            for _ in range(recipe.candidates - 1):
                sampler = Sampler(scene, recipe)
                drawn.append(sampler.views())
                provenance.marks_by_draw.append(sampler.marks)
            views, provenance.picked = hardest_views(drawn, scene.pixels, recipe, live)
        if recipe.uses(Source.ADVERSARIAL):
            live.renew(scene.pixels, scene.draws, self._placement.perturbations(scene.pixels))
        return views, provenance

    def _stateful_parts(self) -> dict[str, Any]:
        return {**super()._stateful_parts(), "store.": self._store}

    def extra_repr(self) -> str:
        name = next((name for name, known in RECIPES.items() if known == self.recipe), self.recipe)
        settings = f"translator={self._placement.name!r}, {super().extra_repr()}, recipe={name!r}"
        return f"{settings}, strength={self.strength}" + ", multi_label=True" * self.multi_label


class VitaTransform(_Vita):
    """Replaces each image with one VITA sample of it, for training with any loss.

    Takes `x`, `(x, y)` or a dict, and returns the same structure, shape, dtype, device and row
    order. `x` is a batch `(N, C, H, W)`, one image `(C, H, W)`, a PIL image, a list of images of
    any sizes, or a `tv_tensors.Video`. Beside masks, boxes or keypoints, no pixel moves. In eval
    mode it returns its input.
    """

    usual_recipe = "single-view"

    def _check_recipe(self) -> None:
        twin = self.recipe.objective.twin
        if twin and twin.flag == Source.OWN_ADVERSARIAL:
            raise ValueError("Adversarial training needs its own loss: use MultiSourceBatch.")
        super()._check_recipe()

    def _working_recipe(self) -> Recipe:
        return replace(
            self.recipe, samples=1, clean_view=False, regularizer=None, cross_entropy_on="views"
        )

    def _call(self, inputs: tuple[Any, ...]) -> Any:
        if not self.training and inputs:
            return as_given(inputs)
        contents = self._open(inputs, self.multi_label)
        return contents.rebuild(self._views(contents)[0])


def _repeated(value: Any, count: int, views: int) -> Any:
    if isinstance(value, torch.Tensor) and value.shape[:1] == (count,):
        return torch.cat([value] * views)
    return value * views if isinstance(value, list | tuple) and len(value) == count else value


class MultiSourceBatch(_Vita):
    """Turns a batch into a `Batch` of several views, for the full VITA loss.

    Takes `x`, `x, y`, `(x, y)` or a dict. `y` may be classes, masks or values to regress. In eval
    mode the `Batch` has one view, the input, and its loss is plain cross-entropy.
    """

    usual_recipe = "default"

    def _call(self, inputs: tuple[Any, ...]) -> Batch:
        contents = self._open(inputs, self.multi_label)
        images, labels = contents.images, contents.labels.values if contents.labels else None
        if isinstance(images, list):
            raise TypeError("MultiSourceBatch takes one tensor. For a list, use VitaTransform.")
        if labels is None and contents.label_key is not None:
            raise TypeError(
                "MultiSourceBatch needs labels that are numbers, with a row for each image, or "
                "none. For boxes and keypoints, use VitaTransform."
            )
        if not self.training:
            return Batch(images, labels, 1, contents.others, Origin(self.recipe, self.multi_label))
        (samples, provenance), views = self._views(contents), self.recipe.views
        extras = {key: _repeated(each, len(images), views) for key, each in contents.others.items()}
        labels = _repeated(labels, len(images), views)
        return Batch(
            samples, labels, views, extras, Origin(self.recipe, self.multi_label, provenance)
        )
