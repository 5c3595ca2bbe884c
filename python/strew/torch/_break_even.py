"""Which calls strew runs faster than PyTorch does. docs/performance.md has the figures."""

from torch import Tensor

# However narrow a row is, it costs a memory access, and so counts as this many elements.
LEAST_ROW = 16

# The fewest elements worth a call. On a GPU, PyTorch's kernel must take long enough to hide the
# time that strew's takes to launch, even in a model whose pace Python sets. That is soonest true
# where PyTorch sorts too, and latest against Inductor, whose launches cost the least.
LEAST_ELEMENTS = {
    "cuda": {"gather": 2**24, "scatter": 2**25, "sort": 2**22, "formula": 2**26},
    "cpu": {"gather": 2**24, "scatter": 2**20, "sort": 2**20, "formula": 2**20},
}


def why_slower(table: Tensor, axis: int, width: int, reduce: str | None) -> str | None:
    """Why PyTorch keeps even a large call. `width` elements share an index value, and a gather has
    no `reduce`."""
    if table.is_cpu and (axis > 0 or width * table.shape[0] != table.numel()):
        return "on the CPU, only whole rows gain"
    if reduce is None:
        return "long rows are copied as fast" if width * table.element_size() > 2048 else None
    if reduce in ("sum", "mean") and table.element_size() == 2 and (width < 32 or width % 2):
        return "16-bit sums of narrow or odd rows are slower in f32"
    if reduce == "mean" and table.is_cpu:
        return "on the CPU, means do not gain"
    if reduce == "assign" and width < LEAST_ROW and not table.is_cpu:
        return "narrow rows are assigned faster in a race"
    return None
