"""Runs measurements in a second process, so that a crash, a hang or a CUDA fault costs only one."""

import faulthandler
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from benchmarks.timing import finish

Result = dict[str, Any]

PATIENCE_SECONDS = 45


def failure(error: Exception) -> Result:
    first_line = str(error).partition("\n")[0]
    return {"error": f"{type(error).__name__}: {first_line}"}


def _attempt(patience: float, function: Callable[..., Result], *args: Any) -> tuple[Result, bool]:
    """The result, and whether the device still works."""
    faulthandler.enable()
    faulthandler.dump_traceback_later(patience, exit=True)
    try:
        result = function(*args)
    except Exception as error:
        result = failure(error)
    try:
        finish()
        torch.cuda.empty_cache()
    except RuntimeError:
        return result, False
    faulthandler.cancel_dump_traceback_later()
    return result, True


class Worker:
    """One process serves call after call, and is replaced only when it breaks."""

    def __init__(self, patience_seconds: float = PATIENCE_SECONDS) -> None:
        self._patience = patience_seconds
        self._pool: ProcessPoolExecutor | None = None

    def run(self, function: Callable[..., Result], *args: Any) -> Result:
        """What the function returns, or else {"error": why}."""
        self._pool = self._pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            result, is_sound = self._pool.submit(_attempt, self._patience, function, *args).result()
        except Exception as error:
            result, is_sound = failure(error), False
        if not is_sound:
            self.close()
        return result

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None
