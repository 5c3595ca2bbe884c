"""A whole step as text, which strew fuses."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, SupportsFloat

from strew import _core
from strew._elements import is_float
from strew._groups import Groups, given, plain_rules
from strew._specs import WRITTEN, for_core, spec_of
from strew._types import Bounds, Tensor

Binding = Tensor | SupportsFloat | Groups | Sequence[Tensor] | None
File = str | os.PathLike[str] | None


def _path_of(file: File) -> str:
    return os.path.join(os.path.dirname(__file__), "steps.txt") if file is None else os.fspath(file)


def _as_names(names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    return None if names is None else (names,) if isinstance(names, str) else tuple(names)


class Formula:
    """A step such as "out = sum(relu(x[source] + edge), by=target)". Call it with its names bound.

    A call writes the tensors that the text assigns. It returns those named in `outputs`, and first
    makes any of them that is not bound: one tensor for one name, else a tuple.
    """

    __module__ = "strew"  # the name that pickles hold

    def __init__(
        self,
        text: str,
        *,
        outputs: str | Iterable[str] | None = None,
        bounds: Bounds = "error",
        padding: int | None = None,
        index_base: int = 0,
        no_negative: bool = False,
        deterministic: bool = False,
        unique: bool = False,
        sorted: bool = False,
        label: str | None = None,
    ) -> None:
        outputs = _as_names(outputs)
        self._text, self._outputs = text, outputs
        rules = plain_rules(
            dict(bounds=bounds, padding=padding, index_base=index_base, no_negative=no_negative)
        )
        flags = dict(deterministic=bool(deterministic), unique=bool(unique), sorted=bool(sorted))
        self._options = {**rules, **flags, **given(label=label)}
        self._handle = _core.formula_create(text, outputs, **self._options)

    @classmethod
    def load(cls, name: str, file: File = None, **options: Any) -> Self:
        """The formula below the line [name] in a file, by default that of strew's own steps.

        `options` are the keywords of Formula. Messages give the file's line numbers.
        """
        return cls(_core.formula_file_text(_path_of(file), name), **options)

    @staticmethod
    def list(file: File = None) -> tuple[str, ...]:
        """The names that `load` finds in that file, in order."""
        return tuple(_core.formula_file_names(_path_of(file)))

    def __call__(self, /, **bindings: Binding) -> Any:
        return _core.formula_run(self._handle, bindings)

    @property
    def text(self) -> str:
        return self._text

    @property
    def names(self) -> tuple[str, ...]:
        """The names in the text, temporaries included, in the order of their first appearance."""
        return tuple(name for name, _ in _core.formula_names(self._handle))

    def derive(
        self,
        bindings: Mapping[str, Binding],
        *,
        inputs: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
        forward: bool = False,
        prefix: str | None = None,
    ) -> "Formula":
        """The formula from grad_OUTPUT to grad_INPUT, or from tangent_INPUT to tangent_OUTPUT.

        It takes the same bindings as this one, and those derivatives. It returns what it derives,
        in the order of `inputs` or `outputs` if they are given, else in that of the names.
        """
        inputs, outputs = _as_names(inputs), _as_names(outputs)
        specs = {name: for_core(spec_of(bindings.get(name))) for name in self.names}
        if outputs is None and self._outputs:
            dtypes = (
                (specs[name] or _core.formula_describe(self._handle, specs, name))[0]
                for name in self._outputs
            )
            outputs = tuple(itertools.compress(self._outputs, map(is_float, dtypes)))
        prefix = ("tangent_" if forward else "grad_") if prefix is None else prefix
        text = _core.formula_derive(self._handle, specs, inputs, outputs, forward, prefix)
        uses = dict(_core.formula_names(Formula(text)._handle))
        named = (prefix + name for name in (outputs if forward else inputs) or self.names)
        results = [name for name in named if uses.get(name, 0) & WRITTEN]
        return Formula(text, outputs=results, **self._options)

    def explain(self, source: bool = False, /, **bindings: Binding) -> str:
        """The passes of that call and the bytes that each moves, without running it.

        `source=True` adds the generated CUDA. Pass it by position if the text has that name too.
        """
        if bindings.get("source") is True and "source" not in self.names:
            source = True
        return _core.formula_plan(self._handle, bindings, source)[0]

    def scratch_bytes(self, /, **bindings: Binding) -> int:
        """The memory that that call would need beside its tensors."""
        return _core.formula_plan(self._handle, bindings, False)[1]

    def __repr__(self) -> str:
        return f"strew.Formula({self._text.strip()!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self._text, "outputs": self._outputs, **self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Formula.__init__(self, **state)
