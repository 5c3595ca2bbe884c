"""Registers a device's kernels with PyTorch, and withdraws those that only meet small calls.

A detour through Python costs a small call more than PyTorch's whole kernel does. So after a long
run of them only one of the operators in use keeps its kernel, and a large call brings back the rest.
"""

from collections import Counter
from collections.abc import Callable, Collection
from threading import get_ident
from typing import Any

import torch
from torch._C import _current_graph_task_id

PATIENCE = 256  # small calls in a row

# The best to keep, since the next model is likely to call them too.
_COMMON = ("index_select", "scatter_add_", "index_add_")


class Overrides:
    def __init__(self, device: str) -> None:
        self.key = device.upper()
        self.kernels: dict[str, Callable[..., Any]] = {}
        self._libraries: dict[str, Any] = {}
        self._kept_alive: dict[str, Any] = {}
        self._small: list[tuple[str, bool]] = []  # each call's name, and whether it ran backward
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
        is_backward = _current_graph_task_id() >= 0
        if not is_backward:
            self._threads.add(get_ident())
        self._small.append((name, is_backward))
        if len(self._small) < PATIENCE:
            return ()
        calls, self._small = Counter(self._small), []
        if len(self._threads) > 1:  # the dispatcher's table must not change under another thread
            return ()
        kept, _ = min(calls, key=lambda call: (call[1], call[0] not in _COMMON, calls[call]))
        names = {name for name, _ in calls if name != kept and name in self._libraries}
        for name in names:
            self._libraries.pop(name)._destroy()
        return names
