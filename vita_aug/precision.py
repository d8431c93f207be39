"""Which floating-point type a device computes in fastest."""

import functools

import torch


@functools.cache
def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where `device` has it in hardware, else float32: emulated, it is slower."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        # Without oneDNN, convolutions do not use those instructions.
        has_kernels = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
        if has_kernels and torch.ops.mkldnn._is_mkldnn_bf16_supported():
            return torch.bfloat16
    return torch.float32


def fast_autocast(device: torch.device) -> torch.autocast:
    dtype = fast_dtype(device)
    is_half = dtype != torch.float32
    return torch.autocast(device.type, dtype if is_half else None, enabled=is_half)


def default_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def device_of(model: torch.nn.Module) -> torch.device:
    return next(model.parameters(), torch.empty(0)).device
