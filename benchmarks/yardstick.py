"""Runs strew and its peers on the yardstick's jobs, on the same tensors in one process.

Every result of strew's is checked before it is timed. The exit status is 1 if one is wrong.
"""

import argparse
import gc
import json
import re
import sys
from pathlib import Path
from typing import Any

import torch
import torch.utils.deterministic

from benchmarks import entrant, report
from benchmarks.timing import (
    Call,
    copy_bytes_per_microsecond,
    describe_machine,
    finish,
    microseconds,
)
from benchmarks.workloads import TARGETS, Job, jobs

# These need operands that strew does not have. Name one to time its peers.
PEERS_ONLY = {"bag_sum_f16x128"}


def run_strew(job: Job) -> dict[str, Any]:
    try:
        entry = getattr(entrant, job.kind)(**job.args)
    except Exception as error:
        return {"default": {"error": f"{type(error).__name__}: {error}"}}
    calls = {"default": entry.default} | entry.variants
    return {name: entrant.measure(call, entry.expected) for name, call in calls.items()}


def time_peer(call: Call, deterministic: bool) -> dict[str, Any]:
    torch.use_deterministic_algorithms(deterministic)
    try:
        return {"us": round(microseconds(call), 2)}
    except Exception as error:
        return {"error": str(error)[:80]}
    finally:
        torch.use_deterministic_algorithms(False)


def run_peers(job: Job, pattern: str) -> dict[str, Any]:
    from benchmarks import peers  # loading the other frameworks takes seconds

    peers.forget()
    try:
        calls = getattr(peers, job.kind)(**job.args)
    except Exception as error:
        return {"set-up": {"error": f"{type(error).__name__}: {error}"}}
    if job.kind.startswith("scatter"):
        calls["torch.deterministic"] = calls["torch"]
    finish()
    return {
        name: time_peer(call, name == "torch.deterministic")
        for name, call in calls.items()
        if re.search(pattern, name)
    }


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def run_job(name: str, args: argparse.Namespace, bandwidth: float) -> report.Row:
    release_memory()
    torch.manual_seed(1)
    job = jobs(args.shrink)[name]()
    row: report.Row = {"floor": round(job.floor_bytes / bandwidth, 2), "target": TARGETS[name]}
    row["strew"] = {} if name in PEERS_ONLY else run_strew(job)
    release_memory()
    row["peers"] = {} if args.strew_only else run_peers(job, args.peers)
    return row


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="a name, or part of one")
    parser.add_argument("--strew-only", action="store_true", help="time no peers")
    parser.add_argument("--peers", default="", metavar="REGEX", help="time only these peers")
    parser.add_argument("--json", type=Path, help="save the results")
    parser.add_argument("--chart", type=Path, help="draw this SVG file")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the sizes by N")
    args = parser.parse_args()
    for part in args.jobs:
        if not any(part in name for name in jobs()):
            parser.error(f"no job matches {part}; choose from {', '.join(jobs())}")
    chosen = [name for name in jobs() if any(part in name for part in args.jobs)]
    args.jobs = chosen or [name for name in jobs() if name not in PEERS_ONLY]
    return args


def main() -> int:
    args = parse_arguments()
    torch.utils.deterministic.fill_uninitialized_memory = False
    bandwidth = copy_bytes_per_microsecond()
    results: report.Results = {"version": report.VERSION, **describe_machine()}
    results |= {"copy_tb_s": round(bandwidth / 1e6, 3), "shrink": args.shrink, "jobs": {}}
    print(report.HEADER)
    for name in args.jobs:
        results["jobs"][name] = run_job(name, args, bandwidth)
        print(report.format_row(name, results["jobs"][name]), flush=True)
        if args.json:  # after each job, so that a run that is cut short keeps what it measured
            args.json.write_text(json.dumps(results, indent=1) + "\n")
    print("\n" + report.format_summary(results))
    if args.chart:
        args.chart.write_text(report.draw_chart(results), encoding="utf-8")
    return 1 if report.errors(results, "strew") else 0


if __name__ == "__main__":
    sys.exit(main())
