"""Saving the state of a training run so that an interrupt never damages it."""

from pathlib import Path
from typing import Any

import torch


def save_checkpoint(path: Path, parts: dict[str, Any], **facts: Any) -> None:
    """Writes each part's `state_dict()`, and plain `facts` beside them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    torch.save({name: part.state_dict() for name, part in parts.items()} | facts, unfinished)
    unfinished.replace(path)


def load_checkpoint(path: Path, parts: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Restores `parts` and returns the facts, if the checkpoint was made with these `settings`."""
    saved = torch.load(path, map_location="cpu", weights_only=True)
    before = saved.get("settings", {})
    changes = [
        f"{k} was {before[k]}, now {v}" for k, v in settings.items() if before.get(k, v) != v
    ]
    if changes:
        raise ValueError(
            f"{path} is from a run with other settings ({'; '.join(changes)}). "
            "Repeat those to resume it, or choose another output folder."
        )
    for name, part in parts.items():
        part.load_state_dict(saved.pop(name))
    return saved
