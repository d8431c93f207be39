"""Training a translator (section 3.2)."""

from dataclasses import asdict, replace
from pathlib import Path

import torch
from tqdm.auto import tqdm

from ...files.checkpoints import load_checkpoint, save_checkpoint
from ...files.grids import draw_grid
from ...precision import default_device
from ...randomness import Stream
from ..translator import Translator
from .gan import Gan
from .pairs import VicinalSet
from .settings import TrainingSettings

STEPS_BETWEEN_CHECKPOINTS = 100
STORED_TILE_SIDE = 56


@torch.no_grad()
def _save_samples(
    translator: Translator, data: VicinalSet, device: torch.device, path: Path
) -> None:
    draws = Stream(0).draws(4, device)
    pixels, transferred, vicinal = data.draw(4, 1.0, draws)
    columns = {"image": pixels, "with another's\ndifference": transferred, "target": vicinal}
    for number in range(1, 4 if translator.architecture.latent else 2):
        columns[f"output {number}"] = translator.sample(transferred, draws)
    path.parent.mkdir(parents=True, exist_ok=True)
    draw_grid(columns).save(path)


def train_translator(
    data: VicinalSet,
    settings: TrainingSettings,
    *,
    work: str | Path | None = None,
    device: torch.device | None = None,
) -> Translator:
    """A frozen translator that holds `data.perturbations`.

    A checkpoint and sample grids go to the folder `work`, and a run found there is resumed.
    """
    device = device or default_device()
    gan = Gan(settings, device)
    parts = {"gan": gan, "adam": gan.translator_adam, "discriminator_adam": gan.discriminator_adam}
    described, stream = asdict(settings), Stream(settings.seed)
    run = described | data.identity()
    checkpoint = None if work is None else Path(work, "translator.pt")
    if checkpoint and checkpoint.exists():
        stream.calls = load_checkpoint(checkpoint, parts, run)["steps_done"]

    on_device = replace(data, perturbations=data.perturbations.to(device))
    steps = range(stream.calls, settings.steps)
    for step in (progress := tqdm(steps, "translator", settings.steps, initial=steps.start)):
        draws = stream.draws(settings.batch_size, device)
        batch = on_device.draw(settings.batch_size, settings.difference_strength, draws)
        l1, done = gan.update(*batch, draws, settings.rate_at(step)), step + 1
        if done % STEPS_BETWEEN_CHECKPOINTS == 0 or done == settings.steps:
            if not l1.isfinite():
                raise ValueError(f"Training diverged by step {done}. Lower the learning rate.")
            progress.set_postfix(l1=l1.item())
            if checkpoint:
                save_checkpoint(checkpoint, parts, settings=run, steps_done=done)
                grid = checkpoint.parent / "samples" / f"{done:06d}.png"
                _save_samples(gan.translator, on_device, device, grid)

    translator = gan.translator.cpu().requires_grad_(False).eval()
    translator.perturbations = data.perturbations.in_tiles(STORED_TILE_SIDE)
    translator.about = {"training": {k: v for k, v in described.items() if k != "architecture"}}
    return translator
