"""The names of torch_scatter.composite.std."""

from strew.torch import scatter_std

__all__ = ["scatter_std"]
