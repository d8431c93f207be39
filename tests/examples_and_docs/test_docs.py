"""The README and the manual."""

import re
import runpy
import shlex

import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset

from helpers import (
    CLASSES,
    MEAN,
    ROOT,
    STD,
    classifier,
    labels_for,
    normalised,
    pictures,
    write_cifar_c,
    write_image_folder,
)
from vita_aug.cli.arguments import _parser

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_code_runs(page, tmp_path, monkeypatch, hub):
    monkeypatch.chdir(tmp_path)
    write_cifar_c(tmp_path / "CIFAR-10-C")
    write_image_folder(tmp_path / "my-images", CLASSES, classes=CLASSES)
    pixels, model = pictures(), classifier()
    x, y = normalised(pixels), labels_for(pixels)
    readers_program = {
        "__name__": "__main__",
        "MEAN": MEAN,
        "STD": STD,
        "x": x,
        "y": y,
        "pixels": pixels,
        "pil_image": Image.new("RGB", (32, 32)),
        "dataset": TensorDataset(x, y),
        "loader": DataLoader(TensorDataset(x, y), 4),
        "masks": (pixels[:, 0] * CLASSES).long().clamp(max=CLASSES - 1),
        "segmenter": torch.nn.Conv2d(3, CLASSES, 1),
        "device": "cpu",
        "model": model,
        "criterion": torch.nn.CrossEntropyLoss(),
        "optimizer": torch.optim.SGD(model.parameters(), 0.1),
    }
    for block in blocks(page, "python"):
        readers_program.pop("loss", None)
        exec(compile(block, page.name, "exec"), readers_program)
        if re.search(r"^ *loss = ", block, re.M):
            loss = readers_program["loss"]
            assert loss.requires_grad and 0 < loss < torch.inf


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_are_real(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists()
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("vita-aug "):
            assert _parser().parse_args(shlex.split(line)[1:]).function
        for script in re.findall(r"\S+\.py\b", line):
            assert (ROOT / script).exists()


def test_the_api_reference_is_current():
    writer = runpy.run_path(ROOT / "docs" / "write_api.py")
    assert writer["PAGE"].read_text("utf-8") == writer["page"](), "run docs/write_api.py"
