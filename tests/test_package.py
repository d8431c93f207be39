"""The package as users install and import it."""

import shutil
import subprocess

import pytest

from helpers import ROOT, run_python

PIP = ("-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
USE = """
import pathlib, torch, vita_aug
x = torch.rand(4, 3, 32, 32)
assert not torch.equal(vita_aug.VitaTransform()(x), x)
assert vita_aug.MultiSourceBatch()(torch.rand(2, 3, 200, 200), torch.arange(2)).views == 3
assert pathlib.Path(vita_aug.__file__).with_name("py.typed").exists()
print(vita_aug.__file__)
"""
IMPORT = """
import logging, os, random, sys, warnings, numpy, torch
def state():
    return (torch.get_rng_state().tolist(), random.getstate(), numpy.random.get_state()[1].tolist(),
            torch.get_default_dtype(), torch.get_num_threads(), torch.is_grad_enabled(),
            torch.backends.cudnn.benchmark, torch.get_float32_matmul_precision(), dict(os.environ),
            list(warnings.filters), list(logging.root.handlers), torch.cuda.is_initialized())
before = state()
import vita_aug
assert state() == before
print(*sys.modules)
"""


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_installs_and_runs_offline_outside_the_checkout(route, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("vita_aug", "examples", "tests"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if route == "wheel":
        run_python(*PIP, "wheel", *OFFLINE, "-w", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
        for command in ("init", "add .", f"{identity} commit -m test"):
            subprocess.run(["git", *command.split()], cwd=source, check=True, capture_output=True)
        requirement = f"git+{source.as_uri()}"
    run_python(*PIP, "install", *OFFLINE, "--target", site, requirement)
    assert not (site / "tests").exists()
    assert str(site) in run_python("-c", USE, cwd=tmp_path, PYTHONPATH=str(site))


def test_importing_changes_no_global_state_and_loads_only_the_transforms():
    loaded = set(run_python("-c", IMPORT).split())
    on_top = {"vita_aug.cli", "vita_aug.evaluation", "vita_aug.translators.training"}
    assert not loaded & {*on_top, "huggingface_hub", "torchvision"}
