"""The names of torch_scatter.composite.logsumexp."""

from strew.torch import scatter_logsumexp

__all__ = ["scatter_logsumexp"]
