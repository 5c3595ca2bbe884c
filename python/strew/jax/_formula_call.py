"""A formula as a Call. Its derivatives and its batched form are calls of other texts, so they nest
in any order."""

import dataclasses
import itertools
import json
from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp

from strew._specs import ANY_REAL, WRITTEN, Spec, TablesSpec, derivative_spec
from strew._step import Specs, Step, batched, derived, reads_values, uses_of
from strew.jax import _xla
from strew.jax._arrays import Array, spec_of, stacked, zeros
from strew.jax._primitive import Arrays, Call, Dims, Some, floats_among

# Arrays, lists of them and numbers. A Spec stands for an array whose values do not matter.
Bindings: TypeAlias = dict[str, Any]

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def binding_spec(value: Any) -> Any:
    if isinstance(value, list):
        return TablesSpec(tuple(map(spec_of, value)))
    if isinstance(value, jax.Array):
        return spec_of(value)
    return ANY_REAL if isinstance(value, float) else value


def apply(step: Step, bindings: Bindings) -> list[Array]:
    """Every output must be bound. Only the arrays that the text reads become operands, so that XLA
    need keep no others."""
    bound = {name: bindings[name] for name in uses_of(step.text) if name in bindings}
    operands = [
        (name, array)
        for name, value in bound.items()
        if isinstance(value, list)
        or (isinstance(value, jax.Array) and reads_values(step.text, name))
        for array in (value if isinstance(value, list) else [value])
    ]
    call = _FormulaCall(
        step,
        tuple((name, binding_spec(value)) for name, value in bound.items()),
        tuple((name, repr(value)) for name, value in bound.items() if isinstance(value, float)),
        tuple(name for name, _ in operands),
    )
    _xla.checked(*call.line_and_label())
    return call(*(array for _, array in operands))


@dataclasses.dataclass(frozen=True)
class _FormulaCall(Call):
    step: Step
    specs: Specs
    reals: tuple[tuple[str, str], ...]  # as text, in which -0.0 is not 0.0, and nan is nan
    names: tuple[str, ...]  # of the operands; a list's comes once for each table

    def _is_written(self, name: str) -> bool:
        return bool(uses_of(self.step.text)[name] & WRITTEN)

    def _is_only_measured(self, name: str, spec: Any) -> bool:
        return isinstance(spec, Spec) and name not in self.names and not self._is_written(name)

    def _word(self, name: str, spec: Any) -> str:
        if isinstance(spec, TablesSpec):
            return f"list({','.join(map(_xla.tensor_text, spec.tables))})"
        if not isinstance(spec, Spec):
            return dict(self.reals).get(name, str(spec))
        is_one_element = self._is_only_measured(name, spec) and spec.shape
        strides = f":[{','.join('0' * len(spec.shape))}]" if is_one_element else ""
        return _xla.tensor_text(spec) + strides

    def line_and_label(self) -> tuple[str, str | None]:
        options, text = json.loads(self.step.options), f'"{self.step.text.translate(_ESCAPES)}"'
        words = (f"{name}={self._word(name, spec)}" for name, spec in self.specs)
        return " ".join(["formula", *_xla.option_words(options), text, *words]), options.get(
            "label"
        )

    def _places(self, name: str) -> list[int]:
        return [at for at, other in enumerate(self.names) if other == name]

    def _bindings(self, operands: Arrays) -> Bindings:
        bindings = dict(self.specs) | {name: float(text) for name, text in self.reals}
        for name in dict.fromkeys(self.names):
            arrays = [operands[at] for at in self._places(name)]
            bindings[name] = arrays if isinstance(bindings[name], TablesSpec) else arrays[0]
        return bindings

    def results(self) -> Sequence[Spec]:
        return [dict(self.specs)[name] for name in self.step.outputs]

    def lowered(self, *operands: Array) -> Arrays:
        named = [*zip(self.names, operands, strict=True)] + [
            (name, zeros(spec._replace(shape=())))
            for name, spec in self.specs
            if self._is_only_measured(name, spec)
        ]
        written = {name: spec for name, spec in self.specs if self._is_written(name)}
        found = dict(zip(written, _xla.emit(*self.line_and_label(), named, written), strict=True))
        return [found[name] for name in self.step.outputs]

    def tangents(self, operands: Arrays, results: Arrays, seeds: Some) -> Arrays:
        inputs = tuple(dict.fromkeys(self.names[at] for at in seeds))
        outputs = tuple(self.step.outputs[at] for at in floats_among(self.results()))
        tangent, prefix = derived(self.step, self.specs, inputs, outputs, True)
        given = {prefix + name: dict(self.specs)[name] for name in outputs}
        for name in inputs:
            parts = [seeds.get(at, jnp.zeros_like(operands[at])) for at in self._places(name)]
            given[prefix + name] = jnp.concatenate(parts) if len(parts) > 1 else parts[0]
        return apply(tangent, self._bindings(operands) | given)

    def gradients(
        self, operands: Arrays, results: Arrays, seeds: Some, wanted: Sequence[int]
    ) -> Arrays:
        inputs = tuple(dict.fromkeys(self.names[at] for at in wanted))
        outputs = tuple(self.step.outputs[at] for at in seeds)
        gradient, prefix = derived(self.step, self.specs, inputs, outputs, False)
        given: Bindings = {prefix + self.step.outputs[at]: seed for at, seed in seeds.items()}
        for name, spec in self.specs:
            if name in inputs:
                given[prefix + name] = derivative_spec(spec)
        found: dict[int, Array] = {}
        for name, rows in zip(
            inputs, apply(gradient, self._bindings(operands) | given), strict=True
        ):
            places = self._places(name)
            ends = [*itertools.accumulate(len(operands[at]) for at in places[:-1])]
            found |= zip(places, jnp.split(rows, ends) if ends else [rows], strict=True)
        return [found[at] for at in wanted]

    def batched(self, operands: Arrays, dims: Dims, samples: int) -> tuple[Arrays, int] | None:
        each = [*zip(self.names, operands, dims, strict=True)]
        varying = tuple(dict.fromkeys(name for name, _, dim in each if dim is not None))
        together = batched(self.step, self.specs, varying)
        if together is None:
            return None
        bindings = self._bindings(
            [
                stacked(x, dim, samples, -1) if name in varying or self._is_written(name) else x
                for name, x, dim in each
            ]
        )
        for name, spec in self.specs:
            if self._is_written(name) and name not in self.names:
                bindings[name] = spec._replace(shape=(*spec.shape, samples))
        return apply(together, bindings), -1
