import shlex
import sys

import pytest
import torch

from helpers import classifier, write_cifar_c, write_image_folder
from vita_aug.cli import main
from vita_aug.evaluation import Report

CODE = """
from helpers import classifier as build
def dusk(pixels, severity): return pixels / severity
"""
EVALUATE = "evaluate images --corrupt --size 32 --corruptions fog --severities 2"
MINE = "--model my_nets:build --weights a.pt"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    write_image_folder(tmp_path / "images", 10, classes=5)
    write_cifar_c(tmp_path / "c", classes=5)
    (tmp_path / "my_nets.py").write_text(CODE)
    (tmp_path / "classes.txt").write_text("\n".join(f"class{n}" for n in range(5)))
    for name, favourite in (("a", 0), ("b", 1)):
        model = classifier()
        model[-1].bias.data[favourite] = 99
        torch.save(model.state_dict(), f"{name}.pt")
    yield lambda command: main(shlex.split(command))
    sys.modules.pop("my_nets", None)


def test_two_checkpoints_then_compare(run, capsys, tmp_path):
    own = "--own dusk=my_nets.py:dusk --own night=images --classes classes.txt --cache kept"
    assert run(f"{EVALUATE} {MINE} --weights b.pt {own} --json a.json --json b.json") == 0
    printed = capsys.readouterr().out
    assert "Weights of my_nets:build: b.pt" in printed and "difference" in printed
    one, other = Report.load("a.json"), Report.load("b.json")
    assert one.errors == {"fog": [80], "dusk": [80], "night": [80]}
    assert other.tallies["fog"][0, :, 0, 0].tolist() == [100, 100, 0, 0, *[100] * 6]
    assert run("compare a.json b.json --chart out/both.png") == 0
    assert "cannot be told" in capsys.readouterr().out and (tmp_path / "out/both.png").exists()
    assert run(f"evaluate c {MINE} --severities 2 --json b.json") == 0
    assert run("compare a.json b.json") == 1
    assert "different data" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{EVALUATE} {MINE} --json a.pt", "overwrite"),
        (f"{EVALUATE} {MINE} --json my_nets.py", "overwrite"),
        (f"{EVALUATE} {MINE} --classes classes.txt --json classes.txt", "overwrite"),
        (f"{EVALUATE} {MINE} --chart images/class0/0.png", "overwrite"),
        (f"{EVALUATE} --model b.pt --json ./b.pt", "overwrite"),
        (f"evaluate c {MINE} --json c/labels.npy", "overwrite"),
        ("compare a.pt --chart a.pt", "overwrite"),
        (f"{EVALUATE} {MINE} --json r.png --chart r.png", "both be written"),
        (f"{EVALUATE} {MINE} --json r.json --chart r.txt", "suffix"),
        (f"{EVALUATE} {MINE} --json images", "overwrite"),
        (f"{EVALUATE} {MINE} --weights b.pt --json r.json", "once for each"),
        (f"{EVALUATE} {MINE} --weights a.pt", "twice"),
        (f"{EVALUATE} --model my_nets:nothing", "no function"),
        (f"{EVALUATE} --model nowhere:build", "nowhere"),
        (f"{EVALUATE} --model images", "config.json"),
        (EVALUATE, "--model"),
        (f"evaluate images {MINE}", "--corrupt"),
        ("compare classes.txt", "not a report"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(run, capsys, tmp_path, command, message):
    def files():
        found = (path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path: path.read_bytes() for path in found}

    before = files()
    assert run(command) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and files() == before
