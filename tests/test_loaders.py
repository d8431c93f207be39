"""In DataLoaders, and beside other libraries' augmentation."""

import copy
from functools import partial

import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset, default_collate
from torchvision.transforms import v2

from helpers import CLASSES, as_uint8, classifier, images_of, labels_for, pictures
from vita_aug import Curriculum, MultiSourceBatch, VitaTransform
from vita_aug.policies import RandomPolicy

COPIES = TensorDataset(as_uint8(pictures(4)).repeat(4, 1, 1, 1), torch.zeros(16, dtype=torch.long))


def collate(transform, samples):
    return transform(default_collate(samples))


def two_epochs(transform, **options):
    torch.manual_seed(0)
    loader = DataLoader(COPIES, 4, collate_fn=partial(collate, transform), num_workers=2, **options)
    return torch.stack([images_of(batch) for _ in range(2) for batch in loader])


@pytest.mark.parametrize("kind", [VitaTransform, MultiSourceBatch, RandomPolicy])
@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("persistent", [False, True])
def test_workers_and_epochs_differ_and_one_seed_repeats_them(kind, seed, persistent):
    options = {"multiprocessing_context": "fork", "persistent_workers": persistent}
    batches = two_epochs(kind(seed=seed), **options)
    assert len(batches.unique(dim=0)) == 8
    assert torch.equal(batches, two_epochs(kind(seed=seed), **options))


def test_spawned_workers_draw_as_forked_ones_do():
    transform = VitaTransform(seed=1)
    transform(pictures())
    forked, spawned = (
        two_epochs(transform, multiprocessing_context=context, persistent_workers=True)
        for context in ("fork", "spawn")
    )
    assert torch.equal(forked, spawned)


@pytest.mark.parametrize("context", ["fork", "forkserver"])
def test_persistent_workers_follow_a_curriculum(context):
    transform = copy.deepcopy(VitaTransform(curriculum=Curriculum("rising", warm_up=0.5)))
    options = {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": context}
    loader = DataLoader(COPIES, 16, collate_fn=partial(collate, transform), **options)
    changes = []
    for progress in (0, 0.5, 1):
        transform.curriculum.set_progress(progress)
        ((images, _),) = loader
        changes.append((images.float() - COPIES.tensors[0]).abs().mean())
    assert 0 == changes[0] < changes[1] < changes[2] / 3


def test_a_live_model_in_a_worker_is_refused():
    with pytest.raises(RuntimeError, match="into the training loop"):
        two_epochs(VitaTransform(model=classifier()), multiprocessing_context="fork")


def test_another_device_in_a_worker_is_refused():
    loader = DataLoader([pictures().to("meta")], None, collate_fn=VitaTransform(), num_workers=1)
    with pytest.raises(RuntimeError, match="into the training loop"):
        list(loader)


@pytest.mark.parametrize("mix", [v2.MixUp, v2.CutMix])
@pytest.mark.parametrize("order", [1, -1])
def test_before_or_after_mixing(mix, order):
    x = pictures()
    steps = [VitaTransform(model=classifier()), mix(num_classes=CLASSES)]
    images, labels = v2.Compose(steps[::order])(x, labels_for(x))
    assert (images.shape, labels.shape) == (x.shape, (8, CLASSES))
