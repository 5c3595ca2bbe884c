"""Formulas with gradients."""

from typing import Any

from strew._step import Step, StepFunction
from strew.torch._formula_operator import apply


class Formula(StepFunction):
    """A step such as "out = sum(relu(x[source] + edge), by=target, size=len(x))", with autograd.

    A call binds names to tensors, numbers, Groups or lists of tables, and returns the `outputs`:
    one tensor for one name, else a tuple. It changes no tensor. One that is bound to a name which
    the text writes gives that result its shape, its type and its starting values.

    `options` are the keywords of strew.Formula.
    """

    __module__ = "strew.torch"  # the name that pickles hold

    def __call__(self, /, **bindings: Any) -> Any:
        results = apply(Step(self._text, self._options, self._outputs), bindings)
        return results[0] if len(results) == 1 else tuple(results)
