"""The switch that puts strew under PyTorch's own operators."""

import atexit
import contextlib
from collections import Counter

import torch

from strew._devices import check
from strew.torch import _aten_kernels
from strew.torch._aten_kernels import Route

_current: "Acceleration | None" = None
_installed = contextlib.ExitStack()


class Acceleration:
    """What `accelerate` returns. At the end of a `with` block, things are as they were before."""

    def __init__(self, always: bool) -> None:
        self.calls: Counter[Route] = Counter()
        self._always, self._outer = always, _current

    def undo(self) -> None:
        """Gives PyTorch its kernels back. It waits for the GPU, to report any bad index."""
        _switch(None)
        check()

    def report(self) -> str:
        """A table of `calls`: how many of each operator went where, and why."""
        rows = [(*Route._fields, "calls")]
        rows += [(*route, str(count)) for route, count in sorted(self.calls.items())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(self, *_exception: object) -> None:
        if _current is self:
            _switch(self._outer)
        check()


def _switch(to: Acceleration | None) -> None:
    global _current
    from strew.torch import _inductor  # importing Inductor takes seconds

    _installed.close()
    _current = None
    if to is not None:
        for device in ("cpu", "cuda") if torch.version.cuda else ("cpu",):
            _installed.enter_context(_aten_kernels.installed(device, to._always, to.calls))
        _installed.enter_context(_inductor.installed(to._always, to.calls))
        # No later call may come to report a bad index.
        _installed.callback(atexit.unregister, atexit.register(check))
        _current = to


def accelerate(*, always: bool = False) -> Acceleration:
    """Runs PyTorch's gathers and scatters on strew where that is faster, eager and compiled.

    It takes effect at once, in every thread, and lasts until `undo()` or the end of a `with` block.
    With `always`, strew takes every call that it can, faster or not.
    """
    if not hasattr(torch.library, "get_kernel"):
        raise RuntimeError(
            f"accelerate() needs PyTorch 2.9 or later, since {torch.__version__} cannot call a "
            "kernel that was replaced; the other functions of strew.torch work without it"
        )
    acceleration = Acceleration(always)
    _switch(acceleration)
    return acceleration
