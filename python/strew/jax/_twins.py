"""For each operation that is not linear, a function with the same derivatives, made of calls that
can be differentiated again. Its own value is never used."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import jax
import jax.numpy as jnp

from strew._specs import Spec
from strew._step import Step
from strew.jax._arrays import Array, dtype_of, spec_of
from strew.jax._formula_call import apply

if TYPE_CHECKING:
    from strew.jax._operation_call import Operation

_RULES = ("padding", "index_base", "no_negative", "bounds")
_SOURCE_RULES = ("source_padding", "source_base", "source_no_negative", "source_bounds")


def twin(operation: "Operation", arrays: dict[str, Array]) -> Array:
    if operation.is_softmax:
        return _as_formula(operation, arrays)
    if "source_index" in arrays or "weights" in arrays:
        operation, arrays = _unfused(operation, arrays)
    if operation.is_linear:
        return operation(*arrays.values())[0]
    return _linearised(operation, arrays)


def _refuse_derivative(*_: Any) -> NoReturn:
    raise NotImplementedError(
        'reduce="prod" has no second derivative in strew.jax; a Formula with prod() has one'
    )


_held_fixed = jax.custom_jvp(lambda array: array)
_held_fixed.defjvp(_refuse_derivative)


def where_twin_holds(operation: "Operation", operands: Sequence[Array]) -> Sequence[Array]:
    """The operands at which to differentiate a twin. A product's agrees only to the first order."""
    return [*map(_held_fixed, operands)] if operation.reduce == "prod" else operands


def _as_formula(operation: "Operation", arrays: dict[str, Array]) -> Array:
    """A formula wants its entries on the leading axis."""
    axis, updates, out = operation.axis, arrays["updates"], operation.out
    if "index" in arrays:
        by, groups = "by=groups, size=count", arrays["index"].ravel()
        rest = updates.shape[axis + arrays["index"].ndim :]
        updates = updates.reshape(*updates.shape[:axis], len(groups), *rest)
    else:
        by, groups = "offsets=groups", arrays["offsets"]
    x = jnp.moveaxis(updates, axis, 0)
    rows = out.shape[axis] if operation.name == "logsumexp" else len(x)
    options = {key: operation.option(key) for key in (*_RULES, "sorted", "label")}
    step = Step.checked(
        f"out = {operation.name}(x, {by})", "out", options | {"deterministic": True}
    )
    result = Spec(out.dtype, (rows, *x.shape[1:]))
    bindings = dict(out=result, x=x, groups=groups, count=operation.option("destinations"))
    return jnp.moveaxis(apply(step, bindings)[0], 0, axis).reshape(out.shape)


def _looked_up(operation: "Operation", table: Array, source: Array, axis: int, out: Spec) -> Array:
    rules = {rule: operation.option(key) for rule, key in zip(_RULES, _SOURCE_RULES, strict=True)}
    if rules["bounds"] in (None, "error"):  # the operation reports those that it reads
        rules["bounds"] = "skip"
    options = rules | dict(axis=axis, deterministic=operation.option("deterministic"))
    specs = dict(data=spec_of(table), index=spec_of(source))
    return operation.of("gather", specs, out, options)(table, source)[0]


def _unfused(
    operation: "Operation", arrays: dict[str, Array]
) -> tuple["Operation", dict[str, Array]]:
    """With a weighted row for each entry, in the type that the library computes in."""
    types = {spec.dtype for _, spec in operation.operands} | {operation.out.dtype}
    wide = Spec("f64" if "f64" in types else "f32", ())
    arrays, axis, rules = dict(arrays), operation.axis, dict[str, Any]()
    rows, weights = arrays["updates"].astype(dtype_of(wide)), arrays.pop("weights", None)
    source, (before, after) = (
        arrays.get("source_index"),
        (rows.shape[:axis], rows.shape[axis + 1 :]),
    )
    if source is not None:
        everywhere = jnp.ones(rows.shape[axis], bool)
        arrives = _looked_up(operation, everywhere, source, 0, Spec("bool", source.shape))
        gathered = wide._replace(shape=(*before, *source.shape, *after))
        rows = _looked_up(operation, rows, source, axis, gathered)
        # Each entry now reads its own row, unless its source was skipped.
        own = jnp.arange(source.size).reshape(source.shape)
        arrays["source_index"] = jnp.where(arrives, own, -1)
        rules = dict.fromkeys(_SOURCE_RULES) | {"source_padding": -1}
    if weights is not None:
        ones = (1,) * (rows.ndim - axis - weights.ndim)
        rows = rows * weights.astype(rows.dtype).reshape(weights.shape + ones)
    if source is not None:
        rows = rows.reshape(*before, math.prod(source.shape), *after)
    arrays["updates"] = rows
    return operation.on(arrays, **rules), arrays


def _linearised(operation: "Operation", arrays: dict[str, Array]) -> Array:
    """Each contribution times its slope, summed. The slopes of a minimum or a maximum are
    constant between ties."""
    values = [role for role in ("data", "updates") if role in arrays]
    operands = [*map(jax.lax.stop_gradient, arrays.values())]
    results = operation(*operands)
    wanted = [operation.roles.index(role) for role in values]
    slopes = operation.gradients(operands, results, {0: jnp.ones_like(results[0])}, wanted)
    scaled = arrays | {
        role: arrays[role] * slope for role, slope in zip(values, slopes, strict=True)
    }
    return operation.on(scaled, reduce="sum", exclude_self=None)(*scaled.values())[0]
