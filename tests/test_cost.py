"""What makes a call cheap on an accelerator, shown without one."""

import pytest
import torch

from helpers import MEAN, STD, as_uint8, classifier, images_of, labels_for, normalised, pictures
from operators import Dispatched
from vita_aug import RECIPES, MultiSourceBatch, VitaTransform, precision
from vita_aug.randomness import Stream
from vita_aug.sources.base import Scene
from vita_aug.sources.placement import Placement
from vita_aug.views import Sampler

pytestmark = pytest.mark.parametrize("kind", [VitaTransform, MultiSourceBatch])
MOST_OPERATORS, MOST_OPERATORS_ON_PHOTOS = 200, 620
READS_BACK = {"_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "equal"}


def steady_call(transform, x):
    y = labels_for(x)
    transform(x[:16], y[:16])
    with Dispatched() as dispatched:
        transform(x, y)
    return dispatched


@pytest.mark.parametrize("prepare", [as_uint8, normalised])
def test_few_operators_at_any_batch_size(kind, prepare, device):
    small, large = (
        steady_call(kind(mean=MEAN, std=STD), prepare(pictures(count)).to(device))
        for count in (64, 256)
    )
    assert small.names.total() <= MOST_OPERATORS
    # A float batch's range is judged on the host, once its summary has come.
    if prepare is as_uint8 or device.type == "cpu":
        assert small.names == large.names
    assert not READS_BACK & (set(small.names) if prepare is as_uint8 else small.names_off_host)


@pytest.mark.parametrize("recipe", [None, "strong"])
def test_few_operators_on_photos_off_the_cpu(kind, recipe):
    batches = (torch.empty(count, 3, 224, 224, device="meta").byte() for count in (128, 512))
    small, large = (steady_call(kind(recipe=recipe), x).names for x in batches)
    assert small == large
    assert small.total() <= MOST_OPERATORS_ON_PHOTOS


@pytest.mark.parametrize("shape", [(128, 3, 32, 32), (16, 3, 150, 211)])
def test_peak_memory(kind, shape):
    x = pictures(*shape)
    three_views_in_float32 = kind is MultiSourceBatch and precision.fast_dtype(x.device) == x.dtype
    assert steady_call(kind(), x).peak_bytes <= (12 if three_views_in_float32 else 8) * x.nbytes


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("count", [1, 16])
def test_it_runs_where_there_are_no_values(kind, live, count):
    transform = kind(model=classifier().to("meta") if live else None, mean=MEAN, std=STD)
    x = torch.empty(count, 3, 40, 50, device="meta")
    for _ in range(3):
        assert images_of(transform(x, labels_for(x))).is_meta


def test_the_core_compiles_to_one_graph(kind):
    placement, x = Placement(), pictures(16)
    recipe = RECIPES[kind.usual_recipe].suited_to(x.shape[1:], pins_pixels=False)

    def core(pixels, draws):
        return Sampler(Scene(pixels, draws, placement), recipe).views()

    core(x, Stream(0).draws(64, x.device))  # loads the translator
    torch.compiler.reset()
    compiled = torch.compile(core, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(*(run(x, Stream(0).draws(64, x.device)) for run in (compiled, core)))


def test_half_precision_is_never_emulated(kind, monkeypatch):
    seen, model, x = set(), classifier(), pictures()
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    precision.fast_dtype.cache_clear()
    hook = torch.nn.modules.module.register_module_forward_hook(
        lambda _, __, output: seen.add(getattr(output, "dtype", torch.float32))
    )
    try:
        kind(model=model)(x, labels_for(x))
    finally:
        hook.remove()
        precision.fast_dtype.cache_clear()
    assert seen == {torch.float32}
