"""How strew's time and scratch memory on the CPU grow when each job is ten times as large.

The smaller size is the GPU's, divided by --shrink. Results are checked at both. The smaller runs on
ten sets of tensors in turn, so that its repeats find no more in the caches than the larger's do.
PyTorch allocates each output, so its ratio includes the cost of new memory.

    CUDA_VISIBLE_DEVICES= python3 -m benchmarks.cpu_growth [--threads N] [--rounds N] [JOB...]
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

import torch

import strew
from benchmarks import cpu_peers, entrant
from benchmarks.inputs import DEVICE
from benchmarks.timing import SETTLE_SECONDS, Call, batch
from benchmarks.workloads import jobs

HEADER = """\
| job | microseconds | at ten times | ratio | middle half | PyTorch's ratio | scratch KiB \
| at ten times |
|---|--:|--:|--:|--:|--:|--:|--:|"""

FACTOR = 10
PEER_ROUNDS = 5  # its calls take most of a run's time


class Contestants(NamedTuple):
    ours: entrant.Call
    peer: Call

    @property
    def scratch_kib(self) -> int:
        return int(entrant.describe(self.ours)["scratch"]) >> 10


class Growth(NamedTuple):
    """Of one call, in each round."""

    small: list[float]
    large: list[float]

    @property
    def ratios(self) -> list[float]:
        return [large / small for small, large in zip(self.small, self.large, strict=True)]


def prepare(name: str, shrink: float) -> Contestants:
    """strew reuses its output, as allocators treat sizes unequally."""
    job = jobs(shrink)[name]()
    entry = getattr(entrant, job.kind)(**job.args)
    entrant.check(entry.default, entry.expected)
    peer = getattr(cpu_peers, job.kind)(**job.args)["torch"]
    return Contestants(entrant.writing_to(entry.default, entry.default()), peer)


def measure(small: Sequence[Call], large: Call, rounds: int) -> Growth:
    """The sizes alternate, because a shared machine changes its pace from second to second."""

    def all_small() -> None:
        for call in small:
            call()

    time.sleep(SETTLE_SECONDS)
    growth = Growth([], [])
    for _ in range(rounds):
        growth.small.append(batch(all_small, 1) * 1e6 / len(small))
        growth.large.append(batch(large, 1) * 1e6)
    return growth


def run_job(name: str, shrink: int, rounds: int) -> None:
    large = prepare(name, shrink / FACTOR)
    small = [prepare(name, shrink) for _ in range(FACTOR)]
    ours = measure([each.ours for each in small], large.ours, rounds)
    peer = measure([each.peer for each in small], large.peer, min(rounds, PEER_ROUNDS))
    low, ratio, high = statistics.quantiles(ours.ratios)
    cells = [name, *(f"{statistics.median(times):.0f}" for times in ours)]
    cells += [f"{ratio:.1f}", f"{low:.1f} to {high:.1f}", f"{statistics.median(peer.ratios):.1f}"]
    cells += [str(small[0].scratch_kib), str(large.scratch_kib)]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(jobs())}")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--shrink", type=int, default=16, metavar="N")
    parser.add_argument("--rounds", type=int, default=25, metavar="N")
    args = parser.parse_args()
    if DEVICE != "cpu":
        sys.exit("PyTorch sees a GPU; hide it with an empty CUDA_VISIBLE_DEVICES")
    if min(args.threads, args.shrink) < 1 or args.rounds < 3:
        parser.error("--threads and --shrink must be at least 1, and --rounds at least 3")
    if unknown := set(args.jobs) - set(jobs()):
        parser.error(f"no job is named {min(unknown)}")
    torch.set_num_threads(args.threads)
    strew.configure(cpu_threads=args.threads)
    print(HEADER)
    for name in args.jobs or jobs():
        run_job(name, args.shrink, args.rounds)


if __name__ == "__main__":
    main()
