"""The `vita-aug` command line: its arguments, and one line for each mistake."""

import argparse
import importlib
import sys
from pathlib import Path
from typing import NoReturn

from ..recipes import RECIPES
from ..translators.networks import NETWORKS
from ..translators.training.discriminators import DISCRIMINATORS, GAN_LOSSES
from .scoring_options import add_classifier, add_comparison, add_evaluation, positive_integer


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="images at any depth; classes are not needed")
    add("--out", type=Path, required=True, help="the translator's folder")
    add("--size", type=positive_integer, help="default: most images' own if small, else 224")
    add_classifier(parser, required=False)
    add("--attacked", type=positive_integer, help="images to attack; default: what fits in 4 MB")
    add("--steps", type=positive_integer, help="in all; default: 2500, or a resumed run's own")
    add("--batch-size", type=positive_integer, help="default: 32, or 4 for photos")
    add("--architecture", choices=NETWORKS, default="unet")
    add("--width", type=positive_integer, default=16)
    add("--stride", type=positive_integer, help="of the first layer; default: 2, or 4 for photos")
    add("--latent", type=int, default=0, help="the size of a sampled code, for BicycleGAN")
    add("--gan-loss", choices=GAN_LOSSES, default="gan")
    add("--discriminator", choices=DISCRIMINATORS, default="pixel")
    add("--l1-weight", type=float, default=100.0)
    add("--difference-strength", type=float, default=1.0, help="the paper's lambda")
    add("--credit", help="the images' source and licence, for the model card")
    add("--keep-samples", action="store_true", help="save grids, which show your images")
    add(
        "--keep-perturbations",
        action="store_true",
        help="store --model's perturbations exactly; your images can be made out in them",
    )
    add("--seed", type=int, default=0)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="vita-aug", description="VITA data augmentation")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, summary: str, *aliases: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, aliases=aliases, help=summary, description=summary)
        subparser.set_defaults(function=function)
        return subparser

    summary = "train a translator; run it again to resume, or with more --steps"
    _add_training(command("train", "training.train", summary, "train-translator"))
    summary = "measure a classifier's corruption error"
    add_evaluation(command("evaluate", "scoring.evaluate", summary))
    add_comparison(command("compare", "scoring.compare", "set saved reports side by side"))
    add = command("preview", "commands.preview", "draw each difference and view").add_argument
    add("images", type=Path, nargs="+", help="files or folders; eight images are drawn at most")
    add("--out", type=Path, default=Path("preview.png"))
    add("--size", type=positive_integer)
    add("--translator")
    add("--recipe", choices=[name for name, recipe in RECIPES.items() if not recipe.needs_model])
    add("--seed", type=int, default=0)
    command("list", "commands.show_list", "show the bundled translators")
    add = command("push", "commands.push", "upload a translator to the Hub").add_argument
    add("translator", help="a bundled name or a folder")
    add("repository", help="org/repo")
    add("--private", action="store_true", help="refused if the repository exists and is public")
    return parser


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        # Imported after parsing, so that --help need not wait for torchvision.
        module, function = args.function.split(".")
        getattr(importlib.import_module(f".{module}", __package__), function)(args)
    except (ValueError, OSError, ImportError) as error:
        print(f"vita-aug: error: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        resume = " Run the same command to resume." * (args.function == "training.train")
        print(f"vita-aug: interrupted.{resume}", file=sys.stderr)
        return 130
    return 0
