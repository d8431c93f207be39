"""Both directions, with the real client against a loopback server."""

import pytest
import torch
from huggingface_hub import constants
from huggingface_hub.utils import _http

from helpers import pictures
from vita_aug import Translator, VitaTransform, load_translator
from vita_aug.cli import main
from vita_aug.translators import Architecture


def test_push_makes_one_commit_that_loads_back(hub):
    assert main(["push", "unet.cifar10", "org/repo"]) == 0
    (files,) = hub.commits["org/repo"].values()
    assert set(files) == {"config.json", "model.safetensors", "README.md", "preview.png"}
    assert b"Krizhevsky" in files["README.md"]
    x = pictures()
    assert torch.equal(VitaTransform("hf-hub:org/repo", seed=0)(x), VitaTransform(seed=0)(x))


def test_a_revision_pins_a_commit(hub):
    first = Translator(Architecture(width=2)).push_to_hub("org/repo").split("/")[-1]
    Translator(Architecture(width=3)).push_to_hub("org/repo")
    assert load_translator("hf-hub:org/repo").architecture.width == 3
    assert load_translator(f"hf-hub:org/repo@{first}").architecture.width == 2


def test_offline_a_warm_cache_loads_and_a_cold_one_says_so(hub, monkeypatch):
    for name in ("org/warm", "org/cold"):
        Translator(Architecture(width=2)).push_to_hub(name)
    load_translator("hf-hub:org/warm")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load_translator("hf-hub:org/warm").architecture.width == 2
    with pytest.raises(ConnectionError, match=r"org/cold.*HF_HUB_OFFLINE"):
        load_translator("hf-hub:org/cold")


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("org/absent", "no repository org/absent.*hf auth login"),
        ("org/gated", "org/gated is gated"),
        ("org/pickled@v9", "no revision 'v9'"),
        ("org/pickled", "org/pickled has no model.safetensors"),
        ("org/other", "org/other/config.json is not valid"),
        ("a/b/c", "org/repo"),
    ],
)
def test_failures_name_the_repository(hub, reference, message):
    hub.gated.add("org/gated")
    hub.commits["org/pickled"] = {"a" * 40: {"config.json": b"{}", "pytorch_model.bin": b"x"}}
    hub.commits["org/other"] = {"b" * 40: {"config.json": b"{}", "model.safetensors": b"x"}}
    with pytest.raises((OSError, ValueError), match=message):
        load_translator(f"hf-hub:{reference}")


def test_pushing_without_rights_says_to_log_in(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "wrong")
    with pytest.raises(PermissionError, match=r"org/repo.*hf auth login"):
        Translator(Architecture(width=2)).push_to_hub("org/repo")


def test_a_private_push_never_publishes(hub, capsys):
    translator = Translator(Architecture(width=2))
    for _ in range(2):
        translator.push_to_hub("org/secret", private=True)
    assert hub.private == {"org/secret"}
    hub.commits["org/open"], hub.large_files = {}, {}
    assert main(["push", "unet.cifar10", "org/open", "--private"]) == 1
    assert "org/open exists and is public" in capsys.readouterr().err
    assert not hub.commits["org/open"]
    assert not hub.large_files


@pytest.mark.parametrize(
    "files",
    [
        {"config.json": b'{"format_version": 1}', "model.safetensors": b"x"},
        {"model.safetensors": b"x"},
        {"pytorch_model.bin": b"x"},
        {"README.md": b"---\nlicense: mit\n---\n# My classifier"},
    ],
)
def test_a_push_never_overwrites_other_work(hub, files):
    hub.commits["org/repo"] = {"a" * 40: files}
    with pytest.raises(FileExistsError, match="org/repo holds something other"):
        Translator(Architecture(width=2)).push_to_hub("org/repo")
    assert hub.commits["org/repo"] == {"a" * 40: files}


def test_a_blank_repository_is_filled_and_keeps_its_licence(hub):
    blank = {".gitattributes": b"", "README.md": b"---\nlicense: mit\n---\n"}
    hub.commits["org/repo"] = {"a" * 40: blank}
    commit = Translator(Architecture(width=2)).push_to_hub("org/repo").split("/")[-1]
    assert hub.commits["org/repo"][commit]["README.md"].startswith(b"---\nlicense: mit\nlibrary")


@pytest.mark.parametrize("trouble", ["down", "offline", 200, 503])
@pytest.mark.parametrize("translator", ["unet.cifar10", "hf-hub:org/repo"])
def test_an_unreachable_hub_gets_one_line(hub, capsys, monkeypatch, translator, trouble):
    if trouble == "down":
        hub.shutdown()
        hub.server_close()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", trouble == "offline")
    hub.page = trouble if isinstance(trouble, int) else None
    monkeypatch.setattr(_http.time, "sleep", lambda seconds: None)
    assert main(["push", translator, "org/repo"]) == 1
    assert "out of reach" in capsys.readouterr().err.splitlines()[-1]
