"""How strew does each kind of job, and what its result must be."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

import strew
from benchmarks.reference import Expected, WrongResult, scattered, spread
from benchmarks.timing import microseconds

Call = partial[Tensor]


def strategy_of(call: Call) -> str:
    text = strew.explain(call.func, *call.args, **call.keywords)
    found = re.search(r"^strategy: (.*)", text, re.M)
    return found[1] if found else "?"


def check(call: Call, expected: Expected) -> None:
    """Runs the call once. Unless it works in place, its output starts as garbage."""
    out = call.keywords.get("out")
    if out is None:
        out = call().fill_(113)
    call(out=out, **({"shape": None} if "shape" in call.keywords else {}))
    strew.check()
    expected.check(out)


def measure(call: Call, expected: Expected, batch_seconds: float = 0.02) -> dict[str, Any]:
    """The checked call's time and strategy, or else its error."""
    try:
        strategy = strategy_of(call)
        check(call, expected)
        return {"us": round(microseconds(call, batch_seconds), 2), "strategy": strategy}
    except WrongResult as error:
        return {"error": f"WRONG RESULT ({strategy}): {error}"}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


@dataclass
class Entry:
    expected: Expected
    default: Call
    variants: dict[str, Call] = field(default_factory=dict)


def gather_rows(table: Tensor, index: Tensor) -> Entry:
    return Entry(Expected(table[index]), partial(strew.gather, table, index))


def gather_last(data: Tensor, index: Tensor) -> Entry:
    return Entry(Expected(data.gather(1, index)), partial(strew.gather_elements, data, index, 1))


def _scatter_entry(expected: Expected, call: Call) -> Entry:
    return Entry(expected, call, {"deterministic": partial(call, deterministic=True)})


def scatter_rows(src: Tensor, index: Tensor, rows: int, reduce: str, is_sorted: bool) -> Entry:
    shape = (rows, *src.shape[1:])
    expected = scattered(src.new_zeros(shape), spread(index, src, 0), src, 0, reduce, False)
    options: dict[str, Any] = {"shape": shape, "reduce": reduce}
    entry = _scatter_entry(
        expected, partial(strew.scatter, None, index, src, sorted=is_sorted, **options)
    )
    if src.dim() > 1:
        entry.variants["groups"] = partial(
            strew.scatter, None, strew.Groups(index, rows), src, **options
        )
    return entry


def scatter_elements(src: Tensor, index: Tensor, axis: int) -> Entry:
    return _scatter_entry(
        scattered(torch.zeros_like(src), index, src, axis, "sum", False),
        partial(strew.scatter_elements, None, index, src, axis, shape=src.shape, reduce="sum"),
    )


def scatter_nd(cache: Tensor, index: Tensor, src: Tensor) -> Entry:
    expected = Expected(cache.index_put((index[:, 0], index[:, 1]), src))
    copy = cache.clone()  # in `cache`, the first call would have done the second one's work
    return Entry(
        expected,
        partial(strew.scatter_nd, cache, index, src, out=cache, unique=True),
        {
            "deterministic": partial(
                strew.scatter_nd, copy, index, src, out=copy, unique=True, deterministic=True
            )
        },
    )
