"""After its first calls, a transform sends the device one small tensor, and never waits."""

from dataclasses import replace

import pytest
import torch

from conftest import needs_cuda
from helpers import MEAN, STD, as_uint8, classifier, labels_for, normalised, pictures
from operators import Dispatched
from vita_aug import RECIPES, MultiSourceBatch, VitaTransform
from vita_aug.policies import HardestOf, LearnedPolicy, RandomPolicy

ATTACKED = replace(RECIPES["default"], attack_budget=0.25)
KINDS = {
    "transform": lambda model, **options: VitaTransform(**options),
    "multi": lambda model, **options: MultiSourceBatch(**options),
    "chosen": lambda model, **options: MultiSourceBatch(model=model, **options),
    "attacked": lambda model, **options: MultiSourceBatch(model=model, recipe=ATTACKED, **options),
    "trades": lambda model, **options: MultiSourceBatch(model=model, recipe="trades", **options),
    "random-policy": lambda model, **options: RandomPolicy(copies=2, **options),
    "hardest-of": lambda model, **options: HardestOf(3, model, **options),
    "learned-policy": lambda model, **options: LearnedPolicy(**options),
}
pytestmark = [
    pytest.mark.parametrize("kind", KINDS),
    pytest.mark.parametrize("prepare", [as_uint8, normalised]),
    pytest.mark.parametrize("size", [(32, 32), (150, 211)], ids=str),
]


def warmed_up(kind, prepare, size, device):
    model, x = classifier().to(device), prepare(pictures(16, 3, *size)).to(device)
    transform, y = KINDS[kind](model, mean=MEAN, std=STD, seed=0), labels_for(x)

    def step():
        batch = transform(x, y)
        if hasattr(batch, "loss"):
            batch.loss(model(batch.images.float())).backward()

    for _ in range(2):
        step()
    return step


def test_one_small_copy_a_call(kind, prepare, size):
    step = warmed_up(kind, prepare, size, "meta")
    with Dispatched() as dispatched:
        step()
    assert len(dispatched.from_host) == 1
    assert dispatched.from_host[0] < 32_000


@needs_cuda
def test_cuda_is_never_waited_for(kind, prepare, size):
    step = warmed_up(kind, prepare, size, "cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(3):
            step()
        with pytest.raises(RuntimeError, match="synchroniz"):
            torch.ones(1, device="cuda").item()
    finally:
        torch.cuda.set_sync_debug_mode("default")
