"""A formula's bindings without their values: all that its outputs and its derivatives depend on."""

import numbers
from typing import Any, NamedTuple

from strew import _core
from strew._groups import Groups, find_groups

INPUT, WRITTEN, UNREAD, MEASURED = 1, 2, 4, 8  # how a text uses a name, as in formula.h

ANY_REAL = 0.5  # it stands for every real number, and as a key it equals no integer


class Spec(NamedTuple):
    dtype: str  # as strew names it
    shape: tuple[Any, ...]


class TablesSpec(NamedTuple):
    tables: tuple[Spec, ...]


class GroupsSpec(NamedTuple):
    """Unlike the groups themselves, it keeps no device memory alive."""

    key: int
    builds: int  # since a rebuild may change their shape


def spec_of(value: Any) -> Any:
    if value is None or isinstance(value, numbers.Number):
        return value
    if isinstance(value, Groups):
        return GroupsSpec(value._sorted_key(), value._builds)
    if isinstance(value, list | tuple):
        return TablesSpec(tuple(map(spec_of, value)))
    return Spec(_core.element_type(value)[0], tuple(value.shape))


def derivative_spec(spec: Spec | TablesSpec) -> Spec:
    """That of a list is one tensor of all its rows."""
    if isinstance(spec, Spec):
        return spec
    dtype, shape = spec.tables[0]
    return Spec(dtype, (sum(table.shape[0] for table in spec.tables), *shape[1:]))


def for_core(spec: Any) -> Any:
    if isinstance(spec, GroupsSpec):
        return find_groups(spec.key)._handle
    return [*spec.tables] if isinstance(spec, TablesSpec) else spec
