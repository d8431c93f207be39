"""One update of a translator and its discriminator: pix2pix, or BicycleGAN with a latent code."""

import torch
from torch import nn
from torch.nn import functional as F

from ...precision import fast_dtype
from ...randomness import Draws
from ..translator import Translator
from .discriminators import DISCRIMINATORS, GAN_LOSSES, pair_encoder
from .settings import TrainingSettings

# Fractions of the L1 weight. At its default of 100, the code's is BicycleGAN's 0.5 (Zhu et al.
# 2017). With more, the translator writes the code into a grid that a 1x1 discriminator cannot see.
KL_WEIGHT, CODE_WEIGHT = 0.001, 0.005


class Gan(nn.Module):
    def __init__(self, settings: TrainingSettings, device: torch.device) -> None:
        super().__init__()
        self.settings, self.loss = settings, GAN_LOSSES[settings.gan_loss]
        latent = settings.architecture.latent
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.translator = Translator(settings.architecture)
            self.discriminator = DISCRIMINATORS[settings.discriminator]()
            self.encoder = pair_encoder(2 * latent) if latent else nn.Identity()
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        generating = [*self.translator.parameters(), *self.encoder.parameters()]
        self.translator_adam, self.discriminator_adam = (
            torch.optim.Adam(weights, betas=(0.5, 0.999), fused=True)
            for weights in (generating, self.discriminator.parameters())
        )
        is_native = fast_dtype(device) == torch.bfloat16  # float16 would need loss scaling
        self.autocast = torch.autocast(device.type, torch.bfloat16, is_native)

    def _on_pair(
        self, network: nn.Module, pixels: torch.Tensor, other: torch.Tensor
    ) -> torch.Tensor:
        pairs = torch.cat([pixels, other], 1).contiguous(memory_format=torch.channels_last)
        with self.autocast:
            return network(pairs - 0.5).float()

    def _score(self, pixels: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
        return self._on_pair(self.discriminator, pixels, candidates)

    def _translate(self, transferred: torch.Tensor, code: torch.Tensor | None) -> torch.Tensor:
        with self.autocast:
            return self.translator.unclamped(transferred, code).float()

    def _generate(
        self, pixels: torch.Tensor, transferred: torch.Tensor, vicinal: torch.Tensor, draws: Draws
    ) -> tuple[list[torch.Tensor], torch.Tensor | float]:
        """Candidates, the first of which should match `vicinal`, and the latent code's losses."""
        latent = self.settings.architecture.latent
        if not latent:
            return [self._translate(transferred, None)], 0.0
        mean, log_variance = self._on_pair(self.encoder, pixels, vicinal).chunk(2, 1)
        noise, code = draws.normal(2, len(pixels), latent)
        rebuilt = self._translate(transferred, mean + (log_variance / 2).exp() * noise)
        sampled = self._translate(transferred, code)
        kl = (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
        # Recovering the code teaches the translator to use it, and leaves the encoder alone.
        self.encoder.requires_grad_(False)
        recovered = self._on_pair(self.encoder, pixels, sampled)[:, :latent]
        self.encoder.requires_grad_(True)
        return [rebuilt, sampled], KL_WEIGHT * kl + CODE_WEIGHT * F.l1_loss(recovered, code)

    def _discriminator_loss(
        self, pixels: torch.Tensor, real: torch.Tensor, fake: torch.Tensor, draws: Draws
    ) -> torch.Tensor:
        loss = self.loss.if_real(self._score(pixels, real)).mean()
        loss = loss + self.loss.if_fake(self._score(pixels, fake)).mean()
        if self.loss.gradient_penalty:
            between = real.lerp(fake, draws.uniform(len(real), 1, 1, 1)).requires_grad_()
            scores = self._score(pixels, between)
            (slopes,) = torch.autograd.grad(scores.sum(), between, create_graph=True)
            # One slope for each score: a pixel's, or a whole image's.
            lengths = (slopes if scores.ndim == 4 else slopes.flatten(1)).norm(dim=1)
            loss = loss + self.loss.gradient_penalty * (lengths - 1).square().mean()
        return loss

    def update(
        self,
        pixels: torch.Tensor,
        transferred: torch.Tensor,
        vicinal: torch.Tensor,
        draws: Draws,
        rate: float,
    ) -> torch.Tensor:
        """Equation 1, plus L1 to the vicinal sample. Returns that L1."""
        fakes, code_loss = self._generate(pixels, transferred, vicinal, draws)
        judging = [
            self._discriminator_loss(pixels, vicinal, fake.detach(), draws) for fake in fakes
        ]
        _descend(self.discriminator_adam, torch.stack(judging).sum(), rate)

        l1 = F.l1_loss(fakes[0], vicinal)
        fooling = sum(self.loss.if_real(self._score(pixels, fake)).mean() for fake in fakes)
        _descend(self.translator_adam, fooling + self.settings.l1_weight * (l1 + code_loss), rate)
        return l1.detach()


def _descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor, rate: float) -> None:
    (group,) = optimiser.param_groups
    group["lr"] = rate
    optimiser.zero_grad()
    loss.backward(inputs=group["params"])
    optimiser.step()
