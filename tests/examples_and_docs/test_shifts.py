"""The shifts that recipes are tuned on."""

import pytest
import torch
from torch import nn

from shifts import MORE_FOR_TUNING, SHIFTS, shift_errors

EVERY_SHIFT = SHIFTS | MORE_FOR_TUNING


def noise(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("size", [(32, 32), (72, 72), (96, 128)])
@pytest.mark.parametrize("name", EVERY_SHIFT)
def test_a_shift_changes_a_copy_and_keeps_its_shape(name, size):
    torch.manual_seed(0)
    images = noise(4, 3, *size)
    shifted = EVERY_SHIFT[name](images, torch.ones(4, 1, 1, 1))
    assert torch.equal(images, noise(4, 3, *size))
    assert shifted.shape == images.shape
    assert shifted.isfinite().all()
    assert (shifted.clamp(0, 1) - images).abs().mean() > 0.005


def test_every_model_meets_the_same_images_and_tuning_only_adds_shifts():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 10))
    images = (noise(64, 3, 32, 32) * 255).byte()
    batches = [(images, model(images / 255).argmax(1))]
    reported = shift_errors(model, batches)
    torch.manual_seed(1)
    state = torch.get_rng_state()
    tuned_on = shift_errors(model, batches, tuning=True)
    assert torch.equal(torch.get_rng_state(), state)
    assert list(tuned_on) == [*SHIFTS, *MORE_FOR_TUNING]
    assert reported == {name: tuned_on[name] for name in SHIFTS}
    assert any(reported.values())
