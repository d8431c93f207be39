"""Counting the tensor operators that a call dispatches, and its peak memory."""

import weakref
from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def _tensors(tree: object) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Dispatched(TorchDispatchMode):
    """Inside it, `names` counts operators other than views, and `peak_bytes` their live results.

    `from_host` has the bytes of each CPU tensor that went into a result on another device.
    """

    def __init__(self) -> None:
        super().__init__()
        self.names: Counter[str] = Counter()
        self.names_off_host: set[str] = set()
        self.peak_bytes = 0
        self.from_host: list[int] = []
        self._alive: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        if not operator.is_view:
            self.names[operator.overloadpacket.__name__] += 1
            if not all(tensor.is_cpu for tensor in _tensors(args)):
                self.names_off_host.add(operator.overloadpacket.__name__)
            tensors = _tensors(result)
            if not all(tensor.is_cpu for tensor in tensors):
                self.from_host += [t.nbytes for t in _tensors(args) if t.is_cpu and t.ndim]
            self._alive.update(tensor.untyped_storage() for tensor in tensors)
            self.peak_bytes = max(self.peak_bytes, sum(kept.nbytes() for kept in self._alive))
        return result
