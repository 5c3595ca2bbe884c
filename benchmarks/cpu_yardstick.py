"""Runs the yardstick on the CPU, against PyTorch at the same thread count and against NumPy.

Every result of strew's is checked before it is timed. The exit status is 1 if one is wrong.

    CUDA_VISIBLE_DEVICES= python3 -m benchmarks.cpu_yardstick --threads 16
    CUDA_VISIBLE_DEVICES= python3 -m benchmarks.cpu_yardstick --threads 16 --graphs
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
from benchmarks.timing import SETTLE_SECONDS, Call, batch, copy_bytes_per_microsecond, microseconds
from benchmarks.worker import failure
from benchmarks.workloads import Job, graph_jobs, jobs

NAMES = [*jobs(), *graph_jobs()]

HEADER = """\
| job | floor | strew | strategy | best peer | peer | times as fast | strew with groups |
|---|--:|--:|---|--:|---|--:|--:|"""


def time_call(call: Call) -> float:
    """A warm-up would change little for a very slow peer, and those take most of a run's time."""
    seconds = batch(call, 1)
    return seconds * 1e6 if seconds > 0.3 else microseconds(call)


def time_in_turns(calls: list[Call], rounds: int) -> list[float]:
    """Each call's median over the rounds, so that a busy moment spoils no single one."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, found in zip(calls, times, strict=True):
            time.sleep(SETTLE_SECONDS)
            found.append(time_call(call))
    return [statistics.median(found) for found in times]


def run_job(name: str, job: Job, bandwidth: float, rounds: int) -> float | None:
    """Prints the job's row. Returns the best peer's time over strew's, or None on a failure."""
    entry = getattr(entrant, job.kind)(**job.args)
    calls = [entry.default, *(call for key, call in entry.variants.items() if key == "groups")]
    try:
        for call in calls:
            entrant.check(call, entry.expected)
    except Exception as error:
        print(f"| {name} | {failure(error)['error']} |", flush=True)
        return None
    peers = getattr(cpu_peers, job.kind)(**job.args)
    _, peer = min((time_call(call), peer) for peer, call in peers.items())
    best, ours, *with_groups = time_in_turns([peers[peer], *calls], rounds)
    gain = float(best / ours)
    cells = [name, f"{job.floor_bytes / bandwidth:.0f}", f"{ours:.0f}"]
    cells += [entrant.describe(entry.default)["strategy"], f"{best:.0f}", peer, f"{gain:.2f}"]
    cells += [f"{with_groups[0]:.0f}" if with_groups else ""]
    print("|", " | ".join(cells), "|", flush=True)
    return gain


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--graphs", action="store_true", help="the jobs from graph networks")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--shrink", type=int, default=16, metavar="N", help="divide the sizes by N")
    parser.add_argument(
        "--rounds", type=int, default=3, metavar="N", help="turns for strew and its best peer"
    )
    args = parser.parse_args()
    if DEVICE != "cpu":
        parser.error("PyTorch sees a GPU; hide it with an empty CUDA_VISIBLE_DEVICES")
    if min(args.threads, args.shrink, args.rounds) < 1:
        parser.error("--threads, --shrink and --rounds must be at least 1")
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
    makers = jobs(args.shrink) | graph_jobs(args.shrink)
    for name in args.jobs or (graph_jobs() if args.graphs else jobs()):
        torch.manual_seed(1)
        results.append(run_job(name, makers[name](), bandwidth, args.rounds))
    if gains := [gain for gain in results if gain is not None]:
        mean = statistics.geometric_mean(gains)
        print(f"\nTimes as fast: geometric mean {mean:.2f}, least {min(gains):.2f}.")
    return 1 if None in results else 0


if __name__ == "__main__":
    sys.exit(main())
