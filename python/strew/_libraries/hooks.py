"""What DLPack leaves to each array library, such as making a result and naming the stream."""

from collections.abc import Callable
from typing import Any, NamedTuple

from strew import _elements
from strew._memory import DLPACK_CPU


def export(tensor: Any, stream: int | None) -> object:
    """A capsule whose contents are ready for work on `stream`."""
    if stream is not None and tensor.__dlpack_device__()[0] == DLPACK_CPU:
        stream = None  # so that the error is the one about devices
    try:
        return tensor.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # from before DLPack had versions
        return tensor.__dlpack__(stream=stream)


def overwrite_start(room: Any, values: Any) -> Any:
    start = room if room.shape == values.shape else room[: values.shape[0]]
    start[...] = values
    return start


class Library(NamedTuple):
    """The C code reads these fields by position, as far as `scratch`."""

    empty: Callable[..., Any]  # (like, size, dtype=None): a result like that tensor
    dtype: Callable[[str], Any] = _elements.common_name  # what `empty` takes for strew's type
    export: Callable[[Any, int | None], object] = export
    finish: Callable[[Any, Any], Any] | None = None  # makes that result the tensor's kind
    stream: Callable[[int], tuple[int, object]] | None = None  # a device's: address and owner
    resolve: Callable[[Any, str, bool], Any] | None = None  # what to export for a tensor
    writing: Callable[[Any, str], None] | None = None  # may refuse the caller's `out`
    exchange: object = None  # DLPack's table of C functions, which is faster than __dlpack__
    # (device, bytes, capture or 0): address and owner, or None if it cannot keep them for the graph
    scratch: Callable[[int, int, int], tuple[int, object] | None] | None = None
    free_idle_memory: Callable[[], None] | None = None
    snapshot: Callable[[Any], Any] | None = None  # the same values, whatever is written later
    refill: Callable[[Any, Any], Any] | None = None  # (snapshot, values): those, in its memory
    move: Callable[[Any, Any], Any] = lambda tensor, device: tensor.to_device(device)
