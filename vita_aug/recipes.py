"""What is done to a batch, as data. Ablations are other values of these classes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from .attacks.gradient import PAPER_GRADIENT_ATTACKS, GradientAttack
from .objectives import Objective, objective_for
from .operations.catalogue import GEOMETRIC, PAPER_OPERATIONS
from .sources import Adversarial, Bands, Translated
from .sources.base import DifferenceSource, Source
from .sources.custom import ImageFunction
from .sources.difference import Difference

type Stage = tuple[Difference, ...]
FROM_A_PARTNER = (
    Source.BANDS | Source.SPECTRUM | Source.COLOURS | Source.LAYOUT | Source.SHAPES | Source.WAVES
)


@dataclass(frozen=True)
class Recipe:
    """The sources, strengths, views and loss. Vary one with `dataclasses.replace`."""

    stages: tuple[Stage, ...]
    """Applied in order. A stage gives each image at most one of its differences."""
    translation: Difference | None
    """Applied last. With two samples an image, the second ones are translated first."""
    samples: int = 2
    """How many augmented views of each image `MultiSourceBatch` makes."""
    redraw: bool = True
    """Whether each of those draws its own differences, or they share one draw."""
    clean_view: bool = True
    """Whether the batch starts with the images as they came."""
    regularizer: Difference | GradientAttack | None = None
    """If set, every view gets a changed twin, and consistency is only between twins."""
    consistency_weight: float = 4.0
    """The paper's beta."""
    cross_entropy_on: Literal["views", "twins"] = "views"
    """Which of the two halves that a regularizer makes is fitted to the labels."""
    attacks: tuple[GradientAttack, ...] = tuple(PAPER_GRADIENT_ATTACKS.values())
    """What a live model is attacked with, in turn."""
    attack_budget: float | None = 0.25
    """Attack steps a call, per image. None attacks every batch in full; 0 uses stored ones."""
    candidates: int = 1
    """With a model, each sample is the one with the highest loss among this many draws."""
    untouched: float = 0.0
    """The share of samples that the stages leave alone. Their shares are of the rest."""
    clean_weight: float = 1.0
    """In fitting the labels, the clean view counts as this many samples."""
    tiny_clean_weight: float | None = None
    """If set, that weight at 32 pixels and under. It goes smoothly to the other at 64 and over."""
    objective: Objective = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "objective", objective_for(self.regularizer, self.cross_entropy_on)
        )
        for stage in self.stages:
            if isinstance(stage, Difference) or sum(kind.share for kind in stage) > 1 + 1e-9:
                raise ValueError(
                    f"A stage is a tuple of Differences whose shares sum to 1 at most, got {stage}."
                )
        if self.samples < 0 or self.samples + self.clean_view < 1:
            raise ValueError(f"A recipe needs a view, got samples={self.samples}, no clean view.")
        if self.cross_entropy_on not in (("views", "twins") if self.regularizer else ("views",)):
            raise ValueError(
                "cross_entropy_on is 'views', or 'twins' if there is a regularizer, "
                f"got {self.cross_entropy_on!r}."
            )
        if not self.attacks or not all(isinstance(a, GradientAttack) for a in self.attacks):
            raise ValueError(f"attacks must be one or more GradientAttacks, got {self.attacks}.")
        if self.attack_budget is not None and not 0 <= self.attack_budget < math.inf:
            raise ValueError(f"attack_budget must be None, or 0 or more, got {self.attack_budget}.")
        if not 0 <= self.untouched <= 1:
            raise ValueError(f"untouched must be in [0, 1], got {self.untouched}.")
        weights = (self.clean_weight, self.tiny_clean_weight or 0)
        if not all(0 <= weight < math.inf for weight in weights):
            raise ValueError(
                f"clean_weight and tiny_clean_weight must be 0 or more, got {weights}."
            )
        if self.candidates < 1 or (self.candidates > 1 and not self.samples):
            raise ValueError(
                f"candidates must be 1, or more if there are samples, got {self.candidates}."
            )

    @property
    def views(self) -> int:
        return (self.clean_view + self.samples) * (2 if self.objective.twin else 1)

    @property
    def differences(self) -> list[Difference]:
        return [*sum(self.stages, ()), *filter(None, (self.translation, self.objective.twin))]

    @property
    def needs_model(self) -> bool:
        return any(
            kind.own and Source.OWN_ADVERSARIAL in kind.maker.flags for kind in self.differences
        )

    def uses(self, source: Source) -> bool:
        return any(kind.flag == source for kind in self.differences)

    def _mapped(self, change: Callable[[Difference], Difference]) -> Recipe:
        twin = self.regularizer
        return replace(
            self,
            stages=tuple(tuple(map(change, stage)) for stage in self.stages),
            translation=self.translation and change(self.translation),
            regularizer=change(twin) if isinstance(twin, Difference) else twin,
        )

    def plus(self, *differences: Difference) -> Recipe:
        """This recipe with each of `differences` as a stage of its own, after the others."""
        if not all(isinstance(kind, Difference) for kind in differences):
            raise TypeError(
                f"Expected Differences, such as Difference(function); got {differences}."
            )
        return replace(self, stages=(*self.stages, *((kind,) for kind in differences)))

    def scaled(self, factor: float) -> Recipe:
        """This recipe with every difference, and the size of a twin's attack, times `factor`."""
        recipe = self._mapped(lambda kind: kind.scaled(factor))
        if isinstance(attack := self.regularizer, GradientAttack):
            return replace(
                recipe, regularizer=attack.with_settings(epsilon=attack.epsilon * factor)
            )
        return recipe

    def suited_to(self, shape: tuple[int, ...], pins_pixels: bool) -> Recipe:
        recipe = self._mapped(lambda kind: kind.suited_to(shape, pins_pixels))
        stages = (tuple(kind for kind in stage if kind.share) for stage in recipe.stages)
        translation = (
            recipe.translation if recipe.translation and recipe.translation.share else None
        )
        return replace(recipe, stages=tuple(filter(None, stages)), translation=translation)

    def for_lone_image(self) -> Recipe:
        """With no batch-mate, only a perturbation can be foreign, so the image always gets one.

        Its strength shrinks to keep the mean energy the same.
        """

        def always_perturbed(stage: Stage) -> tuple[Stage, ...]:
            for kind in stage:
                if kind.flag == Source.ADVERSARIAL and kind.share:
                    coarser = tuple(k for k in stage if k is not kind and k.flag == kind.flag)
                    always = replace(kind, share=1).scaled(math.sqrt(kind.share))
                    return tuple(filter(None, ((always,), coarser)))
            return (stage,)

        alone = self.without(FROM_A_PARTNER)
        return replace(alone, stages=sum(map(always_perturbed, alone.stages), ()))

    def without(self, source: Source | Difference | DifferenceSource | ImageFunction) -> Recipe:
        """This recipe less the flags in `source`, or less a source of yours.

        The rest of a stage takes over their share.
        """

        def stays(kind: Difference | None) -> bool:
            if kind is None or isinstance(source, Source):
                return kind is not None and not kind.flag & source  # type: ignore[operator]
            return source not in (kind, kind.source)

        stages = []
        for stage in self.stages:
            if kept := list(filter(stays, stage)):
                left = sum(kind.share for kind in kept)
                growth = sum(kind.share for kind in stage) / left if left else 1
                stages.append(tuple(replace(k, share=min(k.share * growth, 1)) for k in kept))
        translation = self.translation if stays(self.translation) else None
        recipe = replace(self, stages=tuple(stages), translation=translation)
        if stays(self.objective.twin):
            return recipe
        return replace(recipe, regularizer=None, cross_entropy_on="views")


# Section 3.1 bounds a weak difference by 0.5 in L2, on images of 3 x 32 x 32 values.
PAPER_WEAK_RMS = 0.5 / math.sqrt(3 * 32 * 32)

PAPER = Recipe(
    stages=(
        (Difference(Source.WEAK, 0.5, rms=PAPER_WEAK_RMS), Difference(Source.ADVERSARIAL, 0.5)),
    ),
    translation=Difference(Source.TRANSLATED, 0.5),
    redraw=False,
    clean_view=False,
    regularizer=Difference(Source.OWN_WEAK),
    consistency_weight=12.0,
    attack_budget=None,
)

_on_photos = partial(Difference, tiny_share=0)
_TONE = Difference(
    Source.OWN_WEAK, 0.3, (0, 1), operations=("autocontrast", "equalize"), tiny_share=0.5
)
_OPERATIONS = (*PAPER_OPERATIONS, "solarize")
_WEAK = Difference(
    Source.WEAK, 0.3, (0, 0.6), operations=_OPERATIONS, kept=0.8, tiny_share=0.75, tiny_scale=0.92
)
_WARPS = tuple(name for name in PAPER_OPERATIONS if name in GEOMETRIC)
_BORROWED = (
    _on_photos(Source.COLOURS, 0.12),
    _on_photos(Source.LAYOUT, 0.12, (0, 0.75)),
    _on_photos(Source.SHAPES, 0.12),
)
# A strength of exactly 1 would leave only the translator's half-precision output of the image.
_INSIDE_THE_TRANSLATOR = (
    _on_photos(Translated(restyle=1.5, bundled="unet.photos"), 0.14, (0.9, 1.1)),
    _on_photos(Translated(vary=0.7), 0.15, (0.9, 1.1)),
)
_ADVERSARIAL = Difference(Source.ADVERSARIAL, 0.35, (0, 1), rms=0.16, tiny_scale=0.56)
_ENLARGED = _on_photos(Adversarial(enlarged=True), 0.12, (0, 1), rms=0.12)
_PERTURBED = (_ADVERSARIAL, _ENLARGED, _on_photos(Source.WAVES, 0.1, (0, 1), rms=0.16))

DEFAULT = Recipe(
    stages=(
        (_TONE,),
        (_WEAK, _on_photos(Source.OWN_WEAK, 0.55, operations=_WARPS)),
        _BORROWED,
        (_on_photos(Bands(reach=3), 0.5),),
        _INSIDE_THE_TRANSLATOR,
        _PERTURBED,  # after the translator, which would smooth them away
    ),
    translation=Difference(Source.TRANSLATED, 0, (0.3, 1.3), tiny_share=0.5),
    consistency_weight=1.0,
    attack_budget=0,
    candidates=2,
    clean_weight=3.0,
    tiny_clean_weight=1.0,
)
STRONG = replace(
    DEFAULT,
    stages=(
        (_TONE,),
        (replace(_WEAK, share=0.45),),
        _BORROWED,
        (_on_photos(Bands(reach=2), 0.45),),
        _INSIDE_THE_TRANSLATOR,
        _PERTURBED,
    ),
    clean_weight=1.0,
)
SINGLE_VIEW = replace(
    DEFAULT,
    stages=(
        (replace(_TONE, share=0.15, tiny_share=0.3),),
        (replace(_WEAK, share=0.5, tiny_share=0.85),),
        (Difference(Bands(reach=3), 0.6, tiny_share=0.4, tiny_scale=0.6),),
        (_on_photos(Translated(restyle=1.5), 0.25, (0.8, 1.2)),),
        (_on_photos(Source.SPECTRUM, 0.35, (0, 0.7)),),
        (replace(_ADVERSARIAL, share=0.45, tiny_share=0.4), replace(_ENLARGED, share=0.15)),
    ),
    translation=Difference(Source.TRANSLATED, 0, (0.5, 1.4), tiny_share=0.125),
    untouched=0.25,  # because no clean view stands beside the samples
    clean_weight=1.0,
)

_PGD_10 = GradientAttack("linf", 0.031, 0.007, steps=10, random_start=True)
_FRIENDLY_PGD_10 = replace(_PGD_10, patience=2)

# Section 4.5: VITA's samples, TRADES' loss and FAT's early stopping.
ADVERSARIAL = replace(
    PAPER, regularizer=_FRIENDLY_PGD_10, consistency_weight=6.0, attack_budget=0.25
)
TRADES = Recipe((), None, samples=0, regularizer=_PGD_10, consistency_weight=6.0)
FAT = replace(TRADES, regularizer=_FRIENDLY_PGD_10, consistency_weight=0, cross_entropy_on="twins")

RECIPES = {
    "default": DEFAULT,
    "single-view": SINGLE_VIEW,
    "strong": STRONG,
    "paper": PAPER,
    "adversarial": ADVERSARIAL,
    "trades": TRADES,
    "fat": FAT,
}
