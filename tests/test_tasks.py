"""Segmentation, detection, video, many bands, regression and no labels."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn import functional as F
from torchvision import tv_tensors
from torchvision.transforms import v2

from helpers import as_uint8, images_of, only, pictures
from vita_aug import RECIPES, Difference, MultiSourceBatch, Source, VitaTransform, jsd_loss
from vita_aug.policies import RandomPolicy
from vita_aug.recipes import FROM_A_PARTNER
from vita_aug.sources import Translated, weak

X = pictures(8, 3, 48, 64)
MASKS = (X[:, 0] * 4).long()
WEIGHT = RECIPES["default"].consistency_weight
BOXES = tv_tensors.BoundingBoxes([[2, 2, 9, 9]], format="XYXY", canvas_size=(48, 64))
SPATIAL = {
    "plain mask": (X, MASKS),
    "marked mask": (X, tv_tensors.Mask(MASKS)),
    "mask after labels": (X, torch.arange(8), MASKS),
    "mask under any key": ({"image": X, "label": torch.arange(8), "seg": MASKS},),
    "small heat maps": (X, torch.rand(8, 5, 12, 16)),
    "keypoints": (X, torch.rand(8, 5, 2)),
    "one box an image": (X, torch.rand(8, 4)),
    "boxes by name": (X, [{"boxes": [[1, 1, 5, 5]]}] * 8),
    "unequal boxes": (X, [torch.rand(n, 4) for n in range(8)]),
    "one image's mask": (X[0], MASKS[0]),
    "an array": (X[0], MASKS[0].numpy()),
    "one image's boxes": (X[0], {"where": BOXES}),
    "PIL": (Image.new("RGB", (8, 8)), Image.new("L", (8, 8))),
}


@pytest.fixture
def warped(monkeypatch):
    calls, warp = [], weak.warp
    monkeypatch.setattr(weak, "warp", lambda *given: calls.append(1) or warp(*given))
    return calls


@pytest.mark.parametrize("recipe", ["single-view", "paper"])
@pytest.mark.parametrize("name", SPATIAL)
def test_beside_spatial_targets_nothing_is_warped(name, recipe, warped):
    inputs, transform = SPATIAL[name], VitaTransform(recipe=recipe, seed=0)
    for _ in range(6):
        output = transform(*inputs)
    given, got = (inputs[0].values(), output.values()) if len(inputs) == 1 else (inputs, output)
    assert all(a is b for a, b in list(zip(given, got, strict=True))[1:])
    assert not warped
    with pytest.raises(TypeError, match="masks, boxes"):
        RandomPolicy()(*inputs)


@pytest.mark.parametrize("labels", [torch.arange(8), torch.rand(8, 4).softmax(1), torch.eye(8)])
def test_beside_class_labels_it_is(labels, warped):
    VitaTransform()(X, labels)
    assert warped


@pytest.mark.parametrize("side", [32, 128])
def test_each_sample_lines_up_with_its_image(side):
    x = F.interpolate(torch.rand(16, 3, 8, 8), side)
    samples, _ = VitaTransform(seed=0)(x, x[:, 0])
    own, changed = (torch.fft.rfft2(each - each.mean((2, 3), True)) for each in (x, samples))
    best_shifts = torch.fft.irfft2(own.conj() * changed).sum(1).abs().flatten(1).argmax(1)
    assert not best_shifts.any()


def fit(criterion, outputs, labels):
    """At this size, the clean view's weight is part of the way from 1 to 3."""
    weight = 1 + 2 * math.log2(math.sqrt(48 * 64) / 32)
    clean, *samples = map(criterion, outputs.chunk(3), labels.chunk(3), strict=True)
    return (weight * clean + sum(samples)) / (weight + 2)


@pytest.mark.parametrize("wrap", [lambda z: z, lambda z: {"out": z, "aux": z * 0}])
@pytest.mark.parametrize("form", [lambda m: m, lambda m: m[:, None].byte(), tv_tensors.Mask])
def test_the_dense_loss(wrap, form):
    batch, logits = MultiSourceBatch()(X, form(MASKS)), torch.randn(24, 5, 48, 64)
    per_pixel = logits.movedim(1, -1).flatten(0, 2).chunk(3)
    expected = fit(F.cross_entropy, logits, MASKS.repeat(3, 1, 1)) + WEIGHT * jsd_loss(*per_pixel)
    torch.testing.assert_close(batch.loss(wrap(logits)), expected)
    torch.testing.assert_close(jsd_loss(*logits.chunk(3)), jsd_loss(*per_pixel))


@pytest.mark.parametrize(
    ("void", "options"),
    [
        (-100, {}),
        (255, {"ignore_index": 255}),
        (255, {"criterion": nn.CrossEntropyLoss(ignore_index=255)}),
    ],
)
def test_ignored_pixels_count_in_neither_term(void, options):
    masks, logits = MASKS.clone(), torch.randn(24, 5, 48, 64)
    masks[:, 24:] = void
    expected = MultiSourceBatch()(X, MASKS[:, :24]).loss(logits[:, :, :24])
    torch.testing.assert_close(MultiSourceBatch()(X, masks).loss(logits, **options), expected)


def test_a_batch_that_is_all_ignored_costs_nothing():
    assert MultiSourceBatch()(X, MASKS * 0 - 100).loss(torch.randn(24, 5, 48, 64)) == 0


def test_coarse_logits_are_enlarged():
    batch, logits = MultiSourceBatch()(X, MASKS), torch.randn(24, 5, 12, 16)
    assert batch.loss(logits) == batch.loss(F.interpolate(logits, (48, 64), mode="bilinear"))


@pytest.mark.parametrize(
    ("outputs", "targets"),
    [(5, MASKS.where(MASKS > 0, 255)), (1, MASKS > 1), (1, X[:, :1] * 80), (2, X[:, :2] * 3 - 1)],
    ids=["classes", "binary", "depth", "flow"],
)
def test_a_dense_model_is_attacked(outputs, targets):
    model = nn.Conv2d(3, outputs, 1)
    trades = replace(RECIPES["fat"].regularizer, patience=None)
    multi = MultiSourceBatch(model=model, recipe=replace(RECIPES["fat"], regularizer=trades))
    batch = multi(X, targets)
    is_regression = targets.is_floating_point()
    options = {"criterion": nn.MSELoss()} if is_regression else {"ignore_index": 255}
    clean = multi.eval()(X, targets).loss(model(X), **options)
    assert batch.loss(model(batch.images), **options) > clean * 1.0005
    assert MultiSourceBatch(model=model)(X, targets).images.shape == (24, 3, 48, 64)


@pytest.mark.parametrize("criterion", [nn.MSELoss(), F.l1_loss, lambda a, b: (a - b).abs().mean()])
@pytest.mark.parametrize("shape", [(8, 1), (8, 3), (8, 1, 48, 64)])
@pytest.mark.parametrize("scale", [1, 50])
def test_regression_is_consistent_in_the_criterions_units(criterion, shape, scale):
    batch = MultiSourceBatch()(X, torch.rand(shape) * scale)
    outputs = torch.randn(batch.labels.shape)
    mean = torch.cat([sum(outputs.chunk(3)) / 3] * 3)
    expected = fit(criterion, outputs, batch.labels) + WEIGHT * criterion(outputs, mean)
    torch.testing.assert_close(batch.loss(outputs, criterion=criterion), expected)


def test_without_labels_the_loss_is_consistency():
    batch, logits = MultiSourceBatch()(X), torch.randn(24, 5)
    assert batch.labels is None
    assert torch.equal(batch.to("cpu").images[:8], X)
    torch.testing.assert_close(batch.loss(logits), WEIGHT * jsd_loss(*logits.chunk(3)))


@pytest.mark.parametrize("kind", [list, tuple])
def test_differences_pass_between_images_of_different_sizes(kind):
    images = kind([torch.full((3, 30, 50), 0.25), torch.full((3, 41, 23), 0.75)])
    targets = [{"boxes": BOXES, "labels": torch.tensor([1])}] * 2
    halve = Difference(lambda x: x * 0.8, kept=0, moves_pixels=False)
    output, same = v2.Compose([v2.Identity(), only(halve)])(images, targets)
    assert type(output) is kind
    assert same[0]["boxes"] is BOXES
    torch.testing.assert_close(output, kind([images[0] - 0.15, images[1] - 0.05]))


def test_a_list_alone():
    images = [as_uint8(pictures(1, 3, side, 40))[0] for side in (20, 30, 140)]
    for count in (1, 2, 3):
        output = VitaTransform(seed=0)(images[:count])
        assert [(x.shape, x.dtype) for x in output] == [(x.shape, x.dtype) for x in images[:count]]
    mixed = [torch.rand(3, *torch.randint(5, 90, (2,)).tolist()) for _ in range(15)]
    torch.testing.assert_close(only(Difference(lambda x: 1 - x))(mixed), [1 - x for x in mixed])
    with pytest.raises(ValueError, match="could be an image and its target"):
        VitaTransform()([X[0], X[1]])


@pytest.mark.parametrize("kind", [VitaTransform, MultiSourceBatch])
@pytest.mark.parametrize("seed", [None, 0])
@pytest.mark.parametrize("side", [32, 128])
def test_a_still_clip_does_not_flicker_even_beside_moving_ones(kind, seed, side):
    clips = pictures(18, 3, side, side).view(6, 3, 3, side, side)
    clips[::2] = clips[::2, :1].clone()
    noisy = Difference(lambda x: x + 0.02 * torch.rand_like(x))
    transform = kind(recipe=RECIPES["default"].plus(noisy), seed=seed)
    output = images_of(transform(tv_tensors.Video(clips), torch.arange(6)))[-6:]
    assert (output[::2] - output[::2, :1]).abs().max() < 1 / 255  # kernels may round rows apart
    assert ((output - clips).abs().amax((2, 3, 4)) > 0).all()
    assert (output[1::2, 0] - output[1::2, 1]).abs().mean() > 0.02


def test_one_clip_is_not_a_batch():
    output = VitaTransform(seed=0)(tv_tensors.Video(X[:1].repeat(4, 1, 1, 1)))
    assert type(output) is tv_tensors.Video
    assert len(output.unique(dim=0)) == 1


@pytest.mark.parametrize("channels", [2, 4, 13])
@pytest.mark.parametrize(
    "source",
    [Source.OWN_WEAK, Source.ADVERSARIAL, *FROM_A_PARTNER, Translated(1.5), Translated(vary=0.7)],
)
def test_every_band_gets_every_kind_of_change(channels, source):
    x = pictures(8, channels) * 0.6 + 0.3
    change = only(Difference(source))(x) - x
    assert change.abs().amax((0, 2, 3)).min() > 0.005
    assert len(change.transpose(0, 1).unique(dim=0)) == channels


@pytest.mark.parametrize("bits", [12, 16])
def test_uint16_keeps_its_depth(bits):
    white = 2**bits - 1
    levels = ((X + torch.rand_like(X) / 255).clamp(0, 1) * white).round()
    output = VitaTransform(seed=0)(levels.to(torch.uint16))
    assert output.dtype == torch.uint16
    assert torch.equal(output.float(), (VitaTransform(seed=0)(levels / white) * white).round())
    assert min(len(image.int().unique()) for image in output) > 1000


def test_a_16_bit_pil_image():
    image = Image.fromarray((X[0, 0] * 65535).numpy().astype(np.uint16))
    output = VitaTransform(seed=0, strength=0.1)(image)
    assert output.mode == image.mode
    assert 0 < np.abs(np.array(output) / 65535 - X[0, 0].numpy()).mean() < 0.05
