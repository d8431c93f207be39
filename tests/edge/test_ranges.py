"""Floats that are not pixels are refused on every call, and no others."""

import pytest
import torch

from conftest import needs_cuda
from helpers import MEAN, STD, normalised, pictures
from vita_aug import VitaTransform

X = pictures()
STATISTICS = [(MEAN, STD), (0.5, 0.5), (0.1307, 0.3081), (0.5, 0.25)]


@pytest.mark.parametrize("prepare", [lambda x: x, normalised])
def test_a_late_batch_is_checked_too(prepare, device):
    transform = VitaTransform(**({"mean": MEAN, "std": STD} if prepare is normalised else {}))
    x = prepare(X).to(device)
    for _ in range(12):
        transform(x)
    one_wrong = torch.cat([x.repeat(8, 1, 1, 1), X[:1].to(device) * 255])
    with pytest.raises(ValueError, match="0-255"):
        transform(one_wrong).sum().item()
        transform(x)  # an accelerator's verdict comes a call late


@pytest.mark.parametrize(("mean", "std"), STATISTICS)
@pytest.mark.parametrize("gain", [1, 0.4])
def test_a_batch_that_was_never_normalised_is_refused(mean, std, gain):
    with pytest.raises(ValueError, match="never normalised"):
        VitaTransform(mean=mean, std=std)((X * gain * 255).round() / 255)


def test_even_after_resizing():
    with pytest.raises(ValueError, match="never normalised"):
        VitaTransform(mean=MEAN, std=STD)(torch.rand(4, 3, 32, 32))


@pytest.mark.parametrize(("mean", "std"), [*STATISTICS, (0, 1)])
@pytest.mark.parametrize("rounded", [False, True])
def test_bright_dark_and_flat_batches_pass(mean, std, rounded):
    transform = VitaTransform(mean=mean, std=std, strength=0)
    mean, std = (torch.tensor(each).view(-1, 1, 1) for each in (mean, std))
    spans = [(low / 10, high / 10) for low in range(11) for high in range(low, 11)]
    for low, high in spans:
        pixels = low + (high - low) * X**1.1
        images = ((pixels * 255).round() / 255 if rounded else pixels).sub(mean).div(std)
        assert torch.equal(transform(images), images)
    assert not transform(torch.zeros_like(X)).any()


@needs_cuda
def test_on_cuda_a_wrong_batch_is_refused_at_the_next_call():
    transform, x = VitaTransform(), pictures().cuda()
    for _ in range(9):
        transform(x)
    transform(x * 255)
    torch.cuda.synchronize()
    with pytest.raises(ValueError, match="0-255"):
        transform(x)
    assert transform(x).shape == x.shape
