"""A translator's model card."""

import json
from dataclasses import asdict
from typing import Any

import torch

from ..files.grids import draw_grid, encode_drawing
from ..files.perturbations import Perturbations
from ..randomness import Stream
from .generator import Generator

_TEMPLATE = """\
---
library_name: vita_aug
pipeline_tag: image-to-image
tags:
- data-augmentation
- robustness
---

# VITA translator

A translator for `vita_aug`, which trains image classifiers that hold up under corruption
(VITA: Chen et al., AAAI 2022). It maps an image that carries another image's difference to a
plausible neighbour of that image. It has {parameters:,} parameters and {perturbations:,} stored
adversarial perturbations.

```python
import vita_aug

vita = vita_aug.VitaTransform("path/to/this/folder")
```

![The translator on a drawn pattern](preview.png)

## Data and settings

```json
{settings}
```
"""


def model_card(translator: Generator, stored: Perturbations | None, about: dict[str, Any]) -> str:
    # As JSON in a fence, no string can start a line, so none can become markup.
    settings = {**about, "architecture": asdict(translator.architecture)}
    return _TEMPLATE.format(
        parameters=sum(weight.numel() for weight in translator.parameters()),
        perturbations=len(stored or ()),
        settings=json.dumps(settings, indent=2, ensure_ascii=False),
    )


@torch.no_grad()
def card_preview(translator: Generator) -> bytes:
    """A PNG of its effect on a drawn pattern, so that a card never shows a training image."""
    device = next(translator.parameters()).device
    axis = torch.linspace(-1, 1, 24 * translator.architecture.stride, device=device)
    y, x = torch.meshgrid(axis, axis, indexing="ij")
    rings, squares = (12 * (x**2 + y**2)).sin() > 0, (6 * x).sin() * (6 * y).sin() > 0
    pattern = torch.stack([rings * 0.6 + 0.2, (x + 1) / 2, squares * 0.5 + 0.25])[None]
    draws, columns = Stream(0).draws(1, device), {"pattern": pattern}
    columns["translated"] = translator.sample(pattern, draws)
    return encode_drawing(draw_grid(columns))
