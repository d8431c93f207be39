"""`vita-aug train`: what it leaves behind, and how it resumes."""

import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image

from helpers import ROOT, write_image_folder
from vita_aug import load_translator
from vita_aug.cli import main
from vita_aug.cli.inputs import survey
from vita_aug.files.images import find_images
from vita_aug.translators.training.pairs import VicinalSet

CHECKPOINT = Path("mine/training/translator.pt")


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_image_folder(Path("images"), count=70, size=8)

    def run(options="--steps 1", status=0, command="train"):
        line = f"{command} images --out mine --width 2 --batch-size 4 {options}"
        assert main(line.split()) == status
        output = capsys.readouterr()
        return output.err.splitlines()[-1] if status else output.out

    return run


def pictures_in(folder):
    return sorted(path.name for path in Path(folder).rglob("*.png"))


def test_no_image_is_left_in_the_folder_unless_asked(train):
    train(command="train-translator")
    assert pictures_in("mine") == ["preview.png"]
    assert "shows your images" in train("--steps 2 --keep-samples")
    assert pictures_in("mine") == ["000002.png", "preview.png"]


def test_the_verdict_is_on_images_that_no_step_saw(train, monkeypatch):
    trained_on, draw = set(), VicinalSet.draw

    def watched(self, *arguments):
        trained_on.update(self.images.paths)
        return draw(self, *arguments)

    monkeypatch.setattr(VicinalSet, "draw", watched)
    output = train()
    assert all(part in output for part in ("held-out images", "unet.cifar10", "of 7 images"))
    (set(find_images("images")) - trained_on).pop().unlink()
    assert "of 6 images" in train("--steps 2")
    assert len(trained_on) == 63


def test_a_finished_run_takes_more_steps_and_remembers_them(train):
    train("--steps 1 --credit Me")
    assert "after step 1 of 3" in train("--steps 3")
    assert "after step 3 of 3" in train("")
    about = load_translator("mine").about
    assert (about["training"]["steps"], about["data"]) == (3, "70 images at 8 pixels. Me")


def test_pictures_drawn_among_the_images_are_not_trained_on(train):
    train()
    assert main(["preview", "images", "--out", "images/look.jpg"]) == 0
    load_translator("mine").save_pretrained("images/copy")
    assert "after step 1 of 2" in train("--steps 2")


def test_a_run_resumes_once_the_named_image_is_deleted(train):
    train()
    bad = Path("images/class1/33.png")
    bad.write_bytes(bad.read_bytes()[:60])
    assert str(bad) in train("--steps 2", status=1)
    bad.unlink()
    Path("images/class0").rename("images/renamed")
    assert "after step 1 of 2, without 1 image" in train("--steps 2")


@pytest.mark.parametrize("change", ["edited", "added", "halved"])
def test_any_other_change_to_the_images_is_refused(train, change):
    train()
    if change == "halved":
        shutil.rmtree("images/class1")
    else:
        Image.new("L", (8, 8)).save(
            find_images("images")[1] if change == "edited" else "images/a.png"
        )
    assert "other images" in train("--steps 2", status=1)


@pytest.mark.parametrize("removed", [None, 1, 69])
def test_a_checkpoint_of_the_first_release_resumes_without_its_grids(train, removed):
    shutil.rmtree("images")
    Path("images").mkdir()
    paths = [Path(f"images/{number:02}.png") for number in range(70)]
    for number, path in enumerate(paths):
        Image.new("RGB", (8, 8), (3 * number, 255 - number, 7)).save(path)
    Path("mine/training/samples").mkdir(parents=True)
    shutil.copy(paths[0], "mine/training/samples/000001.png")
    shutil.copy(ROOT / "tests/translators/first-release-checkpoint.pt", CHECKPOINT)
    if removed:
        paths[removed].unlink()
    kept = paths[0].read_bytes()
    Image.new("L", (8, 8)).save(paths[0])
    assert "other images" in train("--steps 2", status=1)
    paths[0].write_bytes(kept)
    output = train("--steps 2")
    assert "after step 1 of 2" in output
    assert "none was held out" in output
    assert pictures_in("mine") == ["preview.png"]


def test_a_damaged_checkpoint_is_named_and_left_alone(train):
    train()
    whole, saved = CHECKPOINT.read_bytes(), torch.load(CHECKPOINT)
    for content in (b"", b"text", whole[:100], whole[: len(whole) // 2]):
        CHECKPOINT.write_bytes(content)
        assert f"Cannot resume from {CHECKPOINT}" in train(status=1)
        assert CHECKPOINT.read_bytes() == content
    for other in (torch.zeros(1), {"epoch": 1}, saved | {"gan": {}}):
        torch.save(other, CHECKPOINT)
        assert f"Cannot resume from {CHECKPOINT}" in train(status=1)


def test_a_folder_with_only_weights(train):
    train()
    for has_checkpoint in (True, False):
        for name in ("config.json", "README.md", "preview.png"):
            Path("mine", name).unlink()
        if has_checkpoint:
            assert "after step 1" in train()
    shutil.rmtree("mine/training")
    assert "no checkpoint" in train(status=1)


def test_a_translator_without_its_checkpoint_is_not_lost(train):
    train()
    weights = Path("mine/model.safetensors").read_bytes()
    shutil.rmtree("mine/training")
    assert "starts anew" in train("--steps 2")
    (kept,) = Path("mine/training").glob("replaced-*/model.safetensors")
    assert kept.read_bytes() == weights


@pytest.mark.parametrize("place", range(3))
def test_an_icon_does_not_set_the_size(tmp_path, place):
    for number in range(3):
        side = 16 if number == place else 400
        Image.new("RGB", (side, side)).save(tmp_path / f"{number}.jpg")
    assert survey(find_images(tmp_path)) == 224
