"""Saving the state of a training run so that an interrupt never damages it."""

import os
from pathlib import Path
from typing import Any

import torch


def save_checkpoint(path: Path, parts: dict[str, Any], **facts: Any) -> None:
    """Writes each part's `state_dict()`, and plain `facts` beside them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    with unfinished.open("wb") as file:
        torch.save({name: part.state_dict() for name, part in parts.items()} | facts, file)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
    unfinished.replace(path)


def _unusable(path: Path, cause: str) -> ValueError:
    return ValueError(
        f"Cannot resume from {path}: {cause}. Restore it from a copy, or move it away to start "
        "again."
    )


def read_checkpoint(path: Path, *required: str) -> dict[str, Any]:
    """All that was saved, which must include the `required` parts and facts."""
    with path.open("rb") as file:
        try:
            saved = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # which kind depends on where the damage is
            raise _unusable(path, "it is cut short, damaged or another program's") from error
    if missing := [name for name in required if not isinstance(saved, dict) or name not in saved]:
        raise _unusable(path, f"it lacks {missing}, so it is from another kind of run")
    return saved


def load_checkpoint(path: Path, parts: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Restores `parts` and returns the facts, if the checkpoint was made with these `settings`."""
    saved = read_checkpoint(path)
    before = saved.get("settings", {}) if isinstance(saved, dict) else {}
    changes = [
        f"{k} was {before[k]}, now {v}" for k, v in settings.items() if before.get(k, v) != v
    ]
    if changes:
        raise ValueError(
            f"{path} is from a run with other settings ({'; '.join(changes)}). "
            "Repeat those to resume it, or choose another output folder."
        )
    for name, part in parts.items():
        try:
            part.load_state_dict(saved.pop(name))
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise _unusable(path, f"its {name!r} is missing or does not fit") from error
    return saved
