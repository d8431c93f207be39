import json
import pathlib
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from helpers import ROOT, pictures
from vita_aug import Translator, VitaTransform, list_translators, load_translator
from vita_aug.translators import Architecture
from vita_aug.translators.loading import BUNDLED

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "translator")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (config if "format_version" in changes else config["architecture"]).update(changes)
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize("name", list_translators())
def test_bundled_translators_are_small_and_frozen(name, device):
    assert sum(path.stat().st_size for path in (BUNDLED / name).iterdir()) <= 4e6
    translator = load_translator(name).to(device)
    assert not translator.training
    assert not any(weight.requires_grad for weight in translator.parameters())


@pytest.mark.parametrize("name", ["unet.cifar10", "unet.photos"])
def test_those_for_a_size_have_perturbations_and_undo_noise(name, device):
    translator = load_translator(name).to(device)
    assert (translator.perturbations.scales > 0).all()
    side = 32 * translator.architecture.stride
    clean = pictures(4, 3, side, side).to(device)
    noisy = (clean + 0.1 * torch.randn_like(clean)).clamp(0, 1)
    assert (translator(noisy) - clean).abs().mean() < 0.7 * (noisy - clean).abs().mean()


@pytest.mark.parametrize("shape", [(2, 3, 33, 47), (1, 1, 28, 28), (1, 3, 1, 1), (0, 3, 8, 8)])
@pytest.mark.parametrize(
    "architecture",
    [Architecture(), Architecture(stride=6, depth=1, latent=2), Architecture("resnet", latent=2)],
)
def test_any_size_and_range(architecture, shape):
    output = Translator(architecture)(torch.rand(shape, dtype=torch.float64))
    assert (output.shape, output.dtype) == (shape, torch.float64)
    assert ((output >= 0) & (output <= 1)).all()


def test_a_format_1_folder_still_gives_its_output():
    translator, expected = load_translator(FORMAT_1), load_file(f"{FORMAT_1}-expected.safetensors")
    torch.testing.assert_close(translator(expected["input"]), expected["output"])
    stored = translator.perturbations
    torch.testing.assert_close(stored.levels * stored.scales.view(-1, 1, 1, 1), expected["stored"])
    assert translator.about == {"data": "None: the weights are random."}


def test_saving_round_trips_even_channels_last(tmp_path):
    translator = load_translator("unet.cifar10").to(memory_format=torch.channels_last)
    for _ in range(2):
        translator.save_pretrained(tmp_path / "new" / "folder")
    loaded = load_translator(str(tmp_path / "new" / "folder"))
    torch.testing.assert_close(loaded.state_dict(), translator.state_dict(), rtol=0, atol=0)
    x = pictures()
    assert torch.equal(VitaTransform(loaded, seed=0)(x), VitaTransform(seed=0)(x))
    assert loaded.about == translator.about


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
def test_a_failed_save_leaves_the_old_folder(folder, monkeypatch, method):
    before, real = contents(folder), getattr(pathlib.Path, method)

    def fail_on_the_config(path, argument):
        if path.name == "config.json":
            raise OSError("disk full")
        return real(path, argument)

    monkeypatch.setattr(pathlib.Path, method, fail_on_the_config)
    with pytest.raises(OSError, match="disk full"):
        Translator(Architecture()).save_pretrained(folder)
    assert contents(folder) == before


def test_saving_never_overwrites_other_work(tmp_path):
    (tmp_path / "README.md").write_text("my project")
    with pytest.raises(FileExistsError, match="README"):
        Translator(Architecture()).save_pretrained(tmp_path)
    assert contents(tmp_path) == {"README.md": b"my project"}


def test_users_text_stays_text_in_the_card(tmp_path):
    about = {"data": "x\n```\n# <script>"}
    Translator(Architecture(), about=about).save_pretrained(tmp_path)
    lines = (tmp_path / "README.md").read_text().splitlines()
    assert sum(line.lstrip().startswith("```") for line in lines) == 4
    assert not any(line.startswith("# <") for line in lines)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(folder, encoding):
    config = folder / "config.json"
    config.write_text(config.read_text(), encoding=encoding, newline="\r\n")
    load_translator(folder).save_pretrained(folder)
    assert load_translator(folder).architecture == load_translator(FORMAT_1).architecture


def change_weights(folder, change):
    tensors = load_file(FORMAT_1 / "model.safetensors")
    change(tensors)
    save_file(tensors, folder / "model.safetensors")


BIAS = "network.down.0.bias"
DAMAGE = {
    "config.json is in format 2.*Upgrade": lambda f: edit_config(f, format_version=2),
    "config.json.*width": lambda f: edit_config(f, width=10**9),
    "config.json.*os.system": lambda f: edit_config(f, name="os.system"),
    "config.json is not valid": lambda f: (f / "config.json").write_text("{"),
    "no format_version": lambda f: (f / "config.json").write_text("{}"),
    "size mismatch": lambda f: edit_config(f, width=5),
    "has no model.safetensors": lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"),
    "model.safetensors is damaged": lambda f: (f / "model.safetensors").write_bytes(b"cut"),
    "Missing key": lambda f: change_weights(f, lambda t: t.pop(BIAS)),
    "Unexpected key": lambda f: change_weights(f, lambda t: t.update(extra=torch.zeros(1))),
    "NaN": lambda f: change_weights(f, lambda t: t.update({BIAS: t[BIAS] * torch.nan})),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(folder, message):
    DAMAGE[message](folder)
    with pytest.raises((ValueError, FileNotFoundError), match=message) as raised:
        load_translator(folder)
    assert str(folder) in str(raised.value)
