"""Finds the scatters in a graph of ATen operators, and writes them, or a value, as formulas.

A formula takes in the gathers and the arithmetic that make a scatter's updates. Whatever is
narrower than those updates, or is stored anyway, remains an input for Inductor to compute.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from strew.torch._aten_calls import REDUCTIONS, require

aten, prims = torch.ops.aten, torch.ops.prims

FLOATS = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32", torch.float64: "f64"}
SCATTERS = (aten.scatter_add, aten.scatter_reduce, aten.index_put, aten._unsafe_index_put)

_FUNCTIONS = "abs relu sqrt rsqrt exp log log1p tanh sigmoid erf sin cos"
_ARITHMETIC = {
    **{getattr(aten, name): name + "({})" for name in _FUNCTIONS.split()},
    aten.add: "{} + {}",
    aten.sub: "{} - {}",
    aten.mul: "{} * {}",
    aten.div: "{} / {}",
    aten.neg: "-{}",
    aten.reciprocal: "1.0 / {}",
    aten.minimum: "minimum({}, {})",
    aten.maximum: "maximum({}, {})",
    aten.clamp_min: "maximum({}, {})",
    aten.clamp_max: "minimum({}, {})",
    aten.where: "where({}, {}, {})",
}
_COMPARISONS = {
    aten.lt: "{} < {}",
    aten.le: "{} <= {}",
    aten.gt: "{} > {}",
    aten.ge: "{} >= {}",
    aten.eq: "{} == {}",
    aten.ne: "{} != {}",
}
_DEEPEST = 12  # keeps a formula within its limit of names


def value(node: Any) -> Any:
    """A node's fake tensor. A constant stands for itself."""
    return node.meta.get("val") if isinstance(node, Node) else node


def operator(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def are_equal(shape: Sequence[Any], other: Sequence[Any]) -> Any:
    return statically_known_true(sym_eq(tuple(shape), tuple(other)))


def constant(node: Any) -> Any:
    """The finite number that an operand is, or is filled with, else None."""
    if isinstance(node, Node):
        node = node.args[1] if operator(node) is aten.full else None
    return node if isinstance(node, int | float) and math.isfinite(node) else None


def _literal(operand: Any) -> str | None:
    """A constant that has extents must lend them to the result, and one of truth is no number."""
    found, number = value(operand), constant(operand)
    if isinstance(found, Tensor) and (found.ndim or found.dtype not in FLOATS):
        return None
    return None if number is None else f"({float(number)!r})"


class Rows(NamedTuple):
    """An index of rows: a node, or its first column if it is the same along its other axes."""

    node: Node
    columns: int = 0  # how many such axes it has


def _expanded_rows(table: Node, dim: int, index: Node) -> Rows | None:
    """The rows that an index for each element names, if it was expanded from theirs."""
    shape, strides = value(index).shape, value(index).stride()
    if not shape or dim % len(shape) or not are_equal(shape[1:], value(table).shape[1:]):
        return None
    if not all(
        are_equal([size], [1]) or are_equal([stride], [0])
        for size, stride in zip(shape[1:], strides[1:], strict=True)
    ):
        return None
    while operator(index) in (aten.expand, aten.reshape, aten.view, aten.unsqueeze):
        source = value(index.args[0])
        if not are_equal([*source.shape[:1], source.numel()], [shape[0], shape[0]]):
            break
        index = index.args[0]
    return Rows(index, value(index).ndim - 1)


def _listed_rows(indices: Sequence[Node | None]) -> Rows | None:
    if len(indices) != 1 or indices[0] is None:
        return None
    return Rows(indices[0]) if value(indices[0]).dtype in (torch.int32, torch.int64) else None


def gathered_rows(node: Node) -> Rows | None:
    """The rows that a node reads from its first argument, if it is such a gather."""
    if operator(node) in (aten.index, aten._unsafe_index):
        rows = _listed_rows(node.args[1])
    elif operator(node) is aten.embedding:
        rows = Rows(node.args[1])
    else:
        rows = _expanded_rows(*node.args[:3]) if operator(node) is aten.gather else None
    return rows if rows and value(rows.node).device == value(node).device else None


class Scatter(NamedTuple):
    node: Node
    start: Node | None  # what the result is added to
    rows: Rows
    updates: Node
    reduce: str
    no_negative: bool


def read_scatter(node: Node) -> Scatter:
    """Raises Unserved for one that no formula is written for."""
    is_put = operator(node) in (aten.index_put, aten._unsafe_index_put)
    given = dict(zip((a.name for a in node.target._schema.arguments), node.args, strict=False))
    given.update(node.kwargs)
    table, updates = given["self"], given["values" if is_put else "src"]
    require(not is_put or given.get("accumulate"), "it does not accumulate")
    rows = _listed_rows(given["indices"]) if is_put else _expanded_rows(*node.args[:3])
    require(rows, "it does not move whole rows")
    assert rows is not None
    result, index = value(node), value(rows.node)
    entries = index.shape[: index.ndim - rows.columns]
    require(are_equal(value(updates).shape, entries + result.shape[1:]), "it broadcasts or crops")
    require(entries and result.dtype in FLOATS, "it is no reduction of floats")
    require(index.device == value(updates).device == result.device, "it mixes devices")
    reduce = REDUCTIONS[given.get("reduce", "sum")]
    adds_to_table = reduce == "sum" and given.get("include_self", True)
    is_new = constant(table) == 0 and (adds_to_table or not given.get("include_self", True))
    require(is_new or adds_to_table, "the table's own values take part")
    return Scatter(node, None if is_new else table, rows, updates, reduce, not is_put)


def _promotes_alike(operands: Sequence[Any], result: Tensor) -> bool:
    """To PyTorch, a tensor without axes has a weak type. To a formula, only a literal has."""
    floats = [each for each in operands if getattr(value(each), "dtype", None) in FLOATS]
    types = {value(each).dtype for each in floats}
    strong = {value(each).dtype for each in floats if not _literal(each)}
    is_mixed = len(types) > 1 and any(value(each).ndim == 0 for each in floats)
    return not is_mixed and (torch.float64 not in {*types, result.dtype} or torch.float64 in strong)


def elementwise_text(node: Node) -> str:
    """With a gap for each operand. It is empty if a formula cannot compute the node."""
    result = value(node)
    if not isinstance(result, Tensor):
        return ""
    if operator(node) is prims.convert_element_type and result.dtype in FLOATS:
        template = FLOATS[result.dtype] + "({})"
    else:
        template = (_ARITHMETIC if result.dtype in FLOATS else _COMPARISONS).get(operator(node), "")
        if node.kwargs or template.count("{}") != len(node.args):
            return ""
        if not _promotes_alike(node.args, result):
            return ""

    def fits(operand: Any) -> Any:
        found = value(operand)
        return _literal(operand) or (
            isinstance(found, Tensor)
            and found.device == result.device
            and (found.dtype in FLOATS or found.dtype == torch.bool)
        )

    return template if template and all(map(fits, node.args[: template.count("{}")])) else ""


def _is_stored_anyway(node: Node) -> bool:
    return not all(
        operator(user) in SCATTERS or torch.Tag.pointwise in getattr(user.target, "tags", ())
        for user in node.users
    )


class Region:
    """A formula that reads in0, in1... and writes out0, out1..."""

    def __init__(self, entries: Node, no_negative: bool, targets: Rows | None = None) -> None:
        self.no_negative = no_negative
        self.gathers: list[Node] = []
        self._entries, self._targets = entries, targets
        self._inputs: dict[Node, str] = {}
        self._temporaries: dict[str, str] = {}  # by their text
        self._results: list[str] = []

    @classmethod
    def of_scatters(cls, scatters: Sequence[Scatter]) -> "Region":
        """They must share their rows."""
        region = cls(scatters[0].updates, scatters[0].no_negative, scatters[0].rows)
        for _, start, rows, updates, reduce, _ in scatters:
            name = region._read(updates, 0, reduce in ("min", "max"))
            result = f"{reduce}({name}, by={region._index(rows)})"
            region._results.append(f"{region._input(start)} + {result}" if start else result)
        return region

    @classmethod
    def of_value(cls, node: Node) -> "Region":
        """The node must be elementwise."""
        region = cls(node, no_negative=False)
        region._results.append(region._compute(node, 0))
        region.no_negative = all(operator(each) is not aten.index for each in region.gathers)
        return region

    @property
    def inputs(self) -> list[Node]:
        return [*self._inputs]

    @property
    def text(self) -> str:
        statements = [f"{name} = {text}" for text, name in self._temporaries.items()]
        statements += [f"out{number} = {text}" for number, text in enumerate(self._results)]
        return "; ".join(statements)

    def _input(self, node: Node) -> str:
        return self._inputs.setdefault(node, f"in{len(self._inputs)}")

    def _temporary(self, text: str) -> str:
        return self._temporaries.setdefault(text, f"t{len(self._temporaries)}")

    def _index(self, rows: Rows) -> str:
        name = self._input(rows.node)
        return self._temporary(f"{name}[:{', 0' * rows.columns}]") if rows.columns else name

    def _read(self, node: Node, depth: int, is_exact: bool) -> str:
        """A name for the node's value.

        The gradient of a max finds the winners by equality, so what is compared or may win must be
        exact: Inductor's own bits, not those of the same arithmetic done here.
        """
        if not are_equal(value(node).shape, value(self._entries).shape):
            return self._input(node)
        if rows := gathered_rows(node):
            self.gathers.append(node)
            table, index = self._input(node.args[0]), self._index(rows)
            may_be_negative = operator(node) is aten.index and rows != self._targets
            if may_be_negative and self.no_negative:  # one rule serves the whole formula
                index = f"where({index} < 0, {index} + len({table}), {index})"
            return self._temporary(f"{table}[{index}]")
        if is_exact or depth == _DEEPEST or not elementwise_text(node) or _is_stored_anyway(node):
            return self._input(node)
        return self._temporary(self._compute(node, depth))

    def _compute(self, node: Node, depth: int) -> str:
        template = elementwise_text(node)
        operands = node.args[: template.count("{}")]
        is_exact = operator(node) in (aten.eq, aten.ne)
        names = [_literal(each) or self._read(each, depth + 1, is_exact) for each in operands]
        return template.format(*names)
