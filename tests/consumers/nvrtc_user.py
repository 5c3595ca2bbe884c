"""Opens a GPU, whether or not there is one, and then prints the NVRTC that a compile uses.

Python cannot compile without a GPU, so the shared library at argv[1] does it in the same process.
"""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

from strew import _devices

with suppress(RuntimeError):
    _devices.find_runtime(0)

library, runtime = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
problem = ctypes.c_char_p(b"gather data=f32[64,64] index=i64[64]")
exact = 1
assert library.strew_runtime_create(b"sm_90", None, ctypes.byref(runtime)) == 0
assert (
    library.strew_compile(runtime, ctypes.byref(problem), ctypes.c_size_t(1), exact, None, None)
    == 0
)
print(*{word for word in Path("/proc/self/maps").read_text().split() if "/libnvrtc.so" in word})
