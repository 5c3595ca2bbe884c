"""The calls of a batch of samples as one call, for vmap."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew.torch._call import GATHERS, Call
from strew.torch._grouping import destinations
from strew.torch._indices import NOWHERE, checked_index, resolved_index, segment_of_each
from strew.torch._transformable import Dims, define_batching


def _with_batch(tensor: Tensor, dim: int | None, samples: int, at: int = 0) -> Tensor:
    """`tensor` with its batch axis at `at`. One that the samples share is expanded."""
    if dim is None:
        tensor, dim = tensor.expand(samples, *tensor.shape), 0
    return tensor.movedim(dim, at)


class Batch:
    """The merged `call`, and how tensors go into it and come out of it.

    Samples that share their groups lie side by side on a new axis, as do those of an element form.
    Others lie end to end along the call's axis, and each gets destinations and sources of its own.
    """

    def __init__(
        self,
        samples: int,
        call: Call,
        dims: Call,
        src_shape: Sequence[int] | None = None,
        wants_src: bool = False,
        wants_weights: bool = False,
    ) -> None:
        """`dims` has each field's batch axis. The last three are those of a backward call."""
        if src_shape is None:
            src_shape = [size for axis, size in enumerate(call.src.shape) if axis != dims.src]
        self._samples, self._src_shape = samples, [*src_shape]
        self._rows, self._shares_table = src_shape[call.axis], False
        self._weights_axis, self._result_length, self._index_shape = 0, 0, [0]
        self._is_joined = not call.operation.endswith("elements") and any(
            dim is not None for dim in (dims.index, dims.offsets, dims.source_index)
        )
        if self._is_joined:
            self._axis = call.axis
            self.call = self._end_to_end(call, dims, wants_src)
        else:
            # Weights can only vary along the axes that follow the entries.
            has_own_weights = wants_weights or dims.weights is not None
            self._axis = call.axis + 1 if has_own_weights else 0
            self.call = self._side_by_side(call, dims, has_own_weights)

    def merge(self, tensor: Tensor | None, dim: int | None, at: int | None = None) -> Any:
        """Takes a tensor that is shaped like `src` or like the result."""
        if tensor is None:
            return None
        at = self._axis if at is None else at
        tensor = _with_batch(tensor, dim, self._samples, at)
        return tensor.flatten(at, at + 1) if self._is_joined else tensor

    def merged_src_shape(self) -> list[int]:
        shape, at = self._src_shape, self._axis
        if self._shares_table:
            return shape
        if self._is_joined:
            return [*shape[:at], self._samples * shape[at], *shape[at + 1 :]]
        return [*shape[:at], self._samples, *shape[at:]]

    def split_result(self, out: Tensor) -> Tensor:
        return self._split(out, self._axis, self._result_length)

    def split_src(self, grad: Tensor) -> Tensor:
        return self._split(grad, self._axis, self._rows)

    def split_weights(self, grad: Tensor) -> Tensor:
        return self._split(grad, self._weights_axis, self._index_shape[0])

    def split_arg(self, arg: Tensor) -> Tensor:
        arg = self.split_result(arg)
        if not self._is_joined:
            return arg
        entries = math.prod(self._index_shape)
        return (arg - self._starts(entries, arg)).clamp(max=entries)

    def _split(self, tensor: Tensor, at: int, length: int) -> Tensor:
        """Puts the batch first. `length` is a sample's, if they lie end to end."""
        if self._is_joined:
            tensor = tensor.unflatten(at, (self._samples, length))
        return tensor.movedim(at, 0)

    def _side_by_side(self, call: Call, dims: Call, has_own_weights: bool) -> Call:
        call = call._replace(src=self.merge(call.src, dims.src))
        if has_own_weights:
            self._weights_axis = 1 if call.source_index is None else call.source_index.ndim
            return call._replace(weights=self.merge(call.weights, dims.weights, self._weights_axis))
        if call.operation.endswith("elements"):
            call = call._replace(index=self.merge(call.index, dims.index))
        return call._replace(axis=call.axis + 1)

    def _end_to_end(self, call: Call, dims: Call, wants_src: bool) -> Call:
        samples, rows = self._samples, self._rows
        is_gather, source = call.operation in GATHERS, call.source_index
        if source is not None:
            source = _with_batch(source, dims.source_index, samples)
        # A table that all samples read is not copied.
        shares_table = (is_gather or source is not None) and dims.src is None and not wants_src
        self._shares_table, table_step = shares_table, 0 if shares_table else rows
        index = self._places(call, dims, source)
        self._index_shape = [*index.shape[1:]]
        is_per_entry = is_gather or call.operation in ("softmax", "log_softmax")
        self._result_length = index.shape[1] if is_per_entry else call.size
        if source is not None:
            if source.shape != index.shape:
                shapes = f"{[*source.shape[1:]]} and {[*index.shape[1:]]}"
                raise ValueError(f"the sources and the destinations differ in shape: {shapes}")
            source = source.masked_fill(index == NOWHERE, 0)  # only those that arrive are checked
            source = self._joined(checked_index(source, rows, call.source_padding), table_step)
        return call._replace(
            src=call.src if shares_table else self.merge(call.src, dims.src),
            index=self._joined(index, table_step if is_gather else call.size),
            size=samples * call.size,
            offsets=None,
            groups=None,
            source_index=source,
            weights=self.merge(call.weights, dims.weights, 0),
            padding=NOWHERE,
            source_padding=NOWHERE,
            sorted=(call.sorted or call.offsets is not None) and not (is_gather and shares_table),
        )

    def _places(self, call: Call, dims: Call, source: Tensor | None) -> Tensor:
        """Each sample's index, checked so that a bad value cannot reach another sample."""
        if call.index is not None:
            size = self._rows if call.operation in GATHERS else call.size
            index = _with_batch(call.index, dims.index, self._samples)
            return checked_index(index, size, call.padding)
        if source is not None and call.groups is not None:
            index = destinations(call, source.shape[1:], source.device)
            return _with_batch(index, None, self._samples)
        entries = self._rows if source is None else source.shape[1]
        offsets: Tensor = call.offsets
        if dims.offsets is None:
            return _with_batch(segment_of_each(offsets, entries), None, self._samples)
        return segment_of_each(offsets.movedim(dims.offsets, 0), entries)

    def _joined(self, places: Tensor, step: int) -> Tensor:
        moved = places + self._starts(step, places)
        return moved.masked_fill(places == NOWHERE, NOWHERE).flatten(0, 1)

    def _starts(self, step: int, like: Tensor) -> Tensor:
        starts = torch.arange(self._samples, device=like.device) * step
        return starts.view(self._samples, *[1] * (like.ndim - 1))


def _batch_bag_bounds(samples: int, dims: Dims, offsets: Tensor, end: int | None) -> Tensor:
    offsets = offsets.movedim(dims[0], 0)
    parts = [checked_index(offsets[:, :1], 1, None).to(offsets.dtype), offsets[:, 1:]]
    if end is not None:
        parts.append(offsets.new_full((samples, 1), end))
    return torch.cat(parts, 1)


def _take_batch_first(function: Any) -> None:
    define_batching(
        function.__name__,
        lambda _, dims, tensor, *others: function(tensor.movedim(dims[0], 0), *others),
    )


define_batching("bag_bounds", _batch_bag_bounds)
_take_batch_first(checked_index)
_take_batch_first(resolved_index)
_take_batch_first(segment_of_each)
