"""Whether a new translator does its job better than the bundled one."""

import math
from dataclasses import dataclass

import torch

from ...randomness import Stream
from ..loading import bundled_for_size, load_translator
from ..translator import Translator
from .census import Images
from .pairs import VicinalSet, take

IMAGES_AT_ONCE, DRAWS = 8, 4
CHANCE = 0.05
YOURS, NONE = "yours", "no translator"


@dataclass(frozen=True)
class Verdict:
    bundled: str
    distances: dict[str, torch.Tensor]
    """For each translator, `(2, images)`: the mean gap from the original to its output, in levels
    of 255, given the image with another's difference, and given the original."""
    is_held_out: bool

    @property
    def conclusion(self) -> str:
        """By a two-sided sign test over the images."""
        gains = self.distances[self.bundled][0] - self.distances[YOURS][0]
        wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
        tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1))
        score = f"yours is closer on {wins} of {len(gains)} images"
        if 2 * tail / 2 ** (wins + losses) > CHANCE:
            return f"{score}, which could be chance. Keep the bundled {self.bundled}."
        if wins > losses:
            return f"{score}. It restores them better than the bundled {self.bundled}."
        return f"{score}. The bundled {self.bundled} is better: keep it, or train for more --steps."

    def __str__(self) -> str:
        images = "held-out images" if self.is_held_out else "training images (none was held out)"
        rows = [
            f"{name:16}{changed:20.1f}{clean:10.1f}"
            for name, each in self.distances.items()
            for changed, clean in [each.mean(1).tolist()]
        ]
        return "\n".join(
            [
                f"Mean gap to the original on {images}, in levels of 255:",
                f"{'':16}{'with a difference':>20}{'clean':>10}",
                *rows,
                f"Verdict: {self.conclusion}",
            ]
        )


@torch.no_grad()
def judge(
    translator: Translator, images: Images, data: VicinalSet, is_held_out: bool = True
) -> Verdict:
    """Gives `translator` and the bundled one the same `images`, with the same differences."""
    bundled, stream = bundled_for_size(*images[0].shape[1:]), Stream(0)
    rivals = {NONE: None, bundled: load_translator(bundled), YOURS: translator}
    gaps: dict[str, list[torch.Tensor]] = {name: [] for name in rivals}
    for rows in torch.arange(len(images)).tensor_split(-(-len(images) // IMAGES_AT_ONCE)):
        pixels, draws = take(images, rows).cpu() / 255, stream.draws(len(rows), rows.device)
        inputs = [*(data.transfer(pixels, 1.0, draws) for _ in range(DRAWS)), pixels]
        for name, rival in rivals.items():
            outputs = torch.stack([rival.sample(x, draws) if rival else x for x in inputs])
            each = (outputs - pixels).abs().mean((2, 3, 4)) * 255
            gaps[name].append(torch.stack([each[:-1].mean(0), each[-1]]))
    return Verdict(bundled, {name: torch.cat(each, 1) for name, each in gaps.items()}, is_held_out)
