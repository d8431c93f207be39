"""Times everything else that users call, each beside a peer or the least that it could cost."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import foolbox
import kornia
import numpy as np
import torch
from timm.loss import JsdCrossEntropy
from torch.nn import functional as F
from torch.utils.data import default_collate
from torchvision.transforms.v2 import functional as TF

from classifiers import build_classifier
from timing import describe_machine, print_table, seconds_per_call
from vita_aug import MultiSourceBatch, VitaTransform, jsd_loss, load_translator
from vita_aug.evaluation import TEST_CORRUPTIONS, evaluate
from vita_aug.policies import HardestOf, LearnedPolicy, RandomPolicy
from vita_aug.translators.training.loop import train_translator
from vita_aug.translators.training.pairs import VicinalSet
from vita_aug.translators.training.settings import TrainingSettings
from workloads import AUGMIX, augmix, batch

FIRST_CALL = "import torch; x = torch.zeros(8, 3, 32, 32).byte(); "


def in_new_process(code: str):
    return partial(subprocess.run, [sys.executable, "-c", code], check=True)


def start_up():
    peer = "from torchvision.transforms import v2"
    yield "import, beside torchvision's", in_new_process("import vita_aug"), in_new_process(peer)
    yield (
        "import and first call, beside AugMix",
        in_new_process(FIRST_CALL + "import vita_aug; vita_aug.VitaTransform()(x)"),
        in_new_process(FIRST_CALL + peer + "; v2.AugMix()(x)"),
    )


def small_calls():
    vita = VitaTransform()
    for height, width in ((32, 32), (200, 240)):
        x, y = batch(48, height, width)
        size, samples = f"{height}x{width}", list(zip(x, y.tolist(), strict=True))
        yield f"one {size} tensor, beside AugMix", partial(vita, x[0]), partial(AUGMIX, x[0])
        image = TF.to_pil_image(x[0])
        yield f"one {size} PIL image, beside AugMix", partial(vita, image), partial(AUGMIX, image)
        yield (
            f"a `collate_fn` on 48 of {size}, beside AugMix",
            lambda samples=samples: vita(default_collate(samples)),
            lambda samples=samples: augmix(default_collate(samples)[0]),
        )


def policies():
    # kornia's time depends on the two operations that it draws, so it takes many calls to settle.
    x, peer = batch(128, 32, 32)[0] / 255, kornia.augmentation.auto.RandAugment(n=2, m=9)

    def repeated(transform):
        return lambda: [transform(x).shape for _ in range(500)]

    name = "500 calls of `RandomPolicy` on 128 floats of 32x32, beside kornia's RandAugment"
    yield name, repeated(RandomPolicy()), repeated(peer)


def with_a_model():
    model, (x, y) = build_classifier("pilot", 10).eval(), batch(96, 40, 40)
    x, learned = x / 255, LearnedPolicy()
    yield (
        "`LearnedPolicy` and its update on 96 of 40x40, beside `RandomPolicy`",
        lambda: learned.update(learned(x)[:, 0, 0, 0]),
        partial(RandomPolicy(), x),
    )
    yield (
        "`HardestOf(4)` on those, beside its four forward passes alone",
        partial(HardestOf(4, model), x, y),
        torch.no_grad()(lambda: [model(x) for _ in range(4)]),
    )
    peer = foolbox.attacks.LinfPGD(abs_stepsize=0.007, steps=10)
    yield (
        'The `"trades"` recipe on those, beside ten steps of foolbox\'s PGD',
        partial(MultiSourceBatch(model=model, recipe="trades"), x, y),
        partial(peer.run, foolbox.PyTorchModel(model, (0, 1), "cpu"), x, y, epsilon=0.031),
    )


def losses():
    for count in (32, 1024):
        logits = torch.randn(3 * count, 1000, requires_grad=True)
        labels, peer = torch.randint(1000, (count,)), JsdCrossEntropy(3, smoothing=0)

        def ours(logits=logits, labels=labels):
            views = logits.chunk(3)
            (F.cross_entropy(views[0], labels) + 12 * jsd_loss(*views)).backward()

        def theirs(logits=logits, labels=labels, peer=peer):
            peer(logits, labels).backward()

        yield f"`jsd_loss` and its gradient on {count} x 1,000, beside timm's", ours, theirs


def long_jobs():
    model, (x, y) = build_classifier("pilot", 10).eval(), batch(640, 32, 32)
    data = VicinalSet(x, load_translator("unet.cifar10").perturbations)
    yield (
        "20 steps of translator training, beside 20 of the pilot classifier",
        partial(train_translator, data, TrainingSettings(steps=20), device=torch.device("cpu")),
        lambda: [model(part / 255).sum().backward() for part in x.split(32)],
    )
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "labels.npy"), y.numpy())
        np.save(Path(folder, f"{TEST_CORRUPTIONS[0]}.npy"), x.permute(0, 2, 3, 1).numpy())
        yield (
            "`evaluate`, beside the model's forward passes alone",
            partial(evaluate, model, folder, corruptions=TEST_CORRUPTIONS[:1]),
            torch.no_grad()(lambda: [model(part / 255) for part in x.split(128)]),
        )


if __name__ == "__main__":
    print(describe_machine(torch.device("cpu"), ["torch", "torchvision", "timm"]))
    rows = []
    for cases in (start_up, small_calls, policies, with_a_model, losses, long_jobs):
        for name, ours, peer in cases():
            times = seconds_per_call({"ours": ours, "peer": peer}, rounds=3)
            ratio = times["ours"] / times["peer"]
            rows.append([name, *(f"{time * 1e3:,.2f}" for time in times.values()), f"{ratio:.2f}"])
    print_table("Milliseconds on the CPU", ["", "ours", "peer", "ours / peer"], rows)
