"""What a source of differences is, and what it is given."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass

import torch

from ..attacks.live import LiveModel
from ..randomness import Draws
from .placement import Placement


class Source(enum.IntFlag):
    """What went into a row of `Batch.images`. A row can have several; a clean one has none.

    Each but `CUSTOM` and `OWN_CUSTOM` also names a built-in source in a `Difference`.
    """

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
    BANDS = enum.auto()
    """A step toward another image's energy in each octave and direction, and its mean colour."""
    SPECTRUM = enum.auto()
    """A step toward another image's Fourier amplitude."""
    CUSTOM = enum.auto()
    """The change that a source of yours makes to another image."""
    OWN_CUSTOM = enum.auto()
    """The change that a source of yours makes to this image."""
    COLOURS = enum.auto()
    """A step toward another image's mean and deviation in each channel."""
    LAYOUT = enum.auto()
    """The step to another image, averaged down to 4x4."""
    SHAPES = enum.auto()
    """The parts of another image that are much lighter, or much darker, than their surroundings."""
    WAVES = enum.auto()
    """The few waves that stand out most in another image's spectrum. Give it an `rms`."""


@dataclass
class Scene:
    """One draw's surroundings."""

    pixels: torch.Tensor
    """float32 in [0, 1]: images `(N, C, H, W)`, or clips `(N, T, C, H, W)`."""
    draws: Draws
    placement: Placement
    live: LiveModel | None = None

    @property
    def frames(self) -> int:
        return self.pixels.shape[1] if self.pixels.ndim == 5 else 1


@dataclass
class Request:
    """The rows that a source is asked for differences for. A clip's frames are consecutive rows."""

    scene: Scene
    samples: torch.Tensor
    rows: torch.Tensor
    """Into `samples`, and, modulo their number, into the scene's images."""
    keeps: bool | torch.Tensor
    """Whether all, none or each of the rows get their own image's difference."""
    draws: Draws

    @property
    def _clean(self) -> torch.Tensor:
        return self.scene.pixels.flatten(0, -4)

    def _others(self, rows: torch.Tensor) -> torch.Tensor:
        """Another image for each. A clip gets one frame of another, or it could flicker."""
        scene, frames = self.scene, self.scene.frames
        if frames == 1:
            return scene.draws.others(rows, len(scene.pixels))
        return scene.draws.others(rows // frames, len(scene.pixels)) * frames + frames // 2

    def images(self) -> torch.Tensor:
        """A copy of the images whose differences these rows get."""
        return self.images_and_rows()[0]

    def images_and_rows(self) -> tuple[torch.Tensor, torch.Tensor]:
        if self.keeps is True:
            return self.samples.index_select(0, self.rows).clamp_(0, 1), self.rows
        chosen = self._others(self.rows)
        if self.keeps is not False:
            chosen = torch.where(self.keeps, self.rows % len(self._clean), chosen)
        return self._clean.index_select(0, chosen), chosen

    def partners(self) -> torch.Tensor:
        """A copy of another clean image for each row."""
        return self._clean.index_select(0, self._others(self.rows))

    def paired_images(self) -> tuple[torch.Tensor, torch.Tensor]:
        """`images()`, and which of them is each one's partner, so that each is analysed once.

        Where the rows show one image only, its clean partner follows as one more row.
        """
        images, frames = self.images(), self.scene.frames
        if len(images) == frames < len(self._clean):
            images = torch.cat([images, self._clean[self._others(self.rows[:1])]])
            return images, torch.full((len(images),), frames, device=images.device)
        rows = torch.arange(len(images), device=images.device)
        return images, (rows // frames * frames + frames // 2 if frames > 1 else rows).roll(frames)


class DifferenceSource(ABC):
    """Subclass this for a source that needs the random draws or other images of the batch."""

    moves_pixels: bool = True
    """If so, it cannot stand beside masks, boxes or keypoints."""
    channels: Container[int] | None = None
    """The channel counts that it takes. None is any."""
    kept: float = 1.0
    """The chance that an image gets its own difference, unless the `Difference` says otherwise."""
    flags: tuple[Source, Source] = (Source.CUSTOM, Source.OWN_CUSTOM)
    """What `Batch.sources` shows for a transferred difference, and for an image's own."""

    @abstractmethod
    def differences(self, request: Request) -> torch.Tensor:
        """A new tensor with a difference for each row.

        `request.images()` gives the images to make them from, and `request.partners()` another
        image for each. Take random numbers from `request.draws.uniform(*shape)`.
        """

    @property
    def name(self) -> str:
        return type(self).__name__
