"""The sparse and the scaled gradients of strew.torch.embedding_bag."""

import itertools
import unittest

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        self.torch = torch = load("torch") if self.device == "cpu" else load_torch_with_gpu()
        self.bag, self.reference = load("strew.torch").embedding_bag, torch.nn.functional
        torch.manual_seed(1)
        self.table = torch.randn(40, 5, device=self.device, requires_grad=True)
        self.ids = torch.randint(12, (6, 4), device=self.device)

    def gradients(self, out, *leaves):
        return self.torch.autograd.grad(out.sin().sum(), [self.table, *leaves])

    def problems(self):
        offsets = self.ids.new_tensor([0, 3, 3, 20])
        shapes = [
            {"input": self.ids},
            {"input": self.ids.flatten().int(), "offsets": offsets.int()},
        ]
        paddings = [None, int(self.ids[0, 0])]
        for shape, padding, mode in itertools.product(
            shapes, paddings, ["sum", "mean", "weighted"]
        ):
            options, leaves = shape | dict(weight=self.table, padding_idx=padding, mode=mode), []
            if mode == "weighted":
                leaves = [self.table.new_empty(shape["input"].shape).normal_().requires_grad_()]
                options.update(mode="sum", per_sample_weights=leaves[0])
            yield options, leaves

    def test_sparse(self):
        for options, leaves in self.problems():
            found, expected = (
                self.gradients(bag(**options, sparse=True), *leaves)
                for bag in (self.bag, self.reference.embedding_bag)
            )
            self.assertEqual(found[0]._nnz(), expected[0].coalesce()._nnz())
            self.torch.testing.assert_close(
                (found[0].coalesce(), *found[1:]), (expected[0].coalesce(), *expected[1:])
            )

    def test_scaled_by_frequency(self):
        counts = self.ids.flatten().bincount(minlength=40).clamp(min=1)[:, None]
        for (options, leaves), sparse in itertools.product(self.problems(), (False, True)):
            out = self.bag(**options, scale_grad_by_freq=True, sparse=sparse)
            found = self.gradients(out, *leaves)
            plain = self.gradients(self.reference.embedding_bag(**options), *leaves)
            self.assertEqual(found[0].is_sparse, sparse)
            self.torch.testing.assert_close(
                (found[0].to_dense(), *found[1:]), (plain[0] / counts, *plain[1:])
            )

    def test_scaling_is_that_of_an_embedding_and_compiles(self):
        def sums(table):
            return self.bag(self.ids, table, mode="sum", scale_grad_by_freq=True)

        rows = self.reference.embedding(self.ids, self.table, scale_grad_by_freq=True)
        expected = self.gradients(rows.sum(1))
        for function in (sums, self.torch.compile(sums, fullgraph=True, backend="aot_eager")):
            self.torch.testing.assert_close(self.gradients(function(self.table)), expected)

    def test_a_sparse_gradient_costs_nothing_for_other_rows(self):
        self.table = self.table[:1].detach().expand(1 << 40, 5).requires_grad_()
        out = self.bag(self.ids << 36, self.table, sparse=True, scale_grad_by_freq=True)
        [found] = self.gradients(out)
        self.assertEqual(found._indices()[0].tolist(), (self.ids.unique() << 36).tolist())

    def test_no_row_is_reached(self):
        for ids in (self.ids[:0], self.ids * 0):
            out = self.bag(ids, self.table, sparse=True, scale_grad_by_freq=True, padding_idx=0)
            self.assertEqual((out.count_nonzero(), self.gradients(out)[0]._nnz()), (0, 0))

    def test_a_bad_id_is_reported(self):
        for bad in (-1, 40):
            self.ids[2, 1] = bad
            with self.assertRaisesRegex(IndexError, f"= {bad}"):
                self.bag(self.ids, self.table, sparse=True)
                strew.check()


class OnGpu(OnCpu):
    device = "cuda"
