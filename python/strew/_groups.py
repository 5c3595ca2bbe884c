"""An index sorted once, for many scatters."""

import copy
import functools
import itertools
import operator
import sys
from typing import Any, Self, Unpack, cast
from weakref import WeakValueDictionary

from strew import _core, _libraries
from strew._memory import Memory, dlpack_device
from strew._types import IndexRules, Tensor


class Groups:
    """An index sorted by destination. Pass it in place of the index.

    It serves any width, type and reduction. Bad indices are reported once, and left out.
    Groups keep their own copy of the index, from which they are copied, pickled and moved.
    `keep_index=False` spares each rebuild that copy, and leaves only the sorted form.

    A `block_size` or a `capacity` adds the padded layout, as for routing tokens to experts: each
    destination gets whole blocks of slots, for at most `capacity` of its earliest entries.
    """

    __module__ = "strew"  # the name that pickles hold

    def __init__(
        self,
        index: Tensor,
        destinations: int,
        *,
        block_size: int | None = None,
        capacity: int | None = None,
        keep_index: bool = True,
        label: str | None = None,
        **rules: Unpack[IndexRules],
    ) -> None:
        self._kind = type(index)
        sizes = given(block_size=block_size, capacity=capacity)
        options = {name: operator.index(size) for name, size in sizes.items()} | given(label=label)
        self._key: int | None = None
        is_traced = _is_dynamo_compiling()
        if not is_traced:
            self._sort(index, destinations, {**options, **rules})
        self.destinations = int(destinations)
        self._rules = plain_rules(rules)
        self._options = options
        self._keeps_index = keep_index
        self._room = self._index = cast(Any, index).clone() if is_traced else self._snapshot(index)
        self._rank = getattr(index, "ndim", 1)
        self._builds = 1
        self._build_without_negatives = 0  # the last that strew.torch has checked
        values = index if self._index is None else self._index
        self._device = None if is_traced else dlpack_device(values)

    def _sort(self, index: Tensor, destinations: int, options: dict[str, Any]) -> None:
        library = _libraries.find(self._kind, "index")
        try:
            self._handle = _core.groups_create(index, destinations, **options)
        except MemoryError:
            if library.free_idle_memory is None:
                raise
            library.free_idle_memory()
            self._handle = _core.groups_create(index, destinations, **options)
        self._key = next(_keys)
        _live[self._key] = self

    @functools.cached_property
    def _handle(self) -> object:
        """Groups that torch.compile made are only their index, until their sort is asked for."""
        self._sorted_key()
        return self._handle

    def _sorted_key(self) -> int:
        if self._key is None:
            if _is_dynamo_compiling():
                raise TypeError("these Groups were built in a compiled graph; bind their index")
            self._sort(self._index, self.destinations, {**self._options, **self._rules})
        return cast(int, self._key)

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
        return self if moved is index else Groups(**self.__getstate__() | {"index": moved})

    def __deepcopy__(self, _memo: object) -> Self:
        return copy.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        state = {"index": self._values(), "destinations": self.destinations}
        return {**state, **self._rules, **self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Groups.__init__(self, **state)

    @property
    def offsets(self) -> Any:
        """The entries that reach place d are order[offsets[d] : offsets[d + 1]]. Do not write."""
        return self._view("offsets")

    @property
    def order(self) -> Any:
        """Row-major positions in the index, by destination and then rising. Do not write."""
        return self._view("order")

    @property
    def padded_offsets(self) -> Any:
        """Place d has the slots padded_offsets[d] : padded_offsets[d + 1]. Do not write."""
        return self._view("padded_offsets")

    @property
    def padded_order(self) -> Any:
        """Each slot's entry, or -1, for as many slots as any index could need. Do not write."""
        return self._view("padded_order")

    @property
    def block_destinations(self) -> Any:
        """The place of each block of slots, or -1. Do not write."""
        return self._view("block_destinations")

    @property
    def inverse(self) -> Any:
        """Each entry's slot, or -1, in the index's shape. Do not write."""
        return self._view("inverse")

    def _view(self, name: str) -> Any:
        address, dtype, shape = _core.groups_array(self._handle, name)
        device = self._device or dlpack_device(self._index)
        memory = Memory(self._handle, address, dtype, shape, device)
        return _libraries.to_kind_of(self._kind, memory)

    def _snapshot(self, index: Tensor) -> Any:
        library = _libraries.find(type(index), "index")
        return library.snapshot(index) if self._keeps_index and library.snapshot else None

    def _remember(self, index: Tensor) -> None:
        self._builds += 1
        library = _libraries.find(type(index), "index")
        if library.refill and isinstance(index, type(self._room)):
            self._index = library.refill(self._room, index)
        else:
            self._index = self._snapshot(index)

    def _values(self) -> Any:
        if self._index is None:
            raise TypeError(
                "these Groups serve only scatter and softmax, as strew cannot copy their index; "
                "make them from a tensor of PyTorch, CuPy, NumPy or JAX, with keep_index=True"
            )
        return self._index


def _is_dynamo_compiling() -> bool:
    compiler = sys.modules.get("torch.compiler")
    return compiler is not None and bool(compiler.is_dynamo_compiling())


def given(**options: Any) -> dict[str, Any]:
    """Without those that are None, so that a pickle names only what it needs."""
    return {name: value for name, value in options.items() if value is not None}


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
