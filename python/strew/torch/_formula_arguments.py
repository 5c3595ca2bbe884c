"""A formula's bindings as the flat values that PyTorch's dispatcher can carry.

A layout such as "x:tensor tables:3 n:integer" has a word for each binding. Its kind says what that
takes, in turn, from three lists: of integers, of reals and of tensors.
"""

import functools
import itertools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from strew import _elements
from strew._groups import Groups, find_groups
from strew._specs import ANY_REAL, GroupsSpec, Spec, TablesSpec
from strew._step import Specs
from strew.torch._operators import is_saved_for_later

# A Spec stands for a tensor whose values do not matter.
Bindings = dict[str, Any]

_LISTS = (list, tuple, torch.nn.ParameterList)


def flattened(bindings: Bindings) -> tuple[str, list[Any], list[float], list[Tensor]]:
    integers: list[Any] = []
    words, reals, tensors = [], [], []
    for name, value in bindings.items():
        if value is None:
            continue
        if isinstance(value, Tensor):
            kind = "tensor"
            tensors.append(value)
        elif isinstance(value, Spec):
            kind = f"{value.dtype}:{len(value.shape)}"
            integers.extend(value.shape)
        elif isinstance(value, _LISTS) and all(isinstance(t, Tensor) for t in value):
            kind = str(len(value))
            tensors.extend(value)
        elif isinstance(value, Groups):
            if is_saved_for_later():
                raise TypeError(f"{name} is a Groups, which cannot be saved; bind its index")
            kind = "groups"
            integers.append(value._sorted_key())
        elif isinstance(value, (int, torch.SymInt, numbers.Integral)):
            kind = "integer"
            integers.append(value if isinstance(value, torch.SymInt) else int(value))
        elif isinstance(value, (float, numbers.Real)):
            kind = "real"
            reals.append(float(value))
        else:
            raise TypeError(
                f"{name} is a {type(value).__name__}; bind a tensor of PyTorch, a list of them, "
                "a number or Groups"
            )
        words.append(f"{name}:{kind}")
    return " ".join(words), integers, reals, tensors


def rebuilt(
    layout: str, integers: Sequence[Any], reals: Sequence[float], tensors: Sequence[Any]
) -> Bindings:
    """`tensors` may be anything that there is one of for each tensor, such as its gradient."""
    next_integer, next_real, next_tensor = iter(integers), iter(reals), iter(tensors)
    bindings: Bindings = {}
    for name, kind, *rank in (word.split(":") for word in layout.split()):
        if rank:
            bindings[name] = Spec(kind, tuple(itertools.islice(next_integer, int(rank[0]))))
        elif kind.isdigit():
            bindings[name] = [*itertools.islice(next_tensor, int(kind))]
        elif kind == "groups":
            bindings[name] = find_groups(int(next(next_integer)))
        else:
            sources = {"tensor": next_tensor, "integer": next_integer, "real": next_real}
            bindings[name] = next(sources[kind])
    return bindings


@functools.cache
def torch_dtype(name: str) -> torch.dtype:
    return getattr(torch, _elements.common_name(name))


@functools.cache
def _strew_dtype(dtype: torch.dtype) -> str:
    return _elements.named(str(dtype).removeprefix("torch.")).name


def spec_of(value: Any) -> Any:
    if isinstance(value, Tensor):
        return Spec(_strew_dtype(value.dtype), tuple(value.shape))
    if isinstance(value, list):
        return TablesSpec(tuple(map(spec_of, value)))
    if isinstance(value, Groups):
        return GroupsSpec(value._sorted_key(), value._builds)
    return ANY_REAL if isinstance(value, float) else value


def _sized(spec: Any, size: Callable[[Any], int]) -> Any:
    if isinstance(spec, Spec):
        if torch.SymInt not in map(type, spec.shape):
            return spec
        return Spec(spec.dtype, tuple(_sized(extent, size) for extent in spec.shape))
    if isinstance(spec, TablesSpec):
        return TablesSpec(tuple(_sized(table, size) for table in spec.tables))
    return size(spec) if isinstance(spec, torch.SymInt) else spec


def specs_of(bindings: Bindings, size: Callable[[Any], int]) -> Specs:
    """`size` gives the value of each integer that a tracer holds as a symbol."""
    return tuple((name, _sized(spec_of(value), size)) for name, value in bindings.items())
