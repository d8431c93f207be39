"""Training a translator (section 3.2)."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from tqdm.auto import tqdm

from ...files.checkpoints import load_checkpoint, read_checkpoint, save_checkpoint
from ...files.grids import draw_grid, save_drawing
from ...precision import default_device
from ...randomness import Stream
from ..translator import Translator
from .census import Census
from .disguise import disguised
from .gan import Gan
from .pairs import VicinalSet
from .settings import TrainingSettings

STEPS_BETWEEN_CHECKPOINTS = 100
STORED_TILE_SIDE = 56
CHECKPOINT, SAMPLES = "translator.pt", "samples"


@torch.no_grad()
def _save_samples(
    translator: Translator, data: VicinalSet, device: torch.device, path: Path
) -> None:
    draws = Stream(0).draws(4, device)
    pixels, transferred, vicinal = data.draw(4, 1.0, draws)
    columns = {"image": pixels, "with another's\ndifference": transferred, "target": vicinal}
    for number in range(1, 4 if translator.architecture.latent else 2):
        columns[f"output {number}"] = translator.sample(transferred, draws)
    save_drawing(draw_grid(columns), path)


def _remove_samples(folder: Path) -> None:
    for grid in folder.glob("[0-9]" * 6 + ".png"):
        grid.unlink()
    with suppress(OSError):  # it is absent, or the user keeps something else in it
        folder.rmdir()


def saved_run(work: Path) -> dict[str, Any] | None:
    """The checkpoint in the folder `work`, if there is one."""
    path = work / CHECKPOINT
    return read_checkpoint(path, "gan", "settings", "steps_done") if path.exists() else None


def _resume(saved: dict[str, Any], path: Path, steps: int, census: Census, data: VicinalSet) -> int:
    """The steps that are done, if the run can go on with these images."""
    gone, done = census.removed_since(saved, data.images, path), saved["steps_done"]
    if done > steps:
        raise ValueError(
            f"{path} has had {done} steps, more than the {steps} asked for. Ask for at least "
            "that many, or choose another output folder."
        )
    without = f", without {gone} image(s) that have been removed" * bool(gone)
    print(f"Resuming after step {done} of {steps}{without}")
    return done


def train_translator(
    data: VicinalSet,
    settings: TrainingSettings,
    *,
    work: str | Path | None = None,
    device: torch.device | None = None,
    census: Census | None = None,
    keep_samples: bool = False,
    keep_perturbations: bool = False,
) -> Translator:
    """A frozen translator that holds `data.perturbations`, disguised if made from `data.images`.

    A checkpoint goes to the folder `work`. A run found there goes on up to `settings.steps`, even
    if it had finished. `census` is of all the run's images, if some are held out of `data`.
    The images can be seen in what the last two keep: grids in `work`, and exact perturbations.
    """
    device = device or default_device()
    gan = Gan(settings, device)
    parts = {"gan": gan, "adam": gan.translator_adam, "discriminator_adam": gan.discriminator_adam}
    described, stream = asdict(settings), Stream(settings.seed)
    run = described | data.identity()
    checkpoint = None if work is None else Path(work, CHECKPOINT)
    if checkpoint:
        census = census or Census.of(data.images)
        facts = {"settings": run, **census.facts()}
        if saved := saved_run(checkpoint.parent):
            load_checkpoint(checkpoint, parts, {k: v for k, v in run.items() if k != "steps"})
            stream.calls = _resume(saved, checkpoint, settings.steps, census, data)
            if "fingerprints" not in saved and not keep_samples:  # the first release drew unasked
                _remove_samples(checkpoint.parent / SAMPLES)

    on_device = replace(data, perturbations=data.perturbations.to(device))
    steps = range(stream.calls, settings.steps)
    for step in (progress := tqdm(steps, "translator", settings.steps, initial=steps.start)):
        draws = stream.draws(settings.batch_size, device)
        batch = on_device.draw(settings.batch_size, settings.difference_strength, draws)
        l1, done = gan.update(*batch, draws, settings.rate_at(step)), step + 1
        if done % STEPS_BETWEEN_CHECKPOINTS == 0 or done == settings.steps:
            if not l1.isfinite():
                raise ValueError(f"Training diverged by step {done}. Try another seed or loss.")
            progress.set_postfix(l1=l1.item())
            if checkpoint:
                save_checkpoint(checkpoint, parts, steps_done=done, **facts)
            if checkpoint and keep_samples:
                grid = checkpoint.parent / SAMPLES / f"{done:06d}.png"
                _save_samples(gan.translator, on_device, device, grid)

    translator = gan.translator.cpu().requires_grad_(False).eval()
    stored = data.perturbations
    if data.attacked is not None and not keep_perturbations:
        stored = disguised(stored, settings.seed)
    translator.perturbations = stored.in_tiles(STORED_TILE_SIDE)
    translator.about = {"training": {k: v for k, v in described.items() if k != "architecture"}}
    return translator
