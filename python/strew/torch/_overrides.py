"""Registers a device's kernels with PyTorch, and withdraws those that only meet small calls.

A detour through Python costs a small call more than PyTorch's whole kernel does. So after a long
run of them only one operator of those in use keeps its kernel. A large call brings back the rest.
"""

from collections import Counter
from collections.abc import Callable, Collection
from threading import get_ident
from typing import Any

import torch
from torch._C import _current_graph_task_id

_PATIENCE = 128  # small calls in a row

# The best to keep, since the next model is likely to call them too.
_COMMON = ("index_select", "scatter_add_", "index_add_")


class Overrides:
    def __init__(self, device: str) -> None:
        self.key = device.upper()
        self.kernels: dict[str, Callable[..., Any]] = {}
        self._libraries: dict[str, Any] = {}
        self._kept_alive: dict[str, Any] = {}
        self._small: list[str] = []  # the names of the latest calls
        self._run_forward: set[str] = set()  # inference calls only these
        self._threads: set[int] = set()

    def register_all(self) -> None:
        self._small.clear()
        for name in self.kernels.keys() - self._libraries.keys():
            library = self._libraries[name] = torch.library.Library("aten", "IMPL")
            library.impl(name, self.kernels[name], self.key, allow_override=True)
            # A kernel may be withdrawn while it runs.
            self._kept_alive[name] = torch.library.get_kernel(f"aten::{name}", self.key)

    def withdraw_all(self) -> None:
        self.kernels.clear()
        while self._libraries:
            self._libraries.popitem()[1]._destroy()

    def note_small_call(self, name: str) -> Collection[str]:
        """Returns the operators that are withdrawn because of it."""
        if _current_graph_task_id() < 0:
            self._run_forward.add(name)
            self._threads.add(get_ident())
        self._small.append(name)
        if len(self._small) < _PATIENCE:
            return ()
        calls, self._small = Counter(self._small), []
        if len(self._threads) > 1:  # the dispatcher's table must not change under another thread
            return ()
        kept = min(calls, key=lambda n: (n not in self._run_forward, n not in _COMMON, calls[n]))
        names = (calls.keys() - {kept}) & self._libraries.keys()
        for name in names:
            self._libraries.pop(name)._destroy()
        return names
