"""Times strew against eager PyTorch over many sizes, widths, types, skews and layouts.

Every result is checked before it is timed. The exit status is 1 if a point failed or was wrong.
Points are printed and saved as they come.

    python3 -m benchmarks.sweep --json sweep.json --seconds 60
    python3 -m benchmarks.sweep 'zipf|all-to-one'
"""

import argparse
import json
import math
import re
import statistics
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import strew
from benchmarks import entrant, inputs
from benchmarks.reference import Expected, scattered, spread
from benchmarks.sweep_points import Point, points
from benchmarks.targets import scratch_allowance
from benchmarks.timing import Call, describe_machine, microseconds
from benchmarks.worker import Result, Worker

BATCH_SECONDS = 0.003
DTYPES = {
    "u8": torch.uint8,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}


def shape_of(point: Point, length: int) -> tuple[int, ...]:
    if point.width == 1:
        return (length,)
    return (point.width, length) if point.axis else (length, point.width)


def make_values(point: Point, length: int) -> Tensor:
    shape = shape_of(point, length)
    values = inputs.values(*(shape[::-1] if point.transposed else shape), dtype=DTYPES[point.dtype])
    if point.op == "prod":
        values.mul_(0.1).add_(1)
    return values.t() if point.transposed else values


def make_index(point: Point) -> Tensor:
    if point.elements:
        return inputs.uniform(point.places, *shape_of(point, point.entries))
    if point.distribution in ("unique", "distinct"):
        index = inputs.permutation(point.places)[: point.entries]
    elif point.distribution == "all-to-one":
        index = inputs.uniform(point.places, 1).repeat(point.entries)
    elif point.distribution.endswith("zipf"):
        index = inputs.zipf(point.places, point.entries)
    else:
        index = inputs.uniform(point.places, point.entries)
    index = index.sort().values if point.distribution.startswith("sorted") else index
    return index.to(DTYPES[point.index])


def set_up_gather(point: Point) -> tuple[entrant.Call, Expected, list[Call]]:
    data, index = make_values(point, point.places), make_index(point)
    ours = strew.gather_elements if point.elements else strew.gather
    theirs = partial(data.gather if point.elements else data.index_select, point.axis, index)
    return partial(ours, data, index, point.axis), Expected(theirs()), [theirs]


def torch_scatters(point: Point, start: Tensor, index: Tensor, updates: Tensor) -> list[Call]:
    """PyTorch's ways to do it. Where one needs an i64 index, it gets that for free."""
    axis, wide, shape = point.axis, index.long(), tuple(start.shape)
    each = wide if point.elements else spread(wide, updates, axis)

    def out() -> Tensor:
        return start if point.in_place else start.new_zeros(shape)

    ways: list[Call]
    if point.op == "sum":
        ways = [lambda: out().scatter_add_(axis, each, updates)]
        ways += [lambda: out().index_add_(axis, index, updates)]
    elif point.op == "assign":
        ways = [lambda: out().scatter_(axis, each, updates)]
        ways += [lambda: out().index_copy_(axis, wide, updates)]
    else:
        name = {"min": "amin", "max": "amax"}.get(point.op, point.op)
        ways = [
            lambda: out().scatter_reduce_(axis, each, updates, name, include_self=point.in_place)
        ]
    return ways[:1] if point.elements else ways


def set_up_scatter(point: Point) -> tuple[entrant.Call, Expected, list[Call]]:
    index, updates = make_index(point), make_values(point, point.entries)
    shape = shape_of(point, point.places)
    start = make_values(point, point.places) if point.in_place else updates.new_zeros(shape)
    each = index if point.elements else spread(index.long(), updates, point.axis)
    expected = scattered(start, each, updates, point.axis, point.op, point.in_place)

    options: dict[str, Any] = {"out": start} if point.in_place else {"shape": shape}
    options |= {"reduce": point.op, "unique": point.distribution == "unique"}
    ours: Any = strew.scatter_elements if point.elements else strew.scatter
    call = partial(ours, start if point.in_place else None, index, updates, point.axis, **options)
    return call, expected, torch_scatters(point, start, index, updates)


def allowance(point: Point) -> int:
    is_wide = point.dtype in ("f64", "i64") or (point.op == "mean" and point.dtype == "i32")
    accumulator = 8 if is_wide else 4
    if point.elements:
        return scratch_allowance(point.entries * point.width, accumulator)
    return scratch_allowance(point.entries, point.width * accumulator)


def run_point(point: Point, shrink: int) -> Result:
    entries, places = (max(count // shrink, 1) for count in (point.entries, point.places))
    point = replace(point, entries=entries, places=places)
    torch.manual_seed(1)
    call, expected, theirs = (set_up_gather if point.op == "gather" else set_up_scatter)(point)
    result = entrant.measure(call, expected, BATCH_SECONDS)
    if "error" not in result:
        result["torch"] = round(min(microseconds(way, BATCH_SECONDS) for way in theirs), 2)
        result["over_torch"] = round(result["us"] / result["torch"], 3)
        result["over_allowance"] = round(result["scratch"] / allowance(point), 3)
    return result


def compare_with_twins(point: Point, results: dict[str, Result]) -> None:
    result = results[str(point)]
    uniform = results.get(str(point.uniform_twin()), {})
    small = results.get(str(point.small_table_twin()), {})
    if "us" in result and "us" in uniform:
        result["over_uniform"] = round(result["us"] / min(uniform["us"], uniform["torch"]), 3)
    if "us" in result and "us" in small:
        result["over_small_table"] = round(result["us"] / small["us"], 3)


def format_result(name: str, result: Result) -> str:
    if "error" in result:
        return f"FAILED {name}: {result['error']}"
    times = f"{result['us']:8.1f} {result['torch']:9.1f} {result['torch'] / result['us']:6.2f}"
    return f"{times} {result['strategy']:8} {name}"


def print_worst(results: dict[str, Result], key: str, limit: float, title: str) -> None:
    """Every point beyond the limit, and at least the three worst."""
    ranked = sorted(((r[key], name) for name, r in results.items() if key in r), reverse=True)
    beyond = sum(ratio > limit for ratio, _ in ranked)
    print(f"\n{title}: {beyond} of {len(ranked)} points above {limit}")
    for ratio, name in ranked[: max(beyond, 3)]:
        print(f"{ratio:6.2f} {format_result(name, results[name])}")


def print_summary(results: dict[str, Result]) -> None:
    print_worst(results, "over_torch", 1.1, "Time over eager PyTorch's")
    print_worst(results, "over_uniform", 1.5, "Time with skew over the best uniform time")
    print_worst(results, "over_small_table", 2, "Time in place over that in 1% of the table")
    print_worst(results, "over_allowance", 1, "Scratch over its allowance")
    failed = [format_result(name, result) for name, result in results.items() if "error" in result]
    print(f"\n{len(failed)} of {len(results)} points failed.", *failed, sep="\n")
    if gains := [r["torch"] / r["us"] for r in results.values() if "us" in r]:
        print(f"Geometric mean: {statistics.geometric_mean(gains):.2f} times as fast as PyTorch.")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="?", default="", metavar="REGEX", help="just these points")
    parser.add_argument("--seed", type=int, default=1, help="of the drawn points")
    parser.add_argument("--draws", type=int, default=20, metavar="N", help="draw N points")
    parser.add_argument("--json", type=Path, help="save the results")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the sizes by N")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no point after this")
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds
    chosen = [point for point in points(args.seed, args.draws) if re.search(args.only, str(point))]
    if not chosen:
        parser.error(f"no point matches {args.only}")

    worker = Worker()
    results: dict[str, Result] = {}
    record = {
        "version": 1,
        **worker.run(describe_machine),
        "shrink": args.shrink,
        "points": results,
    }
    print(f"{'strew us':>8} {'torch us':>9} {'gain':>6} strategy point")
    for point in chosen:
        if time.monotonic() > deadline:
            print(f"Out of time after {len(results)} of {len(chosen)} points.")
            break
        result = results[str(point)] = worker.run(run_point, point, args.shrink)
        compare_with_twins(point, results)
        print(format_result(str(point), result), flush=True)
        if args.json:
            args.json.write_text(json.dumps(record, indent=1) + "\n")
    print_summary(results)
    return 1 if any("error" in result for result in results.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
