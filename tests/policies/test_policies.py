import math

import pytest
import torch
from torch import nn
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2 import functional as TF

from helpers import as_uint8, labels_for, pictures
from vita_aug import Curriculum
from vita_aug.policies import OPERATIONS, HardestOf, LearnedPolicy, RandomPolicy
from vita_aug.policies.space import MAGNITUDES, apply_pairs, apply_sorted_
from vita_aug.randomness import Stream

X = pictures(2, 3, 100, 100)


def affine(x, angle=0, translate=(0, 0), shear=(0, 0)):
    return TF.affine(x, angle, list(translate), 1, list(shear), InterpolationMode.BILINEAR)


def on_uint8(function):
    return lambda x, amount: function(as_uint8(x), amount) / 255


TORCHVISION = {
    "shear_x": lambda x, a: affine(x, shear=(math.degrees(math.atan(0.3 * a)), 0)),
    "shear_y": lambda x, a: affine(x, shear=(0, math.degrees(math.atan(0.3 * a)))),
    "translate_x": lambda x, a: affine(x, translate=(45 * a, 0)),
    "translate_y": lambda x, a: affine(x, translate=(0, 45 * a)),
    "rotate": lambda x, a: affine(x, angle=-30 * a),
    "solarize": on_uint8(lambda x, a: TF.solarize(x, round(255 * (1 - abs(a))))),
    "posterize": on_uint8(lambda x, a: TF.posterize(x, 8 - round(4 * abs(a)))),
    "contrast": lambda x, a: TF.adjust_contrast(x, 1 + 0.9 * a),
    "color": lambda x, a: TF.adjust_saturation(x, 1 + 0.9 * a),
    "brightness": lambda x, a: TF.adjust_brightness(x, 1 + 0.9 * a),
    "sharpness": lambda x, a: TF.adjust_sharpness(x, 1 + 0.9 * a),
    "autocontrast": lambda x, a: TF.autocontrast(x),
    "equalize": on_uint8(lambda x, a: TF.equalize(x)),
    "invert": lambda x, a: TF.invert(x),
}


def counts_of(operations):
    return operations.bincount(minlength=len(OPERATIONS)).tolist()


def applied(names, amount):
    images = X.repeat(len(names), 1, 1, 1)
    operations = torch.tensor([OPERATIONS.index(name) for name in names]).repeat_interleave(len(X))
    draws = Stream(0).draws(2, X.device)
    amounts = torch.full((len(images),), amount)
    apply_sorted_(images, operations, counts_of(operations), amounts, 1.0, draws)
    return images.split(len(X))


@pytest.mark.parametrize("amount", [-1.0, 0.4])
def test_each_row_gets_its_operation_as_torchvision_does_it(amount):
    assert set(OPERATIONS) == {*TORCHVISION, "cutout"}
    for name, images in zip(TORCHVISION, applied(list(TORCHVISION), amount), strict=True):
        gap = (images - TORCHVISION[name](X, amount)).abs().max()
        assert gap < (0.03 if name == "equalize" else 2e-4), name


def test_each_row_gets_its_own_pair_in_order():
    names = ["solarize", "posterize", "autocontrast", "invert"]  # these have no direction
    x, generator = as_uint8(pictures(40)) / 255, torch.Generator().manual_seed(0)
    picks = torch.randint(len(names), (40, 2), generator=generator)
    magnitudes = torch.randint(MAGNITUDES, (40, 2), generator=generator)
    choices = torch.tensor(list(map(OPERATIONS.index, names)))[picks] * MAGNITUDES + magnitudes
    draws = Stream(0).draws(40, x.device)
    together, _ = apply_pairs(x.clone(), choices, 1.0, draws)
    for image, pair, result in zip(x.split(1), choices, together, strict=True):
        for choice in pair.split(1):
            amount = (choice % MAGNITUDES + 1) / MAGNITUDES
            operation = choice // MAGNITUDES
            apply_sorted_(image, operation, counts_of(operation), amount, 1.0, draws)
        torch.testing.assert_close(result, image[0])


def test_cutout_greys_a_rectangle():
    (images,) = applied(["cutout"], 1.0)
    for changed in (images != X).all(1):
        height, width = changed.any(1).sum(), changed.any(0).sum()
        assert changed.sum() == height * width
        assert 24 <= min(height, width) <= max(height, width) <= 50
    assert (images[images != X] == 0.5).all()


def test_random_choices_cover_the_space():
    policy = RandomPolicy(seed=0)
    policy(pictures(3000, 1, 4, 4))
    counts = policy.choices.flatten().bincount()
    assert len(counts) == 75
    assert 45 < counts.min() < counts.max() < 120


def test_copies_keep_labels_aligned():
    x = pictures(4)
    batch = RandomPolicy(copies=3, seed=0)({"image": x, "label": labels_for(x)})
    assert torch.equal(batch["label"], labels_for(x).repeat(3))
    assert len(batch["image"].unique(dim=0)) == 12
    idle = RandomPolicy(copies=3, curriculum=Curriculum(warm_up=0.5))
    assert torch.equal(idle(x), x.repeat(3, 1, 1, 1))
    with pytest.raises(ValueError, match="need a batch"):
        RandomPolicy(copies=2)(x[0])


class FindsBrightHard(nn.Module):
    def forward(self, images):
        brightness = images.mean((1, 2, 3))
        return torch.stack([-brightness, brightness], 1)


def test_hardest_of_keeps_the_highest_loss():
    x, y = pictures(16), torch.zeros(16, dtype=torch.long)
    candidates = RandomPolicy(copies=5, seed=0)(x).mean((1, 2, 3)).view(5, 16).sort(0).values
    curriculum = Curriculum("rising")
    for progress, rank in ((1, 4), (0, 0)):
        curriculum.set_progress(progress)
        images, _ = HardestOf(5, FindsBrightHard(), curriculum=curriculum, seed=0)(x, y)
        torch.testing.assert_close(images.mean((1, 2, 3)), candidates[rank])


def test_the_controller_learns_a_planted_hard_operation():
    policy, dark = LearnedPolicy(learning_rate=2, seed=0), torch.full((64, 1, 8, 8), 0.1)
    for _ in range(150):
        policy.update((policy(dark) == 0.5).flatten(1).any(1).float())  # cutout's grey
    by_operation = policy.probabilities.sum((0, 2))
    assert OPERATIONS[by_operation.argmax()] == "cutout"
    assert by_operation.max() > 0.5
    resumed = LearnedPolicy()
    resumed.load_state_dict(policy.state_dict())
    assert torch.equal(resumed.probabilities, policy.probabilities)
    with pytest.raises(ValueError, match="reduction='none'"):
        policy.update(torch.zeros(()))


def test_curriculum_shapes():
    def levels(shape):
        curriculum = Curriculum(shape, warm_up=0.2)
        for progress in (0.1, 0.2, 0.8, 1):
            curriculum.set_progress(progress)
            yield curriculum.level

    assert list(levels("constant")) == [0, 1, 1, 1]
    assert list(levels("rising")) == pytest.approx([0, 0.1, 0.775, 1])
    assert list(levels("rise-and-fall")) == pytest.approx([0, 0.1, 1, 0.1])
