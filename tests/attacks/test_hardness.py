"""With a model, a recipe's `candidates` are drawn and the hardest is kept."""

from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from helpers import MEAN, STD, classifier, labels_for, normalised, pictures
from vita_aug import RECIPES, MultiSourceBatch, VitaTransform
from vita_aug.sources.provenance import Provenance
from vita_aug.views import Sampler

X = pictures(16)
Y = labels_for(X)
STORED = replace(RECIPES["single-view"], attack_budget=0)


@pytest.fixture
def drawn(monkeypatch):
    """Each candidate's pixels and marks, as they are made."""
    made, views = [], Sampler.views

    def recorded(sampler):
        made.append((views(sampler), sampler.marks))
        return made[-1][0].clone()

    monkeypatch.setattr(Sampler, "views", recorded)
    return made


@pytest.mark.parametrize("labels", ["hard", "soft", "none", "multi"])
def test_the_default_keeps_the_harder_of_two(labels, device, drawn):
    x, model = normalised(X).to(device), classifier().double().eval().to(device)
    logits = model(x.double())
    y = {
        "hard": Y.to(device),
        "soft": torch.rand_like(logits).softmax(1),
        "none": logits.argmax(1),
        "multi": torch.rand_like(logits).round(),
    }[labels]

    def losses(images):
        logits = model(images.double())
        if labels == "multi":
            return F.binary_cross_entropy_with_logits(logits, y, reduction="none").sum(1)
        return F.cross_entropy(logits, y, reduction="none")

    options = {"mean": MEAN, "std": STD, "seed": 0}
    choosing = VitaTransform(model=model, recipe=STORED, multi_label=labels == "multi", **options)
    kept = choosing(x) if labels == "none" else choosing(x, y)[0]
    first, second = (losses(choosing.normalization.apply(pixels)) for pixels, _ in drawn)
    assert (first > second).any()
    assert (first < second).any()
    torch.testing.assert_close(losses(kept), torch.maximum(first, second), rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_row_comes_with_its_sources_and_its_twin(name, drawn):
    recipe, model = replace(RECIPES[name], candidates=3, attack_budget=0), classifier().double()
    batch = MultiSourceBatch(model=model, recipe=recipe, seed=0)(X, Y)
    images = torch.stack([pixels for pixels, _ in drawn])
    losses = [
        F.cross_entropy(model.eval()(x.double()), batch.labels, reduction="none") for x in images
    ]
    picked = torch.stack(losses).argmax(0)
    if recipe.regularizer:
        picked = picked.chunk(2)[0].repeat(2)
    rows = torch.arange(len(picked))
    assert len(picked.unique()) == 3
    assert torch.equal(batch.images, images[picked, rows])
    sources = torch.stack([Provenance([marks]).flags(len(rows), X.device) for _, marks in drawn])
    assert torch.equal(batch.sources, sources[picked, rows])


def test_candidates_need_samples():
    for recipe, candidates in (("default", 0), ("trades", 2)):
        with pytest.raises(ValueError, match="candidates"):
            replace(RECIPES[recipe], candidates=candidates)
