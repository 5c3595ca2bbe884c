"""The shapes of a formula's outputs, where a tracer holds sizes as symbols.

The library works with numbers. So each symbol is varied in turn, to see how the outputs follow it.
"""

from collections.abc import Callable
from typing import Any

import torch

from strew._specs import Spec
from strew._step import Specs, Step, with_outputs
from strew.torch._formula_arguments import Bindings, specs_of

_FIRST_GUESS = 8191  # for sizes that depend on data, and so have no example


class _Examples:
    """The symbols that it has been asked about, by their example's value."""

    def __init__(self) -> None:
        self.symbols: dict[int, list[Any]] = {}
        self._guesses: dict[Any, int] = {}

    def __call__(self, symbol: Any) -> int:
        value: int | None = symbol.node.hint
        if value is None:
            value = self._guesses.setdefault(symbol.node.expr, _FIRST_GUESS + len(self._guesses))
        self.symbols.setdefault(value, []).append(symbol)
        return value


def example_specs(step: Step, bindings: Bindings) -> Specs:
    """With the outputs. They serve a derivative, whose text is the same for all sizes above 1."""
    return with_outputs(step, specs_of(bindings, _Examples()))


def _slopes(extents: Callable[[dict[int, int]], list[int]], value: int) -> list[int] | None:
    """How much each extent grows with the symbols of that value, if it does so evenly."""
    try:
        low, middle, high = (extents({value: step}) for step in range(3))
    except ValueError:  # they must match a size that is fixed
        return None
    slopes = [b - a for a, b in zip(low, middle, strict=True)]
    return slopes if slopes == [c - b for b, c in zip(middle, high, strict=True)] else None


def output_specs(step: Step, bindings: Bindings) -> dict[str, Spec]:
    """Those of the outputs that are not bound."""
    examples = _Examples()

    def described(steps: dict[int, int]) -> dict[str, Spec]:
        specs = specs_of(bindings, lambda s: (value := examples(s)) + steps.get(value, 0))
        return {name: spec for name, spec in with_outputs(step, specs) if name not in bindings}

    def extents(steps: dict[int, int]) -> list[int]:
        return [extent for spec in described(steps).values() for extent in spec.shape]

    specs, first = described({}), extents({})
    slopes = {value: _slopes(extents, value) for value in [*examples.symbols]}
    even = {value: found for value, found in slopes.items() if found is not None}
    if extents(dict.fromkeys(even, 1)) != [*map(sum, zip(first, *even.values(), strict=True))]:
        even = {}  # an extent is a product of symbols
    sizes: list[Any] = [*first]
    for value, (symbol, *others) in examples.symbols.items():
        if value not in even:
            for each in symbol, *others:
                torch._check(each == value)
        elif any(even[value]):
            for other in others:
                torch._check(other == symbol)
            sizes = [
                a + b * (symbol - value) if b else a
                for a, b in zip(sizes, even[value], strict=True)
            ]
    rest = iter(sizes)
    return {
        name: Spec(dtype, tuple(next(rest) for _ in shape))
        for name, (dtype, shape) in specs.items()
    }
