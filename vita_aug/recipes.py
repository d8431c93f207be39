"""What is done to a batch, as data. Ablations are other values of these classes."""

import enum
import math
from dataclasses import dataclass, replace
from typing import Literal

from .attacks.gradient import PAPER_GRADIENT_ATTACKS, GradientAttack
from .weak import OPERATIONS, PAPER_OPERATIONS


class Source(enum.IntFlag):
    """What went into a row of `Batch.images`. A row can have several; a clean one has none."""

    CLEAN = 0
    WEAK = enum.auto()
    """The change that a weak operation makes to another image."""
    ADVERSARIAL = enum.auto()
    """A perturbation from an attack on another image."""
    OWN_WEAK = enum.auto()
    """The change that a weak operation makes to this image."""
    OWN_ADVERSARIAL = enum.auto()
    """A perturbation from an attack on this image. Needs a model."""
    TRANSLATED = enum.auto()
    """The change that the translator makes to this image."""


@dataclass(frozen=True)
class Difference:
    """One kind of change, and how many of the images get how much of it."""

    source: Source
    share: float = 1.0
    """The fraction of the images that get it."""
    strength: tuple[float, float] = (1.0, 1.0)
    """Each image's difference is multiplied by its own uniform draw from this range."""
    rms: float | None = None
    """If set, the difference is first rescaled to this root mean square per pixel."""
    operations: tuple[str, ...] = PAPER_OPERATIONS
    """What a weak source chooses from. A name given twice is twice as likely."""
    kept: float = 0.0
    """For `Source.WEAK`, the chance that an image keeps its own difference, untransferred."""

    def __post_init__(self) -> None:
        if not isinstance(self.source, Source) or self.source.bit_count() != 1:
            raise ValueError(f"source must be one member of Source, got {self.source!r}.")
        if not (0 <= self.share <= 1 and 0 <= self.kept <= 1):
            raise ValueError(f"share and kept must be in [0, 1], got {self.share}, {self.kept}.")
        low, high = self.strength
        if not -math.inf < low <= high < math.inf:
            raise ValueError(f"strength must be a finite (low, high), got {self.strength}.")
        if self.rms is not None and not 0 < self.rms <= 1:
            raise ValueError(f"rms must be None or in (0, 1], got {self.rms}.")
        if not self.operations or not set(self.operations) <= set(OPERATIONS):
            raise ValueError(f"operations must be some of {OPERATIONS}, got {self.operations!r}.")

    def scaled(self, factor: float) -> Difference:
        low, high = self.strength
        return replace(self, strength=(low * factor, high * factor))


Stage = tuple[Difference, ...]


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

    def __post_init__(self) -> None:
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
        if self.candidates < 1 or (self.candidates > 1 and not self.samples):
            raise ValueError(
                f"candidates must be 1, or more if there are samples, got {self.candidates}."
            )

    @property
    def views(self) -> int:
        return (self.clean_view + self.samples) * (2 if self.regularizer else 1)

    @property
    def needs_model(self) -> bool:
        return isinstance(self.regularizer, GradientAttack) or self.uses(Source.OWN_ADVERSARIAL)

    def uses(self, source: Source) -> bool:
        kinds = [*sum(self.stages, ()), self.translation, self.regularizer]
        return any(isinstance(kind, Difference) and kind.source == source for kind in kinds)

    def scaled(self, factor: float) -> Recipe:
        """This recipe with the strengths of its stages and translation multiplied by `factor`."""
        stages = tuple(tuple(kind.scaled(factor) for kind in stage) for stage in self.stages)
        translation = self.translation and self.translation.scaled(factor)
        return replace(self, stages=stages, translation=translation)

    def for_lone_image(self) -> Recipe:
        """With no batch-mate, only a perturbation can be foreign, so the image always gets one.

        Its strength shrinks to keep the mean energy the same.
        """

        def always_perturbed(stage: Stage) -> Stage:
            for kind in stage:
                if kind.source == Source.ADVERSARIAL and kind.share:
                    return (replace(kind, share=1).scaled(math.sqrt(kind.share)),)
            return stage

        return replace(self, stages=tuple(map(always_perturbed, self.stages)))

    def without(self, source: Source) -> Recipe:
        """This recipe less the sources in `source`. The rest of a stage takes over their share."""
        stages = []
        for stage in self.stages:
            kept = [kind for kind in stage if kind.share and not kind.source & source]
            if kept:
                growth = sum(kind.share for kind in stage) / sum(kind.share for kind in kept)
                stages.append(tuple(replace(k, share=min(k.share * growth, 1)) for k in kept))
        translation = None if source & Source.TRANSLATED else self.translation
        return replace(self, stages=tuple(stages), translation=translation)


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

_TONE = Difference(Source.OWN_WEAK, 0.5, (0, 1), operations=("autocontrast", "equalize"))
_WEAK = Difference(Source.WEAK, 0.75, (0, 0.55), None, (*PAPER_OPERATIONS, "solarize"), kept=0.8)
_ADVERSARIAL = Difference(Source.ADVERSARIAL, 0.35, (0, 1), rms=0.09)

DEFAULT = Recipe(
    stages=((_TONE,), (_WEAK,), (_ADVERSARIAL,)),
    translation=Difference(Source.TRANSLATED, 0.5, (0.3, 1.3)),
    consistency_weight=1.0,
)
# Milder, because no clean view stands beside the samples.
SINGLE_VIEW = replace(
    DEFAULT,
    stages=((replace(_TONE, share=0.3),), (_WEAK,), (replace(_ADVERSARIAL, share=0.3),)),
    translation=Difference(Source.TRANSLATED, 0.25, (0.5, 1.4)),
    attack_budget=0.1,
    candidates=2,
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
    "paper": PAPER,
    "adversarial": ADVERSARIAL,
    "trades": TRADES,
    "fat": FAT,
}
