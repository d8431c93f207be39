"""What each `vita-aug` command does."""

from argparse import Namespace
from pathlib import Path

import torch

from ..files.images import SquareImages, find_images, read_image
from ..precision import default_device
from ..translators import Architecture, list_translators, load_translator
from ..translators.loading import LARGEST_SMALL_SIDE, bundled_for_size
from ..translators.storage import check_destination
from ..translators.training.loop import train_translator
from ..translators.training.pairs import VicinalSet
from ..translators.training.settings import TrainingSettings
from .preview import preview as draw_preview
from .scoring import chosen_classifier

PERTURBATION_BYTES = 3_450_000  # with the default weights, a translator stays under 4 MB
MOST_PREVIEWED = 8


def _suitable_size(path: Path) -> int:
    side = min(read_image(path).shape[1:])
    return side if side <= LARGEST_SMALL_SIDE else 224


def train(args: Namespace) -> None:
    if not args.model and (args.weights or args.mean or args.std):
        raise ValueError("--weights, --mean and --std describe a classifier: name it with --model.")
    check_destination(args.out)
    out = args.out.resolve()
    paths = [path for path in find_images(args.folder) if out not in path.resolve().parents]
    if not paths:
        raise ValueError(f"--out {args.out} holds the images. Choose a folder of its own.")
    size = args.size or _suitable_size(paths[len(paths) // 2])
    is_small = size <= LARGEST_SMALL_SIDE
    stride = args.stride or (2 if is_small else 4)
    settings = TrainingSettings(
        Architecture(args.architecture, args.width, stride=stride, latent=args.latent),
        gan_loss=args.gan_loss,
        discriminator=args.discriminator,
        steps=args.steps,
        batch_size=args.batch_size or (32 if is_small else 4),
        l1_weight=args.l1_weight,
        difference_strength=args.difference_strength,
        seed=args.seed,
    )
    images, bundled = SquareImages(paths, size), bundled_for_size(size, size)
    print(f"Training on {len(images)} images at {size} pixels, on {default_device()}")
    if args.model:
        model, statistics = chosen_classifier(args)
        count = args.attacked or max(min(PERTURBATION_BYTES // (3 * size**2), 1120), 8)
        data = VicinalSet.from_attacks(images, model, count, seed=args.seed, **statistics)
    else:
        perturbations = load_translator(bundled).perturbations
        assert perturbations is not None
        data = VicinalSet(images, perturbations)
    translator = train_translator(data, settings, work=args.out / "training")
    translator.about |= {
        "data": f"{len(images)} images at {size} pixels. {args.credit}".strip(),
        "perturbations": f"The paper's attacks on {args.model}" if args.model else f"{bundled}'s",
    }
    translator.save_pretrained(args.out)
    print(f"Saved the translator in {args.out}, and sample grids in {args.out}/training/samples")


def preview(args: Namespace) -> None:
    paths = [
        p for given in args.images for p in (find_images(given) if given.is_dir() else [given])
    ]
    if args.out.resolve() in [path.resolve() for path in args.images]:
        raise ValueError(f"--out would overwrite the image {args.out}.")
    paths = paths[:: -(-len(paths) // MOST_PREVIEWED)]
    images = SquareImages(paths, args.size or _suitable_size(paths[0]))
    draw_preview(torch.stack(list(images)), args.translator, args.seed).save(args.out)
    print(f"Drew {len(paths)} image(s) in {args.out}")


def show_list(args: Namespace) -> None:
    for name in list_translators():
        print(f"{name:14} {load_translator(name).about['data']}")


def push(args: Namespace) -> None:
    translator = load_translator(args.translator)
    print(translator.push_to_hub(args.repository, private=args.private or None))
