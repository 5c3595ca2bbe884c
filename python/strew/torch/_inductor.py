"""Inductor's passes under accelerate(), and the operator that runs their formulas."""

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import getitem
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._inductor import config
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._inductor.pattern_matcher import stable_topological_sort
from torch._inductor.virtualized import V
from torch.fx import Graph, Node, map_arg
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.utils.checkpoint import CheckpointPolicy

from strew._formula import Formula
from strew.torch._aten_calls import Unserved, is_deterministic, require, unfilled
from strew.torch._aten_kernels import Route, why_forced
from strew.torch._break_even import LEAST_ELEMENTS, LEAST_ROW
from strew.torch._regions import (
    SCATTERS,
    Region,
    Scatter,
    are_equal,
    aten,
    operator,
    read_scatter,
    value,
)
from strew.torch._stored_values import stored_region

_MOST_SCATTERS = 6  # in one formula, where each takes registers
_MOST_AXES = 8
_SOURCES = "_inductor.py", "_regions.py", "_stored_values.py", "_break_even.py"

# A backward graph is compiled at its first run, but cached under its forward graph's key. Without
# this mark, one from before the switch would carry formulas into programs that never asked for any.
_PREPARED = "strew_prepared"

_calls: Counter[Route] = Counter()  # of the latest acceleration


@functools.cache
def _formula(text: str, no_negative: bool, deterministic: bool) -> Formula:
    return Formula(text, no_negative=no_negative, deterministic=deterministic, label="accelerate")


def _run(
    text: str, no_negative: bool, inputs: list[Tensor], count: int, shape: list[int], dtype: Any
) -> list[Tensor]:
    outputs = [unfilled(inputs[0], shape, dtype) for _ in range(count)]
    _formula(text, no_negative, is_deterministic())(
        **{f"in{number}": tensor for number, tensor in enumerate(inputs)},
        **{f"out{number}": tensor for number, tensor in enumerate(outputs)},
    )
    _calls[Route("compiled", inputs[0].device.type, "strew", text)] += 1
    return outputs


_library = torch.library.Library("strew", "FRAGMENT")
_library.define(
    "_region(str text, bool no_negative, Tensor[] inputs, int count, SymInt[] shape,"
    " ScalarType dtype) -> Tensor[]",
    tags=[torch.Tag.flexible_layout],
)
_library.impl("_region", _run, "CompositeExplicitAutograd")
torch.library.register_fake(
    "strew::_region",
    lambda _text, _rule, inputs, count, shape, dtype: [
        inputs[0].new_empty(shape, dtype=dtype) for _ in range(count)
    ],
    lib=_library,
)


def _check_gain(result: Tensor, entries: Tensor, kind: str, always: bool) -> None:
    """Under dynamic shapes these tests become guards, so sizes beyond them compile again."""
    device = result.device.type
    require(
        device == "cpu" or (device == "cuda" and torch.version.cuda), "strew has no such device"
    )
    if not why_forced(device, kind, always):
        require(guard_or_false(math.prod(result.shape[1:]) >= LEAST_ROW), "the rows are narrow")
        is_large = guard_or_false(entries.numel() >= LEAST_ELEMENTS[device]["formula"])
        require(is_large, "too small to gain")


def _scatters(graph: Graph, always: bool, calls: Counter[Route]) -> Iterator[Scatter]:
    """Those that are worth a formula. The others are counted."""
    for node in graph.nodes:
        if operator(node) in SCATTERS:
            try:
                scatter = read_scatter(node)
                table, updates = value(node), value(scatter.updates)
                is_dense = not scatter.start or guard_or_false(updates.numel() >= table.numel())
                require(is_dense, "it reaches few of the rows")
                _check_gain(table, updates, "formula", always)
            except Unserved as why:
                calls[Route("compiled", value(node).device.type, "pytorch", str(why))] += 1
            else:
                yield scatter


def _stored_values(graph: Graph, always: bool) -> Iterator[tuple[Node, Region]]:
    """Those that are worth a formula."""
    for node in graph.nodes:
        if region := stored_region(node):
            try:
                _check_gain(value(node), value(node), "gather", always)
            except Unserved:
                continue
            yield node, region


def _ancestors(*nodes: Node) -> set[Node]:
    found, waiting = set(), [*nodes]
    while waiting:
        new = [node for node in waiting.pop().all_input_nodes if node not in found]
        found.update(new)
        waiting += new
    return found


def _can_join(scatter: Scatter, group: Sequence[Scatter]) -> Any:
    """Scatters in one formula share their sort, and each read of their updates."""
    first, nodes = group[0], [member.node for member in group]
    return (
        len(group) < _MOST_SCATTERS
        and (scatter.rows, scatter.no_negative) == (first.rows, first.no_negative)
        and value(scatter.node).dtype == value(first.node).dtype
        and are_equal(value(scatter.node).shape, value(first.node).shape)
        and _ancestors(scatter.node).isdisjoint(nodes)
        and scatter.node not in _ancestors(*nodes)
    )


def _add(graph: Graph, target: Any, *args: Any) -> Node:
    node = graph.call_function(target, args)
    node.meta["val"] = target(*map_arg(args, value))
    return node


def _without_copy(graph: Graph, node: Node) -> Node:
    """The gradient of a select along an axis of 1 is a view, but Inductor would store a copy."""
    if operator(node) is aten.slice:
        whole = _without_copy(graph, node.args[0])
        return node if whole is node.args[0] else _add(graph, node.target, whole, *node.args[1:])
    if operator(node) is aten.select_scatter:
        _, part, dim, _ = node.args
        if are_equal([value(node).shape[dim]], [1]) and value(part).dtype == value(node).dtype:
            return _add(graph, aten.unsqueeze.default, part, dim)
    return node


def _replace(graph: Graph, nodes: Sequence[Node], region: Region, like: Node) -> None:
    """`like` has the shape of the nodes. They stay if their formula is beyond its limits."""
    if any(value(node).ndim > _MOST_AXES for node in (*nodes, *region.inputs, *region.gathers)):
        return
    try:
        _formula(region.text, region.no_negative, False)
    except ValueError:
        return
    with graph.inserting_before(nodes[0]):
        shape = [
            size if isinstance(size, int) else _add(graph, aten.sym_size.int, like, axis)
            for axis, size in enumerate(value(like).shape)
        ]
        inputs = [_without_copy(graph, node) for node in region.inputs]
        outputs = len(nodes), shape, value(nodes[0]).dtype
        target = torch.ops.strew._region.default
        results = _add(graph, target, region.text, region.no_negative, inputs, *outputs)
        for number, node in enumerate(nodes):
            node.replace_all_uses_with(_add(graph, getitem, results, number))
    for node in nodes:
        graph.erase_node(node)


def _write_formulas(graph: Graph, always: bool) -> None:
    waiting = [s.node for s in _scatters(graph, always, _calls) if _PREPARED in s.node.meta]
    if not waiting:
        return
    while waiting:
        group: list[Scatter] = []
        for scatter in map(read_scatter, waiting):  # afresh, as their operands get replaced
            if not group or _can_join(scatter, group):
                group.append(scatter)
        nodes = [scatter.node for scatter in group]
        waiting = [node for node in waiting if node not in nodes]
        _replace(graph, nodes, Region.of_scatters(group), nodes[0].args[0])
    stable_topological_sort(graph)
    graph.eliminate_dead_code()
    for node, region in _stored_values(graph, always):
        _replace(graph, [node], region, region.gathers[0])
    graph.eliminate_dead_code()


def _prepare(graph: Graph, always: bool) -> None:
    """Sees both directions in one graph. It has the backward graph repeat a formula's gathers and
    zeros, which the forward graph would otherwise store for it alone."""
    copies = graph.find_nodes(op="call_function", target=aten.copy_.default)
    overwritten = [value(copy.args[0]) for copy in copies]

    def can_repeat(gather: Node) -> Any:
        operands = [value(node) for node in gather.all_input_nodes]
        return guard_or_false(operands[0].numel() <= value(gather).numel()) and not any(
            torch._C._is_alias_of(operand, other) for operand in operands for other in overwritten
        )

    for scatter in _scatters(graph, always, Counter()):
        scatter.node.meta[_PREPARED] = True
        zeros = [scatter.node.args[0]] if scatter.start is None else []
        for node in (*zeros, *filter(can_repeat, Region.of_scatters([scatter]).gathers)):
            node.meta.setdefault("recompute", CheckpointPolicy.MUST_RECOMPUTE)


class _Pass(CustomGraphPass):  # type: ignore[misc]
    """Runs after the pass that the caller had set, if any."""

    def __init__(self, change: Callable[[Graph, bool], None], always: bool, earlier: Any) -> None:
        self._change, self._always, self._earlier = change, always, earlier

    def __call__(self, graph: Graph) -> None:
        if self._earlier:
            self._earlier(graph)
        if not V.aot_compilation:  # whose result must run without Python
            self._change(graph, self._always)

    def uuid(self) -> Any:
        """Part of the keys in Inductor's caches, which None turns off."""
        earlier = getattr(self._earlier, "uuid", lambda: None)() if self._earlier else ""
        code = get_hash_for_files(tuple(str(Path(__file__).with_name(name)) for name in _SOURCES))
        return None if earlier is None else (code, self._always, earlier)


@contextlib.contextmanager
def installed(always: bool, calls: Counter[Route]) -> Iterator[None]:
    """Dynamo has no guard on Inductor's passes, so it must forget its code at either end."""
    global _calls
    _calls = calls
    passes = {"joint_custom_post_pass": _prepare, "post_grad_custom_post_pass": _write_formulas}
    ours = {name: _Pass(change, always, getattr(config, name)) for name, change in passes.items()}
    torch._dynamo.reset_code_caches()
    try:
        with config.patch(ours):
            yield
    finally:
        torch._dynamo.reset_code_caches()
