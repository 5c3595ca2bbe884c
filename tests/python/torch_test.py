"""strew.torch against PyTorch's own operations, in values and gradients, on random problems."""

import contextlib
import itertools
import math
import unittest
import weakref

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch.nn import functional
    from torch.testing import assert_close

    import strew.torch as st

TORCH_NAMES = {"sum": "sum", "mul": "prod", "mean": "mean", "min": "amin", "max": "amax"}

# The shapes of src and of the index, and dim.
LAYOUTS = [
    ((40,), (40,), -1),
    ((40, 6), (40,), 0),
    ((3, 20, 4), (20,), 1),
    ((3, 20, 4), (1, 20, 1), -2),
    ((3, 20, 4), (3, 20), 1),
    ((20, 5), (20, 5), 0),
    ((0, 6), (0,), 0),
]
SIZE = 9  # the last destination stays empty


def expanded(index, shape, dim):
    if index.dim() == 1:
        index = index[(None,) * (dim % len(shape))]
    return index[(..., *[None] * (len(shape) - index.dim()))].expand(shape)


def resized(shape, dim, size):
    return [size if axis == dim % len(shape) else extent for axis, extent in enumerate(shape)]


def torch_scatter(src, index, dim, reduce, size=SIZE):
    start = src.new_full(resized(src.shape, dim, size), int(reduce == "mul"))
    index = expanded(index, src.shape, dim)
    return start.scatter_reduce(dim, index, src, TORCH_NAMES[reduce], include_self=False)


def torch_logsumexp(src, index, dim):
    sums = torch_scatter(src.exp(), index, dim, "sum")
    return sums.masked_fill(sums == 0, 1).log()


def torch_log_softmax(src, index, dim):
    return src - torch_logsumexp(src, index, dim).gather(dim, expanded(index, src.shape, dim))


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        self.addCleanup(strew.check)

    def tensor(self, values, **options):
        return torch.tensor(values, device=self.device, **options)

    def values(self, *shape):
        return torch.randn(shape, dtype=torch.float64, device=self.device, requires_grad=True)

    def places(self, *shape, limit=SIZE - 1):
        return torch.randint(limit, shape, device=self.device)

    def check(self, found, expected, *leaves):
        assert_close(found, expected)
        grad = torch.randn_like(expected)
        assert_close(*[torch.autograd.grad(out, leaves, grad) for out in (found, expected)])

    def layouts(self):
        for shape, index_shape, dim in LAYOUTS:
            yield self.values(*shape), self.places(*index_shape), dim

    def test_scatter(self):
        for (src, index, dim), reduce in itertools.product(self.layouts(), TORCH_NAMES):
            with self.subTest(src=src.shape, index=index.shape, reduce=reduce):
                expected = torch_scatter(src, index, dim, reduce)
                assert_close(st.scatter(src.detach(), index, dim, None, SIZE, reduce), expected)
                found = getattr(st, f"scatter_{reduce}")(src, index, dim, dim_size=SIZE)
                self.check(found[0] if reduce in ("min", "max") else found, expected, src)

    def test_the_size_follows_the_index(self):
        src = self.tensor([1, 2, 3])
        self.assertEqual(st.scatter_add(src, self.tensor([3, 0, 3])).tolist(), [2, 0, 0, 4])
        self.assertEqual(st.scatter_add(src, self.tensor([1])).tolist(), [0, 6])
        self.assertEqual(st.scatter_add(src[:0], src[:0]).shape, (0,))

    def test_the_first_winner_gets_the_arg_and_the_gradient(self):
        src = self.tensor([-1.0, -3, -1, -3, 0], requires_grad=True)
        index = self.tensor([0, 0, 0, 0, 2])
        for function, values, arg, grad in [
            (st.scatter_max, [-1, 0, 0], [0, 5, 4], [1, 0, 0, 0, 1]),
            (st.scatter_min, [-3, 0, 0], [1, 5, 4], [0, 1, 0, 0, 1]),
            (st.segment_max_coo, [-1, 0, 0], [0, 5, 4], [1, 0, 0, 0, 1]),
        ]:
            found = function(src, index)
            found += torch.autograd.grad(found[0].sum(), src)
            self.assertEqual([tensor.tolist() for tensor in found], [values, arg, grad])

    def test_out_takes_part(self):
        index = self.tensor([0, 0, 1])
        for (reduce, expected), recorded in itertools.product(
            {
                "sum": [11, 3, -7],
                "mul": [45, 2, -7],
                "mean": [5.5, 3, -7],
                "min": [3, 1, -7],
                "max": [5, 2, -7],
            }.items(),
            [False, True],
        ):
            src, out = self.tensor([3.0, 5, 2], requires_grad=recorded), self.tensor([3.0, 1, -7])
            self.assertIs(st.scatter(src, index, out=out, reduce=reduce), out)
            self.assertEqual((out.tolist(), out.requires_grad), (expected, recorded))
        _, arg = st.scatter_min(self.tensor([3.0, 5, 0]), index, out=self.tensor([3.0, 1, 7]))
        self.assertEqual(arg.tolist(), [3, 2, 3])

    def test_out_has_a_gradient(self):
        operands, index = (self.values(12, 2), self.values(SIZE, 2)), self.places(12)
        for reduce in TORCH_NAMES:
            torch.autograd.gradcheck(
                lambda src, out, reduce=reduce: st.scatter(
                    src, index, 0, out.clone(), reduce=reduce
                ),
                operands,
                nondet_tol=1e-12,
            )

    def test_an_integer_mean_is_floored(self):
        src, index = self.tensor([-1, -2, 3, 4]), self.tensor([0, 0, 1, 1])
        self.assertEqual(st.scatter_mean(src, index).tolist(), [-2, 3])
        self.assertEqual(st.scatter_mean(src, index, out=self.tensor([0, 1])).tolist(), [-2, 4])

    def test_std(self):
        src, index = self.values(12, 3), self.tensor([0, 1, 2] * 4)
        for unbiased, places in [(True, index), (False, index[:, None].repeat(1, 3))]:
            expected = src.view(4, 3, 3).std(0, unbiased=unbiased)
            found = st.scatter_std(src, places, 0, unbiased=unbiased)
            assert_close(found, expected, rtol=1e-6, atol=0)

    def test_softmax(self):
        for src, index, dim in self.layouts():
            with self.subTest(src=src.shape, index=index.shape):
                found = st.scatter_softmax(src + 1000, index, dim)
                self.check(found, torch_log_softmax(src, index, dim).exp(), src)
                found = st.scatter_log_softmax(src, index, dim, dim_size=SIZE)
                self.check(found, torch_log_softmax(src, index, dim), src)
                found = st.scatter_logsumexp(src, index, dim, dim_size=SIZE)
                self.check(found, torch_logsumexp(src, index, dim), src)

    def test_logsumexp_with_out(self):
        src, index, start = self.values(20), self.places(20), self.values(SIZE)
        expected = (start.exp() + torch_scatter(src.exp(), index, 0, "sum")).log()
        self.check(st.scatter_logsumexp(src, index, out=start.clone()), expected, src, start)

    def segments(self):
        """Sorted indices along the last of their dimensions, and the same as offsets."""
        for shape, index_shape in [((30, 4), (30,)), ((2, 30, 4), (1, 30)), ((2, 30, 4), (2, 30))]:
            index = self.places(*index_shape).sort().values
            starts = torch.arange(SIZE + 1, device=self.device).repeat(*index_shape[:-1], 1)
            yield self.values(*shape), index, torch.searchsorted(index, starts), index.dim() - 1

    def test_segments(self):
        for (src, index, indptr, dim), reduce in itertools.product(self.segments(), TORCH_NAMES):
            with self.subTest(index=index.shape, reduce=reduce):
                for found in [
                    st.segment_coo(src, index, dim_size=SIZE, reduce=reduce),
                    st.segment_csr(src, indptr, reduce=reduce),
                ]:
                    self.check(found, torch_scatter(src, index, dim, reduce), src)

    def test_the_siblings_of_segments_agree_with_scatter(self):
        src, index, indptr, dim = next(self.segments())
        for name in ["sum", "add", "mean", "min", "max"]:
            expected = getattr(st, f"scatter_{name}")(src, index, dim, dim_size=SIZE)
            assert_close(getattr(st, f"segment_{name}_coo")(src, index, dim_size=SIZE), expected)
            out = src.new_ones(SIZE, 4)
            assert_close(getattr(st, f"segment_{name}_csr")(src, indptr, out), expected)
            assert_close(out, expected[0] if name in ("min", "max") else expected)

    def test_entries_outside_the_offsets_are_unused(self):
        src = self.tensor([[1.0, 2, 4, 8]] * 2)
        found = st.segment_csr(src, self.tensor([[1, 1, 3], [0, 2, 3]]))
        self.assertEqual(found.tolist(), [[0, 6], [3, 4]])
        values, arg = st.segment_min_csr(src[0], self.tensor([1, 1, 3]))
        self.assertEqual((values.tolist(), arg.tolist()), ([0, 2], [4, 1]))

    def test_segments_are_gathered(self):
        for like, index, indptr, dim in self.segments():
            src = self.values(*resized(like.shape, dim, SIZE))
            for found in [st.gather_coo(src, index), st.gather_csr(src, indptr)]:
                self.check(found, src.gather(dim, expanded(index, like.shape, dim)), src)

    def test_lookups(self):
        table, index = self.values(SIZE, SIZE), self.places(20, 4)
        self.check(st.index_select(table, -1, index[0]), table.index_select(1, index[0]), table)
        self.check(st.index_select(table, 0, index), functional.embedding(index, table), table)
        self.check(st.gather(table, 0, index), table.gather(0, index), table)

    def test_embedding_bag(self):
        table, ids = self.values(SIZE, 5), self.places(24)
        bags = [
            {"input": ids, "offsets": self.tensor([0, 3, 3, 20])},
            {"input": ids, "offsets": self.tensor([0, 1, 9, 24]), "include_last_offset": True},
            {"input": ids.view(4, 6), "padding_idx": -SIZE + 2},
        ]
        for options, mode in itertools.product(bags, ["sum", "mean", "max", "weighted"]):
            with self.subTest(list(options), mode=mode):
                leaves, options = [table], {**options, "weight": table, "mode": mode}
                if mode == "weighted":
                    leaves.append(self.values(*options["input"].shape))
                    options.update(mode="sum", per_sample_weights=leaves[1])
                self.check(
                    st.embedding_bag(**options), functional.embedding_bag(**options), *leaves
                )

    def test_embedding_bag_limits_the_norm(self):
        ids, table = self.places(4, 2), self.values(SIZE, 5)
        twin = table.detach().clone()
        found = st.embedding_bag(ids, table, max_norm=1.0)
        assert_close((found, table), (functional.embedding_bag(ids, twin, max_norm=1.0), twin))

    def test_propagate(self):
        x, source, target = self.values(SIZE, 2, 4), self.places(50), self.places(50)
        groups = strew.Groups(target, SIZE)
        for reduce, (places, shape) in itertools.product(
            TORCH_NAMES, [(target, None), (target, (50,)), (groups, (50, 2))]
        ):
            with self.subTest(reduce=reduce, weights=shape):
                weights = self.values(*shape) if shape else None
                messages = x[source] * weights.view(50, -1, 1) if shape else x[source]
                found = st.propagate(x, source, places, weights, reduce=reduce)
                expected = torch_scatter(messages, target, 0, reduce)
                self.check(found, expected, *([x, weights] if shape else [x]))

    def test_groups_stand_in_for_the_index(self):
        src, index = self.values(30, 4), self.places(30)
        groups = strew.Groups(index, SIZE)
        for function in [st.scatter_mean, st.scatter_softmax, st.scatter_logsumexp]:
            self.check(function(src, groups, 0), function(src, index, 0, dim_size=SIZE), src)
        assert_close(st.scatter_max(src, groups, 0), st.scatter_max(src, index, 0, dim_size=SIZE))

    def test_second_derivatives(self):
        x, weights = self.values(SIZE, 2), self.values(12)
        source, target = self.places(12), self.places(12)

        def layer(x, weights):
            passed = st.propagate(x.sin(), source, target, weights.sin(), reduce="mean")
            messages = st.index_select(passed, 0, source).sin()
            return st.scatter_sum(messages, target, 0) * st.scatter_max(messages, target, 0)[0]

        torch.autograd.gradgradcheck(layer, (x, weights), nondet_tol=1e-12, fast_mode=True)

    def test_vmap(self):
        src, index = self.values(3, 12), self.places(12)
        found = torch.vmap(lambda row: st.scatter_mean(row, index, dim_size=SIZE))(src)
        self.check(found, torch_scatter(src, index, 1, "mean"), src)

    def test_a_sum_does_not_keep_its_input(self):
        src = self.values(12) * 2
        kept, out = weakref.ref(src), st.scatter_sum(src, self.places(12))
        del src
        self.assertIsNone(kept())
        out.sum().backward()

    def test_a_changed_index_is_noticed(self):
        src, index = self.values(12), self.places(12)
        groups = strew.Groups(index, SIZE)
        by_index, by_groups = st.scatter_sum(src, index).sum(), st.scatter_sum(src, groups).sum()
        groups.rebuild(index.zero_())
        self.assertRaisesRegex(RuntimeError, "modified by an inplace", by_index.backward)
        self.assertRaisesRegex(RuntimeError, "were rebuilt", by_groups.backward)

    def test_the_deterministic_switch_gives_the_defined_order(self):
        src, index = torch.randn(50000, 2, device=self.device), self.places(50000)
        table = src.new_zeros(SIZE, 2, requires_grad=True)
        options = {"shape": (SIZE, 2), "reduce": "sum", "deterministic": True}
        expected = strew.scatter(None, index.cpu(), src.cpu(), **options).to(self.device)
        self.addCleanup(torch.use_deterministic_algorithms, False)
        torch.use_deterministic_algorithms(True)
        self.assertTrue(st.scatter_sum(src, index, 0, dim_size=SIZE).equal(expected))
        st.index_select(table, 0, index).backward(src)
        self.assertTrue(table.grad.equal(expected))

    def test_half_precision_accumulates_in_float(self):
        src = torch.ones(1000, dtype=torch.bfloat16, device=self.device, requires_grad=True)
        out = st.scatter_sum(src, self.places(1000, limit=1))
        out.backward(self.tensor([3.0], dtype=torch.bfloat16))
        self.assertEqual((out.tolist(), src.grad.tolist()), ([1000], [3] * 1000))

    def test_a_negative_index_is_bad(self):
        with self.assertRaisesRegex(IndexError, r"index\[1\] = -1"):
            st.scatter_sum(self.values(2), self.tensor([1, -1]))
            strew.check()

    def test_mistakes_are_named(self):
        src, index, table = self.values(6), self.places(6), self.values(SIZE, 2)
        ids = index.view(2, 3)
        for error, cause, call in [
            (ValueError, "reduce is 'any'", lambda: st.scatter(src, index, reduce="any")),
            (IndexError, "dim 1 is outside", lambda: st.scatter(src, index, 1)),
            (ValueError, "out has shape", lambda: st.scatter(src, index, 0, out=table)),
            (ValueError, "indptr has no dim", lambda: st.segment_csr(src, index[0])),
            (ValueError, "1-D offsets", lambda: st.embedding_bag(index, table)),
            (ValueError, "mode is 'min'", lambda: st.embedding_bag(ids, table, mode="min")),
            (ValueError, "padding_idx 9", lambda: st.embedding_bag(ids, table, padding_idx=9)),
            (ValueError, "'sum'", lambda: st.embedding_bag(ids, table, per_sample_weights=ids)),
            (ValueError, "sparse", lambda: st.embedding_bag(ids, table, mode="max", sparse=True)),
        ]:
            with self.subTest(cause):
                self.assertRaisesRegex(error, cause, call)

    def test_a_group_of_minus_infinity(self):
        src, index = self.tensor([-math.inf, -math.inf, 5]), self.tensor([0, 0, 1])
        self.assertEqual(st.scatter_softmax(src, index).tolist(), [0, 0, 1])


class OnGpu(OnCpu):
    device = "cuda"

    def test_a_training_step_can_be_captured(self):
        x, source, target = self.values(SIZE, 4), self.places(50), self.places(50)

        def gradient():
            leaf = x.detach().requires_grad_()
            return torch.autograd.grad(st.propagate(leaf, source, target).square().sum(), leaf)[0]

        gradient()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            found = gradient()
        x.detach().add_(1)
        graph.replay()
        assert_close(found, gradient())
