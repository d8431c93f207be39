import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors

from helpers import MEAN, STD, as_uint8, classifier, labels_for, normalised, pictures
from vita_aug import Difference, MultiSourceBatch, Recipe, Source, VitaTransform

X = pictures(4)
Y = labels_for(X)
PAGE = torch.ones(4, 3, 32, 32)
PAGE[..., 0, :8] = -1  # mostly white, so nearly all of it is in range after normalising


@pytest.mark.parametrize("kind", [VitaTransform, MultiSourceBatch])
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((normalised(X), Y), r"got floats from -\d.*mean= and std="),
        ((PAGE, Y), "look normalised"),
        ((X * 255, Y), r"to 2\d\d.*divide them by 255"),
        ((X * torch.nan, Y), "NaN"),
        ((X.permute(0, 2, 3, 1), Y), r"\(4, 32, 32, 3\).*movedim"),
        ((X[:, 0], Y), r"\(4, 32, 32\).*unsqueeze"),
        ((X[0, 0], Y), r"got \(32, 32\)"),
        ((X[None], Y), r"got \(1, 4, 3, 32, 32\).*tv_tensors.Video"),
        ((as_uint8(X).long(), Y), "torch.int64"),
        ((X.numpy(), Y), "ndarray.*from_numpy"),
        ((X, Y[:3]), r"got \(3,\)"),
        (({"photo": X},), "'photo'"),
        (([(X[0], 0), (X[1], 1)],), "collate"),
        ((Image.new("RGBA", (8, 8)), 0), "RGBA.*convert"),
        ((Image.new("F", (8, 8)), 0), "mode F.*uint16"),
        ((), "no argument"),
    ],
)
def test_a_bad_batch_is_named_with_its_remedy(kind, inputs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kind()(*inputs)


def test_a_bad_range_is_refused_however_often_it_is_tried():
    transform = VitaTransform(mean=MEAN, std=STD)
    for _ in range(12):
        with pytest.raises(ValueError, match="0-255"):
            transform(X * 255)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: VitaTransform(mean=MEAN), "both mean and std"),
        (lambda: VitaTransform(mean=np.array(MEAN) * 255, std=STD), "divide them by 255"),
        (lambda: VitaTransform(mean=0.5, std=0), "above 0"),
        (lambda: VitaTransform(mean=MEAN, std=STD)(X[:, :1]), "1 channel"),
        (lambda: VitaTransform(recipe="best"), "'default'.*'best'"),
        (lambda: VitaTransform(seed=0.5), "integer"),
        (lambda: VitaTransform(model="resnet"), "nn.Module"),
        (lambda: VitaTransform("unet.cifar"), "unet.cifar10"),
        (lambda: VitaTransform(classifier())(pictures(32)), "model="),
        (lambda: VitaTransform(model=classifier(), recipe="adversarial"), "MultiSourceBatch"),
        (lambda: MultiSourceBatch(recipe="adversarial"), "model="),
        (lambda: MultiSourceBatch()(X, list("abcd")), "labels"),
        (lambda: MultiSourceBatch()(X, Y).loss(torch.zeros(4, 5)), r"\(12, classes\)"),
        (lambda: Difference(Source.WEAK, operations=("blur",)), "'blur'"),
        (lambda: Difference("blur"), "function or module"),
        (lambda: VitaTransform(model=classifier())(tv_tensors.Video(X)), "drop it"),
        (lambda: MultiSourceBatch()([*X], Y), "use VitaTransform"),
        (lambda: Difference(Source.WEAK, strength=(1, 0)), "strength"),
        (lambda: Recipe(((Difference(Source.WEAK),) * 2,), None), "sum to 1"),
    ],
)
def test_a_bad_setting_is_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
