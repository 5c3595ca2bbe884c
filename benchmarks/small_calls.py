"""What strew.torch adds to a call that is too small for its kernel to matter."""

import torch

import strew
import strew.torch
from benchmarks.inputs import uniform, values
from benchmarks.timing import Call, microseconds

ROWS, ENTRIES, WIDTH, ROUNDS = 32, 64, 16, 7


def calls() -> dict[str, dict[str, Call]]:
    """Each makes a new tensor. "recorded" ones also join autograd's graph."""
    table, src, index = values(ROWS, WIDTH), values(ENTRIES, WIDTH), uniform(ROWS, ENTRIES)
    table_leaf, src_leaf = table.clone().requires_grad_(), src.clone().requires_grad_()
    shape = (ROWS, WIDTH)
    return {
        "scatter_sum": {
            "strew": lambda: strew.scatter(None, index, src, shape=shape, reduce="sum"),
            "strew.torch": lambda: strew.torch.scatter_sum(src, index, 0, dim_size=ROWS),
            "strew.torch recorded": lambda: strew.torch.scatter_sum(src_leaf, index, 0, None, ROWS),
            "torch": lambda: src.new_zeros(shape).index_add_(0, index, src),
            "torch recorded": lambda: src.new_zeros(shape).index_add_(0, index, src_leaf),
        },
        "index_select": {
            "strew": lambda: strew.gather(table, index),
            "strew.torch": lambda: strew.torch.index_select(table, 0, index),
            "strew.torch recorded": lambda: strew.torch.index_select(table_leaf, 0, index),
            "torch": lambda: torch.index_select(table, 0, index),
            "torch recorded": lambda: torch.index_select(table_leaf, 0, index),
        },
    }


def measure() -> dict[str, dict[str, float]]:
    """Microseconds per call. The ways take turns, so that a busy moment spoils no single one."""
    results = {}
    for name, ways in calls().items():
        rounds = [{way: microseconds(call) for way, call in ways.items()} for _ in range(ROUNDS)]
        results[name] = {way: round(min(times[way] for times in rounds), 2) for way in ways}
    return results
