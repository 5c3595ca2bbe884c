"""Formulas with gradients."""

import os
from collections.abc import Iterable
from typing import Any, Self

import strew
from strew._step import Step
from strew.torch._formula_operator import apply


class Formula:
    """A step such as "out = sum(relu(x[source] + edge), by=target, size=len(x))", with autograd.

    A call binds names to tensors, numbers, Groups or lists of tables, and returns the `outputs`:
    one tensor for one name, else a tuple. It changes no tensor. One that is bound to a name which
    the text writes gives that result its shape, its type and its starting values.

    `options` are the keywords of strew.Formula.
    """

    __module__ = "strew.torch"  # the name that pickles hold

    def __init__(self, text: str, *, outputs: str | Iterable[str], **options: Any) -> None:
        self._text, self._options, self._outputs = Step.checked(text, outputs, options)

    @classmethod
    def load(cls, name: str, file: str | os.PathLike[str] | None = None, **options: Any) -> Self:
        """The formula below the line [name] in a file, by default that of strew's own steps."""
        return cls(strew.Formula.load(name, file).text, **options)

    def __call__(self, /, **bindings: Any) -> Any:
        results = apply(Step(self._text, self._options, self._outputs), bindings)
        return results[0] if len(results) == 1 else tuple(results)

    @property
    def text(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"strew.torch.Formula({self._text.strip()!r}, outputs={list(self._outputs)})"
