"""How strew's time and scratch memory on the CPU grow when each job is ten times as large.

The larger size is the GPU's, divided by --shrink. Results are checked at both. The smaller runs on
ten sets of tensors in turn, so that its repeats find no more in the caches than the larger's do.

    CUDA_VISIBLE_DEVICES= python3 -m benchmarks.cpu_growth [--threads N] [--shrink N] [JOB...]
"""

import argparse
import os
import sys
import time

import strew
from benchmarks import entrant
from benchmarks.cpu_yardstick import SETTLE_SECONDS
from benchmarks.inputs import DEVICE
from benchmarks.timing import microseconds
from benchmarks.workloads import jobs

HEADER = """\
| job | microseconds | at ten times | ratio | scratch KiB | at ten times |
|---|--:|--:|--:|--:|--:|"""


def prepare(name: str, shrink: int) -> entrant.Call:
    """The output is reused, since allocators treat large sizes differently."""
    job = jobs(shrink)[name]()
    entry = getattr(entrant, job.kind)(**job.args)
    entrant.check(entry.default, entry.expected)
    return entrant.writing_to(entry.default, entry.default())


def measure(name: str, shrink: int, sets: int) -> tuple[float, int]:
    """One call's time and scratch, at that share of the larger size."""
    calls = [prepare(name, shrink * sets) for _ in range(sets)]
    time.sleep(SETTLE_SECONDS)
    together = microseconds(lambda: [call() for call in calls])
    return together / sets, entrant.describe(calls[0])["scratch"] >> 10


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
    strew.configure(cpu_threads=args.threads)
    print(HEADER)
    for name in args.jobs or jobs():
        (small, scratch), (large, more) = (measure(name, args.shrink, sets) for sets in (10, 1))
        times = f"{small:.0f} | {large:.0f} | {large / small:.1f}"
        print(f"| {name} | {times} | {scratch} | {more} |", flush=True)


if __name__ == "__main__":
    main()
