"""Trains a classifier with VITA or a baseline, and scores it. Run it again to resume.

On several devices: torchrun --nproc-per-node N examples/train.py ...
"""

import argparse
import json
import sys
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import distributed as dist
from torch import nn

from ablations import ABLATIONS
from baselines import BASELINES, Method
from classifiers import CLASSIFIERS, PRETRAINED, build_classifier
from image_sets import in_batches, load_splits
from loop import first_rank_first, fit, join_ranks
from policy_method import POLICIES, Policy
from schedules import SCHEDULES
from shifts import shift_errors
from vita_aug import RECIPES, Curriculum, MultiSourceBatch, VitaTransform
from vita_aug.curriculum import SHAPES
from vita_aug.evaluation import (
    TEST_CORRUPTIONS,
    VALIDATION_CORRUPTIONS,
    error_rate,
    evaluate,
    robust_accuracy,
)
from vita_aug.evaluation.adversarial import ATTACKS
from vita_method import Vita

TRANSFORMS = {"vita": MultiSourceBatch, "vita-transform": VitaTransform}


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", required=True, help="an image folder, or cifar10 or cifar100 to download one")
    add("--size", type=int, default=32, help="the side of a training image")
    add("--model", choices=[*CLASSIFIERS, *PRETRAINED], default="pilot")
    add("--schedule", choices=SCHEDULES, default="pilot")
    add("--epochs", type=int, help="in place of the schedule's")
    add("--method", choices=[*TRANSFORMS, *POLICIES, *BASELINES], default="vita")
    add("--recipe", choices=RECIPES, help="the default suits the method")
    add("--ablate", choices=ABLATIONS, nargs="+", default=[], help="changes to the recipe")
    add("--translator", help="a name or folder; the default suits the size")
    add("--live", action="store_true", help="give VITA the model, as model=")
    add("--strength", type=float, help="of VITA or PRIME; 1 is the default")
    add("--curriculum", choices=SHAPES, default="constant")
    add("--warm-up", type=float, default=0.0, help="the fraction of training with no augmentation")
    add("--copies", type=int, default=1, help="a policy's batch multiplicity")
    add("--seed", type=int, default=0)
    add("--workers", type=int, help="DataLoader workers; the default keeps an accelerator busy")
    add("--corrupted", type=Path, help="CIFAR-10-C, CIFAR-100-C or ImageNet-C, to score on")
    add("--validation", action="store_true", help="score only the four validation corruptions")
    add("--hold-out", action="store_true", help="score on a tenth of a folder's training images")
    add("--shifts", action="store_true", help="also score the shifts of shifts.py")
    add("--attacks", choices=ATTACKS, nargs="+", help="also report accuracy under these")
    add("--attacked", type=int, help="how many test images to attack, evenly spread; default all")
    add("--out", type=Path, default=Path("runs"), help="each run gets a folder in this one")
    args = parser.parse_args(argv)
    if args.method not in TRANSFORMS and (
        args.recipe or args.ablate or args.translator or args.live
    ):
        parser.error("--recipe, --ablate, --translator and --live are for VITA's methods")
    if {"one-draw", "two-draws", "stored", "attacked"} & set(args.ablate) and not args.live:
        parser.error("--ablate one-draw, two-draws, stored and attacked need --live")
    if args.method in BASELINES and (args.curriculum != "constant" or args.warm_up):
        parser.error("--curriculum and --warm-up are for VITA's methods and the policies")
    if args.strength is not None and args.method not in (*TRANSFORMS, "prime", "prime-jsd"):
        parser.error("--strength is for VITA's methods and PRIME")
    if args.hold_out and not Path(args.data).is_dir():
        parser.error("--hold-out needs a folder as --data")
    if args.method not in POLICIES and args.copies != 1:
        parser.error("--copies is for the policies")
    if args.attacked is not None and (args.attacked < 1 or not args.attacks):
        parser.error("--attacked must be 1 or more, and needs --attacks")
    if args.corrupted and not args.corrupted.is_dir():
        parser.error(f"--corrupted: {args.corrupted} is not a folder")
    return args


def describe_method(args: argparse.Namespace) -> str:
    translator = args.translator and Path(args.translator).name
    words = [args.method, args.recipe, *args.ablate, translator, args.live and "live"]
    words += [args.curriculum != "constant" and args.curriculum]
    words += [args.warm_up and f"warm{args.warm_up}", args.copies > 1 and f"x{args.copies}"]
    words += [
        args.strength is not None and f"strength{args.strength}",
        args.hold_out and "held-out",
    ]
    return "+".join(filter(None, words))


def build_method(args: argparse.Namespace, model: nn.Module, classes: int) -> Method:
    strength = {} if args.strength is None else {"strength": args.strength}
    if args.method in BASELINES:
        return BASELINES[args.method](classes, **strength)
    is_scheduled = args.curriculum != "constant" or args.warm_up
    curriculum = Curriculum(args.curriculum, args.warm_up) if is_scheduled else None
    if args.method in POLICIES:
        return Policy(POLICIES[args.method](model, copies=args.copies, curriculum=curriculum))
    kind = TRANSFORMS[args.method]
    recipe = RECIPES[args.recipe or kind.usual_recipe]
    for name in args.ablate:
        recipe = ABLATIONS[name](recipe)
    attacked = model if args.live or recipe.needs_model else None
    return Vita(
        kind(args.translator, model=attacked, recipe=recipe, curriculum=curriculum, **strength)
    )


def main(argv: list[str] | None = None) -> dict:
    args = parse_arguments(argv)
    device = join_ranks()
    with first_rank_first():  # it may download
        splits = load_splits(args.data, args.size, args.out / "data", args.hold_out)
        torch.manual_seed(args.seed)
        model = build_classifier(args.model, splits.classes).to(device)
    schedule = SCHEDULES[args.schedule]
    schedule = replace(schedule, epochs=args.epochs or schedule.epochs)
    method, name = build_method(args, model, splits.classes), describe_method(args)

    setting = f"{Path(args.data).resolve().name}-{args.size}px_{args.model}_{args.schedule}"
    folder = args.out / f"{setting}-{schedule.epochs}" / f"{name}_seed{args.seed}"
    checkpoint = folder / "checkpoint.pt"
    seconds = fit(
        model,
        method,
        splits.train,
        schedule,
        seed=args.seed,
        workers=args.workers,
        checkpoint=checkpoint,
    )
    if dist.is_initialized():
        rank = dist.get_rank()
        dist.destroy_process_group()
        if rank:
            return {}

    if isinstance(method, Policy):
        method.plot(folder / "operations.png")
    clean = error_rate(model, in_batches(splits.test))
    result = {"method": name, "seed": args.seed, "seconds": round(seconds), "clean": clean}
    result["device"] = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{name}: clean error {clean:.1f}%, after {seconds:.0f} s of training")
    if args.attacks:
        batches = in_batches(splits.test, at_most=args.attacked)
        accuracy = robust_accuracy(model, batches, attacks=args.attacks)
        result["accuracy"] = accuracy
        print("accuracy:", ", ".join(f"{key} {value:.1f}%" for key, value in accuracy.items()))
    if args.shifts:
        result["shifts"] = shifts = shift_errors(model, in_batches(splits.test), args.hold_out)
        print("shifts:", ", ".join(f"{key} {value:.1f}%" for key, value in shifts.items()))
    if args.corrupted:
        names = VALIDATION_CORRUPTIONS if args.validation else TEST_CORRUPTIONS
        report = evaluate(model, args.corrupted, corruptions=names, workers=args.workers or 0)
        report.clean = clean
        result |= asdict(report)
        print(report)
    path = folder / ("validation.json" if args.validation else "result.json")
    path.write_text(json.dumps(result) + "\n")
    print(f"Wrote {path}")
    return result


if __name__ == "__main__":
    try:
        main()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
