"""The one JAX primitive. Its parameter is a Call, which knows its own derivatives and batched form.

JAX gets a gradient by transposing a tangent. So a Tangent stays a call of its own for as long as
it can, and its transpose is the library's gradient.
"""

import abc
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from strew._specs import Spec
from strew.jax import _xla
from strew.jax._arrays import Array, dtype_of

Arrays: TypeAlias = Sequence[Array]
Some: TypeAlias = Mapping[int, Array]  # by position among the operands or the results; others are 0
Dims: TypeAlias = Sequence[int | None]  # where each operand has its samples, if it has any


class Call(abc.ABC):
    """A function from arrays to arrays. It holds none, and is hashable."""

    def __call__(self, *operands: Array) -> list[Array]:
        return [*_primitive.bind(*_varying_alike(operands), call=self)]

    @abc.abstractmethod
    def results(self) -> Sequence[Spec]: ...

    @abc.abstractmethod
    def lowered(self, *operands: Array) -> Arrays:
        """The results, by way of anything but this call itself."""

    @abc.abstractmethod
    def tangents(self, operands: Arrays, results: Arrays, seeds: Some) -> Arrays:
        """Those of all results that are floats, from some of the operands'."""

    @abc.abstractmethod
    def gradients(
        self, operands: Arrays, results: Arrays, seeds: Some, wanted: Sequence[int]
    ) -> Arrays:
        """Those of the wanted operands, from some of the results'."""

    @abc.abstractmethod
    def batched(self, operands: Arrays, dims: Dims, samples: int) -> tuple[Arrays, int] | None:
        """The results and their axis of samples, or None if the samples must run one by one."""


def floats_among(specs: Sequence[Spec]) -> list[int]:
    return [at for at, spec in enumerate(specs) if jnp.issubdtype(dtype_of(spec), jnp.inexact)]


def _varied(function: Callable[..., Arrays], operands: Arrays, places: Sequence[int]) -> Any:
    def of_some(*some: Array) -> list[Array]:
        given = dict(zip(places, some, strict=True))
        return [*function(*(given.get(at, operand) for at, operand in enumerate(operands)))]

    return of_some


def tangents_of(function: Callable[..., Arrays], operands: Arrays, seeds: Some) -> Arrays:
    """Call.tangents for a function that JAX can differentiate, and that gives only floats."""
    varied = _varied(function, operands, [*seeds])
    return [*jax.jvp(varied, [operands[at] for at in seeds], [*seeds.values()])[1]]


def gradients_of(
    function: Callable[..., Arrays], operands: Arrays, seeds: Some, wanted: Sequence[int]
) -> Arrays:
    """Likewise Call.gradients."""
    results, pull = jax.vjp(_varied(function, operands, wanted), *(operands[at] for at in wanted))
    return [*pull([seeds.get(at, jnp.zeros_like(result)) for at, result in enumerate(results)])]


@dataclasses.dataclass(frozen=True)
class Tangent(Call):
    """It takes the operands of `call`, its results, and the tangents of the `seeded` operands."""

    call: Call
    seeded: tuple[int, ...]

    def _split(self, operands: Arrays) -> tuple[Arrays, Arrays, Some]:
        seeds = len(operands) - len(self.seeded)
        results = seeds - len(self.call.results())
        by_position = dict(zip(self.seeded, operands[seeds:], strict=True))
        return operands[:results], operands[results:seeds], by_position

    def results(self) -> Sequence[Spec]:
        specs = self.call.results()
        return [specs[at] for at in floats_among(specs)]

    def lowered(self, *operands: Array) -> Arrays:
        return self.call.tangents(*self._split(operands))

    def tangents(self, operands: Arrays, results: Arrays, seeds: Some) -> Arrays:
        return tangents_of(self.lowered, operands, seeds)

    def gradients(
        self, operands: Arrays, results: Arrays, seeds: Some, wanted: Sequence[int]
    ) -> Arrays:
        return gradients_of(self.lowered, operands, seeds, wanted)

    def transposed(self, operands: Arrays, seeds: Some, wanted: Sequence[int]) -> Arrays:
        floats, first = floats_among(self.call.results()), len(operands) - len(self.seeded)
        return self.call.gradients(
            *self._split(operands)[:2],
            {floats[at]: seed for at, seed in seeds.items()},
            [self.seeded[at - first] for at in wanted],
        )

    def batched(self, operands: Arrays, dims: Dims, samples: int) -> tuple[Arrays, int]:
        return jax.vmap(self.lowered, tuple(dims))(*operands), 0


def _varying_alike(operands: Arrays) -> Arrays:
    """Inside shard_map, each operand must count as differing between devices if any does."""
    axes = [jax.typeof(operand).manual_axis_type.varying for operand in operands]
    every = frozenset().union(*axes)
    return [
        operand if own == every else jax.lax.pcast(operand, tuple(every - own), to="varying")
        for operand, own in zip(operands, axes, strict=True)
    ]


def _abstract(*operands: Any, call: Call) -> list[Any]:
    like = operands[0] if operands else jax.typeof(0)
    whole = like.sharding.update(spec=jax.P())
    return [
        like.update(shape=spec.shape, dtype=dtype_of(spec), weak_type=False, sharding=whole)
        for spec in call.results()
    ]


def _lower(platform: str, context: Any, *operands: Any, call: Call) -> Any:
    _xla.open_devices(platform)
    return mlir.lower_fun(call.lowered, multiple_results=True)(context, *operands)


def _run_at_once(*operands: Array, call: Call) -> Any:
    with jax.disable_jit(False):
        return _compiled(call, *operands)


def _nonzero(values: Sequence[Any]) -> Some:
    return {
        at: value
        for at, value in enumerate(values)
        if not isinstance(value, ad.Zero) and value.dtype != jax.dtypes.float0
    }


def _jvp(operands: Arrays, tangents: Sequence[Any], *, call: Call) -> tuple[Arrays, list[Any]]:
    results, seeds, floats = call(*operands), _nonzero(tangents), floats_among(call.results())
    found = [ad.Zero(jax.typeof(result).to_tangent_aval()) for result in results]
    if seeds and floats:
        changes = Tangent(call, tuple(seeds))(*operands, *results, *seeds.values())
        for at, change in zip(floats, changes, strict=True):
            found[at] = change
    return results, found


def _transpose(cotangents: Sequence[Any], *operands: Any, call: Call) -> list[Array | None]:
    wanted = [at for at, operand in enumerate(operands) if ad.is_undefined_primal(operand)]
    seeds = _nonzero(cotangents)
    if not seeds:
        return [None] * len(operands)
    if isinstance(call, Tangent):
        gradients = call.transposed(operands, seeds, wanted)
    else:  # it is linear in the wanted operands, so any values will do for them
        known = [ad.zeros_like_aval(x.aval) if at in wanted else x for at, x in enumerate(operands)]
        gradients = call.gradients(known, call(*known), seeds, wanted)
    found = dict(zip(wanted, gradients, strict=True))
    return [found.get(at) for at in range(len(operands))]


def _batch(operands: Arrays, dims: Dims, *, call: Call) -> tuple[Arrays, list[int]]:
    varying = {
        at: jnp.moveaxis(operands[at], dim, 0) for at, dim in enumerate(dims) if dim is not None
    }
    if together := call.batched(operands, dims, len(next(iter(varying.values())))):
        results, axis = together
        return results, [axis % result.ndim for result in results]
    one = _varied(call, operands, [*varying])
    results = jax.lax.map(lambda sample: one(*sample), [*varying.values()])
    return results, [0] * len(results)


_compiled = jax.jit(Call.__call__, static_argnums=0)
_primitive = Primitive("strew")
_primitive.multiple_results = True
_primitive.def_impl(_run_at_once)
_primitive.def_abstract_eval(_abstract)
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
for _platform in _xla.PLATFORMS:
    mlir.register_lowering(_primitive, functools.partial(_lower, _platform), platform=_platform)
