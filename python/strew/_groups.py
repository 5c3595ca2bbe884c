"""An index sorted once, for many scatters."""

import copy
import itertools
import operator
from typing import Any, Self, Unpack
from weakref import WeakValueDictionary

from strew import _core, _libraries
from strew._memory import Memory, dlpack_device
from strew._types import IndexRules, Tensor


class Groups:
    """An index sorted by destination. Pass it in place of the index.

    It serves any width, type and reduction. Bad indices are reported once, and left out.
    Groups keep their own copy of the index, from which they are copied, pickled and moved.
    """

    __module__ = "strew"  # the name that pickles hold

    def __init__(self, index: Tensor, destinations: int, **rules: Unpack[IndexRules]) -> None:
        self._kind = type(index)
        library = _libraries.find(self._kind, "index")
        try:
            self._handle = _core.groups_create(index, destinations, **rules)
        except MemoryError:
            if library.free_idle_memory is None:
                raise
            library.free_idle_memory()
            self._handle = _core.groups_create(index, destinations, **rules)
        self.destinations = int(destinations)
        self._rules = plain_rules(rules)
        self._room = self._index = library.snapshot(index) if library.snapshot else None
        self._rank = getattr(index, "ndim", 1)
        self._key = next(_keys)
        self._builds = 1
        self._build_without_negatives = 0  # the last that strew.torch has checked
        self._device = dlpack_device(index if self._index is None else self._index)
        _live[self._key] = self

    def rebuild(self, index: Tensor) -> None:
        """Sorts new values without allocating. Only the first axis may differ, by being shorter."""
        try:
            _core.groups_rebuild(self._handle, index)
        except IndexError:  # the other values were sorted all the same
            self._remember(index)
            raise
        self._remember(index)

    def to(self, device: Any) -> "Groups":
        """The same groups on a device, as their index's library names it. They may be these."""
        index = self._values()
        moved = _libraries.find(type(index), "index").move(index, device)
        return self if moved is index else Groups(moved, self.destinations, **self._rules)

    def __deepcopy__(self, _memo: object) -> Self:
        return copy.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        return {"index": self._values(), "destinations": self.destinations, **self._rules}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Groups.__init__(self, **state)

    @property
    def offsets(self) -> Any:
        """The entries that reach place d are order[offsets[d] : offsets[d + 1]]. Do not write."""
        return self._view(order=False)

    @property
    def order(self) -> Any:
        """Row-major positions in the index, by destination and then rising. Do not write."""
        return self._view(order=True)

    def _view(self, order: bool) -> Any:
        address, dtype, shape = _core.groups_array(self._handle, order)
        memory = Memory(self._handle, address, dtype, shape, self._device)
        return _libraries.to_kind_of(self._kind, memory)

    def _remember(self, index: Tensor) -> None:
        self._builds += 1
        library = _libraries.find(type(index), "index")
        if library.refill and isinstance(index, type(self._room)):
            self._index = library.refill(self._room, index)
        else:
            self._index = library.snapshot(index) if library.snapshot else None

    def _values(self) -> Any:
        if self._index is None:
            raise TypeError(
                "these Groups serve only scatter and softmax, as strew cannot copy their index; "
                "make them from a tensor of PyTorch, CuPy, NumPy or JAX"
            )
        return self._index


def plain_rules(rules: IndexRules) -> IndexRules:
    """Every rule, and none as a tensor that could change."""
    padding = rules.get("padding")
    return {
        "padding": None if padding is None else operator.index(padding),
        "index_base": operator.index(rules.get("index_base") or 0),
        "no_negative": bool(rules.get("no_negative")),
        "bounds": rules.get("bounds") or "error",
    }


# A compiled graph holds only tensors and numbers, so it names groups by a key. Models that version
# 0.1.0 exported hold small keys, which must find nothing.
_keys = itertools.count(2**30)
_live: WeakValueDictionary[int, Groups] = WeakValueDictionary()


def find_groups(key: int) -> Groups:
    groups = _live.get(key)
    if groups is None:
        raise RuntimeError("a graph outlived its Groups; keep them until its backward pass has run")
    return groups
