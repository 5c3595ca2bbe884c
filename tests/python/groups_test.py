"""Groups as values, which stand wherever an index does."""

import contextlib
import copy
import io
import os
import pickle
import subprocess
import sys
import tempfile
import unittest

import numpy as np

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu
from tests.python.numpy_test import Foreign

with contextlib.suppress(ImportError):
    import torch
    from torch.testing import assert_close

    import strew.torch as st

TABLE = np.array([10, 20, 30])


class NumpyTest(unittest.TestCase):
    def test_copies_keep_the_rules_and_share_nothing(self):
        index = np.array([7, 5, 99, 0])
        groups = strew.Groups(index, 3, index_base=5, padding=np.int64(0), bounds="clamp")
        index[:] = 6
        copies = copy.copy(groups), copy.deepcopy(groups), pickle.loads(pickle.dumps(groups))
        groups.rebuild(index[:2])
        self.assertEqual(strew.gather(TABLE, groups).tolist(), [20, 20])
        for again in copies:
            self.assertEqual(again.offsets.tolist(), [0, 1, 1, 3])
            self.assertEqual(strew.gather(TABLE, again).tolist(), [30, 10, 30, 0])

    def test_the_padded_layout_is_rebuilt_in_place_and_copied(self):
        groups = strew.Groups(np.zeros(5, int), 3, block_size=2, capacity=3)
        names = "padded_offsets", "padded_order", "block_destinations", "inverse"
        views = [getattr(groups, name) for name in names]
        groups.rebuild(np.array([2, 0, 2, 2, 2]))
        expected = [[0, 2, 2, 6], [1, -1, 0, 2, 3, -1, -1, -1], [0, 2, 2, -1], [2, 0, 3, 4, -1]]
        self.assertEqual([view.tolist() for view in views], expected)
        again = pickle.loads(pickle.dumps(groups))
        self.assertEqual([getattr(again, name).tolist() for name in names], expected)

    def test_the_inverse_dispatches_tokens(self):
        groups = strew.Groups(np.array([[1, 0], [1, 2]]), 3, capacity=1, keep_index=False)
        out = np.zeros(3, int)
        dispatch = strew.Formula("out[inverse] = tokens[:, None]", unique=True, padding=-1)
        dispatch(out=out, inverse=groups.inverse, tokens=np.array([7, 8]))
        self.assertEqual(out.tolist(), [7, 7, 8])
        groups.rebuild(np.array([[0, 2]]))
        self.assertEqual(groups.inverse.tolist(), [[0, 1]])
        self.assertRaisesRegex(TypeError, "keep_index", copy.copy, groups)

    def test_a_padded_layout_must_be_asked_for_with_sense(self):
        index = np.array([0, 1])
        self.assertRaisesRegex(AttributeError, "block_size", lambda: strew.Groups(index, 3).inverse)
        self.assertRaisesRegex(ValueError, "block_size", strew.Groups, index, 3, block_size=-1)
        self.assertRaisesRegex(ValueError, "capacity", strew.Groups, index, 3, capacity=0)

    def test_labels_begin_messages(self):
        bad = np.array([0, 9])
        groups = copy.copy(strew.Groups(np.array([0, 1]), 3, label="router"))
        self.assertRaisesRegex(IndexError, "^router: groups: ", groups.rebuild, bad)
        self.assertRaisesRegex(IndexError, "^größe: ", strew.gather, TABLE, bad, label="größe")
        formula = copy.copy(strew.Formula("out = t[i]", outputs="out", label=f"layer {3}"))
        self.assertRaisesRegex(IndexError, "^layer 3: formula 1:", formula, t=TABLE, i=bad)
        self.assertRaisesRegex(ValueError, "^layer 3: formula", formula, t=TABLE, i=bad / 2)
        self.assertRaisesRegex(ValueError, "^a: gather: ", strew.gather, TABLE, bad, 5, label="a")
        self.assertRaisesRegex(TypeError, "label", strew.gather, TABLE, bad, label=3)

    def test_a_rebuild_that_reports_is_remembered(self):
        groups = strew.Groups(np.array([0, 1]), 3)
        self.assertRaises(IndexError, groups.rebuild, np.array([2, 3]))
        self.assertRaisesRegex(IndexError, "= 3", strew.gather, TABLE, groups)

    def test_every_operation_takes_them(self):
        index = np.array([2, -1, 0])
        for call in [
            lambda index: strew.gather(TABLE, index),
            lambda index: strew.gather_elements(TABLE, index),
            lambda index: strew.scatter_elements(TABLE, index, TABLE, reduce="sum"),
            lambda source: strew.scatter(TABLE, index, TABLE, source_index=source, reduce="sum"),
        ]:
            self.assertEqual(call(strew.Groups(index, 3)).tolist(), call(index).tolist())
        found = strew.gather_nd(TABLE, strew.Groups(index[:, None], 3))
        self.assertEqual(found.tolist(), [30, 30, 10])

    def test_mistakes_are_named(self):
        groups = strew.Groups(np.array([-1]), 2)
        self.assertRaisesRegex(ValueError, "2 destinations", strew.gather, TABLE, groups)
        self.assertRaisesRegex(ValueError, "rules", strew.gather, TABLE[:2], groups, padding=1)
        foreign = strew.Groups(Foreign(np.array([0])), 3)
        self.assertEqual(strew.scatter(TABLE, foreign, TABLE[2:]).tolist(), [30, 20, 30])
        self.assertRaisesRegex(TypeError, "cannot copy their index", pickle.dumps, foreign)


LOAD_ELSEWHERE = """
import sys, torch, strew, strew.torch
others = [strew.Groups(torch.tensor([1, 1, 1]), 2) for _ in range(100)]
for path in sys.argv[2:]:
    model = torch.export.load(path).module() if path.endswith("pt2") else torch.jit.load(path)
    print(model(torch.tensor([1.0, 2, 4], device=sys.argv[1])).tolist())
"""


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        torch.compiler.reset()
        self.addCleanup(strew.check)

    def tensor(self, values):
        return torch.tensor(values, device=self.device)

    def test_they_are_saved_and_moved(self):
        groups, file = strew.Groups(self.tensor([1, 9, 1]), 2, padding=9), io.BytesIO()
        self.assertIs(groups.to(self.device), groups)
        torch.save(groups, file)
        file.seek(0)
        with torch.serialization.safe_globals([strew.Groups]):
            loaded = torch.load(file, map_location="cpu")
        src = torch.tensor([1, 2, 4])
        for on_cpu in (loaded, groups.to("cpu")):
            self.assertEqual(st.scatter_sum(src, on_cpu).tolist(), [0, 5])
            found = st.scatter_sum(src.to(self.device), on_cpu.to(self.device))
            self.assertEqual(found.tolist(), [0, 5])

    def test_every_function_takes_them(self):
        def functions(x, index, square):
            return [
                st.index_select(x, 0, index),
                st.gather(x[:, 0], 0, index),
                st.gather_coo(x, index),
                st.segment_coo(x, index, dim_size=4, reduce="mean"),
                st.scatter_std(x, index, 0, dim_size=4),
                st.propagate(x, index, index),
                st.embedding_bag(square, x),
                st.scatter_sum(x, square, 0, dim_size=4),
                st.scatter_softmax(x, square, 0, dim_size=4),
            ]

        x = torch.randn(4, 2, device=self.device, requires_grad=True)
        indices = self.tensor([0, 0, 2, 2]), self.tensor([[0, 3], [0, 1], [3, 3], [0, 1]])
        compiled = torch.compile(functions, fullgraph=True, backend="aot_eager")
        for base, function in [(0, functions), (10, functions), (10, compiled)]:
            groups = [strew.Groups(index + base, 4, index_base=base) for index in indices]
            both = function(x, *groups), functions(x, *indices)
            assert_close(*both)
            assert_close(*[torch.autograd.grad(sum(y.sin().sum() for y in ys), x) for ys in both])

    def test_a_negative_value_is_reported_unless_the_rules_place_it(self):
        src, index = self.tensor([1, 2]), self.tensor([0, -1])
        rebuilt = strew.Groups(index.abs(), 3)
        st.scatter_sum(src, rebuilt)
        rebuilt.rebuild(index)
        for groups in (strew.Groups(index, 3), rebuilt):
            with self.assertRaisesRegex(IndexError, r"index\[1\] = -1"):
                st.scatter_sum(src, groups)
                strew.check()
        for rules, sums in [({"padding": -1}, [1, 0, 0]), ({"bounds": "wrap"}, [1, 0, 2])]:
            self.assertEqual(st.scatter_sum(src, strew.Groups(index, 3, **rules)).tolist(), sums)

    def test_those_made_for_inference_can_be_rebuilt_for_training(self):
        with torch.inference_mode():
            groups = strew.Groups(self.tensor([0, 1]), 2)
        groups.rebuild(self.tensor([1, 1]))
        x = self.tensor([1.0, 2]).requires_grad_()
        st.index_select(x, 0, groups).sum().backward()
        self.assertEqual(x.grad.tolist(), [0, 2])

    def test_a_saved_model_holds_its_groups(self):
        class Pool(torch.nn.Module):
            def __init__(self, groups):
                super().__init__()
                self.groups = groups

            def forward(self, x):
                source = torch.arange(3, device=x.device)
                return st.scatter_sum(x, self.groups) + st.propagate(x, source, self.groups)

        model = copy.deepcopy(Pool(strew.Groups(self.tensor([0, 5, 1]), 2, padding=5)))
        example = (self.tensor([0.0, 0, 0]),)
        folder = self.enterContext(tempfile.TemporaryDirectory())
        paths = [f"{folder}/{name}" for name in ("loose.pt2", "strict.pt2")]
        for path, strict in zip(paths, (False, True), strict=True):
            torch.export.save(torch.export.export(model, example, strict=strict), path)
        if hasattr(torch.jit, "trace"):
            paths.append(f"{folder}/traced.pt")
            torch.jit.trace(model, example).save(paths[2])
        package = os.path.dirname(os.path.dirname(strew.__file__))
        printed = subprocess.check_output(
            [sys.executable, "-c", LOAD_ELSEWHERE, self.device, *paths],
            env={**os.environ, "PYTHONPATH": package},
            text=True,
        )
        self.assertEqual(printed.splitlines(), ["[2.0, 8.0]"] * len(paths))


class OnGpu(OnCpu):
    device = "cuda"

    def test_a_replayed_rebuild_reaches_their_index(self):
        index, table = self.tensor([0, 1]), self.tensor([10, 20, 30])
        groups, graph = strew.Groups(index, 3), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            groups.rebuild(index)
        index += 1
        graph.replay()
        self.assertEqual(strew.gather(table, groups).tolist(), [20, 30])
