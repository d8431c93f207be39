"""Half an hour on a GPU: the tests, the speed, and WRN-40-2 on CIFAR-10 beside AugMix.

Each run does what is left, for under nine minutes, and saves each result as it comes. Run it again
until it says that all is done. It needs no network. Without --data, it only prints the results.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import torch
from torch.utils.data import DataLoader

from baselines import AugMixJsd, Method
from records import FOLDER, Records, error_cells, print_runs
from timing import describe_machine, print_table, seconds_per_call
from vita_aug import MultiSourceBatch, VitaTransform
from vita_method import Vita
from workloads import DEVICE, augmix, batch, training_step

ROOT = Path(__file__).parent.parent
MOST_SECONDS = 8.5 * 60
METHODS = {
    "flip-crop": lambda _: Method(),
    "augmix": lambda _: AugMixJsd(),
    "vita-transform": lambda _: Vita(VitaTransform()),
    "vita": lambda _: Vita(MultiSourceBatch()),
}
# With how many augmented samples of an image each makes, and how many rows.
TRANSFORMS = {
    "`VitaTransform()`": (VitaTransform, 1, 1),
    "`MultiSourceBatch()`": (MultiSourceBatch, 2, 3),
}


@dataclass(frozen=True)
class Scale:
    tests: str
    shapes: tuple[tuple[int, int, int], ...]
    workers: int
    timed_model: str
    timed_shape: tuple[int, int, int]
    trained_model: str


SHAPES = ((128, 32, 32), (1024, 32, 32), (256, 224, 224))
FULL = Scale("cuda", SHAPES, 16, "resnet-50", (128, 224, 224), "wrn-40-2")
TOY = Scale("test_few_operators_at_any", ((4, 32, 32),), 0, "pilot", (4, 32, 32), "pilot")


def run_tests(scale: Scale) -> dict:
    """Those of test_no_stalls.py run with PyTorch's sync debug mode set to raise."""
    files = ["test_no_stalls.py", "test_cost.py"]
    if scale is FULL:
        files += ["test_contract.py", "test_tasks.py", "test_objectives.py", "attacks", "edge"]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-k", scale.tests]
    done = subprocess.run([*command, *files], cwd=ROOT / "tests", capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return {"summary": done.stdout.splitlines()[-1]}


def augmix_rate(x: torch.Tensor, workers: int) -> float:
    """Images a second from a DataLoader whose workers have started."""
    batches = x[: max(2**20 // x[0].numel(), 16)].expand(max(workers * 4, 1), -1, -1, -1, -1)
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    loader = DataLoader(batches, None, collate_fn=augmix, **options)
    epoch = seconds_per_call({"epoch": lambda: list(loader)}, rounds=3)["epoch"]
    return batches.shape[:2].numel() / epoch


def time_throughput(scale: Scale) -> dict:
    """Augmented samples a second."""
    rates = {}
    for shape in scale.shapes:
        x, _ = batch(*shape)
        calls = {name: partial(kind(), x.to(DEVICE)) for name, (kind, *_) in TRANSFORMS.items()}
        rates["{} of {}x{}".format(*shape)] = {
            f"torchvision's AugMix, {scale.workers} workers": augmix_rate(x, scale.workers),
            **{
                name: len(x) * TRANSFORMS[name][1] / seconds
                for name, seconds in seconds_per_call(calls, warm_up=3).items()
            },
        }
    return {"rates": rates}


def time_steps(scale: Scale) -> dict:
    """Seconds a training step: bare on as many rows, and with the transform."""
    x, y = (part.to(DEVICE) for part in batch(*scale.timed_shape))
    step, seconds = partial(training_step, scale.timed_model), {}
    for name, (kind, _, views) in TRANSFORMS.items():
        calls = {
            "bare": step(lambda _: Method(), x.repeat(views, 1, 1, 1), y.repeat(views)),
            "with": step(lambda _, kind=kind: Vita(kind()), x, y),
        }
        seconds[name] = seconds_per_call(calls, rounds=3, warm_up=3, at_least=6)
    return {"seconds": seconds}


def epochs_that_fit(args: argparse.Namespace, scale: Scale) -> dict:
    """An underestimate: it counts the four runs as if they took turns, and they overlap."""
    if args.epochs:
        return {"epochs": args.epochs}
    x, y = batch(128, 32, 32)
    calls = {name: training_step(scale.trained_model, make, x, y) for name, make in METHODS.items()}
    seconds = seconds_per_call(calls, rounds=1, warm_up=3)
    seconds["augmix"] = seconds["vita"]  # its own work is in the loader's workers
    return {"epochs": max(int(args.minutes * 60 / (sum(seconds.values()) * 50_000 / 128)), 1)}


def train_all(args: argparse.Namespace, scale: Scale, records: Records, deadline: float) -> bool:
    """The four side by side. A run stopped at the deadline goes on from its last epoch."""
    (plan,) = records.of("plan")
    shared = [f"--data={args.data}", f"--corrupted={args.corrupted}", f"--out={args.out}"]
    shared += [f"--model={scale.trained_model}", f"--epochs={plan['epochs']}"]
    with ExitStack() as running:
        runs = {}
        for name in (name for name in METHODS if not records.of(name)):
            command = [sys.executable, ROOT / "examples" / "train.py", f"--method={name}", *shared]
            runs[name] = running.enter_context(subprocess.Popen(command))
            running.callback(runs[name].terminate)
        for name, run in runs.items():
            try:
                if run.wait(max(deadline - time.monotonic(), 0)):
                    sys.exit(f"Training with {name} failed.")
            except subprocess.TimeoutExpired:
                continue
            pattern = f"*_{scale.trained_model}_*-{plan['epochs']}/{name}_seed0/result.json"
            (path,) = args.out.glob(pattern)
            records.add(name, 0, json.loads(path.read_text()))
    return all(map(records.of, METHODS))


def show(records: Records) -> None:
    for run in records.of("tests"):
        print(f"{run['machine']}\n\nTests: {run['summary']}")
    for run in records.of("throughput"):
        columns = list(run["rates"].values())
        rival = next(iter(columns[0]))
        rows = [[n, *(f"{c[n]:,.0f} ({c[n] / c[rival]:.1f})" for c in columns)] for n in columns[0]]
        print_table("Samples a second, and the ratio to AugMix", ["", *run["rates"]], rows)
    for run in records.of("steps"):
        rows = [
            [name, *(f"{s * 1e3:.1f}" for s in pair.values()), f"{pair['with'] / pair['bare']:.2f}"]
            for name, pair in run["seconds"].items()
        ]
        print_table("Milliseconds a step", ["", "bare model", "with it", "ratio"], rows)
    for plan in records.of("plan"):
        runs = {f"`{name}`": records.of(name) for name in METHODS}
        print_runs(f"Error in % after {plan['epochs']} epochs", "--method", runs, error_cells)


def main(argv: list[str] | None = None) -> None:
    steps = ("tests", "throughput", "steps", "training")
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", help="CIFAR-10 as an image folder")
    add("--corrupted", help="the folder of CIFAR-10-C")
    add("--only", nargs="+", choices=steps, default=steps)
    add("--minutes", type=float, default=24, help="for training; it sets the number of epochs")
    add("--epochs", type=int, help="in place of those that fit")
    add("--out", type=Path, default=Path("runs/gpu"), help="for checkpoints and gpu.jsonl")
    add("--toy", action="store_true", help="a rehearsal at toy size, which a CPU can run")
    args = parser.parse_args(argv)
    if not args.data:
        return show(Records(FOLDER / "gpu.jsonl"))
    if not args.corrupted or (DEVICE.type != "cuda" and not args.toy):
        parser.error("this needs --corrupted, and either CUDA or --toy")
    deadline, scale = time.monotonic() + MOST_SECONDS, TOY if args.toy else FULL
    args.out.mkdir(parents=True, exist_ok=True)
    records = Records(args.out / "gpu.jsonl")
    machine = {"machine": describe_machine(DEVICE, ["torch", "torchvision", "kornia"])}
    torch.backends.cudnn.benchmark = True
    for name, step in zip(steps, (run_tests, time_throughput, time_steps), strict=False):
        if name in args.only and not records.of(name):
            records.add(name, 0, machine | step(scale))
    is_done = True
    if "training" in args.only:
        records.complete("plan", 1, lambda *_: machine | epochs_that_fit(args, scale))
        is_done = train_all(args, scale, records, deadline)
    show(records)
    print("\nAll is done." if is_done else "\nTraining is not finished: run this again.")


if __name__ == "__main__":
    main()
