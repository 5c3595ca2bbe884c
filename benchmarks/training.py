"""Trains a two-layer graph network through strew.torch and through plain PyTorch.

The exit status is 1 if strew's training strays from PyTorch's by more than rounding, or if two
deterministic runs differ in any bit.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

import torch
import torch.utils.deterministic
from torch import Tensor

import strew
from benchmarks import graph_network, graphs, small_calls
from benchmarks.graph_network import Network
from benchmarks.timing import describe_machine, microseconds

Training = tuple[Tensor, Tensor]  # the losses, and how far each parameter moved

# How messages pass, and whether deterministically. The first is the reference.
WAYS = {
    "torch index_add": (graph_network.torch_index_add, False),
    "torch index_add, deterministic": (graph_network.torch_index_add, True),
    "torch CSR": (graph_network.torch_csr, False),
    "strew scatter_sum": (graph_network.strew_scatter_sum, False),
    "strew propagate": (graph_network.strew_propagate, False),
    "strew propagate, deterministic": (graph_network.strew_propagate, True),
    "strew propagate with groups": (graph_network.strew_groups, False),
}

# Relative. Rounding can switch a ReLU, which changes a gradient far more than it does a loss.
LOSS_TOLERANCE, PARAMETER_TOLERANCE = 1e-4, 1e-2

HEADER = """\
| messages | step, ms | first loss | last loss | loss error | parameter error | same bits twice |
|---|---|---|---|---|---|---|"""


def compare(found: Training, again: Training, reference: Training) -> dict[str, Any]:
    (losses, moves), (expected_losses, expected_moves) = found, reference
    return {
        "losses": losses.tolist(),
        "loss_error": float((losses - expected_losses).abs().max() / expected_losses.max()),
        "parameter_error": float((moves - expected_moves).norm() / expected_moves.norm()),
        "same_bits_twice": all(
            first.view(torch.int32).equal(second.view(torch.int32))
            for first, second in zip(found, again, strict=True)
        ),
    }


def faults(row: dict[str, Any], deterministic: bool) -> list[str]:
    checks = {
        "the losses are not PyTorch's": row["loss_error"] <= LOSS_TOLERANCE,
        "the parameters are not PyTorch's": row["parameter_error"] <= PARAMETER_TOLERANCE,
        "two runs differ": row["same_bits_twice"] or not deterministic,
    }
    return [fault for fault, passed in checks.items() if not passed]


def format_row(name: str, row: dict[str, Any]) -> str:
    return (
        f"| {name} | {row['step_us'] / 1e3:.3f} | {row['losses'][0]:.6f} | {row['losses'][-1]:.6f} "
        f"| {row['loss_error']:.1e} | {row['parameter_error']:.1e} "
        f"| {'yes' if row['same_bits_twice'] else 'no'} |"
    )


def run_graph(name: str, graph: graphs.Graph, steps: int) -> dict[str, Any]:
    print(f"{name}: {graph.nodes} nodes, {len(graph.source)} edges, {steps} steps\n\n{HEADER}")
    rows, reference = {}, None
    for way, (passing, deterministic) in WAYS.items():
        torch.use_deterministic_algorithms(deterministic)
        found = Network(graph, passing).train(steps)
        reference = reference or found
        network = Network(graph, passing)
        row = rows[way] = compare(found, network.train(steps), reference)
        row["step_us"] = round(microseconds(network.step, batch_seconds=0.1), 1)
        row["faults"] = faults(row, deterministic) if way.startswith("strew") else []
        print(format_row(way, row), flush=True)
    torch.use_deterministic_algorithms(False)
    strew.check()
    print()
    return {"name": name, "nodes": graph.nodes, "edges": len(graph.source), "ways": rows}


def print_small_calls(times: dict[str, dict[str, float]]) -> None:
    ways = list(next(iter(times.values())))
    print(f"| a small call, us | {' | '.join(ways)} |\n|---|{'---|' * len(ways)}")
    for name, row in times.items():
        print(f"| {name} | {' | '.join(f'{row[way]:.1f}' for way in ways)} |")


def parse_arguments() -> tuple[argparse.Namespace, list[tuple[str, graphs.Graph]]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="EDGE_LIST", help="two ids a line")
    parser.add_argument(
        "--edges", type=int, default=1 << 23, metavar="N", help="of the generated graph; 0 for none"
    )
    parser.add_argument("--steps", type=int, default=20, metavar="N", help="how many to compare")
    parser.add_argument("--json", type=Path, help="save the results")
    args = parser.parse_args()
    if args.edges < 0 or args.steps < 1:
        parser.error("--edges must be at least 0, and --steps at least 1")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: there is no folder {args.json.parent}")
    try:
        chosen = [(path.name, graphs.read(path)) for path in args.files]
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if args.edges > 0:
        torch.manual_seed(0)
        chosen.append(("generated", graphs.generate(args.edges)))
    return args, chosen


def main() -> int:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # or cuBLAS is not deterministic
    torch.utils.deterministic.fill_uninitialized_memory = False
    args, chosen = parse_arguments()
    results = describe_machine()
    results["graphs"] = [run_graph(name, graph, args.steps) for name, graph in chosen]
    results["small_calls_us"] = small_calls.measure()
    print_small_calls(results["small_calls_us"])
    if args.json:
        args.json.write_text(json.dumps(results, indent=1) + "\n")
    complaints = [
        f"{graph['name']}, {way}: {fault}\n"
        for graph in results["graphs"]
        for way, row in graph["ways"].items()
        for fault in row["faults"]
    ]
    sys.stderr.writelines(complaints)
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
