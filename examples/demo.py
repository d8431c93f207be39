"""The small data set and model that the `with_*.py` and `for_*.py` examples share."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from PIL import Image
from torch import nn
from torchvision.transforms import v2

from classifiers import pilot
from image_sets import in_batches, load_digits
from vita_aug.evaluation import error_rate

MEAN, STD = (0.3, 0.3, 0.3), (0.35, 0.35, 0.35)
EPOCHS, BATCH_SIZE, LEARNING_RATE = 4, 32, 5e-3
to_normalised = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Normalize(MEAN, STD)])


class Digits(torch.utils.data.Dataset):
    """PIL images and labels, like torchvision's data sets."""

    def __init__(self, transform: Callable[[Image.Image], Any] = to_normalised) -> None:
        self.split, self.transform = load_digits(16).train, transform

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image = v2.functional.to_pil_image(self.split.images[index])
        return self.transform(image), int(self.split.labels[index])


class DigitDicts(Digits):
    def __getitem__(self, index: int) -> dict[str, Any]:
        return dict(zip(("pixel_values", "labels"), super().__getitem__(index), strict=True))


def model_and_optimiser() -> tuple[nn.Module, torch.optim.Optimizer]:
    model = pilot(classes=10, width=8)
    return model, torch.optim.Adam(model.parameters(), LEARNING_RATE)


def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> float:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


def digit_batches(
    steps: int, size: int = BATCH_SIZE
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Floats in [0, 1], with their labels."""
    split = load_digits(16).train
    for rows in torch.randint(len(split), (steps, size)):
        yield split.images[rows] / 255, split.labels[rows]


def summarised(losses: list[float]) -> list[float]:
    print(f"loss: {losses[0]:.3f} at the start, {losses[-1]:.3f} at the end")
    return losses


def report(model: nn.Module) -> float:
    error = error_rate(model, in_batches(load_digits(16).test), mean=MEAN, std=STD)
    print(f"test error: {error:.1f}%")
    return error
