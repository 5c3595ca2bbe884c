"""JAX's arrays, and the specs that stand for them."""

from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from strew import _elements
from strew._groups import Groups
from strew._specs import Spec

Array: TypeAlias = jax.Array


def as_array(value: Any, name: str) -> Array:
    if not isinstance(value, jax.Array | np.ndarray | np.generic | int | float):
        advice = "; pass their index instead" if isinstance(value, Groups) else ""
        raise TypeError(
            f"{name} must be an array of JAX or NumPy, not {type(value).__name__}{advice}"
        )
    array = jnp.asarray(value)
    # A call needs whole operands. Where sharding is explicit, JAX must be told so.
    sharding = jax.typeof(array).sharding
    is_split = any(axes is not None for axes in sharding.spec)
    return jax.sharding.reshard(array, sharding.update(spec=jax.P())) if is_split else array


def type_name(dtype: Any) -> str:
    """Unless x64 is enabled, a type of 64 bits stands for that of 32, as everywhere in JAX."""
    return _elements.named(jax.dtypes.canonicalize_dtype(dtype).name).name


def dtype_of(spec: Spec) -> Any:
    return jnp.dtype(_elements.common_name(spec.dtype))


def spec_of(array: Array) -> Spec:
    if any(map(jax.export.is_symbolic_dim, array.shape)):
        raise TypeError(f"strew.jax needs fixed sizes, and the shape {array.shape} is symbolic")
    return Spec(_elements.named(array.dtype.name).name, array.shape)


def zeros(spec: Spec) -> Array:
    return jnp.zeros(spec.shape, dtype_of(spec))


def stacked(array: Array, dim: int | None, samples: int, axis: int) -> Array:
    """With its samples on that axis. If `dim` is None, they are all alike."""
    if dim is None:
        array, dim = jnp.broadcast_to(array, (samples, *array.shape)), 0
    return jnp.moveaxis(array, dim, axis)
