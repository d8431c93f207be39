"""The one training loop behind every example and benchmark."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import distributed as dist
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler
from tqdm.auto import tqdm

from baselines import Method
from feeding import SeededBatches, build_loader
from image_sets import ImageSet
from schedules import Schedule, build_optimiser
from vita_aug.edge.transfers import send
from vita_aug.files.checkpoints import load_checkpoint, save_checkpoint
from vita_aug.precision import default_device, device_of, fast_autocast, fast_dtype


def join_ranks() -> torch.device:
    """This process's device. Under torchrun it also joins the process group."""
    device = default_device()
    torch.backends.cudnn.benchmark = True
    if "LOCAL_RANK" in os.environ:
        if device.type != "cpu":
            device = torch.device(device.type, int(os.environ["LOCAL_RANK"]))
            torch.accelerator.set_device_index(device)
        dist.init_process_group(dist.get_default_backend_for_device(device))
    return device


@contextmanager
def first_rank_first() -> Iterator[None]:
    """On each machine, the other ranks wait until the first has been through the block."""
    is_first = os.environ.get("LOCAL_RANK", "0") == "0"
    if dist.is_initialized() and not is_first:
        dist.barrier()
    yield
    if dist.is_initialized() and is_first:
        dist.barrier()


class Learner:
    """A classifier with its method and optimiser."""

    def __init__(self, model: nn.Module, method: Method, schedule: Schedule, steps: int) -> None:
        self.device = next(model.parameters()).device
        self.method, self.schedule = method, schedule
        self.model = nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model
        needs_scaling = fast_dtype(self.device) == torch.float16
        self.optimiser, self.scheduler = build_optimiser(model, schedule, steps, needs_scaling)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=needs_scaling)
        self.stateful: dict[str, Any] = {
            "model": model,
            "method": method,
            "optimiser": self.optimiser,
            "scheduler": self.scheduler,
            "scaler": self.scaler,
        }

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """One update from a uint8 batch. Returns the loss."""
        images = send(images, self.device).contiguous(memory_format=torch.channels_last)
        inputs, loss_of = self.method(images / 255, send(labels, self.device))
        with fast_autocast(self.device):
            loss = loss_of(self.model(inputs))
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()
        if not self.schedule.reduce_on_plateau:
            self.scheduler.step()
        return loss.detach()

    def epoch(self, loader: DataLoader) -> float:
        """One pass over `loader`. Returns the mean loss over all ranks."""
        loss = torch.stack([self.step(*batch) for batch in loader]).mean()
        if dist.is_initialized():
            dist.all_reduce(loss)
            loss /= dist.get_world_size()
        if self.schedule.reduce_on_plateau:
            self.stateful["scheduler"].step(loss.item())
        return loss.item()


def fit(
    model: nn.Module,
    method: Method,
    images: ImageSet,
    schedule: Schedule,
    *,
    seed: int = 0,
    workers: int | None = None,
    checkpoint: Path | None = None,
    title: str = "training",
) -> float:
    """Trains `model`, going on from `checkpoint` if it exists. Returns the seconds it all took."""
    rank, ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    device, size = device_of(model), min(schedule.batch_size // ranks, -(-len(images) // ranks))
    batches = SeededBatches(
        DistributedSampler(range(len(images)), ranks, rank, seed=seed * 10_000), size
    )
    loader = build_loader(images, method, batches, device, workers)
    learner = Learner(model.train(), method, schedule, schedule.epochs * len(batches))

    done, seconds = 0, 0.0
    settings = {"title": title, "seed": seed, "epochs": schedule.epochs, "batches": len(batches)}
    if checkpoint and checkpoint.exists():
        saved = load_checkpoint(checkpoint, learner.stateful, settings)
        done, seconds = saved["epochs"], saved["seconds"]

    # On one core, the process's own clock leaves out the other work on the machine.
    on_one_core = device.type == "cpu" and torch.get_num_threads() == 1 and not workers
    clock = time.process_time if on_one_core else time.perf_counter
    epochs = range(done, schedule.epochs)
    progress = tqdm(epochs, title, schedule.epochs, initial=done, unit="epoch", disable=rank > 0)
    for epoch in progress:
        # Seeding each epoch makes a resumed run the same as an unbroken one.
        torch.manual_seed((seed * 10_000 + epoch) * ranks + rank)
        batches.order.set_epoch(epoch)
        method.begin_epoch(epoch, schedule.epochs)
        start = clock()
        progress.set_postfix(loss=learner.epoch(loader))
        seconds += clock() - start
        if checkpoint and rank == 0:
            facts = {"settings": settings, "epochs": epoch + 1, "seconds": seconds}
            save_checkpoint(checkpoint, learner.stateful, **facts)
    return seconds
