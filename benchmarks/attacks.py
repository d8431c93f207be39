"""The paper's attacks beside foolbox's, at equal budgets, on a trained pilot classifier."""

import argparse
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import foolbox
import torch
from foolbox import attacks as peers

from classifiers import build_classifier
from image_sets import load_splits
from timing import describe_machine, print_table, seconds_per_call
from vita_aug.attacks import PAPER_ATTACKS, Attack, CarliniWagner, GradientAttack, attack


def foolbox_twin(ours: Attack) -> foolbox.Attack:
    if isinstance(ours, GradientAttack):
        settings = {"abs_stepsize": ours.step_size, "steps": ours.steps}
        if ours.momentum:
            return peers.LinfMomentumIterativeFastGradientMethod(momentum=ours.momentum, **settings)
        kind = peers.LinfPGD if ours.norm == "linf" else peers.L2PGD
        return kind(random_start=ours.random_start, **settings)
    settings = {
        "binary_search_steps": ours.search_steps,
        "steps": ours.steps,
        "confidence": ours.confidence,
        "initial_const": ours.initial_weight,
        "abort_early": False,
    }
    if isinstance(ours, CarliniWagner):
        return peers.L2CarliniWagnerAttack(stepsize=ours.learning_rate, **settings)
    return peers.EADAttack(regularization=ours.l1_weight, **settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a checkpoint.pt from examples/train.py")
    parser.add_argument("--data", default="cifar10")
    parser.add_argument("--images", type=int, default=128)
    args = parser.parse_args()

    splits = load_splits(args.data, 32)
    model = build_classifier("pilot", splits.classes).eval()
    model.load_state_dict(torch.load(args.checkpoint, "cpu")["model"])
    torch.manual_seed(0)
    x, y = splits.test[torch.randperm(len(splits.test))[: args.images].tolist()]
    x, wrapped = x / 255, foolbox.PyTorchModel(model, (0, 1), device="cpu")
    rows = []
    for name, ours in PAPER_ATTACKS.items():
        budget = {"epsilon": ours.epsilon} if isinstance(ours, GradientAttack) else {}
        runs = {
            "ours": partial(attack, ours, model, x, y),
            "foolbox": partial(foolbox_twin(ours).run, wrapped, x, y, **budget),
        }
        rows.append([name])
        for side, seconds in seconds_per_call(runs, rounds=3).items():
            fooled = (model(runs[side]()).argmax(1) != y).float().mean()
            rows[-1] += [f"{100 * fooled:.1f}", f"{seconds:.3f}"]
    print(describe_machine(x.device, ["torch", "foolbox"]))
    header = ["", "ours: fooled, %", "seconds", "foolbox: fooled, %", "seconds"]
    print_table(f"{len(x)} test images", header, rows)


if __name__ == "__main__":
    main()
