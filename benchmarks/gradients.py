"""Forward plus backward of whole steps: strew beside eager and compiled PyTorch, and JAX.

strew's gradients are checked before they are timed. The exit status is 1 if one is wrong. Memory is
the peak on a GPU, beyond the inputs, the outputs and the gradients of both.

    python3 -m benchmarks.gradients
    python3 -m benchmarks.gradients attention --peers eager
"""

import argparse
import os
import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import strew
import strew.torch
from benchmarks.inputs import DEVICE
from benchmarks.reference import WrongResult
from benchmarks.step import Step, Tensors, bytes_of
from benchmarks.step_runs import Trial, describe, prepare
from benchmarks.steps import PATIENCE_SECONDS, line, number
from benchmarks.timing import microseconds
from benchmarks.worker import Result, Worker

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

PEERS = ("eager", "compiled", "jax")
TARGET = 2  # times as fast as compiled PyTorch

HEADER = """\
| step, us | eager | compiled | JAX | strew | times as fast as compiled | eager, MB | compiled, MB \
| strew, MB |
|---|--:|--:|--:|--:|--:|--:|--:|--:|"""


def _message(jax: Any, size: int, x: Any, edge: Any, source: Any, target: Any) -> list[Any]:
    return [jax.ops.segment_sum(jax.nn.relu(x[source] + edge), target, size)]


def _difference(jax: Any, size: int, x: Any, source: Any, target: Any) -> list[Any]:
    return [jax.ops.segment_max(x[source] - x[target], target, size)]


def _attention(
    jax: Any, size: int, x: Any, left: Any, right: Any, source: Any, target: Any
) -> list[Any]:
    score = jax.nn.leaky_relu(left[source] + right[target], 0.2)
    top = jax.lax.stop_gradient(jax.ops.segment_max(score, target, size))
    weight = jax.numpy.exp(score - top[target])
    share = weight / jax.ops.segment_sum(weight, target, size)[target]
    return [jax.ops.segment_sum(share[..., None] * x[source], target, size)]


def _statistics(jax: Any, size: int, m: Any, target: Any) -> list[Any]:
    degree = jax.ops.segment_sum(jax.numpy.ones(len(m)), target, size).clip(1)[:, None]
    mean, squares = (jax.ops.segment_sum(rows, target, size) / degree for rows in (m, m * m))
    extremes = [reduce(m, target, size) for reduce in (jax.ops.segment_min, jax.ops.segment_max)]
    return [mean, *extremes, jax.numpy.sqrt(jax.nn.relu(squares - mean * mean))]


JAX_PEERS: dict[str, Callable[..., list[Any]]] = {
    "edge_message": _message,
    "edge_difference": _difference,
    "attention": _attention,
    "four_statistics": _statistics,
}


def formula_of(step: Step) -> Callable[..., Tensors]:
    formula = strew.torch.Formula(step.text, outputs=step.outputs)

    def run(**inputs: Tensor) -> Tensors:
        results = formula(**inputs, **step.outputs)
        return dict(
            zip(step.outputs, [results] if len(step.outputs) == 1 else results, strict=True)
        )

    return run


def both_passes(step: Step, forward: Callable[..., Tensors]) -> Callable[[], Tensors]:
    inputs = {
        name: tensor.detach().requires_grad_(tensor.is_floating_point())
        for name, tensor in step.inputs.items()
    }
    floats = {name: tensor for name, tensor in inputs.items() if tensor.requires_grad}
    torch.manual_seed(2)
    seeds = [torch.randn_like(output) for output in step.outputs.values()]

    def call() -> Tensors:
        results = forward(**inputs)
        found = torch.autograd.grad(
            [results[name] for name in step.outputs], [*floats.values()], seeds
        )
        return dict(zip(floats, found, strict=True))

    return call


def check(step: Step) -> None:
    """A few elements may differ: PyTorch counts an excluded self among the ties of a maximum, and
    its sum of squares cancels in a group of near values."""
    ours, theirs = (both_passes(step, forward)() for forward in (formula_of(step), step.peer))
    strew.check()
    for name, wanted in theirs.items():
        wrong = ~torch.isclose(ours[name], wanted, rtol=1e-2, atol=1e-3)
        if (share := float(wrong.count_nonzero()) / wrong.numel()) > 2e-3:
            raise WrongResult(f"{share:.2%} of the gradient of {name} is not the peer's")


def extra_bytes(step: Step, call: Callable[[], Tensors]) -> int:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    results = bytes_of(*call().values(), *step.outputs.values())
    return max(int(torch.cuda.max_memory_allocated() - before - results), 0)


def time_torch(trial: Trial, who: str) -> Result:
    step = prepare(trial)
    forward = formula_of(step) if who == "strew" else step.peer
    if who == "strew":
        check(step)
    elif who == "compiled":
        forward = torch.compile(forward, dynamic=False)
    call = both_passes(step, forward)
    result = {"us": microseconds(call)}
    return result | {"mb": extra_bytes(step, call) / 1e6} if DEVICE == "cuda" else result


def time_jax(trial: Trial) -> Result:
    import jax

    step = prepare(trial)
    arrays = {
        name: jax.dlpack.from_dlpack(tensor if tensor.is_floating_point() else tensor.int())
        for name, tensor in step.inputs.items()
    }
    floats = {name: arrays.pop(name) for name, t in step.inputs.items() if t.is_floating_point()}
    seeds = [jax.dlpack.from_dlpack(torch.randn_like(output)) for output in step.outputs.values()]

    def both(floats: Any, indices: Any, seeds: Any) -> Any:
        peer = JAX_PEERS[trial.name]
        results, pull_back = jax.vjp(lambda f: peer(jax, len(seeds[0]), **f, **indices), floats)
        return results, pull_back(seeds)

    jitted = jax.jit(both)
    return {"us": microseconds(lambda: jitted(floats, arrays, seeds)[0][0])}


def gain(row: Result) -> float | None:
    times = [row.get(who, {}).get("us") for who in ("compiled", "strew")]
    return times[0] / times[1] if all(times) else None


def format_row(name: str, row: Result) -> str:
    times = [number(row.get(who, {}).get("us"), 0) for who in (*PEERS, "strew")]
    memory = [number(row.get(who, {}).get("mb"), 0) for who in ("eager", "compiled", "strew")]
    return line([name, *times, number(gain(row), 2), *memory], row)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(JAX_PEERS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--shrink", type=int, default=1 if DEVICE == "cuda" else 16, metavar="N")
    args = parser.parse_args()
    if args.shrink < 1 or not {*args.steps} <= JAX_PEERS.keys():
        parser.error(f"--shrink must be at least 1, and the steps are {', '.join(JAX_PEERS)}")
    worker, threads = Worker(PATIENCE_SECONDS), len(os.sched_getaffinity(0))
    print(f"{worker.run(describe, threads).get('device')}; sizes over {args.shrink}.\n\n{HEADER}")
    rows = []
    for name in args.steps or JAX_PEERS:
        trial = Trial(name, args.shrink, threads)
        row = {
            who: worker.run(time_jax, trial) if who == "jax" else worker.run(time_torch, trial, who)
            for who in ("strew", *args.peers)
        }
        rows.append(row)
        print(format_row(name, row), flush=True)
    if gains := [ratio for row in rows if (ratio := gain(row))]:
        mean = statistics.geometric_mean(gains)
        print(f"\nAs a geometric mean: {mean:.2f}, where the target is {TARGET}.")
    return any("error" in row["strew"] for row in rows)


if __name__ == "__main__":
    sys.exit(main())
