import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from helpers import as_uint8, pictures
from vita_aug.evaluation import (
    TEST_CORRUPTIONS,
    VALIDATION_CORRUPTIONS,
    Report,
    compare,
    corrupt_and_evaluate,
    evaluate,
    robust_accuracy,
    save_chart,
)
from vita_aug.evaluation.adversarial import ATTACKS
from vita_aug.evaluation.sets import Corrupted


class DarkOrLight(nn.Module):
    def forward(self, images):
        assert not self.training
        brightness = images.mean((1, 2, 3)) - 0.5
        return torch.stack([-brightness, brightness], 1)


def planted(name):
    """Ten light images a severity. In fog, as many as the severity are dark; else one is."""
    images = np.full((5, 10, 8, 8, 3), 160, np.uint8)
    for severity, block in enumerate(images, 1):
        block[: severity if name == "fog" else 1] = 0
    return images


@pytest.fixture
def arrays(tmp_path):
    np.save(tmp_path / "labels.npy", np.ones(50, np.uint8))
    for name in TEST_CORRUPTIONS + VALIDATION_CORRUPTIONS:
        np.save(tmp_path / f"{name}.npy", planted(name).reshape(50, 8, 8, 3))
    return tmp_path


@pytest.fixture
def folders(tmp_path):
    for name in ("fog", "snow"):
        for severity, block in enumerate(planted(name), 1):
            for index, image in enumerate(block):
                label = "n01" if index == 9 else "n02"
                path = tmp_path / name / str(severity) / label / f"{index}.JPEG"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(image * (index != 9)).save(path)
    return tmp_path


def test_cifar_layout(arrays):
    model = DarkOrLight()
    report = evaluate(model, arrays, batch_size=4)
    assert model.training
    assert report.errors["fog"] == [10, 20, 30, 40, 50]
    assert (report.mce, report.spread) == pytest.approx(((14 * 10 + 30) / 15, 20))
    assert report.summary()["weather"] == 15
    assert evaluate(model, arrays, mean=0.5, std=0.5).mce == 100


def test_validation_corruptions_stay_out_of_mce():
    assert Report({"fog": [10] * 5, "spatter": [90] * 5}).mce == 10
    assert "mCE" not in Report({"spatter": [90] * 5}).summary()


def test_another_set_in_imagenet_cs_layout_is_not_divided_by_alexnet(folders):
    report = evaluate(DarkOrLight(), folders, corruptions=["fog", "snow"])
    assert report.errors["fog"] == [10, 20, 30, 40, 50]
    assert report.summary() == {"mean": 20, "spread": 20}


def test_an_incomplete_array_set_is_named(arrays):
    path = arrays / "snow.npy"
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(ValueError, match=r"snow\.npy is cut short.*zenodo"):
        evaluate(DarkOrLight(), arrays)
    (arrays / "fog.npy").unlink()
    with pytest.raises(ValueError, match=r"lacks fog\.npy.*zenodo"):
        evaluate(DarkOrLight(), arrays)
    with pytest.raises(FileNotFoundError, match=r"nowhere.*zenodo"):
        evaluate(DarkOrLight(), arrays / "nowhere")


def test_an_incomplete_folder_set_is_named(folders):
    with pytest.raises(ValueError, match="severities of gaussian_noise"):
        evaluate(DarkOrLight(), folders)
    shutil.rmtree(folders / "snow" / "3" / "n01")
    with pytest.raises(ValueError, match=r"snow.3 has 9 images"):
        evaluate(DarkOrLight(), folders, corruptions=["fog", "snow"])


def test_classes_that_do_not_match_the_model_are_refused(folders):
    wider = nn.Sequential(DarkOrLight(), nn.ConstantPad1d((1, 0), -9))
    with pytest.raises(ValueError, match=r"3 outputs.*classes="):
        evaluate(wider, folders, corruptions=["snow"])
    report = evaluate(wider, folders, corruptions=["snow"], classes=["n00", "n01", "n02"])
    assert report.errors["snow"] == [10] * 5


def test_reports_as_json_table_and_chart(arrays):
    report = evaluate(DarkOrLight(), arrays)
    report.save(arrays / "report.json")
    assert Report.load(arrays / "report.json") == report
    assert "| 50.0 |  30.0 |" in str(report)
    runs = {"a|b\n<i>": report, "_$x^$": report}
    assert r"a\|b \<i\>" in compare(runs).splitlines()[0]
    save_chart(runs, arrays / "chart.png")
    assert Image.open(arrays / "chart.png").width > 500


@pytest.mark.parametrize("name", TEST_CORRUPTIONS + VALIDATION_CORRUPTIONS)
def test_made_corruptions_repeat_and_leave_numpy_alone(name):
    clean, state = as_uint8(pictures(1))[0], np.random.get_state()[1].copy()
    first, second = (Corrupted([(clean, 0)], name, 3)[0][0] for _ in range(2))
    assert torch.equal(first, second)
    assert first.shape == clean.shape
    assert not torch.equal(first, clean)
    assert (np.random.get_state()[1] == state).all()


def test_own_images(tmp_path):
    for name, level in (("dark", 90), ("light", 200)):
        (tmp_path / name).mkdir()
        Image.new("L", (50, 40), level).save(tmp_path / name / "a.png")
    report = corrupt_and_evaluate(DarkOrLight(), tmp_path, size=32, corruptions=["brightness"])
    assert (report.clean, report.errors["brightness"]) == (0, [0, 50, 50, 50, 50])


@pytest.mark.parametrize(
    ("name", "levels"), [*((n, [5, 20]) for n in ATTACKS[:-1]), ("autoattack", [5, 6])]
)
def test_robust_accuracy_counts_the_images_further_than_epsilon_from_the_boundary(name, levels):
    model = nn.Sequential(DarkOrLight(), nn.ConstantPad1d((0, 8), -9))
    images = (128 + torch.tensor(levels)).byte().view(2, 1, 1, 1).expand(-1, 3, 4, 4)
    state = torch.get_rng_state()
    accuracy = robust_accuracy(model, [(images, torch.ones(2, dtype=torch.long))], attacks=[name])
    assert accuracy == {"natural": 100, name: 50 * sum(level > 8 for level in levels)}
    assert model.training
    assert torch.equal(torch.get_rng_state(), state)
