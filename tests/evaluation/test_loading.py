"""Models as people have them, with their own preprocessing."""

import argparse
import collections
import copy
import os
from pathlib import Path

import lightning
import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from timm.data import create_transform, resolve_data_config
from timm.models._hub import save_for_hf
from timm.utils import CheckpointSaver
from torch import nn
from torchvision import models

from helpers import as_uint8, classifier, pictures
from vita_aug import MultiSourceBatch
from vita_aug.evaluation import corrupt_and_evaluate, load_classifier


def small(**options):
    return timm.create_model("test_resnet", **{"num_classes": 2, **options}).eval()


def assert_same_weights(found, model):
    torch.testing.assert_close(found.model.state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.fixture
def photo(tmp_path):
    path = tmp_path / "photos" / "0" / "a.png"
    path.parent.mkdir(parents=True)
    noise = torch.randint(60, (3, 90, 131), dtype=torch.uint8)
    image = as_uint8(pictures(1, 3, 90, 131) * 0.7)[0] + noise
    Image.fromarray(image.permute(1, 2, 0).numpy()).save(path)
    return path


def input_of(found, photo):
    """What the model is given for the clean photo."""
    seen = []
    found.model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    options = {"corruptions": ["pixelate"], "severities": 1, "classes": "numbers"}
    corrupt_and_evaluate(found, photo.parent.parent, **options)
    return seen[-2][0]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"img_size": 48, "crop_pct": 0.7, "interpolation": "bilinear", "mean": [0.3], "std": [0.2]},
        {"input_size": [3, 40, 64], "crop_mode": "squash"},
        {"img_size": 48, "crop_mode": "border"},
    ],
)
def test_a_checkpoint_of_timms_trainer(tmp_path, photo, settings):
    model, averaged = small(), small()
    args = argparse.Namespace(model="test_resnet", num_classes=2, model_kwargs={}, **settings)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    saver = CheckpointSaver(model, optimizer, args, averaged, checkpoint_dir=str(tmp_path))
    saver.save_checkpoint(0, 1.0)
    found = load_classifier(tmp_path / "model_best.pth.tar")
    assert_same_weights(found, averaged)
    assert "state_dict_ema (averaged)" in found.weights
    assert_same_weights(
        load_classifier("timm/test_resnet", tmp_path / "last.pth.tar", ema=False), model
    )
    expected = create_transform(**resolve_data_config(vars(args), model=model))(Image.open(photo))
    torch.testing.assert_close(input_of(found, photo), expected)


class Module(lightning.LightningModule):
    def __init__(self, folder, extras):
        super().__init__()
        self.save_hyperparameters()
        self.net = torch.compile(small())
        self.multi = MultiSourceBatch(model=self.net, seed=0)
        self.criterion = nn.CrossEntropyLoss(torch.ones(2))


def test_a_checkpoint_of_lightning(tmp_path):
    extras = [np.float64(1), np.zeros(2), collections.defaultdict(list, a=[1]), nn.ReLU, classifier]
    module = Module(Path("data"), extras)
    trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_checkpointing=False)
    trainer.strategy.connect(module)
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    found = load_classifier("timm/test_resnet", tmp_path / "last.ckpt")
    assert_same_weights(found, module.net._orig_mod)
    assert "under 'net.', without ['criterion', 'multi']" in found.weights
    with pytest.raises(ValueError, match="which architecture"):
        load_classifier(tmp_path / "last.ckpt")


def test_several_models_in_one_file(tmp_path):
    one, other, path = small(), small(), tmp_path / "net.pt"
    torch.save(nn.ModuleDict({"model": one, "model_ema": other}).state_dict(), path)
    assert_same_weights(load_classifier("timm/test_resnet", path), other)
    assert_same_weights(load_classifier("timm/test_resnet", path, ema=False), one)
    torch.save({"current_model_state": one.state_dict(), "state_dict": other.state_dict()}, path)
    assert_same_weights(load_classifier("timm/test_resnet", path), other)
    assert_same_weights(load_classifier("timm/test_resnet", path, ema=False), one)
    torch.save(nn.ModuleDict({"student": one, "teacher": other}).state_dict(), path)
    with pytest.raises(ValueError, match=r"both 'student\.' and 'teacher\.'"):
        load_classifier("timm/test_resnet", path)
    assert_same_weights(load_classifier("timm/test_resnet", path, prefix="teacher"), other)


def test_a_deeper_networks_weights_do_not_fit(tmp_path):
    deeper = small()
    deeper.layer1.append(copy.deepcopy(deeper.layer1[0]))
    torch.save(deeper.state_dict(), tmp_path / "net.pt")
    with pytest.raises(ValueError, match=r"has no 'layer1\.1"):
        load_classifier("timm/test_resnet", tmp_path / "net.pt")


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_no_code_in_a_checkpoint_is_run(tmp_path):
    mark, path, state = tmp_path / "mark", tmp_path / "net.pt", small().state_dict()
    torch.save({"state_dict": state, "extra": Calls(open, (str(mark), "w"))}, path)
    load_classifier("timm/test_resnet", path)
    for content in ({"model": state, "extra": Calls(os.mkdir, (str(mark),))}, small()):
        torch.save(content, path)
        with pytest.raises(ValueError, match=r"Save model\.state_dict"):
            load_classifier("timm/test_resnet", path)
    assert not mark.exists()


def test_one_channel(tmp_path, photo):
    squeezenet = models.squeezenet1_1(num_classes=2)
    squeezenet.features[0] = nn.Conv2d(1, 64, 3, 2)
    for name, model in {
        "timm/test_resnet": small(in_chans=1),
        "torchvision/squeezenet1_1": squeezenet,
    }.items():
        torch.save(model.state_dict(), tmp_path / "net.pt")
        found = load_classifier(name, tmp_path / "net.pt")
        assert_same_weights(found, model)
        assert len(input_of(found, photo)) == 1


def test_torchvisions_preprocessing(tmp_path, photo):
    model = models.googlenet(num_classes=3, init_weights=False)
    torch.save(model.state_dict(), tmp_path / "net.pt")
    found = load_classifier("torchvision/googlenet", tmp_path / "net.pt")
    assert found.model.transform_input and torch.equal(found.model.fc.weight, model.fc.weight)
    expected = models.GoogLeNet_Weights.DEFAULT.transforms()(Image.open(photo))
    torch.testing.assert_close(input_of(found, photo), expected)


def test_timm_from_a_folder_and_the_hub(tmp_path, hub):
    model, folder = small(), tmp_path / "saved"
    save_for_hf(model, folder, {"label_names": ["dog", "cat"]}, safe_serialization=True)
    hub.commits["me/net"] = {"a" * 40: {path.name: path.read_bytes() for path in folder.iterdir()}}
    for name in (folder, "me/net", f"hf-hub:me/net@{'a' * 40}"):
        found = load_classifier(name)
        assert_same_weights(found, model)
        assert found.classes == ["dog", "cat"] and not found.geometry.is_assumed
    with pytest.raises(ValueError, match="me/other is not a file or folder"):
        load_classifier("me/other")


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ConvNext", {"size": {"shortest_edge": 48}}),
        ("ViT", {"size": {"height": 40, "width": 56}, "do_normalize": False}),
        ("MobileViT", {"size": {"shortest_edge": 48}, "crop_size": 40}),
    ],
)
def test_transformers_from_a_folder(tmp_path, photo, kind, settings):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    model = transformers.ResNetForImageClassification(config)
    processor = getattr(transformers, f"{kind}ImageProcessor")(**settings)
    for part in (model, processor):
        part.save_pretrained(tmp_path / "saved")
    found = load_classifier(tmp_path / "saved")
    assert_same_weights(found, model)
    expected = processor(Image.open(photo), return_tensors="pt").pixel_values[0]
    torch.testing.assert_close(input_of(found, photo), expected)
    model.resnet.save_pretrained(tmp_path / "saved")
    with pytest.raises(ValueError, match="not a trained classifier"):
        load_classifier(tmp_path / "saved")
