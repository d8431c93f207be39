"""Geometric operations. Any mix of them on a batch is a single warp."""

from dataclasses import dataclass

import torch
from kornia.geometry.transform import remap

from ..edge.transfers import constant

Range = tuple[float, float]


@dataclass(frozen=True)
class Warp:
    """The ranges that an affine map's parameters are drawn from."""

    radians: Range = (0, 0)
    shear_x: Range = (0, 0)
    """Horizontal displacement per pixel of height."""
    shear_y: Range = (0, 0)
    scale: Range = (1, 1)
    stretch: Range = (0, 0)
    """At 1 all of the change in area goes to the width, at -1 to the height."""
    shift_x: Range = (0, 0)
    """A fraction of the width."""
    shift_y: Range = (0, 0)
    pan_x: Range = (0, 0)
    """Where a magnified window sits: from -1, at the left edge, to 1, at the right."""
    pan_y: Range = (0, 0)


def warp_table(warps: list[Warp], device: torch.device) -> torch.Tensor:
    """The ranges of `warps` as `(len(warps), parameters, 2)`."""
    ranges = tuple(tuple(getattr(warp, name) for name in Warp.__annotations__) for warp in warps)
    return constant(ranges, device, torch.float32)


def affine_matrices(parameters: torch.Tensor, height: int, width: int) -> torch.Tensor:
    """`(N, 2, 3)` maps from output to input coordinates, both in [-1, 1].

    `parameters` has a column for each field of `Warp`.
    """
    angle, shear_x, shear_y, scale, stretch = parameters[:, :5].unbind(1)
    cos, sin = angle.cos(), angle.sin()
    x_from_y, y_from_x = shear_x - sin, shear_y + sin
    if height != width:
        x_from_y, y_from_x = x_from_y * (height / width), y_from_x * (width / height)
    widening = scale**stretch
    zoom = torch.stack([scale * widening, scale / widening], 1)
    pan, shift = parameters[:, 7:9], parameters[:, 5:7]
    # Shifted by -2 x `shift`, and panned by a fraction of the slack, 1 - 1 / zoom.
    offset = torch.add(pan, shift, alpha=-2).mul_(zoom).sub_(pan)
    entries = [cos, x_from_y, offset[:, 0], y_from_x, cos, offset[:, 1]]
    return torch.stack(entries, 1).view(-1, 2, 3) / zoom[..., None]


def warp(images: torch.Tensor, matrices: torch.Tensor) -> torch.Tensor:
    """Resamples each image through its own matrix, with black outside."""
    _, _, height, width = images.shape
    xs, ys = (
        torch.linspace(1 / side - 1, 1 - 1 / side, side, dtype=images.dtype, device=images.device)
        for side in (width, height)
    )
    from_x, from_y, offset = matrices[..., None, None].unbind(2)
    maps = torch.addcmul(torch.addcmul(offset, from_x, xs), from_y, ys[:, None])
    # warp_affine would spend forty operators on converting and inverting the matrices.
    return remap(images, maps[:, 0], maps[:, 1], align_corners=False, normalized_coordinates=True)
