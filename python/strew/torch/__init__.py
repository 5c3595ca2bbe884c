"""Differentiable operations for PyTorch, under the signatures of torch_scatter and of PyTorch.

They compile without a graph break, and follow torch.use_deterministic_algorithms.
"""

from strew.torch._accelerate import Acceleration, accelerate
from strew.torch._formula import Formula
from strew.torch._layers import embedding_bag, gather, index_select, propagate
from strew.torch._scatter import (
    scatter,
    scatter_add,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_std,
    scatter_sum,
)
from strew.torch._script import scriptable as _scriptable
from strew.torch._segment import (
    gather_coo,
    gather_csr,
    segment_add_coo,
    segment_add_csr,
    segment_coo,
    segment_csr,
    segment_max_coo,
    segment_max_csr,
    segment_mean_coo,
    segment_mean_csr,
    segment_min_coo,
    segment_min_csr,
    segment_sum_coo,
    segment_sum_csr,
)
from strew.torch._softmax import scatter_log_softmax, scatter_logsumexp, scatter_softmax

__all__ = [
    "Acceleration",
    "Formula",
    "accelerate",
    "embedding_bag",
    "gather",
    "gather_coo",
    "gather_csr",
    "index_select",
    "propagate",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]
__version__ = "2.1.2"  # of the torch_scatter that it stands in for; strew's is strew.__version__

for _function in {globals()[name] for name in __all__} - {Acceleration, Formula, accelerate}:
    _scriptable(_function)
