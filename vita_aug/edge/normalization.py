"""Between pixels in [0, 1] and what a model takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from .transfers import constant

type Statistic = float | Sequence[float] | torch.Tensor | None


@dataclass(frozen=True)
class Normalization:
    """A mean and standard deviation, for all channels or for each. Empty means none."""

    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()

    @classmethod
    def of(cls, mean: Statistic, std: Statistic) -> Normalization:
        if mean is None and std is None:
            return cls()
        if mean is None or std is None:
            raise ValueError(f"Give both mean and std or neither, got mean={mean}, std={std}.")
        means, stds = (torch.as_tensor(v, dtype=torch.float64).flatten() for v in (mean, std))
        if not (((means >= 0) & (means <= 1)).all() and ((stds > 0) & (stds <= 1)).all()):
            raise ValueError(
                "mean and std describe pixels in [0, 1], and std must be above 0; got "
                f"mean={mean}, std={std}. If they describe 0-255, divide them by 255."
            )
        if len({len(means), len(stds)} - {1}) > 1:
            raise ValueError(f"mean={mean} and std={std} are for different numbers of channels.")
        return cls(*(tuple(values.tolist()) for values in torch.broadcast_tensors(means, stds)))

    def check_channels(self, channels: int) -> None:
        if len(self.mean) not in (0, 1, channels):
            raise ValueError(
                f"The images have {channels} channel(s), but mean={self.mean} and std={self.std}. "
                "Give one value, or one for each channel."
            )

    def _statistics(self, like: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        mean, std = constant((self.mean, self.std), like.device, like.dtype)[..., None, None]
        return mean, std

    def apply(self, pixels: torch.Tensor, in_place: bool = False) -> torch.Tensor:
        if not self.mean:
            return pixels
        mean, std = self._statistics(pixels)
        return (pixels.sub_(mean) if in_place else pixels - mean).div_(std)

    def undo(self, images: torch.Tensor) -> torch.Tensor:
        if not self.mean:
            return images
        mean, std = self._statistics(images)
        return torch.addcmul(mean, images, std)
