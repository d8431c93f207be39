"""What checkpoints hold, and that those of the first release load."""

import pickle

import pytest
import torch

from helpers import ROOT, classifier, labels_for, pictures
from vita_aug import RECIPES, Curriculum, MultiSourceBatch, VitaTransform
from vita_aug.policies import LearnedPolicy

RELEASED = torch.load(ROOT / "tests" / "fixtures" / "transform-states.pt")
X = pictures()


def test_a_released_stream_and_curriculum_go_on():
    curriculum = Curriculum("rising")
    curriculum.set_progress(0.5)
    resumed, unbroken = (
        VitaTransform(curriculum=Curriculum("rising")),
        VitaTransform(seed=7, curriculum=curriculum),
    )
    resumed.load_state_dict(RELEASED["seeded"])
    for _ in range(5):
        unbroken(X)
    assert torch.equal(resumed(X), unbroken(X))


def test_a_released_controller_loads():
    policy = LearnedPolicy()
    policy.load_state_dict(RELEASED["policy"])
    torch.testing.assert_close(policy.state_dict(), dict(RELEASED["policy"]))


def test_a_released_ring_of_perturbations_is_used():
    recipe = RECIPES["adversarial"]
    resumed, fresh = (MultiSourceBatch(model=classifier(), recipe=recipe) for _ in range(2))
    resumed.load_state_dict(RELEASED["live"])
    fresh.load_state_dict({"random.stream": RELEASED["live"]["random.stream"]})
    assert torch.equal(resumed._store.ring.levels, RELEASED["live"]["store.levels"])
    assert not torch.equal(resumed(X, labels_for(X)).images, fresh(X, labels_for(X)).images)


@pytest.mark.parametrize("recipe", RECIPES)
def test_nothing_of_the_images_is_saved(recipe):
    transform = MultiSourceBatch(model=classifier(), recipe=recipe, seed=0)
    before = len(pickle.dumps(transform))
    for _ in range(3):
        transform(X, labels_for(X))
    assert sum(value.numel() for value in transform.state_dict().values()) <= 5
    assert len(pickle.dumps(transform)) < before + X[0].numel()
