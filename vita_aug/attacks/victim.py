"""The model under attack: queried in pixel units, and left exactly as it was."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import torch
from torch import nn
from torch.nn import functional as F

from ..edge.labels import Labels, logits_of
from ..edge.normalization import Normalization

type Loss = Callable[[torch.Tensor, Labels], torch.Tensor]


def classification_loss(logits: torch.Tensor, labels: Labels) -> torch.Tensor:
    return labels.meet(logits).ascent()


def hard_margin(logits: torch.Tensor, labels: Labels) -> torch.Tensor:
    """Above zero once an image is misclassified."""
    return labels.meet(logits).margins().reshape(len(logits), -1).amax(1)


def autocast_dtype(device: torch.device) -> torch.dtype | None:
    """The precision of the autocast block that the caller is in, if any."""
    if torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type):
        return torch.get_autocast_dtype(device.type)
    return None


def _unwrapped(model: nn.Module) -> nn.Module:
    """Without the wrappers of torch.compile, Fabric and DDP, which expect a training step."""
    if isinstance(model, nn.parallel.DistributedDataParallel):
        return _unwrapped(model.module)
    inner = model._modules.get("_orig_mod") or model._modules.get("_original_module")
    return model if inner is None else _unwrapped(inner)


@dataclass
class Victim:
    model: nn.Module
    normalization: Normalization = field(default_factory=Normalization)
    autocast: torch.dtype | None = None
    """The precision that the user chose, where their autocast block has since been left."""
    white: float | torch.Tensor | None = None
    """What a pixel of 1 is to the model, if not 1."""

    def __post_init__(self) -> None:
        if not isinstance(self.model, nn.Module):
            raise TypeError(f"model must be an nn.Module, got {type(self.model).__name__}.")

    @contextmanager
    def borrowed(self, device: torch.device) -> Iterator[None]:
        """Eval mode, frozen weights and scratch buffers. Every query must be made inside this."""
        model = _unwrapped(self.model)
        with ExitStack() as stack:
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.no_grad())
            for module in model.modules():
                # The flag alone, because an overridden train() may do more, such as merge weights.
                stack.callback(setattr, module, "training", module.training)
                module.training = False
                # Quantisation's observers write to their buffers in eval mode too.
                for name, buffer in list(module._buffers.items()):
                    if buffer is not None and not nn.parameter.is_lazy(buffer):
                        stack.callback(module._buffers.__setitem__, name, buffer)
                        module._buffers[name] = buffer.clone()
            for weight in model.parameters():
                if weight.requires_grad and not nn.parameter.is_lazy(weight):
                    stack.callback(weight.requires_grad_, True)
                    weight.requires_grad_(False)
            if "torch._dynamo" in sys.modules:  # else nothing has been compiled
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            if dtype := self.autocast or autocast_dtype(device):
                # Casts cached here would be reused by training, with no path back to the weights.
                stack.enter_context(torch.autocast(device.type, dtype, cache_enabled=False))
            yield

    def _dtype(self) -> torch.dtype:
        dtypes = (weight.dtype for weight in self.model.parameters() if weight.is_floating_point())
        return next(dtypes, torch.float32)

    def logits(self, pixels: torch.Tensor) -> torch.Tensor:
        pixels = pixels if self.white is None else pixels * self.white
        inputs = self.normalization.apply(pixels).to(self._dtype())
        return logits_of(_unwrapped(self.model)(inputs))

    def labels_for(self, pixels: torch.Tensor, multi_label: bool = False) -> Labels:
        """Its own predictions, to stand in for labels that are not known."""
        with self.borrowed(pixels.device):
            return Labels.predicted(self.logits(pixels), multi_label)

    def gradient(
        self, pixels: torch.Tensor, labels: Labels, loss: Loss, rescale: bool = True
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each image's loss gradient, at an arbitrary length if `rescale`, and the logits."""
        with torch.enable_grad():
            pixels = pixels.detach().requires_grad_()
            logits = self.logits(pixels)
            if not logits.requires_grad:
                raise RuntimeError(
                    "The model's output has no gradient with respect to its input, so it cannot "
                    "be attacked. Look for no_grad() or detach() in its forward."
                )
            end = logits.detach().requires_grad_()
            (upstream,) = torch.autograd.grad(loss(end, labels).sum(), end)
            if rescale:  # at full size it survives the way back through a half-precision model
                upstream = F.normalize(upstream.reshape(len(end), -1), torch.inf, eps=1e-37)
            # Reentrant activation checkpointing allows no autograd.grad.
            logits.backward(upstream.view_as(logits))
        assert pixels.grad is not None
        return pixels.grad.nan_to_num(0, 0, 0), logits.detach()
