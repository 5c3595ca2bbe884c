"""How strew's time and scratch memory on the CPU grow when each job is ten times as large.

The larger size is the GPU's, divided by --shrink. Results are checked at both. The smaller runs on
ten sets of tensors in turn, so that its repeats find no more in the caches than the larger's do.
PyTorch's growth shows how much of strew's is the machine's.

    CUDA_VISIBLE_DEVICES= python3 -m benchmarks.cpu_growth [--threads N] [--shrink N] [JOB...]
"""

import argparse
import os
import sys
import time
from typing import NamedTuple

import torch

import strew
from benchmarks import cpu_peers, entrant
from benchmarks.cpu_yardstick import SETTLE_SECONDS, time_call
from benchmarks.inputs import DEVICE
from benchmarks.timing import Call
from benchmarks.workloads import jobs

HEADER = """\
| job | microseconds | at ten times | ratio | PyTorch's ratio | scratch KiB | at ten times |
|---|--:|--:|--:|--:|--:|--:|"""


class Cost(NamedTuple):
    time: float
    peer_time: float
    scratch_kib: int


def prepare(name: str, shrink: int) -> tuple[entrant.Call, Call]:
    """strew's call and PyTorch's. strew reuses its output, as allocators treat sizes unequally."""
    job = jobs(shrink)[name]()
    entry = getattr(entrant, job.kind)(**job.args)
    entrant.check(entry.default, entry.expected)
    peer = getattr(cpu_peers, job.kind)(**job.args)["torch"]
    return entrant.writing_to(entry.default, entry.default()), peer


def mean_time(calls: tuple[Call, ...]) -> float:
    time.sleep(SETTLE_SECONDS)
    return time_call(lambda: [call() for call in calls]) / len(calls)


def measure(name: str, shrink: int, sets: int) -> Cost:
    """Of one call, at that share of the larger size."""
    ours, peers = zip(*(prepare(name, shrink * sets) for _ in range(sets)), strict=True)
    return Cost(mean_time(ours), mean_time(peers), entrant.describe(ours[0])["scratch"] >> 10)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(jobs())}")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--shrink", type=int, default=4, metavar="N")
    args = parser.parse_args()
    if DEVICE != "cpu":
        sys.exit("PyTorch sees a GPU; hide it with an empty CUDA_VISIBLE_DEVICES")
    if unknown := set(args.jobs) - set(jobs()):
        parser.error(f"no job is named {min(unknown)}")
    torch.set_num_threads(args.threads)
    strew.configure(cpu_threads=args.threads)
    print(HEADER)
    for name in args.jobs or jobs():
        small, large = (measure(name, args.shrink, sets) for sets in (10, 1))
        cells = [name, f"{small.time:.0f}", f"{large.time:.0f}", f"{large.time / small.time:.1f}"]
        cells += [f"{large.peer_time / small.peer_time:.1f}"]
        cells += [str(small.scratch_kib), str(large.scratch_kib)]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
