"""Counting the tensor operators that a call dispatches, and its peak memory."""

import weakref
from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Dispatched(TorchDispatchMode):
    """Inside it, `names` counts operators other than views, and `peak_bytes` their live results."""

    def __init__(self) -> None:
        super().__init__()
        self.names: Counter[str] = Counter()
        self.peak_bytes = 0
        self._alive: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        if not operator.is_view:
            self.names[operator.overloadpacket.__name__] += 1
            tensors = (leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor))
            self._alive.update(tensor.untyped_storage() for tensor in tensors)
            self.peak_bytes = max(self.peak_bytes, sum(kept.nbytes() for kept in self._alive))
        return result
