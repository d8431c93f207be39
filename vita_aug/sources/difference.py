"""A source, with how many of the images get how much of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import torch

from ..attacks.norms import row_norms
from ..operations.catalogue import GEOMETRIC, PAPER_OPERATIONS, WEAK_OPERATIONS
from ..randomness import FrameDraws
from .adversarial import Adversarial
from .base import DifferenceSource, Request, Scene, Source
from .borrowed import Colours, Layout, Shapes
from .custom import Custom, ImageFunction, checked
from .sizes import at_size
from .spectral import Bands, Spectrum, Waves
from .translated import Translated
from .weak import Weak

BUILT_IN: dict[Source, Callable[[tuple[str, ...]], DifferenceSource]] = {
    Source.WEAK: Weak,
    Source.OWN_WEAK: lambda operations: Weak(operations, kept=1),
    Source.ADVERSARIAL: lambda _: Adversarial(),
    Source.OWN_ADVERSARIAL: lambda _: Adversarial(kept=1),
    Source.TRANSLATED: lambda _: Translated(),
    Source.BANDS: lambda _: Bands(),
    Source.SPECTRUM: lambda _: Spectrum(),
    Source.COLOURS: lambda _: Colours(),
    Source.LAYOUT: lambda _: Layout(),
    Source.SHAPES: lambda _: Shapes(),
    Source.WAVES: lambda _: Waves(),
}


@dataclass(frozen=True)
class Difference:
    """One kind of change, and how many of the images get how much of it."""

    source: Source | DifferenceSource | ImageFunction
    """A built-in one, or any function or module from `(N, C, H, W)` in [0, 1] to the same."""
    share: float = 1.0
    """The fraction of the images that get it."""
    strength: float | tuple[float, float] = (1.0, 1.0)
    """Each image's difference is multiplied by this, or by its own uniform draw from this range."""
    rms: float | None = None
    """If set, the difference is first rescaled to this root mean square per pixel."""
    operations: tuple[str, ...] = PAPER_OPERATIONS
    """What a weak source chooses from. A name given twice is twice as likely."""
    kept: float | None = None
    """The chance that an image gets its own difference and not another's. None is 0 for
    `Source.WEAK` and `Source.ADVERSARIAL`, and 1 for the other sources and for yours."""
    moves_pixels: bool = True
    """For a function of yours. Only with False can it stand beside masks, boxes or keypoints."""
    tiny_share: float | None = None
    """If set, the share at 32 pixels and under. It goes smoothly to `share` at 64 and over."""
    tiny_scale: float = 1.0
    """Multiplies the strength at 32 pixels and under, and goes to 1 in the same way."""
    maker: DifferenceSource = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "maker", self._make_source())
        if not isinstance(self.strength, tuple | list):
            object.__setattr__(self, "strength", (self.strength, self.strength))
        chances = (self.share, self.own, self.tiny_share or 0)
        if not all(0 <= chance <= 1 for chance in chances):
            raise ValueError(f"share, kept and tiny_share must be in [0, 1], got {chances}.")
        low, high = self._bounds
        if not -math.inf < low <= high < math.inf:
            raise ValueError(f"strength must be a finite (low, high), got {self.strength}.")
        if not 0 <= self.tiny_scale < math.inf:
            raise ValueError(f"tiny_scale must be 0 or more, got {self.tiny_scale}.")
        if self.rms is not None and not 0 < self.rms <= 1:
            raise ValueError(f"rms must be None or in (0, 1], got {self.rms}.")
        if not self.operations or not set(self.operations) <= set(WEAK_OPERATIONS):
            raise ValueError(
                f"operations must be some of {WEAK_OPERATIONS}, got {self.operations!r}."
            )

    def _make_source(self) -> DifferenceSource:
        source = self.source
        if isinstance(source, DifferenceSource):
            return source
        if isinstance(source, Source) and source in BUILT_IN:
            return BUILT_IN[source](self.operations)
        if not callable(source) or isinstance(source, type):
            raise ValueError(
                f"source must be one of {[each.name for each in BUILT_IN]} in Source, or a "
                f"function or module instance from images to images; got {source!r}."
            )
        return Custom(source, self.moves_pixels)

    @property
    def _bounds(self) -> tuple[float, float]:
        assert isinstance(self.strength, tuple | list)
        return self.strength

    @property
    def own(self) -> float:
        return self.maker.kept if self.kept is None else self.kept

    @property
    def flag(self) -> Source:
        return self.maker.flags[self.own == 1]

    def scaled(self, factor: float) -> Difference:
        low, high = self._bounds
        return replace(self, strength=(low * factor, high * factor))

    def suited_to(self, shape: tuple[int, ...], pins_pixels: bool) -> Difference:
        """This difference for images of `(C, H, W)`, whose pixels may have to stay in place."""
        suited, channels = self, shape[0]
        if self.maker.channels is not None and channels not in self.maker.channels:
            raise ValueError(
                f"The source {self.maker.name} takes {self.maker.channels} channels, "
                f"got {channels}."
            )
        if self.tiny_share is not None or self.tiny_scale != 1:
            share = at_size(shape, self.tiny_share, self.share)
            suited = replace(self, share=share, tiny_share=None, tiny_scale=1)
            suited = suited.scaled(at_size(shape, self.tiny_scale, 1))
        if not (pins_pixels and self.maker.moves_pixels and suited.share):
            return suited
        if not isinstance(self.source, Source):
            raise ValueError(
                f"The source {self.maker.name} may move pixels, and the masks, boxes or keypoints "
                "would not follow. If it moves none, declare it with moves_pixels=False."
            )
        still = tuple(name for name in self.operations if name not in GEOMETRIC)
        share = suited.share * len(still) / len(self.operations)
        return replace(suited, share=share, operations=still or self.operations)

    def add_to_(
        self, samples: torch.Tensor, rows: torch.Tensor, scene: Scene
    ) -> bool | torch.Tensor:
        """Adds this difference to `rows` of `samples`, and returns which of them got their own."""
        draws, own = scene.draws, self.own
        keeps = bool(own) if own in (0, 1) else draws.uniform(len(rows)) < own
        of_rows, frames = keeps, scene.frames
        if samples.ndim == 5:
            draws, samples = FrameDraws(draws, frames), samples.flatten(0, 1)
            rows = (rows[:, None] * frames + torch.arange(frames, device=rows.device)).flatten()
            of_rows = keeps if isinstance(keeps, bool) else keeps.repeat_interleave(frames)
        request = Request(scene, samples, rows, of_rows, draws)
        if self.source is self.maker and self.maker.flags == DifferenceSource.flags:
            with draws.as_global(draws.seed()):
                like = samples[:1].expand(len(rows), -1, -1, -1)
                name = f"The source {self.maker.name}"
                difference = checked(self.maker.differences(request), like, name).clone()
        else:
            difference = self.maker.differences(request)
        scale = draws.between(self._bounds, len(rows), 1, 1, 1)
        if self.rms:
            length = self.rms * math.sqrt(difference[0].numel())
            # The floor keeps mere rounding error from being blown up into a difference.
            scale = scale * length / row_norms(difference, floor=1e-3)
        if self.rms or self._bounds != (1, 1):
            difference.mul_(scale)
        # With int64 rows, a CPU adds value by value, which takes twice as long.
        samples.index_add_(0, rows.int(), difference)
        return keeps
