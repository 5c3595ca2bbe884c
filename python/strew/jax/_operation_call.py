"""An operation and its backward call as Calls.

A gradient is always the library's. Tangents and higher derivatives come from the call itself where
that is linear, and otherwise from its twin in _twins.py.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from strew._specs import Spec
from strew.jax import _xla
from strew.jax._arrays import Array, spec_of, stacked, zeros
from strew.jax._primitive import Arrays, Call, Dims, Some, gradients_of, tangents_of
from strew.jax._twins import twin, where_twin_holds

_VALUES = ("data", "updates")
_PLACES = ("index", "offsets", "source_index")


def _spelt(name: str) -> str:
    return name.replace("_", "-")


@dataclasses.dataclass(frozen=True)
class Operation(Call):
    name: str
    operands: tuple[tuple[str, Spec], ...]  # by role, such as "index"
    out: Any  # its Spec; None only to ask for a gather's shape
    options: tuple[tuple[str, Any], ...]  # by keyword

    @staticmethod
    def of(
        name: str, specs: Mapping[str, Spec], out: Spec | None, options: Mapping[str, Any]
    ) -> "Operation":
        given = sorted(pair for pair in options.items() if pair[1] is not None)
        return Operation(name, tuple(specs.items()), out, tuple(given))

    def on(self, arrays: Mapping[str, Array], **options: Any) -> "Operation":
        """The same for other operands. An option that is None is dropped."""
        specs = {role: spec_of(array) for role, array in arrays.items()}
        return Operation.of(self.name, specs, self.out, dict(self.options) | options)

    @property
    def roles(self) -> list[str]:
        return [role for role, _ in self.operands]

    @property
    def is_softmax(self) -> bool:
        return not self.name.startswith(("gather", "scatter"))

    @property
    def reduce(self) -> str:
        return str(self.option("reduce", "assign"))

    @property
    def is_linear(self) -> bool:
        """In `data` and `updates` together, but for its fill."""
        is_plain = not self.is_softmax and "weights" not in self.roles
        return is_plain and self.reduce in ("assign", "sum", "mean")

    @property
    def axis(self) -> int:
        """Counted from the front of the table."""
        specs = dict(self.operands)
        rank = len(specs.get("data", self.out).shape)
        if self.name.endswith("softmax") and "index" in specs:
            rank -= len(specs["index"].shape) - 1
        return int(self.option("axis", 0) % rank)

    def option(self, keyword: str, default: Any = None) -> Any:
        return dict(self.options).get(keyword, default)

    def line(self, *more: str) -> str:
        tensors = [*self.operands, *([("out", self.out)] if self.out else [])]
        words = (f"{_spelt(role)}={_xla.tensor_text(spec)}" for role, spec in tensors)
        return " ".join([_spelt(self.name), *words, *_xla.option_words(dict(self.options)), *more])

    def checked_shape(self) -> Any:
        return _xla.checked(self.line(), self.option("label"))

    def results(self) -> Sequence[Spec]:
        return [self.out]

    def lowered(self, *operands: Array) -> Arrays:
        call, names = self, [*map(_spelt, self.roles)]
        if "data" in names and "updates" in names:
            call = dataclasses.replace(self, out=None)
            names[names.index("data")] = "out"
        line = call.line() if call is self else call.line("in-place")
        named = [*zip(names, operands, strict=True)]
        return _xla.emit(line, self.option("label"), named, {"out": self.out})

    def twin(self, *operands: Array) -> Arrays:
        return [twin(self, dict(zip(self.roles, operands, strict=True)))]

    def linear_part(self, places: Mapping[str, Array], values: Mapping[str, Array]) -> Arrays:
        given = {**places, **values}
        arrays = {
            role: given[role] if role in given else zeros(spec) for role, spec in self.operands
        }
        return self.on(arrays, fill=None)(*arrays.values())

    def tangents(self, operands: Arrays, results: Arrays, seeds: Some) -> Arrays:
        if not self.is_linear:
            return tangents_of(self.twin, where_twin_holds(self, operands), seeds)
        places = _only(_PLACES, dict(zip(self.roles, operands, strict=True)))
        return self.linear_part(places, {self.roles[at]: seed for at, seed in seeds.items()})

    def gradients(
        self, operands: Arrays, results: Arrays, seeds: Some, wanted: Sequence[int]
    ) -> Arrays:
        arrays = dict(zip(self.roles, operands, strict=True), out=results[0])
        arrays = _only(_PLACES, arrays) if self.is_linear else arrays
        backward = _Backward(self, tuple(arrays), tuple(self.roles[at] for at in wanted))
        _xla.checked(backward.line(), self.option("label"))
        return backward(*arrays.values(), seeds[0])

    def for_samples(
        self, roles: Sequence[str], operands: Arrays, dims: Dims, samples: int
    ) -> "tuple[Operation, Arrays, int] | None":
        """One call for all the samples, its operands, and their axis of samples.

        The element forms take that axis in front. To the others it is a part of each slice, so
        their samples must share the index and the weights.
        """
        axis, options = -1, dict(self.options)
        shared: Iterable[str] = (*_PLACES, "weights")
        if self.name.endswith("_elements"):
            axis, shared = 0, ()
        if any(role in shared and dim is not None for role, dim in zip(roles, dims, strict=True)):
            return None
        if not self.name.endswith("_nd"):
            options["axis"] = self.axis + (axis == 0)

        def widened(spec: Spec) -> Spec:
            return spec._replace(shape=(*spec.shape, samples) if axis else (samples, *spec.shape))

        specs = {role: spec if role in shared else widened(spec) for role, spec in self.operands}
        arrays = [
            array if role in shared else stacked(array, dim, samples, axis)
            for role, array, dim in zip(roles, operands, dims, strict=True)
        ]
        return Operation.of(self.name, specs, widened(self.out), options), arrays, axis

    def batched(self, operands: Arrays, dims: Dims, samples: int) -> tuple[Arrays, int] | None:
        if not (together := self.for_samples(self.roles, operands, dims, samples)):
            return None
        operation, arrays, axis = together
        return operation(*arrays), axis


def _only(roles: Iterable[str], arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {role: arrays[role] for role in roles if role in arrays}


@dataclasses.dataclass(frozen=True)
class _Backward(Call):
    """It takes the `kept` operands of the forward call, and then the gradient of its result."""

    forward: Operation
    kept: tuple[str, ...]  # the places of a linear call, else all its operands and "out"
    wanted: tuple[str, ...]

    def line(self) -> str:
        return self.forward.line(*(f"grad-{role}" for role in self.wanted))

    def _is_read(self, role: str) -> bool:
        """As backward.h has it. XLA may free the others early."""
        name, reduce = self.forward.name, self.forward.reduce
        if role == "out":
            return name.endswith("softmax") or reduce in ("min", "max")
        if role == "updates" and (name == "logsumexp" or "weights" in self.wanted):
            return True
        return role not in _VALUES or reduce in ("prod", "min", "max")

    def results(self) -> Sequence[Spec]:
        return [dict(self.forward.operands)[role] for role in self.wanted]

    def lowered(self, *operands: Array) -> Arrays:
        named = zip((*self.kept, "grad_out"), operands, strict=True)
        read = [(_spelt(role), array) for role, array in named if self._is_read(role)]
        written = zip((f"grad-{role}" for role in self.wanted), self.results(), strict=True)
        return _xla.emit(self.line(), self.forward.option("label"), read, dict(written))

    def _twin(self, *operands: Array) -> Arrays:
        wanted = [self.kept.index(role) for role in self.wanted]
        point = where_twin_holds(self.forward, operands[:-2])
        return gradients_of(self.forward.twin, point, {0: operands[-1]}, wanted)

    def tangents(self, operands: Arrays, results: Arrays, seeds: Some) -> Arrays:
        if self.forward.is_linear:
            return self(*operands[:-1], *seeds.values())
        return tangents_of(self._twin, operands, seeds)

    def gradients(
        self, operands: Arrays, results: Arrays, seeds: Some, wanted: Sequence[int]
    ) -> Arrays:
        if self.forward.is_linear:
            places = dict(zip(self.kept, operands[:-1], strict=True))
            return self.forward.linear_part(places, {self.wanted[at]: seeds[at] for at in seeds})
        return gradients_of(self._twin, operands, seeds, wanted)

    def batched(self, operands: Arrays, dims: Dims, samples: int) -> tuple[Arrays, int] | None:
        if "weights" in self.wanted:  # their gradient would be summed over the samples
            return None
        roles = (*self.kept, "grad_out")
        if not (together := self.forward.for_samples(roles, operands, dims, samples)):
            return None
        forward, arrays, axis = together
        return dataclasses.replace(self, forward=forward)(*arrays), axis
