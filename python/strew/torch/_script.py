"""Lets torch.jit.script compile a function that it cannot read.

The function becomes an operator, and TorchScript is given a twin that only calls that operator.
Eager calls meet neither.
"""

import functools
import inspect
import linecache
from collections.abc import Callable
from typing import Any, Optional

import torch
from torch import Tensor

from strew.torch._indices import Index

# How TorchScript's source and its schemas spell each annotation.
_TYPES: dict[Any, tuple[str, str]] = {
    **{kind: (kind.__name__, kind.__name__) for kind in (Tensor, int, float, bool, str)},
    **{k | None: (f"Optional[{k.__name__}]", f"{k.__name__}?") for k in (Tensor, int, float)},
    Index: ("Tensor", "Tensor"),
    tuple[Tensor, Tensor]: ("tuple[Tensor, Tensor]", "(Tensor, Tensor)"),
}

_library = torch.library.Library("strew_script", "DEF")


@functools.cache
def _twin(function: Callable[..., Any]) -> Any:
    name, signature = function.__name__, inspect.signature(function)
    parameters = ", ".join(
        f"{p.name}: {_TYPES[p.annotation][0]}" + ("" if p.default is p.empty else f"={p.default!r}")
        for p in signature.parameters.values()
    )
    source = (
        f"def {name}({parameters}) -> {_TYPES[signature.return_annotation][0]}:\n"
        f"    return torch.ops.strew_script.{name}({', '.join(signature.parameters)})\n"
    )
    file = f"<{name} for TorchScript>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    scope: dict[str, Any] = dict(__name__=__name__, torch=torch, Tensor=Tensor, Optional=Optional)
    exec(compile(source, file, "exec"), scope)
    return scope[name]


def scriptable(function: Callable[..., Any]) -> None:
    name, signature = function.__name__, inspect.signature(function)
    names = [*signature.parameters]
    arguments = (f"{_TYPES[p.annotation][1]} {p.name}" for p in signature.parameters.values())
    schema = f"{name}({', '.join(arguments)}) -> {_TYPES[signature.return_annotation][1]}"
    _library.define(schema, alias_analysis="CONSERVATIVE")  # it may write `out`, and return it
    _library.impl(
        name,
        lambda *values: function(**dict(zip(names, values, strict=True))),
        "CompositeImplicitAutograd",
    )
    vars(function)["__prepare_scriptable__"] = functools.partial(_twin, function)
