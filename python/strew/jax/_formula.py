"""Formulas as JAX functions."""

import numbers
from typing import Any

import jax

from strew._specs import ANY_REAL, WRITTEN
from strew._step import Step, StepFunction, is_real, uses_of, with_outputs
from strew.jax._arrays import as_array, dtype_of, type_name
from strew.jax._formula_call import apply, binding_spec


class Formula(StepFunction):
    """A step such as "out = sum(relu(x[source] + edge), by=target, size=len(x))", for JAX.

    A call binds names to arrays, numbers or lists of tables, and returns the `outputs`: one array
    for one name, else a tuple. It changes no array. One that is bound to a name which the text
    writes gives that result its shape, its type and its starting values.

    `options` are the keywords of strew.Formula.
    """

    __module__ = "strew.jax"  # the name that pickles hold

    def __call__(self, /, **bindings: Any) -> Any:
        step, uses = Step(self._text, self._options, self._outputs), uses_of(self._text)
        bound = {
            name: _binding(bindings[name], name) for name in uses if bindings.get(name) is not None
        }
        specs = tuple((name, _typing_spec(value, uses[name])) for name, value in bound.items())
        for name, spec in with_outputs(step, specs):
            if name not in bound:
                bound[name] = spec._replace(dtype=type_name(dtype_of(spec)))
        results = apply(step, bound)
        return results[0] if len(results) == 1 else tuple(results)


def _binding(value: Any, name: str) -> Any:
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if not isinstance(value, list | tuple):
        return as_array(value, name)
    if not value:
        raise ValueError(f"{name} is a list of no tables")
    return [as_array(table, f"each table of {name}") for table in value]


def _typing_spec(value: Any, uses: int) -> Any:
    """jit turns a number into a weakly typed array, which must not change a result's type."""
    spec = binding_spec(value)
    is_number = isinstance(value, jax.Array) and value.ndim == 0 and jax.typeof(value).weak_type
    return ANY_REAL if is_number and is_real(spec) and not uses & WRITTEN else spec
