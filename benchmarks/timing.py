"""Timing rivals in turn, so that a drifting machine treats them alike."""

import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import median

import torch

from vita_aug.precision import fast_dtype


def seconds_per_call(
    calls: dict[str, Callable[[], object]], rounds: int = 5, warm_up: int = 1, at_least: int = 1
) -> dict[str, float]:
    """The median over `rounds`, each of which runs every rival for a tenth of a second or more."""

    def now() -> float:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return time.perf_counter()

    def measure(call: Callable[[], object], repeats: int) -> float:
        start = now()
        for _ in range(repeats):
            call()
        return (now() - start) / repeats

    repeats = {}
    for name, call in calls.items():
        measure(call, warm_up)
        repeats[name] = max(at_least, round(0.1 / measure(call, 1)))
    times = [{name: measure(calls[name], repeats[name]) for name in calls} for _ in range(rounds)]
    return {name: median(each[name] for each in times) for name in calls}


def describe_machine(device: torch.device, packages: list[str]) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    hardware = f"{names[0] if names else platform.machine()}, {torch.get_num_threads()} threads"
    if device.type == "cuda":
        hardware += f", {torch.cuda.get_device_name(device)}"
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"{hardware}, fastest in {fast_dtype(device)}; {versions}"


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
