"""Figure 8: a transferred difference gives one edge map many different photos.

Trains pix2pix from edge maps to photos, with and without differences, and draws both.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import torch
from kornia.filters import sobel
from torch.nn import functional as F
from tqdm.auto import tqdm

from vita_aug.files.grids import draw_grid, is_drawing, save_drawing
from vita_aug.files.images import find_images, read_square
from vita_aug.files.outputs import check_output
from vita_aug.precision import default_device
from vita_aug.randomness import Stream
from vita_aug.translators import Architecture, Translator
from vita_aug.translators.training.gan import Gan
from vita_aug.translators.training.settings import TrainingSettings

SIZE, DONORS, SHOWN = 64, 4, 6
# A difference is averaged over this many cells a side, so that it carries colour and no shapes.
CELLS = 2


def edge_maps(photos: torch.Tensor) -> torch.Tensor:
    """Dark lines on white."""
    return (1 - 5 * sobel(photos.mean(1, keepdim=True))).clamp(0, 1).expand_as(photos)


def coarse(images: torch.Tensor) -> torch.Tensor:
    return F.interpolate(F.adaptive_avg_pool2d(images, CELLS), SIZE, mode="bilinear")


def with_difference(edges: torch.Tensor, donors: torch.Tensor, strength: float) -> torch.Tensor:
    """Edge maps, plus what turns each donor's edge map into its photo."""
    return edges + strength * coarse(donors - edge_maps(donors))


@dataclass(frozen=True)
class Variant:
    strength: float
    shuffled: bool = False
    """Whether training, too, takes each difference from another pair."""


VARIANTS = {
    "pix2pix": Variant(strength=0),
    "shuffled in training": Variant(strength=1, shuffled=True),
    "own in training": Variant(strength=1),
}


def train(photos: torch.Tensor, variant: Variant, steps: int) -> Translator:
    settings = TrainingSettings(Architecture(width=24, depth=4), steps=steps, batch_size=16)
    gan, stream = Gan(settings, photos.device), Stream(settings.seed)
    for step in tqdm(range(steps), leave=False):
        draws = stream.draws(settings.batch_size, photos.device)
        targets = photos[draws.below(len(photos), settings.batch_size)]
        edges, donors = edge_maps(targets), targets.roll(int(variant.shuffled), 0)
        inputs = with_difference(edges, donors, variant.strength)
        gan.update(edges, inputs, targets, draws, settings.rate_at(step))
    return gan.translator.requires_grad_(False)


def measure(outputs: list[torch.Tensor], edges: torch.Tensor) -> dict[str, float]:
    """How far apart the outputs for one edge map are, and how well they keep its edges."""
    stacked = torch.stack(outputs)
    distances = torch.pdist(stacked.flatten(1), p=1) / edges.numel()
    both = torch.stack([edge_maps(stacked.flatten(0, 1)), edges.repeat(len(outputs), 1, 1, 1)])
    return {
        "diversity": distances.mean().item(),
        "edge correlation": both.flatten(1).corrcoef()[0, 1].item(),
    }


def main(argv: list[str] | None = None) -> dict[str, dict[str, float]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of images; a tenth is held out")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--out", type=Path, default=Path("edges-to-photos.png"))
    args = parser.parse_args(argv)
    if not is_drawing(args.out):
        check_output(args.out, [args.photos])
    paths = [path for path in find_images(args.photos) if not is_drawing(path)]
    if len(paths) < 2 * SHOWN:
        parser.error(f"{args.photos} holds {len(paths)} images; at least {2 * SHOWN} are needed")
    photos = torch.stack([read_square(path, SIZE) for path in paths]).to(default_device()) / 255
    order = torch.randperm(len(photos), generator=torch.Generator().manual_seed(0))
    held_out, known = photos[order].tensor_split([max(len(photos) // 10, SHOWN)])

    edges, scores = edge_maps(held_out), {}
    columns = {"photo": held_out, "edges": edges}
    for name, variant in VARIANTS.items():
        translator = train(known, variant, args.steps)
        outputs = [
            translator(with_difference(edges, held_out.roll(shift, 0), variant.strength))
            for shift in range(1, DONORS + 1)
        ]
        scores[name] = measure(outputs, edges)
        print(f"{name}:", ", ".join(f"{key} {value:.3f}" for key, value in scores[name].items()))
        for number, output in enumerate(outputs if variant.strength else outputs[:1], 1):
            columns[name + f"\ndonor {number}" * bool(variant.strength)] = output
    shown = {name: images[:SHOWN] for name, images in columns.items()}
    save_drawing(draw_grid(shown, len(shown)), args.out)
    print(f"Wrote {args.out}")
    return scores


if __name__ == "__main__":
    main()
