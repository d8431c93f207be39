"""Reports, and whether the difference between two is real."""

import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image
from timm.data import ImageNetInfo
from torch import nn
from torchvision.datasets import ImageFolder

import vita_aug
from helpers import ROOT, classifier, write_cifar_c, write_image_folder
from vita_aug.evaluation import (
    TEST_CORRUPTIONS,
    Report,
    compare,
    corrupt_and_evaluate,
    evaluate,
    paired_differences,
    save_chart,
)
from vita_aug.evaluation.image_sets import FileImages
from vita_aug.evaluation.stored_sets import is_imagenet_c

QUICK = {"corruptions": ["pixelate"], "severities": 1, "size": 32}


def report_of(wrong):
    """From whether each image is wrong, alike at every severity of two corruptions."""
    report = Report({name: [100 * wrong.mean()] * 5 for name in ("fog", "snow")})
    tallies = np.stack([100.0 * wrong, np.ones(len(wrong))], 1)[None, ..., None].repeat(5, 0)
    report.tallies = {"fog": tallies, "snow": tallies}
    return report


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_is_that_of_the_paired_differences_over_images(seed):
    rng = np.random.default_rng(seed)
    one = rng.random(1000) < 0.4
    other = one ^ (rng.random(1000) < 0.08)
    differences = 100.0 * other - 100.0 * one
    margin = 1.96 * differences.std() / np.sqrt(1000)
    value, low, high = paired_differences(report_of(one), report_of(other))["mean"]
    assert value == pytest.approx(differences.mean())
    assert (low, high) == pytest.approx((value - margin, value + margin), abs=0.15 * margin)


def test_the_verdict_and_chart(tmp_path):
    wrong = np.arange(200) < 100
    runs = {"a": wrong, "b": np.arange(200) < 80, "$c_|": wrong[::-1]}
    runs = {name: report_of(each) for name, each in runs.items()}
    table = compare(runs)
    assert "-10.0 (-14." in table and "mean of b is lower than that of a" in table
    assert r"\$c\_\| cannot be told" in table
    save_chart(runs, tmp_path / "chart.svg")


def test_a_figure_set_by_hand_gets_no_interval(tmp_path):
    folder = write_image_folder(tmp_path, 5, classes=5)
    runs = corrupt_and_evaluate({"a": classifier(), "b": classifier()}, folder, **QUICK)
    assert paired_differences(*runs.values())["clean"] == (0, 0, 0)
    runs["b"].clean += 1
    gaps = paired_differences(*runs.values())
    assert (gaps["clean"], gaps["mean"]) == ((1, None, None), (0, 0, 0))


def test_other_data_is_refused_and_the_same_data_is_not(tmp_path):
    folder = write_image_folder(tmp_path / "one", 10, classes=5)
    copy = shutil.copytree(folder, tmp_path / "copy")

    def beside(images=copy, baseline=None, **options):
        first = corrupt_and_evaluate(classifier(), folder, **QUICK | (baseline or {}))
        return compare(
            {"a": first, "b": corrupt_and_evaluate(classifier(), images, **QUICK | options)}
        )

    assert "+0.0 (+0.0 to +0.0)" in beside(ImageFolder(copy), batch_size=3)
    assert "40x40" in beside(size=40, classes=[f"class{4 - n}" for n in range(5)])
    assert "mean is over pixelate," in beside(corruptions=["fog", "pixelate"])
    for options, message in (
        ({"sample": 9}, "different data"),
        ({"baseline": {"sample": 5}, "sample": 5, "seed": 1}, "different data"),
        ({"severities": 2}, "severities"),
        ({"corruptions": ["fog"]}, "no corruption"),
        ({"metric": lambda x, y: y}, "measures error"),
        ({"baseline": {"own": {"x": lambda x: x}}, "own": {"x": lambda x: x / 2}}, "for 'x'"),
    ):
        with pytest.raises(ValueError, match=message):
            beside(**options)
    (copy / "class0" / "5.png").rename(copy / "class1" / "0.png")  # same order, another label
    with pytest.raises(ValueError, match="different data"):
        beside()
    (copy / "class1" / "0.png").rename(copy / "class0" / "5.png")
    Image.new("RGB", (32, 32)).save(copy / "class0" / "0.png")
    with pytest.raises(ValueError, match="different data"):
        beside()


def test_a_report_records_its_run_and_saves_whole(tmp_path):
    folder, model = write_cifar_c(tmp_path / "c", classes=5), classifier()
    report = evaluate(model, folder, mean=0.5, std=0.25, seed=3)
    record = report.record
    assert (record["model"], record["seed"]) == ("Sequential", 3)
    assert (record["version"], record["data"]["name"]) == (vita_aug.__version__, str(folder))
    assert record["preprocessing"]["std"] == [0.25]
    assert len(json.dumps(asdict(report))) < 2500
    report.save(tmp_path / "r.json")
    loaded = Report.load(tmp_path / "r.json")
    assert loaded == report and paired_differences(loaded, report)["mCE"] == (0, 0, 0)
    model[-1].bias.data += 1
    part = evaluate(model, folder, severities=[2, 5])
    assert part.record["weights_checksum"] != record["weights_checksum"]
    assert "mCE" not in str(part) and len(part.errors["fog"]) == 2
    np.save(folder / "snow.npy", 255 - np.load(folder / "snow.npy"))
    with pytest.raises(ValueError, match=r"different data.*'snow'"):
        compare({"a": report, "b": evaluate(model, folder)})


@pytest.mark.parametrize("name", ["plain", "alexnet"])
def test_reports_of_the_first_release_open_whole(name):
    path = ROOT / "tests" / "fixtures" / f"report-{name}.json"
    saved, report = json.loads(path.read_text()), Report.load(path)
    assert saved.pop("summary").items() <= report.summary().items()
    assert saved.items() <= asdict(report).items()
    assert "has no interval" in compare({"a": report, "b": report})


def test_only_imagenet_c_is_divided_by_alexnet(tmp_path, monkeypatch):
    names = ImageNetInfo().label_names()

    def block(classes, stem="ILSVRC2012_val_"):
        return FileImages("", classes, [(tmp_path / f"{stem}{n}", n) for n in range(len(classes))])

    assert is_imagenet_c(block(names))
    assert not is_imagenet_c(block(names[:200])) and not is_imagenet_c(block(names, "mine"))
    monkeypatch.setattr("vita_aug.evaluation.stored.is_imagenet_c", lambda block: True)
    folder = write_cifar_c(tmp_path / "c", classes=5)
    report = evaluate(classifier(), folder, corruptions=["fog"])
    assert report.mce == pytest.approx(report.summary()["mean error"] / 0.819)
    assert not evaluate(classifier(), folder, severities=3).relative_to_alexnet
    whole = Report({name: [50] * 5 for name in TEST_CORRUPTIONS}, relative_to_alexnet=True)
    assert (whole.summary()["mean error"], round(whole.summary()["mCE"])) == (50, 65)


def test_stored_images_are_resized_only_when_asked(tmp_path):
    folder, width = write_cifar_c(tmp_path / "c"), lambda x, y: y * 0 + x.shape[1]
    for size, side in ((None, 32), (8, 8)):
        report = evaluate(nn.Flatten(), folder, corruptions=["fog"], size=size, metric=width)
        assert report.mce == 3 * side**2
