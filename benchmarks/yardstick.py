"""Runs strew and its peers on the yardstick's jobs, on the same tensors in one process.

Every result of strew's is checked before it is timed. The exit status is 1 if one is wrong.
Rows are printed and saved as they come. Most of a full run's time goes to compiling the peers.

    python3 -m benchmarks.yardstick --json all.json --chart chart.svg
    python3 -m benchmarks.yardstick --strew-only --json strew.json
    python3 -m benchmarks.yardstick --peers '^(?!inductor|jax)' --json eager.json
    python3 -m benchmarks.yardstick message softmax argmax --json graphs.json
"""

import argparse
import gc
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

import torch
import torch.utils.deterministic

from benchmarks import entrant, report
from benchmarks.reference import WrongResult
from benchmarks.timing import Call, describe_machine, finish, microseconds
from benchmarks.worker import Result, Worker, failure
from benchmarks.workloads import Job, graph_jobs, jobs

NAMES = [*jobs(), *graph_jobs()]

Check = Callable[[torch.Tensor], None] | None


def run_strew(job: Job) -> tuple[Result, Check]:
    try:
        entry = getattr(entrant, job.kind)(**job.args)
    except Exception as error:
        return {"default": failure(error)}, None
    calls = {"default": entry.default} | entry.variants
    results = {name: entrant.measure(call, entry.expected) for name, call in calls.items()}
    return results, entry.check_peer


def time_peer(call: Call, check: Check, deterministic: bool) -> Result:
    """A peer that fails the check keeps its time, so that strew never gains by that."""
    torch.use_deterministic_algorithms(deterministic)
    result: Result = {}
    try:
        result["us"] = round(microseconds(call), 2)
        if check:
            found = call()
            finish(found)
            check(torch.from_dlpack(found))
    except WrongResult as error:
        result["error"] = f"inexact: {error}"
    except Exception as error:
        result |= failure(error)
    torch.use_deterministic_algorithms(False)
    return result


def run_peers(job: Job, check: Check, pattern: str) -> Result:
    try:
        from benchmarks import peers  # loading the other frameworks takes seconds

        peers.forget()
        torch.cuda.empty_cache()
        calls = getattr(peers, job.kind)(**job.args)
        finish()
    except Exception as error:
        return {"set-up": failure(error)}
    if job.kind.startswith("scatter"):
        calls["torch.deterministic"] = calls["torch"]
    torch.utils.deterministic.fill_uninitialized_memory = False
    return {
        name: time_peer(call, check, name == "torch.deterministic")
        for name, call in calls.items()
        if re.search(pattern, name)
    }


def run_job(name: str, shrink: int, peers: str | None, copy_tb_s: float) -> Result:
    gc.collect()
    torch.manual_seed(1)
    job = (jobs(shrink) | graph_jobs(shrink))[name]()
    ours, check = run_strew(job)
    return {
        "floor": round(job.floor_bytes / copy_tb_s / 1e6, 2),
        "scratch_allowance": job.scratch_allowance,
        "strew": ours,
        "peers": {} if peers is None else run_peers(job, check, peers),
    }


def run_job_safely(worker: Worker, name: str, args: argparse.Namespace, copy_tb_s: float) -> Result:
    """If the process dies, a peer may be to blame, so strew gets another turn alone."""
    row = worker.run(run_job, name, args.shrink, None if args.strew_only else args.peers, copy_tb_s)
    if "error" in row and not args.strew_only:
        row = worker.run(run_job, name, args.shrink, None, copy_tb_s) | {"peers": {"all": row}}
    if "error" in row:
        return {"floor": 0, "strew": {"default": {"error": row["error"]}}, "peers": {}}
    return row


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="a name, or part of one")
    parser.add_argument("--strew-only", action="store_true", help="time no peers")
    parser.add_argument("--peers", default="", metavar="REGEX", help="time only these peers")
    parser.add_argument("--json", type=Path, help="save the results")
    parser.add_argument("--chart", type=Path, help="draw this SVG file")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the sizes by N")
    args = parser.parse_args()
    for part in args.jobs:
        if not any(part in name for name in NAMES):
            parser.error(f"no job matches {part}; choose from {', '.join(NAMES)}")
    args.jobs = [name for name in NAMES if any(part in name for part in args.jobs)] or NAMES
    return args


def main() -> int:
    args, worker = parse_arguments(), Worker()
    machine = worker.run(describe_machine)
    if "error" in machine:
        sys.exit(f"cannot use the device: {machine['error']}")
    results = {"version": report.VERSION, **machine, "shrink": args.shrink, "jobs": {}}
    print(report.HEADER)
    for name in args.jobs:
        row = results["jobs"][name] = run_job_safely(worker, name, args, machine["copy_tb_s"])
        print(report.format_row(name, row), flush=True)
        if args.json:  # after each job, so that a run that is cut short keeps what it measured
            args.json.write_text(json.dumps(results, indent=1) + "\n")
    print("\n" + report.format_summary(results))
    if args.chart:
        args.chart.write_text(report.draw_chart(results), encoding="utf-8")
    return 1 if report.errors(results, "strew") else 0


if __name__ == "__main__":
    sys.exit(main())
