"""How strew does each kind of job, and what its result must be."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

import strew
from benchmarks import reference
from benchmarks.inputs import to_csr
from benchmarks.reference import Expected, WrongResult, scattered, spread
from benchmarks.timing import microseconds
from benchmarks.worker import Result, failure

Call = partial[Tensor]


def describe(call: Call) -> Result:
    """The strategies of the call's steps, and the bytes of scratch that the hungriest needs."""
    text = strew.explain(call.func, *call.args, **call.keywords)
    strategies = dict.fromkeys(re.findall(r"^strategy: (.*)", text, re.M))
    sizes = map(int, re.findall(r"^workspace: (\d+)", text, re.M))
    return {"strategy": "+".join(strategies), "scratch": max(sizes, default=0)}


def writing_to(call: Call, out: Tensor) -> Call:
    return partial(call, out=out, **({"shape": None} if "shape" in call.keywords else {}))


def check(call: Call, expected: Expected) -> None:
    """Runs the call once. Unless it works in place, its outputs start as garbage."""
    out, arg = call.keywords.get("out"), call.keywords.get("arg")
    if out is None:
        out = call().fill_(113)
    if arg is not None:
        arg.fill_(-113)
    writing_to(call, out)()
    strew.check()
    expected.check(out)
    if expected.arg is not None:
        Expected(expected.arg).check(arg)


def measure(call: Call, expected: Expected, batch_seconds: float = 0.02) -> Result:
    """The checked call's time, strategy and scratch, or else its error."""
    try:
        plan = describe(call)
        check(call, expected)
        return plan | {"us": round(microseconds(call, batch_seconds), 2)}
    except WrongResult as error:
        return {"error": f"WRONG RESULT ({plan['strategy']}): {error}"}
    except Exception as error:
        return failure(error)


@dataclass
class Entry:
    expected: Expected
    default: Call
    variants: dict[str, Call] = field(default_factory=dict)
    # Absent from the sixteen, where some peers round at every step or leave empty cells unfilled.
    check_peer: Callable[[Tensor], None] | None = None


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


def gather_reduce(table: Tensor, index: Tensor, offsets: Tensor) -> Entry:
    shape = (len(offsets) - 1, table.shape[1])
    expected = reference.summed(table[index], torch.repeat_interleave(offsets.diff()), shape[0])
    options: dict[str, Any] = {"offsets": offsets, "source_index": index, "reduce": "sum"}
    return _scatter_entry(
        expected, partial(strew.scatter, None, None, table, shape=shape, **options)
    )


def message_pass(features: Tensor, sources: Tensor, targets: Tensor, weights: Tensor) -> Entry:
    nodes = len(features)
    expected = reference.summed(features[sources].mul_(weights[:, None]), targets, nodes)

    def call(index: Any, **operands: Any) -> Call:
        return partial(
            strew.scatter, None, index, features, shape=features.shape, reduce="sum", **operands
        )

    offsets, columns, entries = to_csr(targets, sources, weights, nodes)
    variants = {
        "groups": call(strew.Groups(targets, nodes), source_index=sources, weights=weights),
        "csr": call(None, offsets=offsets, source_index=columns, weights=entries),
    }
    default = call(targets, source_index=sources, weights=weights)
    return Entry(expected, default, variants, expected.check)


def softmax(src: Tensor, index: Tensor, rows: int) -> Entry:
    expected = reference.softmax(src, index, rows)
    default = partial(strew.softmax, src, index, destinations=rows)
    variants = {"groups": partial(strew.softmax, src, strew.Groups(index, rows))}
    return Entry(expected, default, variants, expected.check)


def max_with_arg(src: Tensor, index: Tensor, rows: int) -> Entry:
    shape = (rows, *src.shape[1:])
    maxima = scattered(src.new_zeros(shape), spread(index, src, 0), src, 0, "max", False).values
    winners = reference.first_winners(maxima, src, index)

    def check_peer(arg: Tensor) -> None:
        """Peers break ties as they like, and have no mark for an empty group."""
        reached = winners >= 0
        Expected(maxima[reached]).check(src.gather(0, arg.where(reached, 0))[reached])

    options: dict[str, Any] = {"shape": shape, "reduce": "max", "arg": torch.empty_like(winners)}
    default = partial(strew.scatter, None, index, src, **options)
    variants = {"groups": partial(strew.scatter, None, strew.Groups(index, rows), src, **options)}
    return Entry(Expected(maxima, arg=winners), default, variants, check_peer)
