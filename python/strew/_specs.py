"""A formula's bindings without their values: all that its outputs and its derivatives depend on."""

import numbers
from typing import Any, NamedTuple, TypeAlias

from strew import _core
from strew._groups import Groups

INPUT, WRITTEN, UNREAD = 1, 2, 4  # how a text uses a name, as in formula.h


class Spec(NamedTuple):
    dtype: str  # as strew names it
    shape: tuple[int, ...]


# A list stands for tables, and groups stand for themselves, by their handle.
Specs: TypeAlias = dict[str, Spec | list[Spec] | float | object | None]


def spec_of(value: Any) -> Any:
    if value is None or isinstance(value, numbers.Number):
        return value
    if isinstance(value, Groups):
        return value._handle
    if isinstance(value, list | tuple):
        return [spec_of(table) for table in value]
    return Spec(_core.element_type(value)[0], tuple(value.shape))
