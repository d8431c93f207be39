"""The distribution that `LearnedPolicy` draws from. It stays on the CPU."""

import torch

from .space import CHOICES

# Keeps every choice in play, because what is hard changes as the model learns.
ENTROPY_WEIGHT = 0.05


class Controller:
    """A table of logits for the first choice of a pair, and one for the second."""

    def __init__(self, learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.logits = torch.zeros(2, CHOICES, dtype=torch.float32, device="cpu")

    def choose(self, uniform: torch.Tensor) -> torch.Tensor:
        """`(N, 2)` choices from `(2, N)` uniform numbers."""
        bounds = self.logits.softmax(1).cumsum(1)
        return torch.searchsorted(bounds, uniform).clamp_(max=CHOICES - 1).T

    def reinforce(self, choices: torch.Tensor, losses: torch.Tensor) -> None:
        spread = losses.std(correction=0)
        if not 0 < spread < torch.inf:
            return
        # They sum to zero, so the softmax's own term of the gradient drops out.
        advantages = (losses - losses.mean()) / (spread * len(losses))
        gradient = torch.zeros_like(self.logits).scatter_add_(
            1, choices.T, advantages.expand(2, -1)
        )
        log_p = self.logits.log_softmax(1)
        p = log_p.exp()
        toward_uniform = -p * (log_p - (p * log_p).sum(1, keepdim=True))
        self.logits = self.logits + self.learning_rate * (
            gradient + ENTROPY_WEIGHT * toward_uniform
        )

    def state(self) -> dict[str, torch.Tensor]:
        return {"logits": self.logits.clone()}

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        if "logits" in state:
            self.logits = state["logits"].to("cpu", torch.float32, copy=True)
