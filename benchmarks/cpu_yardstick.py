"""Runs the yardstick on the CPU, against PyTorch at the same thread count and against NumPy.

Every result of strew's is checked before it is timed. The exit status is 1 if one is wrong.
"""

import argparse
import os
import statistics
import sys
import time

import torch

import strew
from benchmarks import cpu_peers, entrant
from benchmarks.inputs import DEVICE
from benchmarks.timing import Call, copy_bytes_per_microsecond, microseconds
from benchmarks.workloads import Job, jobs

NAMES = list(jobs())

HEADER = """\
| job | floor | strew | strategy | best peer | peer | times as fast |
|---|---|---|---|---|---|---|"""


def time_alone(call: Call) -> float:
    """OpenMP's idle threads may spin for 200 ms, on the cores that the next contestant needs."""
    time.sleep(0.25)
    return microseconds(call)


def run_job(name: str, job: Job, bandwidth: float) -> float | None:
    """Prints the job's row. Returns the best peer's time over strew's, or None on a failure."""
    entry = getattr(entrant, job.kind)(**job.args)
    ours = entrant.measure(entry.default, entry.expected)
    if "error" in ours:
        print(f"| {name} | {ours['error']} |", flush=True)
        return None
    ours["us"] = time_alone(entry.default)
    peers = getattr(cpu_peers, job.kind)(**job.args)
    best, peer = min((time_alone(call), peer) for peer, call in peers.items())
    gain = float(best / ours["us"])
    cells = [name, f"{job.floor_bytes / bandwidth:.0f}", f"{ours['us']:.0f}", ours["strategy"]]
    print("|", " | ".join([*cells, f"{best:.0f}", peer, f"{gain:.2f}"]), "|", flush=True)
    return gain


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--shrink", type=int, default=16, metavar="N", help="divide the sizes by N")
    args = parser.parse_args()
    if DEVICE != "cpu":
        parser.error("PyTorch sees a GPU; hide it with an empty CUDA_VISIBLE_DEVICES")
    if args.threads < 1 or args.shrink < 1:
        parser.error("--threads and --shrink must be at least 1")
    if unknown := set(args.jobs) - set(NAMES):
        parser.error(f"no job is named {min(unknown)}; choose from {', '.join(NAMES)}")
    return args


def main() -> int:
    args = parse_arguments()
    torch.set_num_threads(args.threads)
    strew.configure(cpu_threads=args.threads)
    bandwidth = copy_bytes_per_microsecond()
    print(f"Microseconds with {args.threads} thread(s), which copy {bandwidth / 1e3:.1f} GB/s.\n")
    print(HEADER)
    results = []
    for name in args.jobs or NAMES:
        torch.manual_seed(1)
        results.append(run_job(name, jobs(args.shrink)[name](), bandwidth))
    if gains := [gain for gain in results if gain is not None]:
        mean = statistics.geometric_mean(gains)
        print(f"\nTimes as fast: geometric mean {mean:.2f}, least {min(gains):.2f}.")
    return 1 if None in results else 0


if __name__ == "__main__":
    sys.exit(main())
