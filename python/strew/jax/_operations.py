"""The operations as JAX functions: their keywords, and the shapes of their results."""

import numbers
import operator
from collections.abc import Callable, Iterable
from typing import Any

from strew._specs import Spec
from strew.jax._arrays import Array, as_array, spec_of, type_name
from strew.jax._operation_call import Operation


def _choice(value: Any) -> str:
    if not (isinstance(value, str) and value.isidentifier()):
        raise TypeError(f"{value!r} is not a name")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not a string")
    return value


def _number(value: Any) -> str:
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real):
        return f"{float(value.real)}{float(value.imag):+}j"
    return repr(float(value))


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, value if isinstance(value, Iterable) else [value]))


_Readers = dict[str, Callable[[Any], Any]]

_COMMON: _Readers = {
    "padding": operator.index,
    "index_base": operator.index,
    "no_negative": bool,
    "bounds": _choice,
    "sorted": bool,
    "dtype": type_name,
    "label": _text,
}
_GATHER = _COMMON | {"fill": _number, "unique": bool, "deterministic": bool}
_SCATTER = _GATHER | {"shape": _shape, "reduce": _choice, "exclude_self": bool}
_SOURCE: _Readers = {
    "source_padding": operator.index,
    "source_base": operator.index,
    "source_no_negative": bool,
    "source_bounds": _choice,
}
_AXIS: _Readers = {"axis": operator.index}
_AXES = _AXIS | {"axis_count": operator.index}
_BATCH: _Readers = {"batch_dims": operator.index}
_SOFTMAX = _COMMON | _AXIS | {"destinations": operator.index}
_KEYWORDS = {
    "gather": _GATHER | _AXIS,
    "gather_elements": _GATHER | _AXES,
    "gather_nd": _GATHER | _BATCH,
    "scatter": _SCATTER | _AXIS | _SOURCE,
    "scatter_elements": _SCATTER | _AXES,
    "scatter_nd": _SCATTER | _BATCH,
    "softmax": _SOFTMAX,
    "log_softmax": _SOFTMAX,
    "logsumexp": _SOFTMAX | {"fill": _number},
}


def _read(name: str, keywords: dict[str, Any]) -> dict[str, Any]:
    options = {}
    for keyword, value in keywords.items():
        if keyword not in _KEYWORDS[name]:
            raise TypeError(f"{name}() has no parameter {keyword!r}")
        try:
            if value is not None:
                options[keyword] = _KEYWORDS[name][keyword](value)
        except TypeError as error:
            raise TypeError(f"{keyword}: {error}") from None
    return options


def _logsumexp_shape(specs: dict[str, Spec], axis: int, destinations: int) -> tuple[int, ...]:
    """The updates' shape, with one axis of destinations in place of the index's axes."""
    shape, replaced = specs["updates"].shape, len(specs["index"].shape) if "index" in specs else 1
    rank = len(shape) - replaced + 1
    if not -rank <= axis < rank:
        raise ValueError(f"updates has no room for the index at axis {axis}")
    if "offsets" in specs:
        destinations = max(sum(specs["offsets"].shape) - 1, 0)
    return (*shape[: axis % rank], destinations, *shape[axis % rank + replaced :])


def _call(name: str, operands: dict[str, Any], keywords: dict[str, Any]) -> Array:
    options = _read(name, keywords)
    arrays = {role: as_array(x, role) for role, x in operands.items() if x is not None}
    specs = {role: spec_of(array) for role, array in arrays.items()}
    source = "data" if name.startswith("gather") else "updates"
    if source not in specs or not {"index", "offsets"} & specs.keys():
        raise TypeError(f"{name}() needs {'an index' if source in specs else source}")
    shape, dtype = options.pop("shape", None), options.pop("dtype", None)
    if name.startswith("gather"):
        shape = Operation.of(name, specs, None, options).checked_shape()
    elif name.startswith("scatter"):
        if (shape is None) != ("data" in specs):
            raise TypeError(f"{name}() needs data, or else a shape")
        if "data" in specs and dtype not in (None, specs["data"].dtype):
            raise TypeError(f"{name}() takes dtype only without data")
        dtype, shape = specs.get("data", (dtype, shape))
    elif "index" in specs and "destinations" not in options:
        raise TypeError(f"{name}() needs destinations")
    elif name == "logsumexp":
        shape = _logsumexp_shape(specs, options.get("axis", 0), options.get("destinations", 0))
    else:
        shape = specs["updates"].shape
    operation = Operation.of(name, specs, Spec(dtype or specs[source].dtype, shape), options)
    operation.checked_shape()
    return operation(*arrays.values())[0]


def gather(data: Array, index: Array, axis: int = 0, **options: Any) -> Array:
    """Takes slices along `axis`: the result's shape is data[:axis] + index + data[axis+1:]."""
    return _call("gather", dict(data=data, index=index), dict(options, axis=axis))


def gather_elements(data: Array, index: Array, axis: int = 0, **options: Any) -> Array:
    """Takes one element per index entry, as jax.numpy.take_along_axis does."""
    return _call("gather_elements", dict(data=data, index=index), dict(options, axis=axis))


def gather_nd(data: Array, index: Array, batch_dims: int = 0, **options: Any) -> Array:
    """Takes slices at the coordinates in the index's last dimension."""
    return _call("gather_nd", dict(data=data, index=index), dict(options, batch_dims=batch_dims))


def scatter(
    data: Array | None,
    index: Array | None,
    updates: Array,
    axis: int = 0,
    *,
    offsets: Array | None = None,
    source_index: Array | None = None,
    weights: Array | None = None,
    **options: Any,
) -> Array:
    """The reverse of gather. With data=None and a shape, it reduces the updates alone."""
    fused = dict(offsets=offsets, source_index=source_index, weights=weights)
    operands = dict(data=data, index=index, updates=updates, **fused)
    return _call("scatter", operands, dict(options, axis=axis))


def scatter_elements(
    data: Array | None, index: Array, updates: Array, axis: int = 0, **options: Any
) -> Array:
    """The reverse of gather_elements."""
    operands = dict(data=data, index=index, updates=updates)
    return _call("scatter_elements", operands, dict(options, axis=axis))


def scatter_nd(
    data: Array | None, index: Array, updates: Array, batch_dims: int = 0, **options: Any
) -> Array:
    """The reverse of gather_nd."""
    operands = dict(data=data, index=index, updates=updates)
    return _call("scatter_nd", operands, dict(options, batch_dims=batch_dims))


def softmax(
    updates: Array,
    index: Array | None = None,
    axis: int = 0,
    *,
    offsets: Array | None = None,
    **options: Any,
) -> Array:
    """Softmax over the updates that share a destination. An index needs `destinations`."""
    operands = dict(updates=updates, index=index, offsets=offsets)
    return _call("softmax", operands, dict(options, axis=axis))


def log_softmax(
    updates: Array,
    index: Array | None = None,
    axis: int = 0,
    *,
    offsets: Array | None = None,
    **options: Any,
) -> Array:
    """The logarithm of softmax."""
    operands = dict(updates=updates, index=index, offsets=offsets)
    return _call("log_softmax", operands, dict(options, axis=axis))


def logsumexp(
    updates: Array,
    index: Array | None = None,
    axis: int = 0,
    *,
    offsets: Array | None = None,
    **options: Any,
) -> Array:
    """log(sum(exp(updates))) for each destination, or `fill` where there are none."""
    operands = dict(updates=updates, index=index, offsets=offsets)
    return _call("logsumexp", operands, dict(options, axis=axis))
