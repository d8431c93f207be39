"""The translator's networks, and the configuration that a translator's folder stores."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Architecture:
    """The limits keep a downloaded config from allocating without bound."""

    name: str = "unet"
    width: int = 16
    """Channels after the first layer."""
    depth: int = 3
    """Resolutions in the U-Net, or blocks in the ResNet."""
    stride: int = 2
    """How much the first layer shrinks the image. A large one makes photos cheap."""
    latent: int = 0
    """The size of a random code that varies the output, as in BicycleGAN."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in NETWORKS:
            raise ValueError(f"Unknown architecture {self.name!r}. Choose from {list(NETWORKS)}.")
        limits = {
            "width": range(1, 129),
            "depth": range(1, 6),
            "stride": range(2, 17, 2),
            "latent": range(65),
        }
        for name, allowed in limits.items():
            value = getattr(self, name)
            if type(value) is not int or value not in allowed:
                raise ValueError(f"{name} must be an integer in {allowed}, got {value!r}.")

    def build(self) -> UNet | ResNet:
        return NETWORKS[self.name](self)


class Upsample(nn.Module):
    """A transposed convolution of kernel 2 x `factor`, in a form twice as fast on a CPU."""

    def __init__(self, inputs: int, outputs: int, factor: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs * factor**2, 2, padding=1)
        self.outputs, self.factor = outputs, factor

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        rim = self.factor // 2
        packed = self.conv(features)
        if self.outputs > 3:
            return F.pixel_shuffle(packed, self.factor)[:, :, rim:-rim, rim:-rim]
        # The same shuffle, but straight into planes, which is how images leave.
        phases = packed.unflatten(1, (self.outputs, self.factor, self.factor))
        return phases.permute(0, 1, 4, 2, 5, 3).flatten(4).flatten(2, 3)[:, :, rim:-rim, rim:-rim]


def _code_layer(architecture: Architecture, channels: int) -> nn.Module | None:
    if not architecture.latent:
        return None
    layer = nn.Linear(architecture.latent, channels, bias=False)
    nn.init.normal_(layer.weight, std=0.01)  # at the usual size, the code drowns the image
    return layer


def _activate(
    features: torch.Tensor, from_code: nn.Module | None, code: torch.Tensor | None
) -> torch.Tensor:
    if from_code is not None:
        features = features + from_code(code)[:, :, None, None]
    return F.leaky_relu(features, 0.2, inplace=True)


class UNet(nn.Module):
    """RGB to RGB, both centred on zero, for sides that are a multiple of `self.multiple`."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        depth = architecture.depth
        widths = [3] + [architecture.width * 2 ** min(level, 2) for level in range(depth)]
        strides = [architecture.stride] + [2] * (depth - 1)
        self.multiple, self.widths = architecture.stride * 2 ** (depth - 1), widths[1:]
        self.down = nn.ModuleList(
            nn.Conv2d(widths[level], widths[level + 1], 2 * stride, stride, stride // 2)
            for level, stride in enumerate(strides)
        )
        self.up = nn.ModuleList(
            Upsample(widths[level + 1] * (1 if level == depth - 1 else 2), widths[level], stride)
            for level, stride in reversed(list(enumerate(strides)))
        )
        self.from_code = _code_layer(architecture, widths[1])

    def encode(self, features: torch.Tensor, code: torch.Tensor | None) -> list[torch.Tensor]:
        levels: list[torch.Tensor] = []
        for down in self.down:
            features = _activate(down(features), None if levels else self.from_code, code)
            levels.append(features)
        return levels

    def decode(self, skips: list[torch.Tensor]) -> torch.Tensor:
        features = skips.pop()
        for up in self.up:
            features = up(features)
            if skips:
                features = torch.cat([features.relu_(), skips.pop()], 1)
        return features


class ResNet(nn.Module):
    """Like `UNet`, but residual blocks at one resolution, with no skip from input to output."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, stride = architecture.width, architecture.stride
        self.multiple, self.widths = stride, [width]
        self.down = nn.Conv2d(3, width, 2 * stride, stride, stride // 2)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, width, 3, padding=1),
                nn.ReLU(),
                nn.Conv2d(width, width, 3, padding=1),
            )
            for _ in range(architecture.depth)
        )
        self.up = Upsample(width, 3, stride)
        self.from_code = _code_layer(architecture, width)

    def encode(self, features: torch.Tensor, code: torch.Tensor | None) -> list[torch.Tensor]:
        return [_activate(self.down(features), self.from_code, code)]

    def decode(self, levels: list[torch.Tensor]) -> torch.Tensor:
        (features,) = levels
        for block in self.blocks:
            features = features + block(features)
        return self.up(features)


NETWORKS: dict[str, type[UNet] | type[ResNet]] = {"unet": UNet, "resnet": ResNet}
