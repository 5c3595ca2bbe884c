"""strew's operations and formulas as JAX functions, for jit, grad, jvp and vmap.

They run inside XLA's programs, on its stream and memory, and change no array.
"""

from strew.jax._formula import Formula
from strew.jax._operations import (
    gather,
    gather_elements,
    gather_nd,
    log_softmax,
    logsumexp,
    scatter,
    scatter_elements,
    scatter_nd,
    softmax,
)

__all__ = [
    "Formula",
    "gather",
    "gather_elements",
    "gather_nd",
    "log_softmax",
    "logsumexp",
    "scatter",
    "scatter_elements",
    "scatter_nd",
    "softmax",
]
