"""Benchmarks of strew against its peers. Run them from the folder above this one."""

import os
import sys
from pathlib import Path

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX shares the GPU with the others
sys.path.insert(0, str(Path(__file__).parent.parent / "python"))
