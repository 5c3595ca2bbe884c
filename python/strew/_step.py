"""A formula as a function that changes none of its arguments, as frameworks with tracers want it.

All here works on specs, is hashable and is cached, so each set of shapes is derived once.
"""

import functools
import itertools
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

from strew import _core
from strew._elements import is_float
from strew._formula import Formula
from strew._specs import INPUT, MEASURED, Spec, TablesSpec, for_core

Specs: TypeAlias = tuple[tuple[str, Any], ...]  # by name

_cached = functools.lru_cache(maxsize=512)


class Step(NamedTuple):
    text: str
    options: str  # the keywords of strew.Formula, as JSON
    outputs: tuple[str, ...]

    @staticmethod
    def checked(text: str, outputs: str | Iterable[str], options: dict[str, Any]) -> "Step":
        formula = Formula(text, outputs=outputs, **options)
        if not formula._outputs:
            raise ValueError("outputs must name at least one result")
        return Step(text, json.dumps(formula._options), formula._outputs)


class StepFunction:
    """What the Formula of each framework has, apart from its call."""

    def __init__(self, text: str, *, outputs: str | Iterable[str], **options: Any) -> None:
        self._text, self._options, self._outputs = Step.checked(text, outputs, options)

    @classmethod
    def load(cls, name: str, file: str | os.PathLike[str] | None = None, **options: Any) -> Self:
        """The formula below the line [name] in a file, by default that of strew's own steps."""
        return cls(Formula.load(name, file).text, **options)

    @property
    def text(self) -> str:
        return self._text

    def __repr__(self) -> str:
        name = f"{type(self).__module__}.{type(self).__name__}"
        return f"{name}({self._text.strip()!r}, outputs={list(self._outputs)})"


@_cached
def formula_of(text: str, options: str, deterministic: bool = False) -> Formula:
    """It writes every output into a tensor that is bound."""
    keywords = json.loads(options)
    return Formula(text, **keywords | {"deterministic": deterministic or keywords["deterministic"]})


@_cached
def uses_of(text: str) -> Mapping[str, int]:
    return dict(_core.formula_names(Formula(text)._handle))


def reads_values(text: str, name: str) -> bool:
    """Whether what that tensor holds ahead of the step matters, and not only its shape."""
    return uses_of(text).get(name, 0) & (INPUT | MEASURED) == INPUT


def is_real(spec: Any) -> bool:
    tensor = spec.tables[0] if isinstance(spec, TablesSpec) and spec.tables else spec
    return isinstance(tensor, Spec) and is_float(tensor.dtype)


def as_core(step: Step, specs: Specs) -> tuple[object, dict[str, Any]]:
    handle = formula_of(step.text, step.options)._handle
    return handle, {name: for_core(spec) for name, spec in specs}


def _tensors(spec: Any) -> tuple[Spec, ...]:
    return spec.tables if isinstance(spec, TablesSpec) else (spec,)


def _as_f64(spec: Any) -> Any:
    if isinstance(spec, TablesSpec):
        return TablesSpec(tuple(map(_as_f64, spec.tables)))
    return spec._replace(dtype="f64") if is_real(spec) else spec


@_cached
def with_outputs(step: Step, specs: Specs) -> Specs:
    """Adds the outputs that are not bound. Where all floats have 16 bits, theirs have that type."""
    types = {tensor.dtype for _, spec in specs if is_real(spec) for tensor in _tensors(spec)}
    narrow = types.pop() if types in ({"f16"}, {"bf16"}) else None
    bound, wide = dict(specs), tuple((name, _as_f64(spec)) for name, spec in specs)
    for name in step.outputs:
        if name not in bound:
            made = Spec(*_core.formula_describe(*as_core(step, specs), name))
            if narrow and made.dtype == "f32":
                # An f32 that a cast asks for would not follow the inputs to f64.
                follows = _core.formula_describe(*as_core(step, wide), name)[0] == "f64"
                made = made._replace(dtype=narrow) if follows else made
            bound[name] = made
    return tuple(bound.items())


@_cached
def derived(
    step: Step, specs: Specs, inputs: tuple[str, ...], outputs: tuple[str, ...], forward: bool
) -> tuple[Step, str]:
    """The derivative, and the prefix of its names. `specs` has the outputs too."""
    prefixes = (f"{'tangent' if forward else 'grad'}{order}_" for order in itertools.count(1))
    taken = [*uses_of(step.text), *dict(specs)]
    prefix = next(p for p in prefixes if not any(name.startswith(p) for name in taken))
    text = _core.formula_derive(*as_core(step, specs), inputs, outputs, forward, prefix)
    results = tuple(prefix + name for name in (outputs if forward else inputs))
    return Step(text, step.options, results), prefix


@_cached
def batched(step: Step, specs: Specs, names: tuple[str, ...]) -> Step | None:
    """For samples on the last axis of `names` and of all that is written. `specs` are those of one,
    with the outputs. None if the samples must run one by one."""
    text = _core.formula_batch(*as_core(step, specs), names)
    return None if text is None else step._replace(text=text)
