"""Times whole training steps of unchanged models, stock and under strew.torch.accelerate().

The exit status is 1 if a row fails, strays from the stock model by more than rounding, or does not
repeat bit for bit with --deterministic.
"""

import argparse
import contextlib
import os
import statistics
import sys
import time
import traceback
import warnings
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

import strew.torch
from benchmarks import model_definitions
from benchmarks.inputs import DEVICE
from benchmarks.timing import batch

SIZES = {"full": (200_000, 4_000_000), "batch": (10_000, 50_000)}  # nodes and edges
MODES = ("eager", "compiled")
STEPS = 4  # that are compared, and that warm up
BATCHES = 5  # in each turn at being timed
FURTHER_TURNS = 8
LOSS_TOLERANCE, GRADIENT_TOLERANCE = 1e-3, 1e-2  # relative; rounding can switch a ReLU or a max

HEADER = """\
| model | size | mode | stock, ms | accelerated | times as fast | stock, MiB | accelerated \
| loss error | gradient error | calls served | row, s | faults |
|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|"""


class Training:
    def __init__(self, name: str, nodes: int, edges: int, mode: str) -> None:
        self.model, self.inputs, self.labels = model_definitions.make(name, nodes, edges)
        self.forward = torch.compile(self.model) if mode == "compiled" else self.model
        self.optimiser = torch.optim.Adam(self.model.parameters(), 1e-3, fused=True)

    def step(self) -> Tensor:
        self.optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(self.forward(*self.inputs), self.labels)
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    def start(self) -> tuple[Tensor, Tensor]:
        """The first losses, and the first gradients."""
        losses = [self.step()]
        gradients = [p.grad.flatten().cpu() for p in self.model.parameters() if p.grad is not None]
        losses += [self.step() for _ in range(STEPS - 1)]
        return torch.stack(losses).cpu(), torch.cat(gradients)

    def seconds(self, budget: float) -> list[float]:
        """A step's, in each batch. The first half of the budget goes to reaching a steady state."""
        steps, end = 0, time.perf_counter() + budget / 2
        while steps == 0 or time.perf_counter() < end:
            batch(self.step, 1)
            steps += 1
        return [batch(self.step, max(steps // BATCHES, 1)) for _ in range(BATCHES)]

    def peak_mebibytes(self) -> str:
        if DEVICE != "cuda":
            return "-"
        torch.cuda.reset_peak_memory_stats()
        self.step()
        return f"{torch.cuda.max_memory_allocated() / 2**20:.0f}"


@dataclass
class Side:
    losses: Tensor
    gradients: Tensor
    seconds: list[float]
    memory: str


def relative_error(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).norm() / expected.norm())


def measure(name: str, size: str, mode: str, args: argparse.Namespace) -> tuple[float, list[str]]:
    """Prints a row. Returns how many times as fast it was, and its faults."""
    began = time.perf_counter()
    nodes, edges = (max(count // args.shrink, 1) for count in SIZES[size])
    torch.compiler.reset()
    sides, faults = [], []
    for is_accelerated in (False, True):
        with contextlib.ExitStack() as stack:
            if is_accelerated:
                switch = stack.enter_context(strew.torch.accelerate(always=args.always))
            training = Training(name, nodes, edges, mode)
            first = training.start()
            sides.append(Side(*first, training.seconds(args.seconds), training.peak_mebibytes()))
            if is_accelerated and args.deterministic:
                again = Training(name, nodes, edges, mode).start()
                faults += [] if all(map(torch.equal, first, again)) else ["two runs differ"]
    stock, ours = sides
    # Python sets the pace of small steps, and its pace drifts, so they take further turns.
    for _ in range(FURTHER_TURNS if (size, mode) == ("batch", "eager") else 0):
        stock.seconds += training.seconds(args.seconds)
        with strew.torch.accelerate(always=args.always):
            ours.seconds += training.seconds(args.seconds)

    before, after = (statistics.median(side.seconds) * 1e3 for side in sides)
    loss_error = relative_error(ours.losses, stock.losses)
    gradient_error = relative_error(ours.gradients, stock.gradients)
    faults += [] if loss_error <= LOSS_TOLERANCE else ["the losses differ"]
    faults += [] if gradient_error <= GRADIENT_TOLERANCE else ["the gradients differ"]
    served = sum(count for route, count in switch.calls.items() if route.to == "strew")
    print(
        f"| {name} | {size} | {mode} | {before:.2f} | {after:.2f} | {before / after:.2f} "
        f"| {stock.memory} | {ours.memory} | {loss_error:.0e} | {gradient_error:.0e} "
        f"| {served / max(switch.calls.total(), 1):.0%} | {time.perf_counter() - began:.1f} "
        f"| {', '.join(faults)} |",
        flush=True,
    )
    if args.report:
        print(switch.report(), file=sys.stderr, flush=True)
    return before / after, faults


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, choices in dict(models=model_definitions.NAMES, sizes=SIZES, modes=MODES).items():
        parser.add_argument(f"--{flag}", nargs="+", choices=[*choices], default=[*choices])
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divides the sizes")
    parser.add_argument("--seconds", type=float, default=0.16, help="of each turn at being timed")
    parser.add_argument("--deterministic", action="store_true", help="on both sides")
    parser.add_argument("--always", action="store_true", help="serve calls of any size")
    parser.add_argument("--report", action="store_true", help="print what went where")
    args = parser.parse_args()
    if args.shrink < 1 or args.seconds < 0:
        parser.error("--shrink must be at least 1, and --seconds at least 0")
    return args


def main() -> int:
    args = parse_arguments()
    if args.deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # or cuBLAS refuses to run
        torch.use_deterministic_algorithms(True)
    warnings.simplefilter("ignore", UserWarning)  # advice to install torch_scatter or to use TF32
    device = torch.cuda.get_device_name() if DEVICE == "cuda" else "CPU"
    print(f"{device}, PyTorch {torch.__version__}\n\n{HEADER}", flush=True)
    ratios, failed = defaultdict(list), False
    for mode, size, name in product(args.modes, args.sizes, args.models):
        try:
            ratio, faults = measure(name, size, mode, args)
            ratios[mode, size].append(ratio)
        except Exception as error:
            traceback.print_exc()
            faults = [type(error).__name__]
            print(f"| {name} | {size} | {mode} {'| ' * 10}{faults[0]} |", flush=True)
        failed |= bool(faults)
    print()
    for (mode, size), found in ratios.items():
        mean = statistics.geometric_mean(found)
        print(f"{mode}, {size}: geometric mean {mean:.2f} of {len(found)}, least {min(found):.2f}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
