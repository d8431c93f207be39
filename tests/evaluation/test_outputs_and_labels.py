"""Every kind of label and output gets the right figure, or an error that names the cause."""

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import jaccard_score
from torch import nn
from torch.utils.data import Subset
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from helpers import MEAN, STD, as_uint8, normalised, pictures, write_cifar_c
from vita_aug.evaluation import (
    Classifier,
    corrupt_and_evaluate,
    error_rate,
    evaluate,
    mean_iou,
    robust_accuracy,
)
from vita_aug.files.class_lists import read_class_list

QUICK = {"corruptions": ["pixelate"], "severities": 1}


class Does(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, images):
        return self.function(images)


def lightness(images):
    return images.mean((1, 2, 3)) - 0.5


def reads_level(outputs):
    """Predicts the image's grey level."""
    return Does(lambda x: -(x.mean((1, 2, 3))[:, None] * 255 - torch.arange(outputs)).abs())


def flat(*levels, channels=3, size=4):
    return torch.tensor(levels).byte().view(-1, 1, 1, 1).repeat(1, channels, size, size)


def write_levels(folder, levels):
    for name, level in levels.items():
        (folder / str(name)).mkdir(parents=True)
        if level is not None:
            Image.new("L", (32, 32), level).save(folder / str(name) / "a.png")
    return folder


BINARY = {
    "flat": Does(lightness),
    "column": Does(lambda x: lightness(x)[:, None]),
    "two": Does(lambda x: torch.stack([-lightness(x), lightness(x)], 1)),
    "tuple": Does(lambda x: (lightness(x)[:, None], x)),
    "dict": Does(lambda x: {"logits": lightness(x)[:, None]}),
}


@pytest.mark.parametrize("model", BINARY)
@pytest.mark.parametrize("dtype", [torch.long, torch.float32, torch.uint8, torch.bool])
@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_two_classes_in_any_form(model, dtype, shape):
    batches = [(flat(20, 130, 200, 220), torch.tensor([0, 1, 1, 0], dtype=dtype).view(shape))]
    assert error_rate(BINARY[model], batches, classes=2) == 25
    accuracy = robust_accuracy(BINARY[model], batches, attacks=["fgsm", "cw"])
    assert accuracy == {"natural": 75, "fgsm": 50, "cw": 50, "worst": 50}


@pytest.mark.parametrize("model", ["flat", "two"])
def test_autoattack_on_two_classes(model):
    batches = [(flat(130, 125, 20), torch.tensor([1, 0, 1]))]
    assert robust_accuracy(BINARY[model], batches, attacks=["autoattack"])["autoattack"] == 0


@pytest.mark.parametrize("epsilon", [0.4, 1.6, 7.9])
def test_uint8_is_attacked_exactly_up_to_the_bound(epsilon):
    seen = []
    model = Does(lambda x: seen.append((x.detach() * 255 - 100).abs().max()) or lightness(x))
    robust_accuracy(model, [(flat(100), torch.zeros(1))], epsilon=epsilon / 255, restarts=2)
    assert max(seen) == pytest.approx(epsilon, abs=1e-3)


def test_restarts_and_the_worst_case_are_taken_image_by_image():
    # With no gradient, an attack succeeds only if its random start does.
    model = Does(lambda x: (x[:, 0, 0, 0] - 0.49).sign())
    batches = [(torch.full((400, 1, 2, 2), 0.5), torch.ones(400))]
    options = {"attacks": ["fgsm", "pgd-20"], "epsilon": 0.02}
    for restarts in (1, 4):
        accuracy = robust_accuracy(model, batches, restarts=restarts, **options)
        assert accuracy["pgd-20"] == pytest.approx(100 * 0.75**restarts, abs=7)
        assert (accuracy["fgsm"], accuracy["worst"]) == (100, accuracy["pgd-20"])

    # FGSM's one step lands on the first image's only wrong point; PGD stops short of the second's.
    def bands(x):
        moved = (0.5 - x[:, 0, 0, 0]) / 0.02
        is_wrong = torch.where(x[:, 0, 1, 1] > 0.25, moved > 0.99, moved < 0.7)
        is_wrong &= moved > 0.1
        slope = torch.where((x[:, 0, 1, 1] > 0.25) == (moved == 0), 1, -1)
        slope = torch.where(x[:, 0, 1, 1] > 0.25, slope, torch.where(moved < 0.4, 1, -1))
        return 1 - 2.0 * is_wrong + slope * x[:, 0, 0, 0] / 10

    images = torch.full((2, 1, 2, 2), 0.5)
    images[1, 0, 1, 1] = 0
    accuracy = robust_accuracy(Does(bands), [(images, torch.ones(2))], **options)
    assert accuracy == {"natural": 100, "fgsm": 50, "pgd-20": 50, "worst": 0}


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "no images"),
        ([(flat(1, 2), torch.tensor([0, 7]))], "3 outputs.*label 7"),
        ([(flat(1, 2), torch.tensor([0.5, 1.5]))], "not classes"),
        ([(flat(1, 2), torch.tensor([-100, -100]))], "nothing to score"),
        ([(flat(1, 2), torch.zeros(2, 4, 4).long())], "do not fit"),
        ([(flat(1, 2), torch.zeros(3))], "a label each"),
        ([(flat(1) / 255, torch.zeros(1)), (flat(99) * 1.0, torch.zeros(1))], "0-255"),
        ([(normalised(flat(1) / 255), torch.zeros(1))], "leave Normalize out"),
        ([(flat(1), torch.eye(3)[:1]), (flat(1), torch.ones(1, 3))], "multi_label=True"),
    ],
)
@pytest.mark.parametrize("score", [error_rate, robust_accuracy])
def test_what_cannot_be_scored_is_refused(score, batches, message):
    with pytest.raises(ValueError, match=message):
        score(reads_level(3), batches)


@pytest.mark.parametrize("seed", range(3))
def test_masks_get_scikit_learns_mean_iou_and_no_mce(seed):
    torch.manual_seed(seed)
    model, pixels = nn.Conv2d(3, 4, 1, bias=False), pictures(5, seed=seed)
    masks = torch.randint(5, (5, 32, 32))
    predicted, counted = model(pixels).argmax(1), masks != 4
    expected = 100 * jaccard_score(masks[counted], predicted[counted], average="macro")
    assert mean_iou(model, [(pixels, masks)], ignore_index=4) == pytest.approx(expected)
    scenes, options = list(zip(pixels, masks, strict=True)), {"ignore_index": 4, **QUICK}
    report = corrupt_and_evaluate(model, scenes, metric="mean_iou", batch_size=2, **options)
    assert (report.metric, report.clean) == ("mean IoU", pytest.approx(expected))
    report = corrupt_and_evaluate(model, scenes, **options)
    wrong = 100 * (predicted != masks)[counted].float().mean().item()
    assert (report.metric, report.clean) == ("pixel error", pytest.approx(wrong))
    with pytest.raises(ValueError, match="do not fit"):
        corrupt_and_evaluate(reads_level(5), scenes, **QUICK)


def test_a_model_with_other_classes_than_the_arrays_is_refused(tmp_path):
    folder = write_cifar_c(tmp_path / "c", classes=10)
    for outputs in (1000, 100, 9):
        with pytest.raises(ValueError, match=f"{outputs} outputs.*has 10 classes"):
            evaluate(reads_level(outputs), folder)
    np.save(folder / "fog.npy", flat(*range(100, 110)).permute(0, 2, 3, 1))
    classes = {label: 100 + label for label in range(10)}
    assert evaluate(reads_level(1000), folder, corruptions=["fog"], classes=classes).mce == 0


def test_numbered_and_missing_folders_need_the_class_list(tmp_path):
    folder = write_levels(tmp_path / "all", {level: level for level in range(12)})
    with pytest.raises(ValueError, match=r"ambiguous.*'numbers'"):
        corrupt_and_evaluate(reads_level(12), folder, size=32, **QUICK)
    for classes in ("numbers", [str(level) for level in range(12)]):
        assert corrupt_and_evaluate(reads_level(12), folder, classes=classes, **QUICK).clean == 0
    empty = write_levels(tmp_path / "empty", {"a": 0, "b": None, "c": 2})
    assert corrupt_and_evaluate(reads_level(3), empty, **QUICK).clean == 0
    missing = write_levels(tmp_path / "missing", {"a": 0, "c": 2})
    tensors = ImageFolder(missing, v2.PILToTensor())
    for images in (missing, ImageFolder(missing), tensors, Subset(tensors, [1])):
        with pytest.raises(ValueError, match=r"3 outputs.*2 classes"):
            corrupt_and_evaluate(reads_level(3), images, **QUICK)
        assert corrupt_and_evaluate(reads_level(3), images, classes=[*"abc"], **QUICK).clean == 0
    named = Classifier(reads_level(3), classes=[*"abc"])
    assert corrupt_and_evaluate(named, missing, **QUICK).clean == 0
    for classes, message in (([*"abd"], "'c'.*lacks"), ([*"aca"], "places"), ([*"ac"], "has 2")):
        with pytest.raises(ValueError, match=message):
            corrupt_and_evaluate(reads_level(3), missing, classes=classes, **QUICK)


def test_a_subset_of_imagenet_with_an_imagenet_model(tmp_path):
    write_levels(tmp_path, {"n01440764": 0, "n02102040": 217})
    assert corrupt_and_evaluate(reads_level(1000), tmp_path, classes="imagenet", **QUICK).clean == 0


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("c.txt", "\ufeffgreat dane\r\n\r\n chat noir \r\n7", ["great dane", "chat noir", "7"]),
        ("c.txt", "n01440764 tench, Tinca tinca\nn01443537 goldfish", ["n01440764", "n01443537"]),
        ("c.txt", "n01440764 4\nn01443537 2\n", {"n01440764": 4, "n01443537": 2}),
        ("c.csv", '"name";"output"\n"a, b";4\nc;2\n;\n', {"a, b": 4, "c": 2}),
        ("c.tsv", "4\ta\n2\tc\n", {"a": 4, "c": 2}),
        ("c.csv", "a,4.0\n10,2E+00\n", {"a": 4, "10": 2}),
        ("c.JSON", '{"a": 4, "b": "2"}', {"a": 4, "b": 2}),
        ("c.json", '{"1": ["n01443537", "goldfish"], "0": "a"}', {"n01443537": 1, "a": 0}),
    ],
)
def test_class_list_files(tmp_path, name, text, expected):
    (tmp_path / name).write_bytes(text.encode())
    assert read_class_list(tmp_path / name) == expected


@pytest.mark.parametrize("content", [b"", b"a,1\na,2", b"a,1\nb", b"\xe9t\xe9", b"a,1,2\nb,2,3"])
def test_a_bad_class_list_is_named(tmp_path, content):
    (tmp_path / "c.txt").write_bytes(content)
    with pytest.raises(ValueError, match=r"class list .*c\.txt"):
        read_class_list(tmp_path / "c.txt")


@pytest.mark.parametrize(
    "convert",
    [
        lambda image, label: (image / 255, label),
        lambda image, label: (normalised(image / 255), torch.tensor([label])),
        lambda image, label: (v2.functional.to_pil_image(image), np.int64(label)),
        lambda image, label: {"image": image.permute(1, 2, 0).numpy(), "label": label},
    ],
)
def test_a_dataset_in_any_form_gives_the_same_result(convert):
    pairs = [(image, row % 3) for row, image in enumerate(as_uint8(pictures(4)))]
    options = {"mean": MEAN, "std": STD, "corruptions": ["shot_noise"], "severities": 2}
    options["metric"] = lambda logits, labels: logits[:, 0] + labels.flatten()
    model = Does(lambda x: x.square().mean((2, 3)))
    expected = corrupt_and_evaluate(model, pairs, **options)
    assert corrupt_and_evaluate(model, [convert(*each) for each in pairs], **options) == expected


def test_a_small_grey_model_that_calls_view(tmp_path):
    layer = nn.Conv2d(1, 3, 1)
    layer.weight.data = torch.tensor([0.0, 1, 2]).view(3, 1, 1, 1) * 255
    layer.bias.data = torch.tensor([0.0, -0.5, -2])
    flatten = Does(lambda x: x.view(len(x), 3 * 28 * 28)[:, :: 28 * 28])
    folder = write_levels(tmp_path, {"a": 0, "b": 1, "c": 2})
    report = corrupt_and_evaluate(nn.Sequential(layer, flatten), folder, size=28, **QUICK)
    assert (report.clean, report.mce, report.record["preprocessing"]["channels"]) == (0, 0, 1)
    with pytest.raises(ValueError, match=r"fails on images of shape \(3, 224, 224\)"):
        corrupt_and_evaluate(nn.Sequential(layer, flatten), folder, **QUICK)
