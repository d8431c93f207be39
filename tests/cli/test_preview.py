"""The preview's rows, and where it may be written."""

from pathlib import Path

import pytest
import torch

from helpers import pictures
from vita_aug import RECIPES, Difference, Recipe, load_translator
from vita_aug.cli import main
from vita_aug.cli import preview as module
from vita_aug.sources import Adversarial


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.setattr(module, "draw_rows", lambda rows: rows)
    return module.preview


def faint_haze(images):
    return images + 0.01


@pytest.mark.parametrize("count", [1, 3])
def test_each_difference_has_a_row_under_its_name_and_is_magnified(rows, count):
    x = pictures(count, 3, 64, 64) * 0.9
    recipe = RECIPES["default"].plus(Difference(faint_haze, share=0.1, strength=(0, 1)))
    drawn = rows(x, recipe=recipe)
    names = [kind.maker.name for kind in recipe.suited_to(x.shape[1:], False).differences]
    views = ["MultiSourceBatch"] * recipe.samples + ["VitaTransform"]
    assert [label.split("\n")[0] for label, _ in drawn] == ["Original", *names, *views]
    label, cells = drawn[1 + names.index("faint_haze")]
    assert "x14" in label
    torch.testing.assert_close(cells[::2], x + 0.01)
    torch.testing.assert_close(cells[1::2], torch.full_like(x, 0.64))


def test_rows_tell_like_sources_apart_and_leave_out_unused_ones(rows):
    kinds = Difference(Adversarial()), Difference(Adversarial(enlarged=True), tiny_share=0)
    recipe = Recipe((), None).plus(*kinds)
    for side, expected in ((32, [False]), (64, [False, True])):
        labels = [label for label, _ in rows(pictures(2, 3, side, side), recipe=recipe)]
        assert ["enlarged=True" in each for each in labels if "Adversarial" in each] == expected


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_tiny_images_are_drawn_large(channels):
    picture = module.preview(pictures(2, channels, 16, 16), recipe=RECIPES["paper"])
    assert picture.width >= 4 * 128
    assert picture.height >= 128 * len(RECIPES["paper"].differences)


def test_no_input_is_overwritten(image_folder, monkeypatch, capsys):
    monkeypatch.chdir(image_folder.parent)
    load_translator("unet.cifar10").save_pretrained("mine")
    Path("link.png").hardlink_to("images/class1/11.png")
    for out in ("images/class1/11.png", "link.png", "mine/preview.png"):
        before = Path(out).read_bytes()
        assert main(["preview", "images", "--out", out]) == 1
        assert out in capsys.readouterr().err
        assert Path(out).read_bytes() == before


@pytest.mark.parametrize("name", ["look.png", "look.jpg"])
def test_an_earlier_preview_among_the_images_is_replaced_and_not_drawn(image_folder, name):
    folder, drawn = image_folder / "class0", []
    for _ in range(2):
        assert main(["preview", str(folder), "--out", str(folder / name)]) == 0
        drawn.append((folder / name).read_bytes())
    assert drawn[0] == drawn[1]
