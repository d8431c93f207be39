"""Times the operations written here beside kornia's. A ratio under 1.2 would retire one."""

from functools import partial

import torch
from kornia import enhance
from kornia.geometry.transform import warp_affine

from timing import describe_machine, print_table, seconds_per_call
from vita_aug.operations import tones, warps

SHAPES = [(24, 3, 32, 32), (8, 3, 224, 224)]


def ratios(x: torch.Tensor) -> dict[str, float]:
    amounts, bits = torch.rand(len(x), 1, 1, 1), torch.randint(4, 8, (len(x), 1, 1, 1))
    pairs = {
        "solarize": (tones.solarize, enhance.solarize, amounts),
        "posterize": (tones.posterize, enhance.posterize, bits),
        "color": (tones.saturate, enhance.adjust_saturation_with_gray_subtraction, amounts),
        "sharpness": (tones.sharpen, enhance.sharpness, amounts),
    }
    calls = {
        name: (partial(ours, x, each), partial(theirs, x, each.flatten()))
        for name, (ours, theirs, each) in pairs.items()
    }
    maps = torch.eye(2, 3).repeat(len(x), 1, 1)
    calls |= {
        "autocontrast": (partial(tones.autocontrast, x), partial(enhance.normalize_min_max, x)),
        "equalize": (partial(tones.equalize, x), partial(enhance.equalize, x)),
        "warps": (partial(warps.warp, x, maps), partial(warp_affine, x, maps, x.shape[2:])),
    }
    times = {name: seconds_per_call({"ours": a, "kornia": b}, 3) for name, (a, b) in calls.items()}
    return {name: each["kornia"] / each["ours"] for name, each in times.items()}


if __name__ == "__main__":
    print(describe_machine(torch.device("cpu"), ["torch", "kornia"]))
    found = {f"{n} of {h}x{w}": ratios(torch.rand(n, c, h, w)) for n, c, h, w in SHAPES}
    rows = [[size, *(f"{ratio:.1f}" for ratio in each.values())] for size, each in found.items()]
    print_table("kornia's time over ours", ["", *next(iter(found.values()))], rows)
