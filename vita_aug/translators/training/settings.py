"""The choices in training a translator, with the variants of the paper's appendix C.3."""

import math
from dataclasses import dataclass, field

from ..networks import Architecture
from .discriminators import DISCRIMINATORS, GAN_LOSSES


@dataclass(frozen=True)
class TrainingSettings:
    architecture: Architecture = field(default_factory=Architecture)
    """One with a latent code is trained as a BicycleGAN."""
    gan_loss: str = "gan"
    """Or "lsgan", or "wgan-gp"."""
    discriminator: str = "pixel"
    """The 1x1 PatchGAN, or "plain" for one score an image."""
    steps: int = 2500
    batch_size: int = 32
    learning_rate: float = 1e-3
    """Adam's. It falls to zero over the second half of the steps."""
    l1_weight: float = 100.0
    difference_strength: float = 1.0
    """The paper's lambda. At 0 the translator never sees a transferred difference (Figure 4)."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps < 1 or self.batch_size < 2:
            raise ValueError(
                f"Training needs at least 1 step and a batch of 2, got steps={self.steps} and "
                f"batch_size={self.batch_size}."
            )
        for name in ("learning_rate", "l1_weight", "difference_strength"):
            if not math.isfinite(getattr(self, name)):
                raise ValueError(f"{name} must be finite, got {getattr(self, name)}.")
        for name, known in (("gan_loss", GAN_LOSSES), ("discriminator", DISCRIMINATORS)):
            if getattr(self, name) not in known:
                raise ValueError(f"{name} must be in {list(known)}, got {getattr(self, name)!r}.")

    def rate_at(self, step: int) -> float:
        return self.learning_rate * min(1, 2 - 2 * step / self.steps)
