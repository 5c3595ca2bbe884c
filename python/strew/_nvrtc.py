"""NVRTC from NVIDIA's wheels, which keep it where no loader looks."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

FILES = ("nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")


def _is_loaded(name: str) -> bool:
    with suppress(OSError):
        return bool(ctypes.CDLL(name, os.RTLD_NOLOAD))
    return False


def load() -> None:
    """The library then finds it among the process's own, and picks the one for the driver."""
    for file in FILES:
        for path in (Path(folder, file).absolute() for folder in sys.path):
            if not _is_loaded(path.name):
                with suppress(OSError):
                    ctypes.CDLL(str(path))
