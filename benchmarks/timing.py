"""Wall-clock timing of back-to-back asynchronous calls, the same for every framework."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from benchmarks.inputs import DEVICE

Call = Callable[[], Any]

# PyTorch's idle threads may spin for 200 ms, on the cores that the next contestant needs.
SETTLE_SECONDS = 0.25


def finish(result: Any = None) -> None:
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def batch(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        result = call()
    finish(result)
    return (time.perf_counter() - start) / count


def microseconds(call: Call, batch_seconds: float = 0.02) -> float:
    """Median of five batches, after two warm-up calls. A very slow call is timed just once."""
    batch(call, 1)
    once = batch(call, 1)
    if once > 10 * batch_seconds:
        return once * 1e6
    count = max(1, min(100, int(batch_seconds / once)))
    return statistics.median(batch(call, count) for _ in range(5)) * 1e6


def replay_microseconds(call: Call, count: int = 20) -> float:
    """A call's time on the GPU alone, from replays of a CUDA graph that holds `count` of them."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    finish()
    with torch.cuda.stream(stream):
        for _ in range(3):  # whatever is set up lazily for a stream stays out of the graph
            call()
        finish()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            for _ in range(count):
                call()
    return microseconds(graph.replay) / count


def copy_bytes_per_microsecond() -> float:
    a = torch.randn(1 << (29 if DEVICE == "cuda" else 25), device=DEVICE)
    b = torch.empty_like(a)
    return float(2 * a.nbytes / microseconds(lambda: b.copy_(a)))


def describe_machine() -> dict[str, Any]:
    name = torch.cuda.get_device_name() if DEVICE == "cuda" else "CPU"
    terabytes = copy_bytes_per_microsecond() / 1e6
    return {"device": name, "torch": str(torch.__version__), "copy_tb_s": round(terabytes, 4)}
