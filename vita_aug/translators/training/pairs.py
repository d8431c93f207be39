"""What a translator learns from: images, their vicinal samples, and transferred differences."""

from dataclasses import dataclass

import torch
from torch import nn
from tqdm.auto import tqdm

from ...attacks import PAPER_ATTACKS, attack
from ...attacks.perturbations import sample_perturbations
from ...edge.normalization import Normalization, Statistic
from ...files.perturbations import Perturbations
from ...operations.catalogue import PAPER_OPERATIONS
from ...precision import device_of, fast_autocast
from ...randomness import Draws
from ...recipes import Recipe
from ...sources.base import Scene, Source
from ...sources.difference import Difference
from ...sources.placement import Placement
from ...sources.weak import weak_differences_
from ...views import Sampler
from ..loading import bundled_for_size, load_translator
from .census import Images, checksum

PIXELS_PER_ATTACK = 2**18
# Those of the first release's perturbations. They stay, so that a run outlives an upgrade.
_BUNDLED_CHECKSUMS = {"unet.cifar10": "983d0626", "unet.photos": "e53e8c67"}


def take(images: Images, rows: torch.Tensor) -> torch.Tensor:
    if isinstance(images, torch.Tensor):
        return images[rows.to(images.device)]
    return torch.stack([images[row] for row in rows.tolist()])


@dataclass
class VicinalSet:
    images: Images
    perturbations: Perturbations
    attacked: torch.Tensor | None = None
    """The image that each perturbation was made for, if they came from these images."""
    attack_checksum: str | None = None
    """Of what went into the attacks. On a GPU, what comes out of them varies from run to run."""

    @classmethod
    def from_bundled(cls, images: Images) -> VicinalSet:
        """With the perturbations of the bundled translator for these images' size."""
        name = bundled_for_size(*images[0].shape[1:])
        perturbations = load_translator(name).perturbations
        assert perturbations is not None
        return cls(images, perturbations, attack_checksum=_BUNDLED_CHECKSUMS[name])

    @classmethod
    def from_attacks(
        cls,
        images: Images,
        model: nn.Module,
        count: int,
        *,
        mean: Statistic = None,
        std: Statistic = None,
        seed: int = 0,
    ) -> VicinalSet:
        """Attacks `count` images, an eighth with each of the paper's attacks. Keeps successes."""
        device = device_of(model)
        order = torch.randperm(len(images), generator=torch.Generator().manual_seed(seed))
        rows = order[torch.arange(count) % len(order)]
        at_once = max(PIXELS_PER_ATTACK // images[0][0].numel(), 1)
        jobs = [
            (name, part)
            for name, share in zip(PAPER_ATTACKS, rows.chunk(len(PAPER_ATTACKS)), strict=False)
            for part in share.split(at_once)
        ]
        normalization = Normalization.of(mean, std)
        attacked, differences = [], []
        for number, (name, part) in enumerate(tqdm(jobs, "attacking", unit="batch")):
            attacked.append(take(images, part))
            pixels = attacked[-1].to(device) / 255
            inputs = normalization.apply(pixels)
            with fast_autocast(device):
                changed = attack(name, model, inputs, mean=mean, std=std, seed=seed + number)
            differences.append((normalization.undo(changed) - pixels).cpu())
        perturbations = Perturbations.quantize(torch.cat(differences))
        worked = perturbations.scales > 1e-6  # a failure leaves only rounding error
        if not worked.any():
            raise ValueError("No attack changed any image: the model gives no usable gradient.")
        given = torch.tensor([count, seed, *normalization.mean, *normalization.std])
        inputs_sum = checksum([given, *model.parameters()])
        return cls(images, perturbations[worked], torch.cat(attacked).cpu()[worked], inputs_sum)

    def identity(self) -> dict[str, object]:
        """What must be the same for a run to be resumed, beside the images themselves."""
        return {
            "size": tuple(self.images[0].shape[1:]),
            "the attacks' checksum": self.attack_checksum or checksum([self.perturbations.scales]),
        }

    def draw(
        self, count: int, strength: float, draws: Draws
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Images, each plus another's difference, and each one's own vicinal sample.

        Half of the differences and half of the vicinal samples are weak; the rest are adversarial.
        """
        device, half = draws.device, count // 2
        plain = (
            take(self.images, draws.below(len(self.images), count - half).cpu()).to(device) / 255
        )
        weak = weak_differences_(plain.clone(), PAPER_OPERATIONS, draws)
        if self.attacked is None:
            others = take(self.images, draws.below(len(self.images), half).cpu())
            adversarial = sample_perturbations(self.perturbations, others.shape, draws)
        else:
            rows = draws.below(len(self.attacked), half)
            others, adversarial = self.attacked[rows.cpu()], self.perturbations[rows].values()
        pixels = torch.cat([plain, others.to(device) / 255])
        vicinal = (pixels + torch.cat([weak, adversarial])).clamp_(0, 1)
        return pixels, self.transfer(pixels, strength, draws), vicinal

    def transfer(self, pixels: torch.Tensor, strength: float, draws: Draws) -> torch.Tensor:
        """Each image plus another's difference, weak for half and adversarial for the rest."""
        stage = tuple(
            Difference(source, 0.5, (strength, strength))
            for source in (Source.WEAK, Source.ADVERSARIAL)
        )
        recipe = Recipe((stage,), translation=None, samples=1, clean_view=False)
        sampler = Sampler(Scene(pixels, draws, Placement(stored=self.perturbations)), recipe)
        return sampler.views()
