"""The arguments that name a classifier, and those of the commands that score one."""

import argparse
from pathlib import Path

_MODEL = (
    "a classifier: timm/NAME, torchvision/NAME, ORG/REPO, a folder, module:function, or a "
    "checkpoint from timm's trainer"
)


def positive_integer(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def name_and_source(text: str) -> tuple[str, str]:
    name, source = text.split("=", 1)
    return name, source


def _add_loading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--no-ema", dest="ema", action="store_false", help="take the unaveraged weights")
    add("--prefix", help="what the model's keys start with, if the checkpoint holds several")
    add("--mean", type=float, nargs="+", help="its normalisation, if not its library's")
    add("--std", type=float, nargs="+")


def add_classifier(parser: argparse.ArgumentParser, required: bool) -> None:
    add = parser.add_argument
    add("--model", required=required, help=_MODEL)
    add("--weights", type=Path, help="its saved weights; without them, the pretrained ones")
    _add_loading(parser)


def add_evaluation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="a set laid out as CIFAR-10-C or ImageNet-C is")
    add("--corrupt", action="store_true", help="the folder is clean <class>/<image>: corrupt it")
    add("--model", action="append", default=[], help=f"{_MODEL}; repeat it to compare")
    add(
        "--weights",
        type=Path,
        action="append",
        default=[],
        help="saved weights, in place of the pretrained ones; repeat it to compare",
    )
    _add_loading(parser)
    add("--size", type=positive_integer, help="the side of the model's input, if not its library's")
    add("--classes", help="a file that maps class names to outputs, 'imagenet' or 'numbers'")
    add("--corruptions", nargs="*", help="default: the 15 test corruptions")
    add(
        "--own",
        type=name_and_source,
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help="with --corrupt, one of your own: a folder of real photos, or module:function",
    )
    add("--severities", type=int, nargs="+", choices=range(1, 6), default=range(1, 6))
    add("--sample", type=positive_integer, help="how many images to score; default: all")
    add("--metric", help="module:function of (logits, labels), with a value for each image")
    add("--seed", type=int, default=0, help="of the sample and the corruptions")
    add("--cache", type=Path, help="with --corrupt, a folder to keep the corrupted images in")
    add("--batch-size", type=positive_integer, default=128)
    add("--workers", type=int, help="default: one for each core")
    add("--json", type=Path, action="append", default=[], help="where to save each model's report")
    add("--chart", type=Path, help="where to save a chart")


def add_comparison(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("reports", type=Path, nargs="+", help="files from evaluate --json; the baseline first")
    add("--chart", type=Path, help="where to save a chart")
