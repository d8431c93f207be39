from dataclasses import replace

import pytest
import torch

from helpers import MEAN, STD, as_uint8, classifier, pictures
from vita_aug import VitaTransform, load_translator
from vita_aug.randomness import Stream
from vita_aug.translators import Architecture
from vita_aug.translators.training import loop as training
from vita_aug.translators.training.gan import Gan
from vita_aug.translators.training.pairs import VicinalSet
from vita_aug.translators.training.settings import TrainingSettings
from vita_aug.translators.training.verdict import judge

IMAGES = as_uint8(pictures(32, 3, 16, 16))
SMALL = TrainingSettings(
    Architecture(width=8, depth=2), steps=150, batch_size=8, learning_rate=2e-3
)
VARIANTS = {
    "pix2pix": SMALL,
    "lsgan": replace(SMALL, gan_loss="lsgan"),
    "wgan-gp": replace(SMALL, gan_loss="wgan-gp"),
    "plain": replace(SMALL, discriminator="plain", gan_loss="wgan-gp"),
    "resnet": replace(SMALL, architecture=Architecture("resnet", 8, 1)),
    "bicycle": replace(SMALL, architecture=Architecture(width=8, depth=2, latent=2)),
}


@pytest.fixture(scope="module")
def data():
    return VicinalSet.from_bundled(IMAGES)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_learns(variant, data, device):
    settings, x = VARIANTS[variant], pictures(8, 3, 16, 16, seed=1)
    state = torch.get_rng_state()
    after = training.train_translator(data, settings, device=device)
    assert torch.equal(torch.get_rng_state(), state)
    # Returning the input scores 1, and a flat grey, as an untrained network gives, about 1.5.
    noisy = (x + 0.15 * torch.randn_like(x)).clamp(0, 1)
    assert (after(noisy) - x).abs().mean() / (noisy - x).abs().mean() < 0.75
    assert torch.equal(after(x), after(x)) == (variant != "bicycle")
    assert torch.equal(VitaTransform(after, seed=0)(x), VitaTransform(after, seed=0)(x))


def test_a_resumed_run_equals_an_unbroken_one(data, tmp_path, monkeypatch):
    settings, cpu = replace(SMALL, steps=6), torch.device("cpu")
    unbroken = training.train_translator(data, settings, device=cpu)
    update, calls = Gan.update, []

    def interrupted_once(*arguments):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(training, "STEPS_BETWEEN_CHECKPOINTS", 2)
    monkeypatch.setattr(Gan, "update", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        training.train_translator(data, settings, work=tmp_path, device=cpu)
    resumed = training.train_translator(data, settings, work=tmp_path, device=cpu)
    assert len(calls) == 4 + 4
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    assert [path.name for path in tmp_path.iterdir()] == ["translator.pt"]

    longer = training.train_translator(data, replace(settings, steps=9), work=tmp_path, device=cpu)
    assert len(calls) == 4 + 4 + 3
    assert not torch.equal(*(next(each.parameters()) for each in (longer, resumed)))
    with pytest.raises(ValueError, match="has had 9 steps"):
        training.train_translator(data, settings, work=tmp_path)
    with pytest.raises(ValueError, match="seed was 0, now 1"):
        training.train_translator(data, replace(settings, steps=9, seed=1), work=tmp_path)


def test_attacked_images_are_paired_with_their_own_perturbations():
    data = VicinalSet.from_attacks(IMAGES, classifier(), 8, mean=MEAN, std=STD)
    assert 6 <= len(data.perturbations) <= 8
    pixels, transferred, vicinal = data.draw(16, 1.0, Stream(0).draws(16, torch.device("cpu")))
    stored = data.perturbations.levels * data.perturbations.scales.view(-1, 1, 1, 1)
    examples = (data.attacked / 255 + stored).clamp(0, 1).flatten(1)
    assert torch.cdist(vicinal[8:].flatten(1), examples, p=torch.inf).amin(1).max() < 1e-6
    assert not torch.equal(transferred, pixels)


def test_stored_perturbations_do_not_show_the_attacked_page():
    page = (pictures(1, 1, 32, 32) > 0.5).expand(8, 3, -1, -1)
    data = VicinalSet.from_attacks(as_uint8(page.float()), classifier(), 16)
    exact, shared = (
        training.train_translator(
            data, replace(SMALL, steps=1), keep_perturbations=keep
        ).perturbations.values()
        for keep in (True, False)
    )

    def likeness(values):
        pairs = torch.cat([page[:1].flatten(1).float(), values.flatten(1)])
        return pairs.corrcoef()[0, 1:].mean().abs()

    assert likeness(exact) > 0.4
    assert likeness(shared) < 0.1
    lengths = [each.flatten(1).norm(dim=1) for each in (shared, exact)]
    torch.testing.assert_close(*lengths, rtol=0.01, atol=0)


def test_the_verdict_names_the_better_translator(data):
    images = as_uint8(pictures(12, seed=2))
    bundled, spoilt = load_translator("unet.cifar10"), load_translator("unet.cifar10")
    spoilt.register_forward_hook(lambda module, inputs, output: output + 0.2)
    worse = judge(spoilt, images, data)
    assert "0 of 12 images. The bundled unet.cifar10 is better" in str(worse)
    assert "could be chance" in str(judge(bundled, images, data))
    assert "could be chance" in str(judge(spoilt, images[:3], data))
    swapped = {"yours": worse.distances["unet.cifar10"], "unet.cifar10": worse.distances["yours"]}
    assert "12 of 12 images. It restores them better" in str(replace(worse, distances=swapped))
