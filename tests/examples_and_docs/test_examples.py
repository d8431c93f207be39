"""The quick start and the training command."""

import json
import re
from dataclasses import replace

import pytest
import timm
import torch

import build_restyler
import edges_to_photos
import loop
import quickstart
import train
from ablations import ABLATIONS
from baselines import BASELINES, AugMixJsd, Method
from classifiers import CLASSIFIERS, build_classifier
from helpers import as_uint8, pictures, write_cifar_c
from image_sets import ResidentImages, flip_and_crop, in_batches, load_folder
from policy_method import POLICIES
from prime import Prime
from schedules import SCHEDULES
from vita_aug import RECIPES, load_translator
from vita_aug.evaluation import Report

NAMED = ("--method", "--recipe", "--curriculum")
MILLIONS_OF_PARAMETERS = {
    "pilot": 0.29,
    "allconv": 1.37,
    "densenet-bc-100": 0.77,
    "wrn-40-2": 2.24,
    "wrn-28-10": 36.5,
    "wrn-34-10": 46.2,
    "resnext-29": 4.77,
    "resnet-50": 23.5,
}


@pytest.fixture
def run(image_folder, tmp_path):
    def trained(*options, out="runs"):
        folders = ["--data", str(image_folder), "--out", str(tmp_path / out)]
        train.main([*folders, "--epochs", "2", *options])
        (checkpoint,) = (tmp_path / out).glob("*/*/checkpoint.pt")
        weights = torch.load(checkpoint)["model"]
        assert all(weight.isfinite().all() for weight in weights.values())
        return weights, checkpoint.with_name("result.json")

    return trained


def test_quickstart_shows_a_gain_on_digits(capsys):
    quickstart.main(["--epochs", "3", "--corrupt", "10"])
    errors = dict(re.findall(r"(\w+): .* corrupted error ([\d.]+)", capsys.readouterr().out))
    assert list(errors) == ["none", "TrivialAugment", "AugMix", "VITA"]
    assert float(errors["VITA"]) < float(errors["none"])


def test_quickstart_on_a_folder(image_folder, capsys):
    quickstart.main(["--data", str(image_folder), "--epochs", "1", "--corrupt", "1"])
    assert capsys.readouterr().out.count("clean error") == 4


@pytest.mark.parametrize(
    "options",
    [("--method", name) for name in (*BASELINES, "vita-transform")]
    + [("--recipe", name) for name in RECIPES]
    + [("--live", "--ablate", name) for name in ABLATIONS]
    + [("--schedule", name) for name in SCHEDULES]
    + [("--method", name, "--copies", "2", "--warm-up", "0.05") for name in POLICIES]
    + [("--attacks", "fgsm", "cw", "--attacked", "3")]
    + [("--method", "vita-transform", "--live")]
    + [("--method", name, "--strength", "0.5", "--shifts") for name in ("vita", "prime")]
    + [("--curriculum", "rise-and-fall")]
    + [("--size", "136", "--workers", "1")],
    ids=" ".join,
)
def test_every_method_trains(run, options):
    weights, result = run(*options)
    torch.manual_seed(0)
    start = build_classifier("pilot", 2).state_dict()
    assert weights.keys() == start.keys()
    assert not any(torch.equal(weights[key], start[key]) for key in start if "weight" in key)
    assert options[1] in json.loads(result.read_text())["method"] or options[0] not in NAMED


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers(name):
    with torch.device("meta"):
        model = build_classifier(name, 10)
        assert model(torch.empty(2, 3, 32, 32)).shape == (2, 10)
    if name in MILLIONS_OF_PARAMETERS:
        size = sum(weight.numel() for weight in model.parameters()) / 1e6
        assert size == pytest.approx(MILLIONS_OF_PARAMETERS[name], rel=0.01)


@pytest.mark.parametrize("method", [["--live"], ["--method", "augmix", "--workers", "1"]], ids=str)
def test_a_resumed_run_equals_an_unbroken_one(run, monkeypatch, tmp_path, method):
    options = (*method, "--corrupted", str(write_cifar_c(tmp_path / "corrupted")))
    unbroken, _ = run(*options, out="unbroken")
    save = loop.save_checkpoint

    def save_and_stop(*arguments, **facts):
        save(*arguments, **facts)
        if facts["epochs"] == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        run(*options)
    resumed, result = run(*options)
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=1e-3 * torch.cuda.is_available())
    assert len(Report.load(result).errors) == 15


def test_a_first_step_that_the_scaler_skips_does_no_harm(monkeypatch):
    monkeypatch.setattr(loop, "fast_dtype", lambda device: torch.float16)
    x, y, weights = as_uint8(pictures(4)), torch.arange(4), []
    for overflows in ([True, False], [False]):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 32 * 32, 4))
        constant = replace(SCHEDULES["pilot"], shape=lambda progress: 0.01)
        learner = loop.Learner(model, Method(), constant, steps=2)
        for overflow in overflows:
            litter = [torch.full_like(weight, 1e19) for weight in [*model.parameters()] * 8]
            del litter  # what uninitialised momentum would be made of
            learner.step(x * torch.inf if overflow else x, y)
        weights.append(model[1].weight)
    torch.testing.assert_close(*weights)


def test_baselines_draw_for_each_image():
    copies = as_uint8(pictures(1)).repeat(12, 1, 1, 1)
    assert len(AugMixJsd.in_loader(copies).unique(dim=0)) > 20
    assert len(flip_and_crop(copies, flip=True).unique(dim=0)) > 9


@pytest.mark.parametrize("side", [32, 128])
@pytest.mark.parametrize("operation", ["filter", "colour", "deform", "__call__"])
def test_prime_grows_from_the_identity_with_its_strength(operation, side):
    x = pictures(12, 3, side, side)
    none, full = (getattr(Prime(strength), operation)(x.clone()) - x for strength in (0, 1))
    assert none.abs().max() < 1e-4 < full.abs().mean()


def test_held_out_images_come_from_the_training_set(image_folder):
    whole, held = (load_folder(image_folder, 32, hold_out) for hold_out in (False, True))
    assert torch.equal(torch.cat([held.train.images, held.test.images]), whole.train.images)


def test_a_part_of_a_sorted_set_has_every_class():
    images = ResidentImages(torch.zeros(100, 3, 2, 2), torch.arange(100) // 10, train=False)
    labels = torch.cat([labels for _, labels in in_batches(images, 8, at_most=30)])
    assert labels.bincount().tolist() == [3] * 10


def test_transferred_differences_vary_the_photo_of_an_edge_map(image_folder, tmp_path):
    out = tmp_path / "grid.png"
    scores = edges_to_photos.main([str(image_folder), "--steps", "4", "--out", str(out)])
    assert scores["own in training"]["diversity"] > scores["pix2pix"]["diversity"] == 0
    assert out.exists()


def test_the_restyler_is_better_at_its_job_than_what_it_starts_from():
    judge = timm.create_model("resnet18", features_only=True, out_indices=(0, 1, 2))
    judge.eval().requires_grad_(False)
    photos = pictures(8, 3, 144, 144) * torch.linspace(0.3, 1, 8).view(8, 1, 1, 1)

    def loss(translator):
        torch.manual_seed(0)
        return build_restyler.restyling_loss(translator, judge, photos[..., :80, :80])

    briefly_trained = build_restyler.train_restyler(as_uint8(photos), judge, steps=60)
    before = loss(load_translator("unet.photos"))
    assert max(loss(briefly_trained), loss(load_translator("unet.restyler"))) < before
