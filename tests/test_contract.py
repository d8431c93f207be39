"""What every transform promises, over every container and dtype."""

import collections
import copy
import pickle
import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torchvision import tv_tensors
from torchvision.transforms.v2 import functional as TF

from helpers import (
    CLASSES,
    MEAN,
    STD,
    as_uint8,
    classifier,
    images_of,
    labels_for,
    normalised,
    pictures,
)
from vita_aug import Batch, Curriculum, MultiSourceBatch, VitaTransform
from vita_aug.policies import HardestOf, LearnedPolicy, RandomPolicy

KINDS = {
    "transform": (VitaTransform, {}),
    "transform-paper": (VitaTransform, {"recipe": "paper"}),
    "transform-live": (VitaTransform, {"model": True}),
    "multi": (MultiSourceBatch, {}),
    "multi-paper": (MultiSourceBatch, {"recipe": "paper"}),
    "multi-live": (MultiSourceBatch, {"model": True}),
    "multi-adversarial": (MultiSourceBatch, {"model": True, "recipe": "adversarial"}),
    "random-policy": (RandomPolicy, {}),
    "hardest-of": (HardestOf, {"k": 3, "model": True}),
    "learned-policy": (LearnedPolicy, {}),
}
DTYPES = [torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.float64]
Pair = collections.namedtuple("Pair", "image label")
CONTAINERS = {
    "arguments": lambda x, y: (x, y),
    "tuple": lambda x, y: ((x, y),),
    "list": lambda x, y: ([x, y, "extra"],),
    "namedtuple": lambda x, y: (Pair(x, y),),
    "dict": lambda x, y: ({"image": x, "label": y, "id": "extra"},),
    "user-dict": lambda x, y: (collections.UserDict(pixel_values=x, labels=y),),
    "tv-tensor": lambda x, y: (tv_tensors.Image(x), y),
}


@pytest.fixture(params=KINDS)
def make(request):
    kind, fixed = KINDS[request.param]

    def build(channels=3, device="cpu", **options):
        model = {"model": classifier(channels).to(device)} if "model" in fixed else {}
        return kind(**{"seed": 0, **fixed, **model, **options})

    build.attacks, build.is_policy = "model" in fixed, issubclass(kind, RandomPolicy)
    build.carries_attacks = fixed.get("recipe") == "adversarial"
    return build


def call(transform, images):
    return images_of(transform(images, labels_for(images)))


def assert_nearly_equal(actual, expected, attacks):
    """A rounding error can flip the sign of a gradient, or a half-precision value's last bit."""
    gap = (actual - expected).abs()
    assert gap.mean() < (1e-2 if attacks else 5e-4)
    assert attacks or gap.max() < 0.05


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_structure_dtype_and_input_are_kept(make, container, dtype, device):
    x = (as_uint8(pictures(4)) if dtype == torch.uint8 else pictures(4).to(dtype)).to(device)
    before, y = x.clone(), labels_for(x)
    inputs = CONTAINERS[container](x, y)
    given = inputs[0] if len(inputs) == 1 else inputs
    output = make(device=device)(*inputs)

    if isinstance(output, Batch):
        images, labels = output
        assert torch.equal(labels, y.repeat(output.views))
        assert images.shape == (4 * output.views, 3, 32, 32)
    else:
        assert type(output) is type(given)
        old, new = (list(b.values() if hasattr(b, "values") else b) for b in (given, output))
        assert all(a is b for a, b in zip(old[1:], new[1:], strict=True))
        images = new[0]
        assert (type(images), images.shape) == (type(old[0]), x.shape)
        assert torch.equal(old[0], before)
    assert (images.dtype, images.device) == (dtype, device)
    assert torch.equal(x, before)
    assert not torch.equal(images[-4:], x)


@pytest.mark.parametrize("seed", range(12))
def test_shape_range_and_alignment_at_random_sizes(make, seed):
    choose = random.Random(seed)
    count, channels = (0, 1, 2, 3, 7, 12)[seed % 6], choose.choice([1, 3])
    height, width = choose.choice([(28, 28), (33, 47), (1, 1), (5, 70), (130, 101)])
    x = pictures(count, channels, height, width, seed)
    images = call(make(channels, seed=seed), x)
    assert images.shape[1:] == x.shape[1:]
    assert len(images) % count == 0 if count else len(images) == 0
    assert ((images >= 0) & (images <= 1)).all()


def test_rows_stay_in_order(make):
    """Replacing one image changes its own rows more than it changes the others."""
    x, hits = pictures(12), []
    images = call(make(), x)
    for row in range(12):
        other = x.index_copy(0, torch.tensor([row]), pictures(1, seed=99))
        change = (call(make(), other) - images).abs().mean((1, 2, 3)).view(-1, 12)
        hits.append(change.argmax(1) == row)
    assert torch.cat(hits).float().mean() > 0.9  # a transferred solarization can outweigh it


def test_photo_size(make):
    assert call(make(), as_uint8(pictures(2, 3, 224, 224))).shape[1:] == (3, 224, 224)


def test_uint8_matches_float(make):
    x = pictures()
    assert torch.equal(call(make(), as_uint8(x)), as_uint8(call(make(), x)))


def test_normalised_equals_normalising_the_result(make):
    x = pictures()
    actual = call(make(mean=MEAN, std=STD), normalised(x))
    if make.attacks:  # the model expects normalised input in both calls
        expected = call(make(mean=MEAN, std=STD), as_uint8(x)) / 255
    else:
        expected = call(make(), x)
    assert_nearly_equal(actual / 4, normalised(expected) / 4, make.attacks)


def test_channels_last_is_kept(make):
    x = pictures()
    images = call(make(), x.contiguous(memory_format=torch.channels_last))
    assert images.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(images, call(make(), x))


@pytest.mark.parametrize(
    "mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")]
)
def test_callers_modes_change_nothing(make, mode):
    transform, reference = make(), make()
    with mode():
        inside = call(transform, pictures())
    assert_nearly_equal(inside, call(reference, pictures()), make.attacks)
    after = call(transform, pictures())
    classifier()(after).sum().backward()
    assert_nearly_equal(after, call(reference, pictures()), make.attacks)


def test_overshoot_is_accepted(make):
    sharp = F.interpolate((torch.rand(4, 3, 16, 16) > 0.5).float(), 32, mode="bicubic")
    assert sharp.min() < -0.2
    assert call(make(), sharp).isfinite().all()
    erased = normalised(pictures())
    erased[:, :, :18, :18].normal_()
    assert call(make(mean=MEAN, std=STD), erased).isfinite().all()


def test_copies_of_an_image_each_get_their_own_draw(make):
    images = call(make(), pictures(1).repeat(16, 1, 1, 1))[-16:]
    changed = images[(images != pictures(1)).flatten(1).any(1)]
    assert len(changed) >= 10
    assert len(changed.unique(dim=0)) >= len(changed) - 1


def test_soft_labels(make):
    x, y = pictures(), torch.rand(8, CLASSES).softmax(1)
    output = make()(x, y)
    if isinstance(output, Batch):
        assert torch.equal(output.labels, y.repeat(output.views, 1))
        assert output.loss(classifier()(output.images)).isfinite()
    else:
        assert output[1] is y


def test_eval_mode_passes_images_through(make):
    x = pictures()
    assert call(make().eval(), x) is x


def test_seed_is_private(make):
    transform, state = make(), torch.get_rng_state()
    first = call(transform, pictures())
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(first, call(make(), pictures()))
    assert not torch.equal(first, call(transform, pictures()))
    assert not torch.equal(first, call(make(seed=1), pictures()))


def test_without_a_seed_the_global_one_governs(make):
    def run(seed):
        torch.manual_seed(seed)
        return call(make(seed=None), pictures())

    assert torch.equal(run(1), run(1))
    assert not torch.equal(run(1), run(2))


@pytest.mark.parametrize("calls_before", [0, 3])
@pytest.mark.parametrize("how", ["pickle", "deepcopy", "state_dict"])
def test_copies_continue_the_same_stream(make, how, calls_before, tmp_path):
    transform = make()
    for _ in range(calls_before):
        call(transform, pictures())
    if how == "state_dict":
        torch.save(transform.state_dict(), tmp_path / "state.pt")
        twin = make(seed=99)
        twin.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    else:
        twin = (
            pickle.loads(pickle.dumps(transform)) if how == "pickle" else copy.deepcopy(transform)
        )
    if calls_before and make.carries_attacks:  # those hold images, so a copy starts them anew
        transform.load_state_dict({**transform.state_dict(), "store.counts": torch.zeros(3).long()})
        twin.load_state_dict({"store.counts": torch.zeros(3).long()})
    for seed in range(12):
        assert torch.equal(call(twin, pictures(seed=seed)), call(transform, pictures(seed=seed)))


def test_a_parent_module_neither_trains_nor_saves_the_translator(make):
    older = nn.ModuleDict({"net": classifier()})
    parent = nn.ModuleDict({"net": classifier(), "vita": make()}).train()
    call(parent["vita"], pictures())
    assert len(list(parent.parameters())) == len(list(older.parameters()))
    assert not list(parent["vita"].children())
    assert not any("network" in key for key in parent.state_dict())
    parent.load_state_dict(older.state_dict(), strict=True)


def test_a_curriculum_starts_with_no_change_and_is_saved(make):
    x, curriculum = pictures(), Curriculum("rising", warm_up=0.2)
    transform = make(curriculum=curriculum)
    assert all(torch.equal(view, x) for view in call(transform, x).split(8))
    curriculum.set_progress(0.6)
    resumed = make(curriculum=Curriculum("rising", warm_up=0.2))
    resumed.load_state_dict(transform.state_dict())
    assert resumed.curriculum.level == pytest.approx(0.55)
    assert not torch.equal(call(resumed, x)[-8:], x)


def test_repr_shows_the_settings(make):
    text = repr(make(mean=0.5, std=0.25, seed=7))
    assert all(part in text for part in ("mean=(0.5,)", "std=(0.25,)", "seed=7"))
    assert ("copies=1" if make.is_policy else "recipe='") in text


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("wrap", [TF.to_pil_image, tv_tensors.Image, torch.clone])
def test_one_image_at_a_time_gets_a_foreign_difference(wrap, mode):
    grey = torch.full((len(mode), 32, 32), 128, dtype=torch.uint8)
    transform = VitaTransform(seed=0)
    outputs = [transform(wrap(grey), 3) for _ in range(20)]
    assert all(type(image) is type(wrap(grey)) and label == 3 for image, label in outputs)
    images = torch.stack([TF.to_image(image) for image, _ in outputs]).float()
    assert images.shape[1:] == grey.shape
    # No operation of its own puts texture in the middle of a flat image.
    assert (images[..., 8:24, 8:24].std((2, 3)).amin(1) > 0.3).sum() >= 15


def _sized(x):
    return [image[:, : 20 + 3 * row] for row, image in enumerate(x)]


TASKS = {
    "segmentation": lambda x: (x, torch.zeros(4, 32, 32, dtype=torch.long)),
    "regression": lambda x: (x, torch.linspace(-9, 9, 4)),
    "detection": lambda x: (_sized(x), [{"boxes": torch.ones(1, 4)}] * 4),
    "video": lambda x: (tv_tensors.Video(torch.stack([x, x.flip(-1)], 1)), labels_for(x)),
    "bands": lambda x: (torch.cat([x, x.flip(-1), x[:, :1]], 1), labels_for(x)),
    "no-labels": lambda x: ([x],),
}


@pytest.mark.parametrize("dtype", [torch.uint16, *DTYPES], ids=str)
@pytest.mark.parametrize(
    ("kind", "task"),
    [(VitaTransform, task) for task in TASKS]
    + [(MultiSourceBatch, task) for task in TASKS if task != "detection"],
)
def test_every_task_keeps_the_contract(kind, task, dtype, device):
    scale = 1 if dtype.is_floating_point else torch.iinfo(dtype).max
    given, *rest = TASKS[task](pictures(4).to(device) * scale)
    given = [x.to(dtype) for x in given] if isinstance(given, list) else given.to(dtype)
    before, state = copy.deepcopy(given), torch.get_rng_state()
    transform = kind(seed=0)
    twin = pickle.loads(pickle.dumps(transform))
    output, again = (images_of(each(given, *rest)) for each in (transform, twin))
    assert torch.equal(torch.get_rng_state(), state)
    torch.testing.assert_close(output, again, rtol=0, atol=0)
    torch.testing.assert_close(given, before, rtol=0, atol=0)
    pairs = list(zip(output[-4:], given[0] if task == "no-labels" else given, strict=True))
    assert all((a.shape, a.dtype, a.device) == (b.shape, dtype, device) for a, b in pairs)
    assert not all(torch.equal(a, b) for a, b in pairs)
