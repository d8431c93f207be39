"""Labelled uint8 images for the examples: held in memory when small, streamed when large."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional as F
from torchvision import datasets
from torchvision.transforms import v2

from vita_aug.edge.transfers import send
from vita_aug.files.images import find_classes, find_labelled_images, read_image, read_square

LARGEST_TINY_SIZE, LARGEST_RESIDENT_SIZE, MOST_RESIDENT_BYTES = 64, 128, 2**31
Samples = list[tuple[Path, int]]
Batch = tuple[torch.Tensor, torch.Tensor]


def _random_crops(images: torch.Tensor, margin: int) -> torch.Tensor:
    count, _, height, width = images.shape
    top, left = torch.randint(margin + 1, (2, count), device=images.device)
    windows = images.unfold(2, height - margin, 1).unfold(3, width - margin, 1)
    return windows[torch.arange(count, device=images.device), :, top, left]


def flip_and_crop(images: torch.Tensor, flip: bool) -> torch.Tensor:
    """Shifts each image at random, fills its rim by reflection, and mirrors it half the time."""
    side = min(images.shape[2:])
    if side <= LARGEST_TINY_SIZE:
        crops = _random_crops(F.pad(images, [side // 8] * 4, mode="reflect"), side // 8 * 2)
    else:
        crops = F.pad(_random_crops(images, side // 16 * 2), [side // 16] * 4, mode="reflect")
    if not flip:
        return crops
    mirrored = torch.rand(len(crops), device=crops.device) < 0.5
    rows = torch.arange(len(crops), device=crops.device) + len(crops) * mirrored
    return torch.cat([crops, crops.flip(3)]).index_select(0, rows)  # a mask would stall a GPU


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
        index = send(torch.tensor(rows), self.images.device)
        images = self.images[index]
        return flip_and_crop(images, self.flip) if self.train else images, self.labels[index]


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
    fits = size <= LARGEST_RESIDENT_SIZE and len(samples) * 3 * size**2 <= MOST_RESIDENT_BYTES
    if size > LARGEST_TINY_SIZE and not fits:
        return StreamedImages(samples, size, train)
    images = torch.stack([read_square(path, size) for path, _ in samples])
    return ResidentImages(images, torch.tensor([label for _, label in samples]), train)


def load_folder(folder: Path, size: int, hold_out: bool = False) -> Splits:
    """`train/` with `test/` or `val/`, or bare class folders. With no test set, a fifth is one.

    `hold_out` leaves the test set alone, and puts a tenth of the training set in its place.
    """
    train_folder = folder / "train" if (folder / "train").is_dir() else folder
    classes = find_classes(train_folder)
    train = find_labelled_images(train_folder, classes)
    held_out = [folder / name for name in ("test", "val", "valid") if (folder / name).is_dir()]
    if held_out and train_folder != folder:
        test = find_labelled_images(held_out[0], classes)
    else:
        test = train[4::5]
        del train[4::5]
    if hold_out:
        test = train[9::10]
        del train[9::10]
    if not test:
        raise ValueError(f"{folder} holds {len(train)} images, too few to hold some out.")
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


def load_splits(
    data: str, size: int, download_to: Path = Path("data"), hold_out: bool = False
) -> Splits:
    """`data` is a folder of images, or "cifar10", "cifar100" or "digits"."""
    if not Path(data).is_dir():
        if data == "digits":
            return load_digits(size)
        if data in ("cifar10", "cifar100"):
            return load_cifar(data, download_to)
    return load_folder(Path(data), size, hold_out)


def in_batches(images: ImageSet, size: int = 128, at_most: int | None = None) -> Iterator[Batch]:
    """`at_most` are spread evenly, because a folder's images are sorted by class."""
    count = min(len(images), at_most or len(images))
    for rows in (torch.arange(count) * len(images) // count).split(size):
        yield images[rows.tolist()]
