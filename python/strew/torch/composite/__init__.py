"""The names of torch_scatter.composite."""

from strew.torch import scatter_log_softmax, scatter_logsumexp, scatter_softmax, scatter_std

__all__ = ["scatter_log_softmax", "scatter_logsumexp", "scatter_softmax", "scatter_std"]
