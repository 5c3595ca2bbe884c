"""Kernels that stand in for ATen's below autograd, and choose between those and strew."""

import contextlib
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch._C._dynamo import eval_frame

from strew.torch._aten_calls import OPERATORS, Unserved, is_deterministic, require
from strew.torch._break_even import LEAST_ELEMENTS, why_slower
from strew.torch._overrides import Overrides

_WITHDRAWN = "withdrawn after many small calls"


class Route(NamedTuple):
    operator: str
    device: str
    to: str  # "strew" or "pytorch"
    why: str


def why_forced(device: str, kind: str, always: bool) -> str | None:
    """Why strew gets a call of any size. PyTorch's deterministic GPU scatters are always slower."""
    if always:
        return "always"
    return "deterministic" if device == "cuda" and kind != "gather" and is_deterministic() else None


def _kernel(
    name: str, overrides: Overrides, always: bool, calls: Counter[Route]
) -> Callable[..., Any]:
    device = overrides.key.lower()
    original = torch.library.get_kernel(f"aten::{name}", overrides.key).call_boxed
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, overrides.key))
    kind, count_elements, make_job = OPERATORS[name]
    least = 0 if always else LEAST_ELEMENTS[device][kind]
    in_place = name.partition(".")[0].endswith("_")
    small = Route(name, device, "pytorch", "too small to gain")

    # A refused call has written nothing. After a bad index PyTorch leaves a partial result too.
    # On a GPU, an IndexError is about an earlier call, and must reach the caller.
    refusals = (Unserved, TypeError, ValueError, OverflowError, MemoryError, torch.OutOfMemoryError)
    passed_on = (*refusals, IndexError) if device == "cpu" else refusals

    def serve(is_small: bool, *args: Any, **kwargs: Any) -> Any:
        forced = why_forced(device, kind, always)
        require(forced or not is_small, small.why)
        job = make_job(*args, **kwargs)
        if not forced and (why := why_slower(job.table, job.axis, job.width, job.reduce)):
            raise Unserved(why)
        with torch.no_grad():  # autograd has seen the call, but its tensors still ask for gradients
            result = job.run(in_place)
        calls[Route(name, device, "strew", forced or "faster")] += 1
        return result

    def kernel(*args: Any, **kwargs: Any) -> Any:
        try:
            is_small = count_elements(*args) < least
        except (IndexError, ZeroDivisionError):  # no such dim, or an empty table
            is_small = not always
        # In the deterministic mode, the way that a call goes must not depend on earlier calls.
        if is_small and not is_deterministic():
            calls[small] += 1
            for withdrawn in overrides.note_small_call(name):
                calls[Route(withdrawn, device, "pytorch", _WITHDRAWN)] += 1
        else:
            overrides.register_all()
            try:
                return serve(is_small, *args, **kwargs)
            except passed_on as error:
                why = str(error) if isinstance(error, Unserved) else type(error).__name__
                calls[Route(name, device, "pytorch", why)] += 1
        return original(keys, *args, **kwargs)

    # Dynamo would trace a kernel that runs at a graph break. Its decorator costs microseconds.
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(kernel.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return kernel


@contextlib.contextmanager
def installed(device: str, always: bool, calls: Counter[Route]) -> Iterator[None]:
    overrides = Overrides(device)
    overrides.kernels = {name: _kernel(name, overrides, always, calls) for name in OPERATORS}
    try:
        with warnings.catch_warnings():  # PyTorch warns once in a process
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            overrides.register_all()
        yield
    finally:
        overrides.withdraw_all()
