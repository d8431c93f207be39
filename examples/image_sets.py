"""Labelled uint8 images for the examples: held in memory when small, streamed when large."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional as F
from torchvision import datasets
from torchvision.transforms import v2

from vita_aug.folders import find_classes, find_labelled_images, read_image, read_square

LARGEST_RESIDENT_SIZE = 64
Samples = list[tuple[Path, int]]
Batch = tuple[torch.Tensor, torch.Tensor]


def flip_and_crop(images: torch.Tensor, flip: bool) -> torch.Tensor:
    """A random crop of each image from its reflection-padded self, mirrored half the time."""
    count, _, height, width = images.shape
    pad = min(height, width) // 8
    padded = F.pad(images, [pad] * 4, mode="reflect")
    top, left = torch.randint(2 * pad + 1, (2, count))
    crops = padded.unfold(2, height, 1).unfold(3, width, 1)[torch.arange(count), :, top, left]
    return torch.where(torch.rand(count, 1, 1, 1) < 0.5, crops.flip(3), crops) if flip else crops


@dataclass
class ResidentImages:
    """Small images in one tensor. Indexed by a list of rows, it gives a batch."""

    images: torch.Tensor
    labels: torch.Tensor
    train: bool
    flip: bool = True

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: list[int]) -> Batch:
        images = self.images[rows]
        return flip_and_crop(images, self.flip) if self.train else images, self.labels[rows]


class StreamedImages:
    """Photos read as they are needed, with ImageNet's usual crops."""

    def __init__(self, samples: Samples, size: int, train: bool) -> None:
        self.samples = samples
        self.crop = v2.Compose(
            [v2.RandomResizedCrop(size), v2.RandomHorizontalFlip()]
            if train
            else [v2.Resize(size * 8 // 7), v2.CenterCrop(size)]
        )

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, rows: list[int]) -> Batch:
        paths, labels = zip(*(self.samples[row] for row in rows), strict=True)
        return torch.stack([self.crop(read_image(path)) for path in paths]), torch.tensor(labels)


ImageSet = ResidentImages | StreamedImages


@dataclass
class Splits:
    train: ImageSet
    test: ImageSet
    classes: int


def load_samples(samples: Samples, size: int, train: bool) -> ImageSet:
    if size > LARGEST_RESIDENT_SIZE:
        return StreamedImages(samples, size, train)
    images = torch.stack([read_square(path, size) for path, _ in samples])
    return ResidentImages(images, torch.tensor([label for _, label in samples]), train)


def load_folder(folder: Path, size: int) -> Splits:
    """`train/` with `test/` or `val/`, or bare class folders. With no test set, a fifth is one."""
    train_folder = folder / "train" if (folder / "train").is_dir() else folder
    classes = find_classes(train_folder)
    train = find_labelled_images(train_folder, classes)
    held_out = [folder / name for name in ("test", "val", "valid") if (folder / name).is_dir()]
    if held_out and train_folder != folder:
        test = find_labelled_images(held_out[0], classes)
    else:
        test = train[4::5]
        del train[4::5]
    if not test:
        raise ValueError(f"{folder} holds {len(train)} images; at least 5 are needed.")
    return Splits(load_samples(train, size, True), load_samples(test, size, False), len(classes))


def load_cifar(name: str, root: Path) -> Splits:
    dataset = {"cifar10": datasets.CIFAR10, "cifar100": datasets.CIFAR100}[name]
    train, test = (dataset(root, train=train, download=True) for train in (True, False))

    def resident(split: datasets.CIFAR10) -> ResidentImages:
        images = torch.from_numpy(split.data).permute(0, 3, 1, 2)
        return ResidentImages(images, torch.tensor(split.targets), split.train)

    return Splits(resident(train), resident(test), len(train.classes))


def load_digits(size: int) -> Splits:
    """scikit-learn's 1,797 handwritten digits, enlarged from 8 pixels."""
    import sklearn.datasets

    digits = sklearn.datasets.load_digits()
    grey = F.interpolate(torch.tensor(digits.images)[:, None] / 16, size, mode="bicubic")
    images = (grey.clamp(0, 1) * 255).round().byte().expand(-1, 3, -1, -1)
    labels = torch.tensor(digits.target)
    train = ResidentImages(images[:1200], labels[:1200], train=True, flip=False)
    return Splits(train, ResidentImages(images[1200:], labels[1200:], train=False), classes=10)


def load_splits(data: str, size: int, download_to: Path = Path("data")) -> Splits:
    """`data` is a folder of images, or "cifar10", "cifar100" or "digits"."""
    if not Path(data).is_dir():
        if data == "digits":
            return load_digits(size)
        if data in ("cifar10", "cifar100"):
            return load_cifar(data, download_to)
    return load_folder(Path(data), size)


def in_batches(images: ImageSet, size: int = 128, at_most: int | None = None) -> Iterator[Batch]:
    """`at_most` are spread evenly, because a folder's images are sorted by class."""
    count = min(len(images), at_most or len(images))
    for rows in (torch.arange(count) * len(images) // count).split(size):
        yield images[rows.tolist()]
