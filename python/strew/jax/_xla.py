"""A call of the library as an instruction in XLA's program."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax

from strew import _core, _devices
from strew._specs import Spec
from strew.jax._arrays import Array, dtype_of

PLATFORMS = ("cpu", "cuda")
_TARGET = "strew"

for _platform, _handler in _core.xla_handlers().items():
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


@functools.cache
def open_devices(platform: str) -> None:
    """The handlers run without the GIL, so they cannot ask for a runtime themselves."""
    try:
        devices = [] if platform == "cpu" else jax.local_devices(backend=platform)
    except RuntimeError:  # the program is being lowered for another machine
        return
    for device in [gpu.local_hardware_id for gpu in devices] or [_devices.CPU]:
        _core.xla_attach(device, _devices.find_runtime(device))


def tensor_text(spec: Spec) -> str:
    return f"{spec.dtype}[{','.join(map(str, spec.shape))}]"


def option_words(options: Mapping[str, Any]) -> Iterable[str]:
    """Keywords as a line spells them. The label is no part of a line."""
    for keyword, value in options.items():
        if keyword != "label" and value is not None and value is not False:
            yield keyword.replace("_", "-") + ("" if value is True else f"={value}")


@functools.lru_cache(maxsize=1024)
def checked(line: str, label: str | None) -> Any:
    """The shape of an operation's result. A bad call raises here, as it is traced."""
    try:
        return _core.xla_describe(line)
    except ValueError as error:
        raise ValueError(f"{label}: {error}" if label else str(error)) from None


def emit(
    line: str, label: str | None, operands: Sequence[tuple[str, Array]], results: Mapping[str, Spec]
) -> list[Array]:
    """An operand with the name of a result holds its starting values. XLA copies it if need be."""
    written = [*results]
    aliases = {at: written.index(name) for at, (name, _) in enumerate(operands) if name in results}
    names = ["-" if name in results else name for name, _ in operands] + written
    shapes = [jax.ShapeDtypeStruct(spec.shape, dtype_of(spec)) for spec in results.values()]
    call = jax.ffi.ffi_call(_TARGET, shapes, input_output_aliases=aliases)
    text = "\n".join([line, " ".join(names), label or ""])
    return [*call(*(array for _, array in operands), call=text)]
