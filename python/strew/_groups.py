"""An index sorted once, for many scatters."""

import itertools
from typing import Any, Unpack
from weakref import WeakValueDictionary

from strew import _core
from strew._libraries import to_kind_of
from strew._memory import Memory, dlpack_device
from strew._types import IndexRules, Tensor


class Groups:
    """An index sorted by destination. Pass it to `scatter` in place of the index.

    It serves any width, type and reduction. Bad indices are reported once, and left out.
    """

    def __init__(self, index: Tensor, destinations: int, **rules: Unpack[IndexRules]) -> None:
        self._handle, self._rank = _core.groups_create(index, destinations, **rules)
        self.destinations = int(destinations)
        self._key = next(_keys)
        self._builds = 1
        self._kind = type(index)
        self._device = dlpack_device(index)
        _live[self._key] = self

    def rebuild(self, index: Tensor) -> None:
        """Sorts new values without allocating. Only the first axis may differ, by being shorter."""
        _core.groups_rebuild(self._handle, index)
        self._builds += 1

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
        return to_kind_of(self._kind, Memory(self._handle, address, dtype, shape, self._device))


# A compiled graph holds only tensors and numbers, so it names groups by a key.
_keys = itertools.count(2)  # PyTorch compiles anew for 0 and for 1
_live: WeakValueDictionary[int, Groups] = WeakValueDictionary()


def find_groups(key: int) -> Groups:
    groups = _live.get(key)
    if groups is None:
        raise RuntimeError("a graph outlived its Groups; keep them until its backward pass has run")
    return groups
