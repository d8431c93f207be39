from dataclasses import replace

import pytest
import torch

from helpers import MEAN, STD, as_uint8, classifier, pictures
from vita_aug import VitaTransform, load_translator
from vita_aug.randomness import Stream
from vita_aug.translators import Architecture, Translator
from vita_aug.translators.training import loop as training
from vita_aug.translators.training.gan import Gan
from vita_aug.translators.training.pairs import VicinalSet
from vita_aug.translators.training.settings import TrainingSettings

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
    return VicinalSet(IMAGES, load_translator("unet.cifar10").perturbations)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_learns(variant, data, device):
    settings, x = VARIANTS[variant], pictures(8, 3, 16, 16, seed=1)
    before, state = Translator(settings.architecture), torch.get_rng_state()
    after = training.train_translator(data, settings, device=device)
    assert torch.equal(torch.get_rng_state(), state)
    assert (after(x) - x).abs().mean() < 0.5 * (before(x) - x).abs().mean()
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
    assert len(list((tmp_path / "samples").glob("*.png"))) == 3
    with pytest.raises(ValueError, match="steps was 6, now 7"):
        training.train_translator(data, replace(settings, steps=7), work=tmp_path)


def test_attacked_images_are_paired_with_their_own_perturbations():
    data = VicinalSet.from_attacks(IMAGES, classifier(), 8, mean=MEAN, std=STD)
    assert 6 <= len(data.perturbations) <= 8
    pixels, transferred, vicinal = data.draw(16, 1.0, Stream(0).draws(16, torch.device("cpu")))
    stored = data.perturbations.levels * data.perturbations.scales.view(-1, 1, 1, 1)
    examples = (data.attacked / 255 + stored).clamp(0, 1).flatten(1)
    assert torch.cdist(vicinal[8:].flatten(1), examples, p=torch.inf).amin(1).max() < 1e-6
    assert not torch.equal(transferred, pixels)
