"""What a training method looks like to the loop, and the methods that VITA is compared with."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torch.nn import functional as F
from torchvision.transforms import v2

from prime import Prime
from vita_aug import jsd_loss

Step = tuple[torch.Tensor, Callable[[torch.Tensor], torch.Tensor]]


class Method(nn.Module):
    """Plain cross-entropy. Subclasses augment in the loader, in the loop, or both."""

    @staticmethod
    def in_loader(images: torch.Tensor) -> torch.Tensor:
        """Runs on uint8 batches on the CPU, in a worker if there are any."""
        return images

    def begin_epoch(self, epoch: int, epochs: int) -> None:
        for part in self.children():
            if curriculum := getattr(part, "curriculum", None):
                curriculum.set_progress(epoch / epochs)

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        """The model's input, and the function that turns its logits into the loss."""
        return pixels, partial(F.cross_entropy, target=labels)


def per_image(transform: nn.Module, images: torch.Tensor) -> torch.Tensor:
    """torchvision draws once a call, so each image needs a call of its own."""
    return torch.stack([transform(image) for image in images])


def clean_and_two_draws(transform: nn.Module, images: torch.Tensor) -> torch.Tensor:
    return torch.cat([images, per_image(transform, images), per_image(transform, images)])


class PerImage(Method):
    def __init__(self, transform: nn.Module) -> None:
        super().__init__()
        self.in_loader = partial(per_image, transform)  # type: ignore[method-assign]


class Mixing(Method):
    def __init__(self, mix: nn.Module) -> None:
        super().__init__()
        self.mix = mix

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        return super().forward(*self.mix(pixels, labels))


def clean_loss_and_jsd(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Hendrycks et al. (2020): cross-entropy on the clean view, and JSD x 12 over all three."""
    views = logits.chunk(3)
    return F.cross_entropy(views[0], labels) + 12 * jsd_loss(*views)


class AugMixJsd(Method):
    @staticmethod
    def in_loader(images: torch.Tensor) -> torch.Tensor:
        return clean_and_two_draws(v2.AugMix(all_ops=False), images)

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        return pixels, partial(clean_loss_and_jsd, labels=labels)


class PrimeMethod(Method):
    def __init__(self, jsd: bool, strength: float = 1.0) -> None:
        super().__init__()
        self.jsd, self.prime = jsd, Prime(strength)

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        if not self.jsd:
            return super().forward(self.prime(pixels), labels)
        views = torch.cat([pixels, self.prime(pixels), self.prime(pixels)])
        return views, partial(clean_loss_and_jsd, labels=labels)


BASELINES: dict[str, Callable[..., Method]] = {
    "flip-crop": lambda classes: Method(),
    "cutout": lambda classes: PerImage(v2.RandomErasing(1, (0.25, 0.25), (1, 1), value=120)),
    "mixup": lambda classes: Mixing(v2.MixUp(num_classes=classes)),
    "cutmix": lambda classes: Mixing(v2.CutMix(num_classes=classes)),
    "autoaugment": lambda classes: PerImage(v2.AutoAugment(v2.AutoAugmentPolicy.CIFAR10)),
    "autoaugment-imagenet": lambda classes: PerImage(v2.AutoAugment()),
    "trivialaugment": lambda classes: PerImage(v2.TrivialAugmentWide()),
    "augmix": lambda classes: AugMixJsd(),
    "prime": lambda classes, **options: PrimeMethod(jsd=False, **options),
    "prime-jsd": lambda classes, **options: PrimeMethod(jsd=True, **options),
}
