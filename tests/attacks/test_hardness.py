"""With a model, a recipe's `candidates` are drawn and the hardest is kept."""

from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from helpers import MEAN, STD, classifier, labels_for, normalised, pictures
from vita_aug import RECIPES, MultiSourceBatch, VitaTransform

X = pictures(16)
Y = labels_for(X)
STORED = replace(RECIPES["single-view"], attack_budget=0)


@pytest.mark.parametrize("labels", ["hard", "soft", "none", "multi"])
def test_the_default_keeps_the_harder_of_two(labels, device):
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
    drawing = VitaTransform(**options)
    first, second = losses(drawing(x)), losses(drawing(x))
    assert (first > second).any()
    assert (first < second).any()
    torch.testing.assert_close(losses(kept), torch.maximum(first, second))


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_row_comes_with_its_sources_and_its_twin(name):
    recipe, model = replace(RECIPES[name], candidates=3, attack_budget=0), classifier().double()
    batch = MultiSourceBatch(model=model, recipe=recipe, seed=0)(X, Y)
    drawing = MultiSourceBatch(recipe=recipe, seed=0)
    drawn = [drawing(X, Y) for _ in range(3)]
    images = torch.stack([each.images for each in drawn])
    losses = [
        F.cross_entropy(model.eval()(x.double()), batch.labels, reduction="none") for x in images
    ]
    picked = torch.stack(losses).argmax(0)
    if recipe.regularizer:
        picked = picked.chunk(2)[0].repeat(2)
    rows = torch.arange(len(picked))
    assert len(picked.unique()) == 3
    assert torch.equal(batch.images, images[picked, rows])
    assert torch.equal(batch.sources, torch.stack([each.sources for each in drawn])[picked, rows])


def test_candidates_need_samples():
    for recipe, candidates in (("default", 0), ("trades", 2)):
        with pytest.raises(ValueError, match="candidates"):
            replace(RECIPES[recipe], candidates=candidates)
