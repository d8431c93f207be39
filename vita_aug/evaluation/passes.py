"""One pass over the user's images: corrupting each once, and scoring it with several models."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import torch
from tqdm.auto import tqdm

from ..files.class_lists import Classes
from ..files.classifier import Geometry
from .image_sets import Checksum, DatasetImages, FileImages, ImageSet, Part, Reading
from .labelling import Labelling
from .ledger import Ledger, Selection
from .report import CLEAN, Report
from .sets import OwnCorruption
from .standard import Job
from .subject import with_channels
from .workers import makers_checksum, run_jobs, usual_workers

# Five photos, so that a job's five severities take 4 MB.
PIXELS_A_JOB = 2**18


@dataclass(frozen=True)
class Plan:
    """What is done to the images, whatever the model."""

    images: ImageSet
    standard: Sequence[str]
    functions: list[OwnCorruption]
    real: dict[str, ImageSet]
    selection: Selection
    classes: Classes | None
    batch_size: int
    workers: int | None
    cache: Path | None

    def levels_of(self, own: OwnCorruption) -> Sequence[int | None]:
        return self.selection.severities if own.has_severities else [None]


@dataclass
class Pass:
    """One pass over the images, for all the models that take the same pixels."""

    plan: Plan
    geometry: Geometry | None
    channels: int
    size: torch.Size
    """Of the first clean image, as the models get it."""
    ledgers: list[Ledger] = field(default_factory=list)
    labellings: list[dict[str, Labelling]] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)

    def join(self, ledger: Ledger) -> None:
        plan, subject = self.plan, ledger.subject
        labellings = {CLEAN: Labelling.of(plan.images, subject, plan.classes)}
        for name, images in plan.real.items():  # which may lack some of the classes
            is_shared = labellings[CLEAN].classes and images.classes
            usual = labellings[CLEAN] if is_shared else Labelling.of(images, subject, plan.classes)
            labellings[name] = usual.checked_on(images)
        self.ledgers.append(ledger)
        self.labellings.append(labellings)

    def _parts(self, name: str, images: ImageSet) -> Iterator[Part]:
        geometry = self.geometry
        if not geometry and isinstance(images, FileImages):  # real photos beside a dataset
            geometry = Geometry((min(self.size), min(self.size)))
        reading = Reading(geometry, self.plan.batch_size, PIXELS_A_JOB)
        checksum = Checksum()
        for part in images.parts(self.plan.selection.rows(len(images)), reading):
            checksum.add(part)
            yield part._replace(images=with_channels(part.images, self.channels))
        self.checksums[name] = str(checksum)

    def _score(
        self, name: str, levels: Sequence[int | None], part: Part, made: torch.Tensor
    ) -> None:
        """`made` has the part's images at each of `levels`."""
        plan, source = self.plan, name if name in self.plan.real else CLEAN
        images = plan.real.get(name, plan.images)
        count = min(len(images), plan.selection.sample or len(images))
        for ledger, labellings in zip(self.ledgers, self.labellings, strict=True):
            labels = torch.cat([labellings[source].outputs(images, part.labels)] * len(levels))
            tallies = ledger.subject.tally(made.flatten(0, 1), labels, plan.batch_size)
            for level, each in zip(levels, tallies.chunk(len(levels)), strict=True):
                ledger.add(name, level, count, each)

    def _jobs(self, progress: tqdm) -> Iterator[tuple[tuple[str, Part], Job]]:
        """Scores what needs no worker on the way."""
        plan, severities, seed = self.plan, self.plan.selection.severities, self.plan.selection.seed
        makers = makers_checksum() if plan.cache else b""
        given = hashlib.sha256(str(seed).encode())
        returned = {own.name: hashlib.sha256() for own in plan.functions}
        for part in self._parts(CLEAN, plan.images):
            self._score(CLEAN, [None], part, part.images[None])
            pixels = part.images.contiguous().numpy()
            given.update(pixels.data)
            for own in plan.functions:
                levels = plan.levels_of(own)
                by_image = torch.stack(
                    [
                        torch.stack([own.apply(image, level, row, seed) for level in levels])
                        for image, row in zip(part.images, part.rows, strict=True)
                    ]
                )
                returned[own.name].update(by_image.contiguous().numpy().data)
                self._score(own.name, levels, part, by_image.transpose(0, 1))
            progress.update(len(part.rows) * (1 + len(plan.functions)))
            for name in plan.standard:
                job = Job(pixels, part.rows, name, severities, seed, plan.cache, makers)
                yield (name, part), job
        # Two functions of one name are told apart by what they made from the same pixels.
        for name, made in returned.items():
            self.checksums[f"{name} of {given.hexdigest()[:12]}"] = made.hexdigest()[:16]

    def run(self) -> list[Report]:
        plan, selection = self.plan, self.plan.selection
        count = len(selection.rows(len(plan.images)))
        made = count * len(plan.standard) * len(selection.severities)
        workers = usual_workers(made, self.size.numel()) if plan.workers is None else plan.workers
        # torch's threads wait for each other after every layer, so they crawl on shared cores.
        is_on_cpu = any(ledger.subject.device.type == "cpu" for ledger in self.ledgers)
        in_turns = is_on_cpu and torch.get_num_threads() > 1
        total = count * (1 + len(plan.standard) + len(plan.functions))
        total += sum(len(selection.rows(len(images))) for images in plan.real.values())
        with tqdm(desc="scoring", total=total, leave=False, unit_scale=True) as progress:
            for name, images in plan.real.items():
                for part in self._parts(name, images):
                    self._score(name, [None], part, part.images[None])
                    progress.update(len(part.rows))
            jobs = self._jobs(progress)
            with closing(run_jobs(jobs, workers if plan.standard else 0, in_turns)) as results:
                for (name, part), pixels in results:
                    self._score(name, selection.severities, part, torch.from_numpy(pixels))
                    progress.update(len(part.rows))
        return [self._report(ledger) for ledger in self.ledgers]

    def _report(self, ledger: Ledger) -> Report:
        plan, images = self.plan, self.plan.images
        derived = [*plan.standard, *(own.name for own in plan.functions)]
        ledger.columns = {name: ledger.columns[name] for name in (CLEAN, *derived, *plan.real)}
        data = plan.selection.record(images.name, len(images))
        data["checksums"] = self.checksums | dict.fromkeys(derived, self.checksums[CLEAN])
        is_as_given = isinstance(images, DatasetImages) and not images.was_cropped
        record = ledger.subject.record(None if is_as_given else self.geometry)
        return ledger.report(plan.selection, {**record, "data": data})
