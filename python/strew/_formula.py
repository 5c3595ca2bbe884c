"""A whole step as text, which strew fuses."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Self, SupportsFloat

from strew import _core
from strew._groups import Groups, given, plain_rules
from strew._types import Bounds, Tensor

Binding = Tensor | SupportsFloat | Groups | Sequence[Tensor] | None
File = str | os.PathLike[str] | None


def _path_of(file: File) -> str:
    return os.path.join(os.path.dirname(__file__), "steps.txt") if file is None else os.fspath(file)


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
        if outputs is not None:
            outputs = (outputs,) if isinstance(outputs, str) else tuple(outputs)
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
        return _core.formula_names(self._handle)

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
