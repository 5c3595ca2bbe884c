"""What a program that was written for torch_scatter or PyTorch meets in strew.torch."""

import contextlib
import importlib
import io
import sys
import unittest
from unittest import mock

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch.testing import assert_close

    import strew.torch as st


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        self.addCleanup(strew.check)
        self.x = torch.randn(4, 3, device=self.device, requires_grad=True)
        self.index, self.indptr = self.tensor([0, 1, 1, 3]), self.tensor([0, 1, 3, 3, 4])

    def tensor(self, values):
        return torch.tensor(values, device=self.device)

    def script(self, function):
        if not hasattr(torch.jit, "script"):
            self.skipTest("this PyTorch has no TorchScript")
        return torch.jit.script(function)

    def test_every_function_can_be_scripted(self):
        x, index = self.x, self.index
        special = {
            "embedding_bag": (index.view(2, 2), x),
            "gather": (x, 0, index[:, None]),
            "index_select": (x, 0, index),
            "propagate": (x, index.flip(0), index),
        }
        for name in sorted(set(st.__all__) - {"Acceleration", "Formula", "accelerate"}):
            usual = (
                (x, self.indptr) if "csr" in name else (x, index, 0)[: 2 if "coo" in name else 3]
            )
            function, arguments = getattr(st, name), special.get(name, usual)
            with self.subTest(name):
                assert_close(self.script(function)(*arguments), function(*arguments))

    def test_a_scripted_caller_writes_out_and_is_saved_with_its_gradients(self):
        def step(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
            out = torch.ones_like(x)
            st.scatter(x, index, dim=0, out=out, reduce="mul")
            return out + st.scatter_max(x, index, 0)[0]

        saved = self.script(step).save_to_buffer()
        loaded = torch.jit.load(io.BytesIO(saved))
        for _ in range(3):  # it is optimised after some runs
            found, expected = loaded(self.x, self.index), step(self.x, self.index)
            assert_close(found, expected)
            assert_close(*(torch.autograd.grad(y.sum(), self.x) for y in (found, expected)))

    def test_an_empty_indptr_has_no_segments(self):
        self.assertEqual(st.segment_csr(self.x, self.indptr[:0]).shape, (0, 3))
        self.assertEqual(st.gather_csr(self.x[:0], self.indptr[:0]).shape, (0, 3))

    def test_the_submodules_under_the_alias(self):
        self.addCleanup(lambda: [sys.modules.pop(name) for name in aliases()])
        self.enterContext(mock.patch.dict(vars(st)))
        sys.modules["torch_scatter"] = st

        def aliases():
            return [name for name in sys.modules if name.startswith("torch_scatter")]

        for module, name in [
            ("scatter", "scatter"),
            ("segment_coo", "segment_coo"),
            ("segment_csr", "segment_csr"),
            ("composite", "scatter_std"),
            ("composite.softmax", "scatter_log_softmax"),
        ]:
            found = importlib.import_module(f"torch_scatter.{module}")
            self.assertIs(getattr(found, name), getattr(st, name))
        broadcast = importlib.import_module("torch_scatter.utils").broadcast
        self.assertRegex(st.__version__, r"^2\.1\.")
        expected = self.index[:, None].expand(4, 3)
        assert_close(broadcast(self.index, self.x, -2), expected)
        assert_close(self.script(broadcast)(self.index, self.x, -2), expected)

    def test_pytorchs_names_of_reductions(self):
        for name, other in (("amax", "max"), ("amin", "min"), ("prod", "mul")):
            assert_close(*(st.scatter(self.x, self.index, 0, reduce=r) for r in (name, other)))

    def test_weights_with_axes_of_one(self):
        weights = torch.randn(4, 1, device=self.device, requires_grad=True)
        source = self.index.flip(0)
        found = st.propagate(self.x, source, self.index, weights)
        expected = torch.zeros_like(self.x).index_add(0, self.index, weights * self.x[source])
        assert_close(found, expected)
        assert_close(*(torch.autograd.grad(y.sum(), weights) for y in (found, expected)))

    def test_jagged_bags(self):
        ids = torch.nested.nested_tensor_from_jagged(self.index, self.indptr)
        weights = torch.nested.nested_tensor_from_jagged(self.x[:, 0].detach(), self.indptr)
        for options in ({"mode": "mean"}, {"mode": "sum", "per_sample_weights": weights}):
            expected = torch.nn.functional.embedding_bag(ids, self.x, **options)
            assert_close(st.embedding_bag(ids, self.x, **options), expected)
        with self.assertRaisesRegex(ValueError, "must be nested"):
            st.embedding_bag(ids, self.x, mode="sum", per_sample_weights=self.x[:, 0])

    def test_groups_built_in_a_compiled_graph(self):
        def step(x, index):
            groups = strew.Groups(index, len(x), padding=3)
            return st.propagate(x, groups, groups) + st.scatter_softmax(x, groups, 0), groups

        compiled = torch.compile(step, backend="aot_eager", fullgraph=True, dynamic=True)
        (found, groups), (expected, _) = compiled(self.x, self.index), step(self.x, self.index)
        assert_close(found, expected)
        self.assertEqual(groups.offsets.tolist(), [0, 1, 3, 3, 3])
        total = st.Formula("out = sum(x, by=groups)", outputs="out")
        sums = total(x=self.index, groups=compiled(self.x, self.index)[1])
        self.assertEqual(sums.tolist(), [0, 2, 0, 0])

    def test_errors_name_the_callers_arguments(self):
        x, index = self.x, self.index
        for text, call in [
            ("index has shape .3.", lambda: st.scatter(x, index[:3], 0)),
            ("negative dim_size", lambda: st.scatter(x, index, 0, dim_size=-1)),
            ("src has type i64", lambda: st.scatter_softmax(x.long(), index, 0)),
            ("indptr has type f32", lambda: st.segment_csr(x, self.indptr.float())),
            ("for input", lambda: st.gather(x, 0, index)),
            ("source has shape .* the target's", lambda: st.propagate(x, index[:3], index)),
            ("input has type f32", lambda: st.embedding_bag(x, x)),
        ]:
            with self.subTest(text):
                self.assertRaisesRegex((ValueError, RuntimeError), text, call)
        if self.device == "cpu":
            self.assertRaisesRegex(
                IndexError, r"source\[3\] = 4", st.propagate, x, index + 1, index
            )


class OnGpu(OnCpu):
    device = "cuda"
