"""The classifiers that the examples train. Each takes pixels in [0, 1]."""

from collections.abc import Callable

import torch
from torch import nn
from torchvision import models
from torchvision.models.resnet import Bottleneck


class Normalize(nn.Module):
    def __init__(self, mean: torch.Tensor | float = 0.47, std: torch.Tensor | float = 0.25) -> None:
        super().__init__()
        self.mean, self.std = (nn.Buffer(torch.as_tensor(v), persistent=False) for v in (mean, std))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels - self.mean) / self.std


def conv_block(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1
) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def head(channels: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)]


def pilot(classes: int, width: int = 32) -> nn.Module:
    """Six convolutions, 0.29M parameters at width 32: small enough to train on one core."""
    return nn.Sequential(
        *conv_block(3, width, kernel=4, stride=2),
        *conv_block(width, width),
        *conv_block(width, 2 * width, stride=2),
        *conv_block(2 * width, 2 * width),
        *conv_block(2 * width, 4 * width, stride=2),
        *conv_block(4 * width, 4 * width),
        *head(4 * width, classes),
    )


def photo_pilot(classes: int) -> nn.Module:
    """The pilot with a second strided convolution at its start, for photos of 128 pixels."""
    stem = conv_block(3, 16, kernel=4, stride=2) + conv_block(16, 32, kernel=4, stride=2)
    return nn.Sequential(*stem, *pilot(classes)[3:])


def allconv(classes: int) -> nn.Module:
    """All-CNN-C (Springenberg et al. 2015), with batch normalisation."""
    return nn.Sequential(
        *conv_block(3, 96),
        *conv_block(96, 96),
        *conv_block(96, 96, stride=2),
        nn.Dropout(0.5),
        *conv_block(96, 192),
        *conv_block(192, 192),
        *conv_block(192, 192, stride=2),
        nn.Dropout(0.5),
        *conv_block(192, 192, padding=0),
        *conv_block(192, 192, kernel=1, padding=0),
        *head(192, classes),
    )


class WideBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            *conv_block(inputs, outputs, stride=stride),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        )
        resizes = inputs != outputs or stride != 1
        self.project = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if resizes else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        activated = self.activate(x)
        return self.residual(activated) + (x if self.project is None else self.project(activated))


def wide_resnet(classes: int, depth: int, widen: int) -> nn.Module:
    """WRN-depth-widen for 32-pixel images (Zagoruyko and Komodakis 2016)."""
    layers: list[nn.Module] = [nn.Conv2d(3, 16, 3, padding=1, bias=False)]
    channels = 16
    for stage, width in enumerate((16 * widen, 32 * widen, 64 * widen)):
        for block in range((depth - 4) // 6):
            layers.append(WideBlock(channels, width, stride=2 if stage and not block else 1))
            channels = width
    return nn.Sequential(*layers, nn.BatchNorm2d(channels), nn.ReLU(), *head(channels, classes))


def densenet_bc_100(classes: int) -> nn.Module:
    """torchvision's DenseNet at growth rate 12, with the stem for 32-pixel images."""
    net = models.DenseNet(12, (16, 16, 16), num_init_features=24, num_classes=classes)
    net.features.conv0 = nn.Conv2d(3, 24, 3, padding=1, bias=False)
    net.features.norm0 = net.features.relu0 = net.features.pool0 = nn.Identity()
    return net


def resnext_29(classes: int) -> nn.Module:
    """ResNeXt-29 (32x4d): three stages of torchvision's, with the stem for 32-pixel images."""
    net = models.ResNet(Bottleneck, [3, 3, 3, 1], groups=32, width_per_group=4)
    net.conv1 = nn.Conv2d(3, 64, 3, padding=1, bias=False)
    net.maxpool = net.layer4 = nn.Identity()
    net.fc = nn.Linear(1024, classes)
    return net


CLASSIFIERS: dict[str, Callable[[int], nn.Module]] = {
    "pilot": pilot,
    "pilot-64": lambda classes: pilot(classes, width=64),
    "photo-pilot": photo_pilot,
    "allconv": allconv,
    "densenet-bc-100": densenet_bc_100,
    "wrn-40-2": lambda classes: wide_resnet(classes, 40, 2),
    "wrn-28-10": lambda classes: wide_resnet(classes, 28, 10),
    "wrn-34-10": lambda classes: wide_resnet(classes, 34, 10),
    "wrn-58-10": lambda classes: wide_resnet(classes, 58, 10),
    "resnext-29": resnext_29,
    "resnet-50": lambda classes: models.resnet50(num_classes=classes),
}


def pretrained_for_imagenette(classes: int) -> nn.Module:
    """timm's ResNet-18 from the Hub, with its outputs cut to Imagenette's ten classes."""
    import timm

    kept = [0, 217, 482, 491, 497, 566, 569, 571, 574, 701]
    if classes != len(kept):
        raise ValueError(f"This model is for Imagenette's {len(kept)} classes, got {classes}.")
    net = timm.create_model("resnet18.a1_in1k", pretrained=True)
    net.fc.weight, net.fc.bias = (nn.Parameter(part.data[kept]) for part in net.fc.parameters())
    mean, std = (torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    return nn.Sequential(Normalize(mean, std), net)


PRETRAINED = {"resnet-18-imagenette": pretrained_for_imagenette}


def build_classifier(name: str, classes: int) -> nn.Module:
    if name in PRETRAINED:
        model = PRETRAINED[name](classes)
    else:
        model = nn.Sequential(Normalize(), CLASSIFIERS[name](classes))
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
