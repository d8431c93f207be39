"""Getting batches to the device quickly enough to keep it busy."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler, get_worker_info

from baselines import Method
from image_sets import Batch, ImageSet, ResidentImages

MOST_WORKERS = 16


@dataclass
class SeededBatches:
    """Each batch's rows with a seed, so that a resumed run's workers draw as an unbroken one's."""

    order: DistributedSampler
    size: int

    def __len__(self) -> int:
        return len(self.order) // self.size

    def __iter__(self) -> Iterator[tuple[int, list[int]]]:
        for number, rows in enumerate(BatchSampler(self.order, self.size, drop_last=True)):
            yield hash((self.order.seed, self.order.epoch, self.order.rank, number)), rows


@dataclass
class _Prepared:
    images: ImageSet
    in_loader: Callable[[torch.Tensor], torch.Tensor]

    def __getitem__(self, request: tuple[int, list[int]]) -> Batch:
        seed, rows = request
        if get_worker_info():
            torch.default_generator.manual_seed(seed)
        images, labels = self.images[rows]
        return self.in_loader(images), labels


def build_loader(
    images: ImageSet,
    method: Method,
    batches: SeededBatches,
    device: torch.device,
    workers: int | None,
) -> DataLoader:
    """A set that fits stays on the device, unless the method needs it on the CPU."""
    if isinstance(images, ResidentImages) and method.in_loader is Method.in_loader and not workers:
        images = replace(images, images=images.images.to(device), labels=images.labels.to(device))
        workers = 0
    elif workers is None:
        cores = (os.process_cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = 0 if device.type == "cpu" else min(cores, MOST_WORKERS)
    prepared: Any = _Prepared(images, method.in_loader)
    return DataLoader(
        prepared,
        None,
        sampler=batches,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=workers > 0 and device.type == "cuda",
        generator=torch.Generator(),  # or starting workers would move the global stream
    )
