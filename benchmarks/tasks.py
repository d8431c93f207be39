"""Times each task's call beside the classification path, for each value of its input."""

from functools import partial

import torch
from torchvision import tv_tensors

from timing import describe_machine, print_table, seconds_per_call
from vita_aug import MultiSourceBatch, VitaTransform
from workloads import batch

SHAPES = [(128, 32, 32), (32, 96, 128), (16, 200, 230)]


def ratios(count: int, height: int, width: int) -> dict[str, float]:
    (x, y), vita, multi = batch(count, height, width), VitaTransform(), MultiSourceBatch()
    masks, bands = x[:, 0].long(), x[: count // 4].repeat(1, 5, 1, 1)[:, :13].contiguous()
    unequal = [image[:, row % 7 :, row % 5 :].contiguous() for row, image in enumerate(x)]
    inputs = {
        "classification": (x, y),
        "masks": (x, masks),
        "a list of unequal images with boxes": (unequal, [{"boxes": torch.ones(1, 4)}] * count),
        "clips of 8 frames": (tv_tensors.Video(x.unflatten(0, (-1, 8))),),
        "13 bands": (bands,),
        "uint16": ((x.int() * 257).to(torch.uint16), y),
    }
    calls = {name: partial(vita, *given) for name, given in inputs.items()}
    times = seconds_per_call(calls, rounds=3, at_least=8)
    for name, given in inputs.items():
        times[name] /= sum(each.numel() for each in given[0])
    three = {"": (x, y), "three views, masks": (x, masks), "three views, no labels": (x,)}
    of_three = seconds_per_call({name: partial(multi, *given) for name, given in three.items()}, 3)
    one, plain = times.pop("classification"), of_three.pop("")
    return {n: t / one for n, t in times.items()} | {n: t / plain for n, t in of_three.items()}


if __name__ == "__main__":
    print(describe_machine(torch.device("cpu"), ["torch"]))
    columns = [ratios(*shape) for shape in SHAPES]
    rows = [[name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0]]
    header = ["", *(f"{n} of {h}x{w}" for n, h, w in SHAPES)]
    print_table("Time for each value, over the classification path's", header, rows)
