"""What strew is to reach on an H100, and how a job's row of results measures up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]

# The most that strew's time may be over the floor.
OVER_FLOOR = {
    "lookup_f32x128": 1.12,
    "lookup_bf16x4096": 1.15,
    "lookup_f32x3": 1.95,
    "permute_last_axis": 1.05,
    "bag_sum_f16x128": 1.22,
    "kv_write_nd": 1.10,
    "elements_sum_last": 1.10,
    "elements_sum_first": 1.30,
    "graph_sum_f32x64": 1.22,
    "graph_sum_bf16x128": 1.22,
    "graph_max_f32x64": 1.22,
    "graph_mean_zipf": 1.42,
    "sorted_sum_zipf": 1.18,
    "embedding_grad": 1.40,
    "moe_combine": 1.15,
    "histogram_256": 1.10,
}
ZIPF_JOBS = {"graph_mean_zipf", "sorted_sum_zipf", "embedding_grad"}

# Patterns for the names of peers.
WHOLE_JOB = r"(?!torch\.deterministic)[^+]*"
FROM_CSR = r".*\+csr"


@dataclass
class Goal:
    what: str
    value: float | None  # None: not measured
    limit: float
    is_ceiling: bool

    @property
    def is_met(self) -> bool:
        if self.value is None:
            return False
        return self.value <= self.limit if self.is_ceiling else self.value >= self.limit


def scratch_allowance(entries: int, accumulator_row_bytes: int) -> int:
    return (16 << 20) + 40 * entries + accumulator_row_bytes * entries // 32


def strew_time(row: Row, call: str = "default") -> float | None:
    time: float | None = row["strew"].get(call, {}).get("us")
    return time


def best_peer(row: Row, pattern: str = WHOLE_JOB) -> tuple[float, str] | None:
    times = [
        (result["us"], name)
        for name, result in row["peers"].items()
        if "us" in result and re.fullmatch(pattern, name)
    ]
    return min(times, default=None)


def _within(row: Row, call: str, limit: float, other: str = "floor") -> Goal:
    time, base = strew_time(row, call), row["floor"] if other == "floor" else strew_time(row, other)
    return Goal(f"{call} over {other}", time / base if time and base else None, limit, True)


def _ahead(row: Row, call: str, gain: float, pattern: str) -> Goal:
    time, peer = strew_time(row, call), best_peer(row, pattern)
    what = f"{peer[1] if peer else 'peer'} over {call}"
    return Goal(what, peer[0] / time if time and peer else None, gain, False)


def _yardstick_goals(name: str, row: Row) -> Iterator[Goal]:
    yield _within(row, "default", OVER_FLOOR[name])
    if "groups" in row["strew"]:
        yield _within(row, "groups", 1.3 if name in ZIPF_JOBS else 1.12)
        yield _ahead(row, "groups", 1, FROM_CSR)
    if "deterministic" in row["strew"]:
        yield _within(row, "deterministic", 3 if name == "histogram_256" else 1.3, "default")


def goals(name: str, row: Row) -> Iterator[Goal]:
    if name in OVER_FLOOR:
        yield from _yardstick_goals(name, row)
    elif name.startswith("message"):
        yield _ahead(row, "default", 1.5, WHOLE_JOB)
        yield _ahead(row, "groups", 1, FROM_CSR)
        yield _ahead(row, "csr", 1, FROM_CSR)
    else:
        yield _ahead(row, "default", 2, "pyg.*")
    if scratch := [call["scratch"] for call in row["strew"].values() if call.get("scratch")]:
        yield Goal("MiB of scratch", max(scratch) / 2**20, row["scratch_allowance"] / 2**20, True)
