"""Programs that were written against a release must find its names, parameters and defaults."""

import inspect
import pkgutil
import re
import unittest
from pathlib import Path

import numpy as np

import strew
from tests.python.frameworks_test import load

RELEASED = [
    line.partition("(")
    for line in Path(__file__).with_name("released_names.txt").read_text().splitlines()
    if not line.startswith("#")
]

# Signatures hide these behind **options. Each has the value that was its default.
RULES = {"padding": None, "index_base": 0, "no_negative": False, "bounds": "error"}
COMMON = {**RULES, "out": None, "dtype": None, "fill": None, "sorted": False, "axis": 0}
GATHER = {**COMMON, "axis_count": 0, "batch_dims": 0, "unique": False, "deterministic": False}
SCATTER = {
    **GATHER,
    **dict.fromkeys(["shape", "arg", "count", "offsets", "weights", "source_index"]),
    "reduce": "assign",
    "exclude_self": False,
    "source_padding": None,
    "source_base": 0,
    "source_no_negative": False,
    "source_bounds": "error",
}
SOFTMAX = {**COMMON, "offsets": None}


def breaks(released, current):
    """How a call that suited the first signature could go wrong with the second."""
    old, new = released.parameters, current.parameters
    for position, (name, was) in enumerate(old.items()):
        now = new.get(name)
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            if all(other.kind != was.kind for other in new.values()):
                yield f"{was} is gone"
        elif now is None or now.kind not in (was.kind, was.POSITIONAL_OR_KEYWORD):
            yield f"{name} is gone, or is passed in another way"
        elif was.kind != was.KEYWORD_ONLY and list(new).index(name) != position:
            yield f"{name} has moved"
        elif was.default not in (was.empty, now.default):
            yield f"{name} has another default"
    for name, now in new.items():
        is_variadic = now.kind in (now.VAR_POSITIONAL, now.VAR_KEYWORD)
        if name not in old and now.default is now.empty and not is_variadic:
            yield f"{name} is new and has no default"


def signature(text):
    return inspect.signature(eval(f"lambda {text}: None"))


class ReleasedNamesTest(unittest.TestCase):
    def check_signatures(self, module):
        for name, _, parameters in RELEASED:
            if re.match(r"strew(\.torch\b|\.jax\b)?", name)[0] == module:
                with self.subTest(name):
                    current = inspect.signature(pkgutil.resolve_name(name))
                    self.assertEqual(list(breaks(signature(parameters[:-1]), current)), [])
                    owner, _, last = name.rpartition(".")
                    self.assertIn(last, getattr(pkgutil.resolve_name(owner), "__all__", [last]))

    def test_strew(self):
        self.check_signatures("strew")

    def test_strew_torch(self):
        load("strew.torch")
        self.check_signatures("strew.torch")

    def test_strew_jax(self):
        load("strew.jax")
        self.check_signatures("strew.jax")

    def test_a_break_is_noticed(self):
        released = signature("a, b=1")
        for changed in ("a", "a, c=1", "b, a=1", "a, b=2", "a, b", "a, *, b=1", "a, b=1, *, c"):
            self.assertTrue(list(breaks(released, signature(changed))), changed)
        self.assertFalse(list(breaks(released, signature("a=0, b=1, c=2, **more"))))

    def test_the_operations_take_their_parameters(self):
        """Their signatures are only text, so they are called."""
        data, index, updates = np.arange(3.0), np.array([-1, 0, 0]), np.arange(3.0) + 5
        for name, _, parameters in RELEASED:
            operation = pkgutil.resolve_name(name) if name.count(".") == 1 else None
            if not inspect.isbuiltin(operation) or operation is strew.backward:
                continue
            with self.subTest(name):
                places = index[:, None] if name.endswith("_nd") else index
                given = dict(data=data, index=places, updates=updates, axis=0, batch_dims=0)
                named = {p: given[p] for p in signature(parameters[:-1]).parameters if p in given}
                defaults = GATHER if "gather" in name else SCATTER if "scatter" in name else SOFTMAX
                needed = {"destinations": 3} if defaults is SOFTMAX else {}
                by_position = operation(*named.values(), **needed)
                by_name = operation(**defaults | named | needed)
                self.assertEqual(by_position.tolist(), by_name.tolist())

    def test_attributes(self):
        groups = strew.Groups(np.array([1, 0]), 2, **RULES)
        found = groups.destinations, groups.offsets.tolist(), groups.order.tolist()
        self.assertEqual(found, (2, [0, 1, 2], [1, 0]))
        self.assertRegex(strew.__version__, r"^\d+\.\d+\.\d+")
        self.assertLessEqual({"compiles", "cache_hits", "launches"}, set(strew.counters()))
