"""The model under attack: queried in pixel units, and left exactly as it was."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import torch
from torch import nn
from torch.nn import functional as F

from ..losses import logits_of
from ..normalization import Normalization
from ..precision import fast_dtype

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def class_margin(logits: torch.Tensor, classes: torch.Tensor, soft: bool) -> torch.Tensor:
    """How far the other classes' logits, by their logsumexp or maximum, are above this one's."""
    others = logits.scatter(1, classes[:, None], -torch.inf)
    rival = others.logsumexp(1) if soft else others.amax(1)
    return rival - logits.gather(1, classes[:, None])[:, 0]


def classification_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A loss for each image whose gradient points where cross-entropy's does.

    For a certain label, cross-entropy is softplus(margin). Leaving out the softplus keeps the
    direction, and the gradient of a confident model does not underflow.
    """
    if logits.shape[1] == 1 or labels.shape[1:] not in ((), logits.shape[1:]):
        raise ValueError(
            f"Expected labels (N,) or (N, classes) for two or more classes, got labels "
            f"{tuple(labels.shape)} and logits {tuple(logits.shape)}. For yes-or-no outputs, pass "
            "multi_label=True to a transform, or loss= to an attack."
        )
    if labels.ndim == 1:  # an ignored label, such as -100, may take any direction
        return class_margin(logits, labels.long().clamp(min=0), soft=True)
    labels = labels.to(logits.dtype)
    mixed = F.cross_entropy(logits, labels, reduction="none")
    certain = (labels > 0).sum(1) == 1
    return torch.where(certain, class_margin(logits, labels.argmax(1), soft=True), mixed)


def multi_label_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return F.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype), reduction="none")


@dataclass
class Victim:
    model: nn.Module
    normalization: Normalization = field(default_factory=Normalization)
    fast: bool = False
    """Whether a float32 model computes in the device's fastest type, or as the caller has set."""

    def __post_init__(self) -> None:
        if not isinstance(self.model, nn.Module):
            raise TypeError(f"model must be an nn.Module, got {type(self.model).__name__}.")

    @contextmanager
    def borrowed(self, device: torch.device) -> Iterator[None]:
        """Eval mode, with gradients allowed. Every query must be made inside this."""
        with ExitStack() as stack:
            # The flag alone, because an overridden train() may do more, such as merge weights.
            for module in self.model.modules():
                stack.callback(setattr, module, "training", module.training)
                module.training = False
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.no_grad())
            if "torch._dynamo" in sys.modules:  # else nothing has been compiled
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            if torch.amp.is_autocast_available(device.type):
                dtype = torch.get_autocast_dtype(device.type)
                enabled = torch.is_autocast_enabled(device.type)
                if self.fast and self._dtype() == torch.float32 != fast_dtype(device):
                    dtype, enabled = fast_dtype(device), True
                # Casts cached here would be reused by training, with no path back to the weights.
                stack.enter_context(torch.autocast(device.type, dtype, enabled, False))
            yield

    def _dtype(self) -> torch.dtype:
        dtypes = (weight.dtype for weight in self.model.parameters() if weight.is_floating_point())
        return next(dtypes, torch.float32)

    def logits(self, pixels: torch.Tensor) -> torch.Tensor:
        model = getattr(self.model, "_orig_mod", self.model)
        if isinstance(model, nn.parallel.DistributedDataParallel):
            model = model.module  # its own forward would broadcast buffers and expect gradients
        logits = logits_of(model(self.normalization.apply(pixels).to(self._dtype())))
        return logits.to(torch.promote_types(logits.dtype, torch.float32))

    def predictions(self, pixels: torch.Tensor, multi_label: bool = False) -> torch.Tensor:
        """What stands in for labels that are not known."""
        logits = self.logits(pixels)
        return logits > 0 if multi_label else logits.argmax(1)

    def gradient(
        self, pixels: torch.Tensor, labels: torch.Tensor, loss: Loss
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The direction of each image's loss gradient, at an arbitrary length, and the logits."""
        with torch.enable_grad():
            pixels = pixels.detach().requires_grad_()
            logits = self.logits(pixels)
            if not logits.requires_grad:
                raise RuntimeError(
                    "The model's output has no gradient with respect to its input, so it cannot "
                    "be attacked. Look for no_grad() or detach() in its forward."
                )
            (upstream,) = torch.autograd.grad(loss(logits, labels).sum(), logits)
            # At full size it survives the way back through a half-precision model.
            upstream = F.normalize(upstream, torch.inf, dim=-1, eps=1e-37)
            (gradient,) = torch.autograd.grad(logits, pixels, upstream)
        return gradient.nan_to_num(0, 0, 0), logits.detach()
