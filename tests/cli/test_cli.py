import shlex

import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision import models

from helpers import write_cifar_c
from vita_aug import list_translators, load_translator
from vita_aug.cli import main
from vita_aug.evaluation import Report


@pytest.fixture
def run(image_folder, monkeypatch):
    monkeypatch.chdir(image_folder.parent)
    return lambda command: main(shlex.split(command))


def test_list(run, capsys):
    assert run("list") == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list_translators()


def test_train_then_preview(run, tmp_path):
    for _ in range(2):  # the second run must not take the first one's card picture for images
        assert run("train images --out images/mine --steps 3 --batch-size 4 --credit Me") == 0
    assert load_translator("images/mine").about["data"] == "12 images at 32 pixels. Me"
    assert run("preview images/class0/0.png --translator images/mine") == 0
    assert Image.open(tmp_path / "preview.png").height > 500


def test_a_run_is_not_resumed_on_other_images(run, capsys):
    assert run("train images/class0 --out mine --steps 2 --batch-size 4") == 0
    assert run("train images/class1 --out mine --steps 2 --batch-size 4") == 1
    assert "the images' checksum" in capsys.readouterr().err


def test_train_against_a_classifier(run, capsys):
    save_file(timm.create_model("test_resnet", num_classes=2).state_dict(), "net.safetensors")
    options = "--model timm/test_resnet --weights net.safetensors --attacked 2 --steps 2"
    assert run(f"train images/class0 --out mine {options}") == 0
    assert len(load_translator("mine").perturbations) == 2
    assert run(f"train images/class0 --out mine {options}") == 0
    save_file(timm.create_model("test_resnet", num_classes=2).state_dict(), "net.safetensors")
    assert run(f"train images/class0 --out mine {options}") == 1
    assert "the attacks' checksum" in capsys.readouterr().err


def test_evaluate(run, tmp_path):
    write_cifar_c(tmp_path / "c")
    model = models.squeezenet1_1(num_classes=2)
    torch.save({"epoch": 3, "state_dict": torch.nn.DataParallel(model).state_dict()}, "net.pt")
    options = "--model torchvision/squeezenet1_1 --weights net.pt --json out/r.json --chart r.png"
    assert run(f"evaluate c {options}") == 0
    assert len(Report.load("out/r.json").errors) == 15
    assert (tmp_path / "r.png").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nowhere --out mine", "nowhere is not a folder"),
        ("train images --out images", "holds the images"),
        ("train images --out images/class0", "holds the images"),
        ("train images --out bad.pt", "is a file"),
        ("preview images --out look.txt", "suffix"),
        ("train images --out mine --width 999", "width"),
        ("train images --out mine --weights bad.pt", "--model"),
        ("preview bad.pt", "Cannot read the image bad.pt"),
        ("preview images --translator unet", "unet.cifar10"),
        ("evaluate images --model resnet18", "torchvision/NAME"),
        ("evaluate images --model timm/nonesuch", "nonesuch"),
        ("evaluate images --model torchvision/squeezenet1_1 --weights bad.pt", "bad.pt is damaged"),
        ("evaluate images --model torchvision/squeezenet1_1 --weights other.pt", "does not fit"),
    ],
)
def test_a_mistake_gets_one_line(run, capsys, tmp_path, command, message):
    (tmp_path / "bad.pt").write_text("not weights")
    torch.save({"weight": torch.zeros(1)}, "other.pt")
    assert run(command) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_bad_argument_gets_one_line(run, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("train images --out mine --steps 0")
    assert len(capsys.readouterr().err.splitlines()) == 1
