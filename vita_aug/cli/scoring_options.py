"""The arguments that name a classifier, and those of the commands that score one."""

import argparse
from pathlib import Path


def positive_integer(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_classifier(parser: argparse.ArgumentParser, required: bool) -> None:
    add = parser.add_argument
    add("--model", required=required, help="a classifier: torchvision/NAME or timm/NAME")
    add("--weights", type=Path, help="its saved weights; without them, the pretrained ones")
    add("--mean", type=float, nargs="+", help="its normalisation, if not the architecture's usual")
    add("--std", type=float, nargs="+")


def add_evaluation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="CIFAR-10-C, CIFAR-100-C or ImageNet-C")
    add_classifier(parser, required=True)
    add("--corrupt", action="store_true", help="the folder is clean <class>/<image>: corrupt it")
    add("--size", type=positive_integer, default=224, help="with --corrupt, the side to crop to")
    add("--corruptions", nargs="+", help="default: the 15 test corruptions")
    add("--batch-size", type=positive_integer, default=128)
    add("--workers", type=int, default=0)
    add("--json", type=Path, help="where to save the report")
    add("--chart", type=Path, help="where to save a chart")


def add_comparison(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", type=Path, nargs="+", help="files that evaluate --json wrote")
