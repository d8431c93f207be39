"""Rebuilds the bundled `unet.cifar10`: trains a classifier, attacks it, trains the translator."""

import argparse
from pathlib import Path

import torch

from baselines import Method
from classifiers import build_classifier
from image_sets import ResidentImages, load_splits
from loop import fit
from schedules import SCHEDULES
from vita_aug.precision import default_device
from vita_aug.translators import Architecture
from vita_aug.translators.loading import BUNDLED
from vita_aug.translators.training.loop import train_translator
from vita_aug.translators.training.pairs import VicinalSet
from vita_aug.translators.training.settings import TrainingSettings

ATTACKED_IMAGES = 1120  # as many as fit in 4 MB beside the weights
# The paper's appendix C.3.
VARIANTS = {
    "pix2pix": TrainingSettings(),
    "lsgan": TrainingSettings(gan_loss="lsgan"),
    "wgan-gp": TrainingSettings(gan_loss="wgan-gp"),
    "plain-discriminator": TrainingSettings(discriminator="plain"),
    "resnet": TrainingSettings(Architecture("resnet")),
    "bicyclegan": TrainingSettings(Architecture(latent=8)),
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="cifar10", help="an image folder; the default downloads")
    parser.add_argument(
        "--work", type=Path, default=Path("runs/translator"), help="for checkpoints"
    )
    parser.add_argument("--variant", choices=VARIANTS, default="pix2pix")
    parser.add_argument("--out", type=Path, help="without it, the bundled translator is replaced")
    args = parser.parse_args(argv)
    if args.variant != "pix2pix" and not args.out:
        parser.error("a variant needs --out")

    splits = load_splits(args.data, size=32)
    assert isinstance(splits.train, ResidentImages)
    torch.manual_seed(0)
    model = build_classifier("pilot", splits.classes).to(default_device())
    fit(model, Method(), splits.train, SCHEDULES["pilot"], checkpoint=args.work / "classifier.pt")

    data = VicinalSet.from_attacks(splits.train.images, model, ATTACKED_IMAGES)
    translator = train_translator(
        data, VARIANTS[args.variant], work=args.work / args.variant, keep_perturbations=True
    )
    translator.about |= {
        "data": "The training images of CIFAR-10 (Krizhevsky, Nair and Hinton; Krizhevsky 2009)",
        "perturbations": "The paper's eight attacks on a plainly trained six-layer classifier",
    }
    translator.save_pretrained(args.out or BUNDLED / "unet.cifar10")


if __name__ == "__main__":
    main()
