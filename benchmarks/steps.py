"""Runs whole steps as formulas, beside the fastest of eager PyTorch, compiled PyTorch and the
field's own kernel: FBGEMM for quantised bags on the CPU, and for KV writes on a GPU that of
conch-triton-kernels, if it is installed.

Every result of strew's is checked before it is timed. The exit status is 1 if one is wrong.
Rows are printed and saved as they come. Most of a full run's time goes to compiling the peer.

    python3 -m benchmarks.steps --json steps.json
    python3 -m benchmarks.steps --neighbours --strew-only 'width_3$' zipf
    python3 -m benchmarks.steps --first edge_message attention
    CUDA_VISIBLE_DEVICES= python3 -m benchmarks.steps --shrink 2 --threads 16
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from unittest import mock

from benchmarks import step_runs
from benchmarks.inputs import DEVICE
from benchmarks.step_definitions import CPU_STEPS, CPU_TARGET, GROWTH_TARGET, NEIGHBOURS, STEPS
from benchmarks.step_runs import Trial
from benchmarks.worker import Result, Worker

PATIENCE_SECONDS = 90 if DEVICE == "cuda" else 300  # Inductor's C++ compiles slowly
PEERS = ("eager", "compiled", "specialist")
CACHES = ("STREW_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")

HEADER = """\
| step, us | floor | eager | compiled | specialist | strew | times as fast | target \
| strew's scratch, bytes |
|---|--:|--:|--:|--:|--:|--:|--:|--:|"""

FIRST_HEADER = """\
| first result, ms | strew cold | strew warm | of that, opening the device | compiled cold \
| compiled warm |
|---|--:|--:|--:|--:|--:|"""


def measure(worker: Worker, trial: Trial, strew_only: bool, copy_tb_s: float) -> Result:
    size = worker.run(step_runs.count_bytes, trial)
    if "error" in size:
        return {"strew": size}
    row: Result = {"floor": size["bytes"] / copy_tb_s / 1e6}
    row["strew"] = worker.run(step_runs.time_strew, trial)
    if DEVICE == "cuda":
        row["target"] = (STEPS | NEIGHBOURS)[trial.name][1]
    if not strew_only:
        row["eager"] = worker.run(step_runs.time_peer, trial, False)
        row["compiled"] = worker.run(step_runs.time_peer, trial, True)
        if size["specialist"]:
            found = worker.run(step_runs.time_specialist, trial)
            row["specialist"] = {"name": size["specialist"], **found}
    return row


def measure_first(trial: Trial, strew_only: bool) -> Result:
    """A new process finds every cache empty, and a second finds what the first left there."""
    row = {}
    for name in ["strew"] if strew_only else ["strew", "compiled"]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            caches = {variable: f"{folder}/{variable.lower()}" for variable in CACHES}
            for state in ("cold", "warm"):
                with mock.patch.dict(os.environ, caches), closing(Worker(PATIENCE_SECONDS)) as new:
                    found = new.run(step_runs.time_first_result, trial, name == "strew")
                row[f"{name} {state}"] = found
    return row


def gain(row: Result) -> float | None:
    peers = [row[name]["us"] for name in PEERS if "us" in row.get(name, {})]
    return float(min(peers) / row["strew"]["us"]) if peers and "us" in row["strew"] else None


def failures(row: Result) -> Iterator[tuple[str, str]]:
    for name, result in row.items():
        if isinstance(result, dict) and "error" in result:
            yield name, result["error"]


def number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def line(cells: list[str], row: Result) -> str:
    notes = [f" {name} FAILED: {error}" for name, error in failures(row)]
    return f"| {' | '.join(cells)} |{';'.join(notes)}"


def format_row(name: str, row: Result) -> str:
    times = [number(row.get(who, {}).get("us")) for who in (*PEERS, "strew")]
    ratio, target = gain(row), row.get("target")
    verdict = " MISSED" if ratio and target and ratio < target else ""
    cells = [name, number(row.get("floor")), *times, number(ratio, 2), number(target, 2) + verdict]
    return line([*cells, number(row["strew"].get("scratch"), 0)], row)


def format_first_row(name: str, row: Result) -> str:
    ours = [row["strew cold"].get("ms"), *map(row["strew warm"].get, ("ms", "opening_ms"))]
    theirs = [row.get(f"compiled {state}", {}).get("ms") for state in ("cold", "warm")]
    return line([name, *map(number, ours + theirs)], row)


def format_summary(rows: dict[str, Result]) -> str:
    gains = {name: ratio for name, row in rows.items() if (ratio := gain(row))}
    if not gains:
        return ""
    mean = statistics.geometric_mean(gains.values())
    summary = f"\nTimes as fast, as a geometric mean over {len(gains)} step(s): {mean:.2f}.\n"
    if DEVICE == "cpu" and gains.keys() >= set(CPU_STEPS):
        mean = statistics.geometric_mean(gains[name] for name in CPU_STEPS)
        summary += f"Over {', '.join(CPU_STEPS)}: {mean:.2f}, where the target is {CPU_TARGET}.\n"
    return summary


def format_growth(rows: dict[str, Result]) -> str:
    small, large = (
        rows.get(f"sparse_adagrad_{size}_table", {}).get("strew", {}) for size in ("small", "large")
    )
    if "us" not in small or "us" not in large:
        return ""
    ratio, extra = large["us"] / small["us"], large["scratch"] - small["scratch"]
    verdict = " MISSED" if ratio > GROWTH_TARGET or extra > 0 else ""
    return (
        f"\nIn a table 100 times as large, sparse_adagrad takes {ratio:.2f} times as long and "
        f"{extra} more bytes of scratch, where the targets are {GROWTH_TARGET} and 0.{verdict}\n"
    )


def choose(patterns: list[str], with_neighbours: bool) -> list[str]:
    known = list(STEPS | NEIGHBOURS if with_neighbours else STEPS)
    chosen = []
    for pattern in patterns:
        is_name = pattern in NEIGHBOURS
        found = [pattern] if is_name else [name for name in known if re.search(pattern, name)]
        if not found:
            raise ValueError(f"no step matches {pattern}; choose from {', '.join(known)}")
        chosen += found
    return list(dict.fromkeys(chosen)) or known


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("steps", nargs="*", metavar="STEP", help="a name, or a regular expression")
    add("--neighbours", action="store_true", help="other widths, types, skews and functions too")
    add("--strew-only", action="store_true", help="time no peer")
    add("--first", action="store_true", help="time the first result, of edge_message by default")
    add("--shrink", type=int, metavar="N", help="divide the sizes by N: 1, CPU 16, --first 64")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    add("--json", type=Path, help="save the results, with strew's plans")
    args = parser.parse_args()
    if args.shrink is None:
        args.shrink = 64 if args.first else 1 if DEVICE == "cuda" else 16
    if min(args.shrink, args.threads) < 1:
        parser.error("--shrink and --threads must be at least 1")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: there is no folder {args.json.parent}")
    try:
        args.steps = choose(
            args.steps or (["^edge_message$"] if args.first else []), args.neighbours
        )
    except (ValueError, re.error) as error:
        parser.error(str(error))
    return args


def main() -> int:
    args, worker = parse_arguments(), Worker(PATIENCE_SECONDS)
    machine = worker.run(step_runs.describe, args.threads)
    if "error" in machine:
        sys.exit(f"cannot use the device: {machine['error']}")
    rows: dict[str, Result] = {}
    results = {**machine, "shrink": args.shrink, "threads": args.threads, "steps": rows}
    print(
        f"{machine['device']}, which copies {machine['copy_tb_s'] * 1e3:.1f} GB/s; "
        f"{args.threads} thread(s); sizes over {args.shrink}.\n"
    )
    print(FIRST_HEADER if args.first else HEADER, flush=True)
    for name in args.steps:
        trial = Trial(name, args.shrink, args.threads)
        if args.first:
            rows[name] = measure_first(trial, args.strew_only)
        else:
            rows[name] = measure(worker, trial, args.strew_only, machine["copy_tb_s"])
        print((format_first_row if args.first else format_row)(name, rows[name]), flush=True)
        if args.json:  # after each step, so that a run that is cut short keeps what it measured
            args.json.write_text(json.dumps(results, indent=1) + "\n")
    print(format_summary(rows) + format_growth(rows), end="")
    failed = [who for row in rows.values() for who, _ in failures(row)]
    return 1 if any(who.startswith("strew") for who in failed) else 0


if __name__ == "__main__":
    sys.exit(main())
