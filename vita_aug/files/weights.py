"""Finding a model's weights in other programs' checkpoints, without running any of their code."""

import re
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

type State = dict[str, torch.Tensor]

AVERAGED_KEYS = ("state_dict_ema", "model_ema", "ema_state_dict", "ema_model", "ema")
# Lightning's WeightAveraging moves the trained weights to the first, and averages "state_dict".
TRAINED_KEYS = (
    "current_model_state",
    "state_dict",
    "model_state_dict",
    "model_state",
    "model",
    "net",
    "module",
)
_AVERAGED_PREFIX = re.compile(r"(^|[._])(ema|swa|average|averaged|avg)[._]")
_WRAPPERS = re.compile(r"(?<![^.])(_orig_mod|_checkpoint_wrapped_module|_fsdp_wrapped_module)\.")


class _Inert:
    """Stands in for any class or function that a checkpoint names, and keeps its attributes."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state if isinstance(state, dict) else {})


class _InertDict:
    def __new__(cls, *arguments: Any) -> Any:
        return OrderedDict()  # torch fills in no other kind of dict


def _read(path: Path) -> Any:
    if path.suffix == ".safetensors":
        return load_file(path)
    is_zip = zipfile.is_zipfile(path)
    named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_zip else []
    stand_ins: list[Any] = [
        (_InertDict if name.lower().endswith("dict") else _Inert, name)
        for name in {*named, "argparse.Namespace"}
    ]
    with torch.serialization.safe_globals(stand_ins):
        return torch.load(path, "cpu", weights_only=True)


def _tensors_in(saved: Any) -> State:
    entries = saved.items() if isinstance(saved, dict) else ()
    return {_WRAPPERS.sub("", str(key)): value for key, value in entries if torch.is_tensor(value)}


def _needed(model: nn.Module) -> list[str]:
    return [key for key in _tensors_in(model.state_dict()) if "num_batches_tracked" not in key]


@dataclass
class Checkpoint:
    path: Path
    state: State
    taken: str
    """Which part of the file `state` is, in words."""
    arguments: dict[str, Any]
    """What timm's trainer was run with, if it wrote the file."""
    ema: bool
    prefix: str | None

    @classmethod
    def read(cls, path: Path, ema: bool = True, prefix: str | None = None) -> Checkpoint:
        if not path.is_file():
            raise FileNotFoundError(f"{path} is not a file of weights.")
        try:
            saved = _read(path)
        except Exception as error:  # which kind depends on where the damage is
            raise ValueError(
                f"{path} is damaged, or cannot be read without running its code. Save "
                "model.state_dict() alone."
            ) from error
        content = saved if isinstance(saved, dict) else {}
        averaged = ("state_dict",) if "current_model_state" in content else AVERAGED_KEYS
        keys: list[str] = []
        # An averaging helper may keep its model a level further down.
        while found := [k for k in averaged * ema + TRAINED_KEYS if _holds_state(saved, k)]:
            saved, keys = saved[found[0]], [*keys, found[0]]
        if not (state := _tensors_in(saved)):
            raise ValueError(f"{path} holds no state dict. Save model.state_dict() alone.")
        taken = "/".join(keys) + " (averaged)" * bool(set(keys[:1]) & set(averaged))
        return cls(path, state, taken, _timm_arguments(content), ema, prefix)

    def _under(self, prefix: str) -> State:
        return {k.removeprefix(prefix): v for k, v in self.state.items() if k.startswith(prefix)}

    def _prefix_of(self, model: nn.Module, name: str) -> str:
        if not (needed := _needed(model)):
            raise ValueError(f"{name} has no weights to take from {self.path}.")
        starts = [
            k.removesuffix(needed[0]) for k in self.state if f".{k}".endswith(f".{needed[0]}")
        ]
        if self.prefix is not None:
            starts = [f"{self.prefix.rstrip('.')}.".lstrip(".")]
        lacking = {s: [key for key in needed if s + key not in self.state] for s in starts or [""]}
        if not (whole := [start for start in lacking if not lacking[start]]):
            fewest = min(lacking.values(), key=len)
            raise ValueError(
                f"{self.path} does not fit {name}: it lacks {len(fewest)} of the model's "
                f"{len(needed)} tensors, such as {fewest[0]!r}. "
                f"Its first is {next(iter(self.state))!r}."
            )
        first, *others = [s for s in whole if bool(_AVERAGED_PREFIX.search(s)) == self.ema] or whole
        for other in others:  # one module may be registered under two names
            if not all(self.state[first + key].equal(self.state[other + key]) for key in needed):
                raise ValueError(
                    f"{self.path} holds {name} under both {first!r} and {other!r}. Choose one "
                    "as prefix= (--prefix)."
                )
        return first

    def state_for(self, model: nn.Module, name: str) -> State:
        """The part that has a tensor for each of the model's, though not yet of the same shape."""
        return self._under(self._prefix_of(model, name))

    def load_into(self, model: nn.Module, name: str) -> str:
        """Returns which weights were taken, in words."""
        prefix = self._prefix_of(model, name)
        state, keys = self._under(prefix), {_WRAPPERS.sub("", k): k for k in model.state_dict()}
        children = {key.partition(".")[0] for key in keys}
        # A deeper network has every key of a shallower one. A loss's or a transform's are no harm.
        for key in [key for key in state if key not in keys]:
            if key.partition(".")[0] in children or (
                key.endswith("weight") and state[key].ndim > 1
            ):
                raise ValueError(f"{self.path} does not fit {name}, which has no {key!r}.")
        try:
            model.load_state_dict({keys[k]: v for k, v in state.items() if k in keys}, strict=False)
        except RuntimeError as error:
            raise ValueError(f"{self.path} does not fit {name}: {str(error)[:300]}") from error
        used = {prefix + key for key in keys}
        unused = sorted({key.partition(".")[0] for key in self.state if key not in used})
        parts = [self.taken, prefix and f"under {prefix!r}", unused and f"without {unused}"]
        return ", ".join([str(self.path), *(part for part in parts if part)])


def _holds_state(saved: Any, key: str) -> bool:
    inner = saved.get(key) if isinstance(saved, dict) else None
    return bool(_tensors_in(inner)) or (
        isinstance(inner, dict) and any(_holds_state(inner, each) for each in TRAINED_KEYS)
    )


def _timm_arguments(content: Mapping[str, Any]) -> dict[str, Any]:
    given = content.get("args")
    arguments = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    is_timms = isinstance(content.get("arch"), str) and arguments.get("model") == content["arch"]
    return dict(arguments) if is_timms else {}
