"""Each example for a training stack, against the real library."""

import importlib
import os
import re
from statistics import fmean

import lightning
import pytest
import torch
from torch.utils.data import DataLoader

import demo
from helpers import ROOT, classifier, labels_for, pictures, run_python
from vita_aug import MultiSourceBatch
from with_lightning import Classifier

STACKS = [path.stem for path in sorted((ROOT / "examples").glob("with_*.py"))]
CHANCE = 90
TORCHRUN = ("-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [name for name in STACKS if name != "with_ddp"])
def test_the_example_learns(name):
    assert importlib.import_module(name).main() < CHANCE / 2


@pytest.mark.parametrize(
    "name", [path.stem for path in sorted((ROOT / "examples").glob("for_*.py"))]
)
def test_the_tasks_example_learns(name):
    losses = importlib.import_module(name).main()
    assert fmean(losses[-5:]) < 0.7 * fmean(losses[:5])


def on_two_ranks(*arguments):
    path = os.pathsep.join([str(ROOT / "examples"), os.environ.get("PYTHONPATH", "")])
    options = {"PYTHONPATH": path, "CUDA_VISIBLE_DEVICES": ""}
    return run_python(*TORCHRUN, "--nproc-per-node", 2, *arguments, **options)


def test_two_ranks_draw_differently_and_end_with_equal_weights():
    output = on_two_ranks(ROOT / "tests" / "two_ranks.py")
    assert float(re.search(r"test error: ([\d.]+)", output)[1]) < CHANCE / 2


def test_the_training_command_under_torchrun(image_folder, tmp_path):
    on_two_ranks(ROOT / "examples" / "train.py", "--data", image_folder, "--epochs", 2, "--live")
    assert len(list(tmp_path.glob("runs/*/*/result.json"))) == 1


def test_lightning_resumes_in_mixed_precision(tmp_path):
    loader = DataLoader(torch.utils.data.Subset(demo.Digits(), range(48)), 8)

    def fit(epochs, resume=None):
        torch.manual_seed(0)
        module = Classifier()
        trainer = lightning.Trainer(
            max_epochs=epochs, precision="bf16-mixed", accelerator="cpu", logger=False
        )
        trainer.fit(module, loader, loader, ckpt_path=resume)
        assert trainer.callback_metrics["views"] == 1
        trainer.save_checkpoint(tmp_path / f"{epochs}.ckpt")
        return module.state_dict()

    fit(1)
    torch.testing.assert_close(fit(2, tmp_path / "1.ckpt"), fit(2), rtol=0, atol=0)


def test_accelerates_mixed_precision_model_is_attacked_in_place():
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    AcceleratorState._reset_state(reset_partial_state=True)
    try:
        model = Accelerator(mixed_precision="bf16", cpu=True).prepare(classifier())
        x = pictures()
        batch = MultiSourceBatch(model=model, recipe="paper")(x, labels_for(x))
        batch.loss(model(batch.images)).backward()
        assert all(weight.grad.isfinite().all() for weight in model.parameters())
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
