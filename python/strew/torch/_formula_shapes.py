"""A formula's output shapes and derived texts, where a tracer holds sizes as symbols.

The library works with numbers. So each symbol is varied in turn, to see what follows it. One that
matters in any but a linear way is fixed at its example, and another value compiles anew.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch

from strew._specs import Spec
from strew._step import Specs, Step, with_outputs
from strew.torch._formula_arguments import Bindings, specs_of

_T = TypeVar("_T")
_Family = tuple[Any, ...]  # symbols that must be equal

_FIRST_GUESS = 8191  # for sizes that depend on data, and so have no example
_SMALL, _LARGE = (2, 3), (2**20 + 3, 2**31 - 1)


class _Symbols:
    """Those in the bindings, and what `observe` gives as they change."""

    def __init__(self, bindings: Bindings, observe: Callable[[Specs], Any]) -> None:
        self._bindings, self._observe = bindings, observe
        self.examples: dict[Any, int] = {}
        self.example_specs = specs_of(bindings, self._note)

    def _note(self, size: Any) -> int:
        self._shape_env = size.node.shape_env
        for symbol in sorted(size.node.expr.free_symbols - self.examples.keys(), key=str):
            example = self._hint(symbol)
            self.examples[symbol] = (
                _FIRST_GUESS + len(self.examples) if example is None else example
            )
        return int(size.node.expr.xreplace(self.examples))

    def _hint(self, symbol: Any) -> int | None:
        """Its value in the call being traced, unless that depends on data."""
        shapes = self._shape_env
        if hasattr(shapes, "has_guarding_hint"):  # those versions warn against size_hint
            has_hint = shapes.has_guarding_hint(symbol)
            return int(shapes.guarding_hint_or_throw(symbol)) if has_hint else None
        hint = shapes.size_hint(symbol, allow_none=True)
        return None if hint is None else int(hint)

    def observed(self, changes: dict[Any, int]) -> Any:
        if not changes:
            return self._observe(self.example_specs)
        values = self.examples | changes
        return self._observe(
            specs_of(self._bindings, lambda size: int(size.node.expr.xreplace(values)))
        )

    def tried(self, family: _Family, value: int) -> Any:
        """None if the formula does not take that value."""
        try:
            return self.observed(dict.fromkeys(family, value))
        except (ValueError, OverflowError):
            return None

    def size(self, symbol: Any) -> Any:
        return self._shape_env.create_symintnode(symbol, hint=self._hint(symbol))

    def fix(self, family: _Family) -> None:
        for symbol in family:
            torch._check(self.size(symbol) == self.examples[symbol])

    def families(self) -> Iterator[tuple[_Family, int]]:
        """Each with its example. A symbol that cannot change alone goes with its equals."""
        tied: dict[int, _Family] = {}
        for symbol, example in self.examples.items():
            if self.tried((symbol,), example + 1) is None:
                tied[example] = (*tied.get(example, ()), symbol)
            else:
                yield (symbol,), example
        for example, family in tied.items():
            for other in family[1:]:
                torch._check(self.size(other) == self.size(family[0]))
            yield family, example

    def follows(
        self, family: _Family, example: int, expected: Callable[[int], Any], far: tuple[int, ...]
    ) -> bool:
        near = all(
            self.tried(family, value) == expected(value) for value in (example + 1, example + 2)
        )
        return near and all(self.tried(family, value) in (None, expected(value)) for value in far)


def for_all_sizes(step: Step, bindings: Bindings, derive: Callable[[Specs], _T]) -> _T:
    """What `derive` makes of the specs, with the outputs. It depends on which extents are 1, and on
    numbers that name an axis."""
    symbols = _Symbols(bindings, lambda specs: (derive(with_outputs(step, specs)),))
    found = symbols.observed({})
    for family, example in symbols.families():
        if not symbols.follows(family, example, lambda _: found, _LARGE):
            symbols.fix(family)
    result: _T = found[0]
    return result


def example_specs(bindings: Bindings) -> Specs:
    """For a choice that is right at any size, and so need fix no symbol."""
    return _Symbols(bindings, lambda _: None).example_specs


def _moved(extents: list[Any], slopes: list[int], distance: Any) -> list[Any]:
    return [a + b * distance if b else a for a, b in zip(extents, slopes, strict=True)]


def _slopes(symbols: _Symbols, family: _Family, example: int) -> list[int] | None:
    """How much each extent grows with the family, if it does so evenly."""
    first, grown = symbols.observed({}), symbols.tried(family, example + 1)
    if grown is None or len(grown) != len(first):
        return None
    slopes = [b - a for a, b in zip(first, grown, strict=True)]
    is_even = symbols.follows(
        family, example, lambda value: _moved(first, slopes, value - example), _SMALL + _LARGE
    )
    return slopes if is_even else None


def _follow_outputs(
    step: Step, bindings: Bindings, on_uneven: Callable[[_Symbols, _Family], None]
) -> dict[str, Spec]:
    made: dict[str, Spec] = {}

    def extents_of(specs: Specs) -> list[int]:
        found = {name: spec for name, spec in with_outputs(step, specs) if name not in bindings}
        if not made:
            made.update(found)
        return [extent for spec in found.values() for extent in spec.shape]

    symbols = _Symbols(bindings, extents_of)
    sizes = together = symbols.observed({})
    changes: dict[Any, int] = {}
    for family, example in symbols.families():
        slopes = _slopes(symbols, family, example)
        more = changes | dict.fromkeys(family, example + 1)
        # Symbols that are each linear may still multiply each other.
        if slopes is not None and symbols.observed(more) == _moved(together, slopes, 1):
            changes, together = more, _moved(together, slopes, 1)
            sizes = _moved(sizes, slopes, symbols.size(family[0]) - example)
        else:
            on_uneven(symbols, family)
    rest = iter(sizes)
    return {
        name: Spec(dtype, tuple(next(rest) for _ in shape)) for name, (dtype, shape) in made.items()
    }


def output_specs(step: Step, bindings: Bindings) -> dict[str, Spec]:
    """Those of the outputs that are not bound."""
    return _follow_outputs(step, bindings, _Symbols.fix)


def keeps_sizes_free(step: Step, bindings: Bindings) -> bool:
    """Whether its output_specs would fix no symbol."""
    uneven: list[_Family] = []
    _follow_outputs(step, bindings, lambda _, family: uneven.append(family))
    return not uneven
