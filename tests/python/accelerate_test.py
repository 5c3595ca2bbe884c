"""PyTorch's own operators under accelerate(), against the same calls without it."""

import contextlib
import itertools
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch.nn import functional
    from torch.testing import assert_close

    import strew.torch as st


def served(acceleration):
    return {route.operator for route in acceleration.calls if route.to == "strew"}


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        self.enterContext(torch.device(self.device))
        self.table, self.rows = torch.randn(9, 4), torch.randn(30, 4)
        self.ids = torch.randint(8, (30,))  # the last row is never reached
        self.expanded = self.ids[:, None].expand(30, 4)

    def compare(self, operator, function, *inputs):
        """In the result and its gradients. `operator` is one that strew must serve, if any."""

        def results():
            leaves = [tensor.clone().requires_grad_() for tensor in inputs]
            out = function(*(leaf.clone() for leaf in leaves))
            weights = torch.arange(out.numel()).view(out.shape).cos()
            return out, torch.autograd.grad((out * weights).sum(), leaves)

        expected = results()
        with st.accelerate(always=True) as acceleration:
            assert_close(results(), expected, atol=1e-4, rtol=1e-4)
        if operator:
            self.assertIn(operator, served(acceleration))
        return acceleration

    def test_gathers(self):
        ids, table = self.ids, self.table
        self.compare("index_select", lambda x: x.index_select(0, ids.int()), table)
        self.compare("index_select", lambda x: x.T.index_select(-1, ids), table)
        for index in (self.expanded, self.expanded[:, :2], torch.randint(9, (5, 3))):
            self.compare("gather", lambda x, index=index: x.gather(0, index), table)

    def test_reductions(self):
        indices = self.expanded, torch.randint(8, (30, 4))
        for index, reduce, include_self in itertools.product(
            indices, ("sum", "prod", "mean", "amin", "amax"), (True, False)
        ):

            def reduced(x, rows, index=index, reduce=reduce, include_self=include_self):
                return x.scatter_reduce_(0, index, rows, reduce, include_self=include_self)

            with self.subTest(reduce=reduce, include_self=include_self, strides=index.stride()):
                self.compare("scatter_reduce_.two", reduced, self.table, self.rows)

    def test_sums_and_assignments(self):
        ids, index, distinct = self.ids, self.expanded, torch.randperm(9)[:5, None].expand(5, 4)
        for operator, function in [
            ("scatter_add", lambda x, rows: x.scatter_add(0, index, rows)),
            ("scatter_add_", lambda x, rows: x.T.scatter_add_(1, index.T, rows.T)),
            ("index_add", lambda x, rows: x.index_add(0, ids, rows)),
            ("index_add_", lambda x, rows: x.T.index_add_(-1, ids, rows.T)),
            ("scatter.src", lambda x, rows: x.scatter(0, distinct, rows[:5])),
            ("scatter_.value", lambda x, rows: x.scatter_(0, index, 2.5) * rows[0]),
            ("_index_put_impl_", lambda x, rows: x.index_put((ids - 4,), rows, True)),
            ("_index_put_impl_", lambda x, rows: x.index_put((ids.view(5, 6),), rows[0], True)),
            ("_index_put_impl_", lambda x, rows: x[:, ids % 4] * rows[:, 0]),
        ]:
            with self.subTest(operator):
                self.compare(operator, function, self.table, self.rows)

    def test_embedding_gradients(self):
        ids, offsets = self.ids, torch.tensor([0, 4, 4, 19])
        for options in ({}, {"padding_idx": 2}, {"scale_grad_by_freq": True}):
            self.compare(
                "embedding_dense_backward",
                lambda x, options=options: functional.embedding(ids.view(5, 6), x, **options),
                self.table,
            )
        weighted = {"mode": "sum", "per_sample_weights": self.rows[:, 0]}
        for options in ({"mode": "sum"}, {"mode": "mean", "padding_idx": 2}, weighted):
            self.compare(
                "_embedding_bag_dense_backward",
                lambda x, options=options: functional.embedding_bag(ids, x, offsets, **options),
                self.table,
            )

    def test_the_rest_stays_with_pytorch_and_says_why(self):
        ids, rows = self.ids, self.rows

        def masked(x):
            x[x > 0] = -x[x > 0]
            return x

        for why, function in [
            ("alpha is not 1", lambda x: x.index_add(0, ids, rows, alpha=2)),
            ("several axes are indexed", lambda x: x[ids, ids % 4]),
            ("it does not accumulate", masked),
            ("torch.complex64", lambda x: x.cfloat().index_select(0, ids).real),
            ("a tensor is empty", lambda x: x.index_select(0, ids[:0])),
            ("too few dimensions", lambda x: x[0, 0].gather(0, ids[0] * 0)),
            ("the mode is max", lambda x: functional.embedding_bag(ids[None], x, mode="max")),
        ]:
            with self.subTest(why):
                self.assertRegex(self.compare(None, function, self.table).report(), why)

    def check_errors(self, *calls):
        for number, call in enumerate(calls):
            with self.subTest(number):
                with self.assertRaises((RuntimeError, IndexError)) as stock:
                    call()
                with st.accelerate(always=True), self.assertRaises(type(stock.exception)) as ours:
                    call()
                self.assertEqual(str(ours.exception), str(stock.exception))

    def test_mistakes_raise_what_pytorch_raises(self):
        x, rows, ids, index = self.table, self.rows, self.ids, self.expanded
        self.check_errors(
            lambda: x.index_select(2, ids),
            lambda: x.index_select(0, ids.short()),
            lambda: x.index_select(0, ids.view(5, 6)),
            lambda: x.gather(0, ids),
            lambda: x.gather(0, ids[:, None].expand(30, 5)),
            lambda: x.scatter_add(0, index, rows.double()),
            lambda: x.scatter_add(0, index, rows[:20]),
            lambda: x.scatter_reduce(0, index, rows, "median"),
            lambda: x.index_add(0, ids, rows[:, :3]),
            lambda: x[:1].expand(9, 4).index_add_(0, ids, rows),
            lambda: rows.scatter_add_(0, index, rows),
            lambda: x.index_put((ids,), rows[:, :3], True),
        )

    def test_a_bad_index(self):
        x, rows, ids, index = self.table, self.rows, self.ids, self.expanded
        self.check_errors(
            lambda: x.index_select(0, ids + 9),
            lambda: x.gather(0, index - 9),
            lambda: x.index_add(0, ids - 9, rows),
            lambda: x.index_put((ids + 9,), rows, True),
        )

    def test_only_large_calls_go_to_strew(self):
        entries = 2**19 if self.device == "cuda" else 2**14
        ids, rows = torch.randint(9, (entries,)), torch.ones(entries, 64)
        with st.accelerate() as acceleration:
            self.table.index_add(0, self.ids, self.rows)
            self.assertFalse(served(acceleration))
            sums = torch.zeros(9, 64).index_add_(0, ids, rows)
        self.assertEqual(served(acceleration), {"index_add_"})
        self.assertRegex(acceleration.report(), r"index_add +\w+ +pytorch +too small to gain +1")
        self.assertEqual(sums[:, 0].tolist(), ids.bincount().tolist())

    def small_steps(self, count):
        for _ in range(count):
            self.table.gather(0, self.expanded).gather(0, self.expanded)
            self.table.index_select(0, self.ids)

    def test_small_calls_are_left_alone_until_a_large_one_comes(self):
        def gathers():
            return acceleration.calls["gather", self.device, "pytorch", "too small to gain"]

        with st.accelerate() as acceleration:
            self.small_steps(100)
            before = gathers()
            self.small_steps(5)
            self.assertEqual(gathers(), before)
            self.assertRegex(acceleration.report(), "gather .* withdrawn")
            torch.ones(1, 1).index_select(0, self.ids.new_zeros(2**20))
            self.small_steps(5)
            self.assertEqual(gathers(), before + 10)

    def test_nothing_is_withdrawn_while_threads_share_the_operators(self):
        with st.accelerate() as acceleration, ThreadPoolExecutor(1) as pool:
            pool.submit(self.small_steps, 1).result()
            self.small_steps(100)
        self.assertEqual(acceleration.calls.total(), 303)

    def test_the_deterministic_mode_gives_the_defined_order(self):
        ids, rows = torch.randint(2, (500,)), torch.randn(500, 4)
        expected = strew.scatter(self.table, ids, rows, reduce="sum", deterministic=True)
        self.addCleanup(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True)
        with st.accelerate(always=self.device == "cpu"):
            self.assertTrue(self.table.index_add(0, ids, rows).equal(expected))

    def test_inference_mode(self):
        expected = self.table.index_add(0, self.ids, self.rows)
        with st.accelerate(always=True) as acceleration, torch.inference_mode():
            assert_close(self.table.clone().index_add_(0, self.ids, self.rows), expected)
        self.assertEqual(served(acceleration), {"index_add_"})

    def test_it_nests_and_is_undone(self):
        def counts():
            self.table.index_select(0, self.ids)
            return outer.calls.total(), inner.calls.total()

        with warnings.catch_warnings(action="error", category=UserWarning):
            outer = st.accelerate()
        self.addCleanup(outer.undo)
        with st.accelerate(always=True) as inner:
            self.assertEqual(counts(), (0, 1))
        self.assertEqual(counts(), (1, 1))
        outer.undo()
        self.assertEqual(counts(), (1, 1))

    def test_an_old_pytorch_is_named(self):
        with mock.patch.dict(vars(torch.library)):
            del torch.library.get_kernel
            self.assertRaisesRegex(RuntimeError, "PyTorch 2.9 or later", st.accelerate)


class OnGpu(OnCpu):
    device = "cuda"

    def test_a_bad_index(self):
        with self.assertRaisesRegex(IndexError, "outside"), st.accelerate(always=True):
            self.table.index_select(0, self.ids + 9)
