"""The functions of strew.torch that take several steps: their rounding, checks and memory."""

import contextlib
import functools
import itertools
import math
import unittest

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch.profiler import ProfilerActivity, profile
    from torch.testing import assert_close

    import strew.torch as st

REDUCTIONS = ["sum", "mul", "mean", "min", "max", "logsumexp"]


def reduce_into(reduce, src, index, dim, out):
    if reduce == "logsumexp":
        return st.scatter_logsumexp(src, index, dim, out)
    return st.scatter(src, index, dim, out, reduce=reduce)


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        torch.compiler.reset()
        self.enterContext(torch.device(self.device))
        self.addCleanup(strew.check)

    @contextlib.contextmanager
    def reports(self, message):
        with self.assertRaisesRegex(IndexError, message):
            try:
                yield
            finally:
                strew.check()

    def both_ways(self, function):
        return function, torch.compile(function, fullgraph=True, backend="aot_eager")

    def test_std_rounds_once(self):
        index = torch.zeros(4, dtype=torch.int64)
        for dtype, values in [
            (torch.float16, [400, -400, 7, 9]),
            (torch.bfloat16, [512, 516, 516, 512]),
            (torch.int8, [100, -100, 90, -90]),
        ]:
            src = torch.tensor(values, dtype=dtype)
            expected = src.double().std()[None]
            assert_close(st.scatter_std(src, index), expected.to(dtype))
            assert_close(st.scatter_std(src, index, out=torch.zeros(1)), expected.float())

    def test_std_without_spread_has_no_gradient(self):
        src = torch.tensor([4.0, 4, 9, 0, 2], requires_grad=True)
        st.scatter_std(src, torch.tensor([0, 0, 1, 3, 3]), unbiased=False).sum().backward()
        assert_close(src.grad, torch.tensor([0, 0, 0, -0.5, 0.5]))

    def test_a_mean_whose_sum_does_not_fit_out(self):
        index = torch.zeros(50, dtype=torch.int64)
        for dtype, value in [(torch.float16, 2000), (torch.int8, -90), (torch.uint8, 200)]:
            src, out = torch.full((50,), value, dtype=dtype), torch.tensor([100, 3], dtype=dtype)
            self.assertEqual(st.scatter_mean(src, index, out=out).tolist(), [value + 2, 3])

    def test_16_bits_are_not_rounded_on_the_way_into_out(self):
        src = (1 + torch.rand(301) / 50).bfloat16()
        index = torch.zeros(301, dtype=torch.int64)
        for reduce, recorded in itertools.product(REDUCTIONS, [False, True]):
            torch.compiler.reset()
            expected = reduce_into(reduce, src.double(), index, 0, torch.ones(1).double())
            for function in self.both_ways(reduce_into):
                with self.subTest(reduce, recorded=recorded):
                    found = function(reduce, src.requires_grad_(recorded), index, 0, torch.ones(1))
                    assert_close(found, expected.float(), rtol=1e-5, atol=0)
        found = st.segment_csr(src, torch.tensor([0, 301]), torch.zeros(1))
        assert_close(found, src.float().sum()[None])

    def test_out_rounds_once(self):
        """257 is no bf16, and 258 is."""
        src = torch.ones(257, dtype=torch.bfloat16, requires_grad=True)
        out = st.scatter_sum(src, torch.zeros(257, dtype=torch.int64), out=src.new_ones(1))
        self.assertEqual(out.item(), 258)

    def test_floats_do_not_go_into_integers(self):
        for reduce in ("sum", "mean"):
            with self.assertRaisesRegex(ValueError, "out has type"):
                reduce_into(reduce, torch.ones(1), torch.tensor([0]), 0, torch.tensor([0]))

    def test_logsumexp_into_minus_infinity(self):
        src = torch.tensor([3.0, 3, -math.inf], requires_grad=True)
        start = torch.full((3,), -math.inf, requires_grad=True)
        out = st.scatter_logsumexp(src, torch.tensor([1, 1, 2]), out=start.clone())
        assert_close(out, torch.tensor([-math.inf, 3 + math.log(2), -math.inf]))
        found = torch.autograd.grad(out[1], (src, start))
        assert_close(found, (torch.tensor([0.5, 0.5, 0]), torch.zeros(3)))

    def test_a_large_out_gives_what_a_small_one_does(self):
        index = torch.randint(5, (12, 2))
        padded = strew.Groups(index[:, 0] * 1, 200_000, padding=3)
        for reduce, (name, places) in itertools.product(
            REDUCTIONS, {"rows": index[:, 0], "elements": index, "groups": padded}.items()
        ):
            with self.subTest(reduce, index=name):
                src = torch.randn(12, 2, dtype=torch.float64, requires_grad=True)
                table = torch.randn(200_000, 2, dtype=torch.float64, requires_grad=True)
                few = strew.Groups(index[:, 0], 6, padding=3) if places is padded else places
                small = reduce_into(reduce, src, few, 0, table[:6].clone())
                expected = torch.cat([small, table[6:]])
                found = reduce_into(reduce, src, places, 0, table.clone())
                assert_close(found, expected)
                grad = torch.randn_like(table)
                assert_close(
                    *[torch.autograd.grad(y, (src, table), grad) for y in (found, expected)]
                )
                unrecorded = reduce_into(reduce, src.detach(), places, 0, table.detach().clone())
                assert_close(unrecorded, expected.detach())

    def test_winners_in_a_large_out(self):
        for recorded in (False, True):
            src = torch.tensor([[5.0, 7, 7, 1]], requires_grad=recorded)
            out = torch.full((2, 400_000), 2.0)[1:]
            _, arg = st.scatter_max(src, torch.tensor([9, 9, 9, 4]), 1, out)
            self.assertEqual(
                (out[0, 9], arg[0, 9], (arg != 4).sum(), (out != 2).sum()), (7, 1, 1, 1)
            )

    def test_a_large_out_is_guarded(self):
        src, leaf = torch.ones(2, requires_grad=True), torch.zeros(400_000, requires_grad=True)
        with self.assertRaisesRegex(RuntimeError, "leaf"):
            st.scatter_sum(src, torch.tensor([0, 1]), out=leaf)
        self.assertFalse(leaf.any())
        with self.reports(r"index\[1\] = -1"):
            st.scatter_sum(src, torch.tensor([0, -1]), out=leaf.detach())

    def largest_allocation(self, function):
        if self.device == "cuda":
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            function()
            return torch.cuda.max_memory_allocated() - before
        with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as found:
            function()
        return max((event.cpu_memory_usage for event in found.events()), default=0)

    def test_memory_follows_the_rows_that_are_reached(self):
        index = torch.arange(8) * 5
        for reduce, recorded in itertools.product(REDUCTIONS, [False, True]):
            with self.subTest(reduce, recorded=recorded):
                src, out = torch.ones(8, 4, requires_grad=recorded), torch.zeros(500_000, 4)
                call = functools.partial(reduce_into, reduce, src, index, 0, out)
                self.assertLess(self.largest_allocation(call), 2**18)

    def test_bad_offsets_in_a_batch(self):
        def total(indptr):
            return st.segment_csr(torch.ones(2, 4), indptr)

        def repeat(indptr):
            return st.gather_csr(torch.ones(2, 2), indptr, torch.empty(2, 4))

        for function in (*self.both_ways(total), *self.both_ways(repeat)):
            for row in ([0, 2, 9], [0, 3, 1], [-1, 2, 4]):
                with self.subTest(row), self.reports("indptr|offsets"):
                    function(torch.tensor([[0, 1, 4], row]))
        with self.assertRaisesRegex(ValueError, "integer"):
            total(torch.tensor([[0, 1.5, 4]] * 2))

    def test_bad_offsets_in_a_gather(self):
        for indptr in ([0, 3, 2], [0, 3, 0], [0, 1, -2], [-1, 1, 2]):
            with self.subTest(indptr), self.reports("indptr|offsets|index"):
                st.gather_csr(torch.ones(2), torch.tensor(indptr))

    def test_narrow_offsets_in_a_batch(self):
        indptr = torch.tensor([[0, 100], [20, 30]], dtype=torch.int8)
        self.assertEqual(st.segment_csr(torch.ones(2, 300), indptr).tolist(), [[100], [10]])

    def test_a_bad_index_of_rank_2_in_a_softmax(self):
        src = torch.ones(4, 2)
        for function in (st.scatter_softmax, st.scatter_log_softmax, st.scatter_logsumexp):
            for bad in (2**62, 2, -1):
                with self.reports(rf"index\[3\] = {bad} .* size 2"):
                    function(src, torch.tensor([[0, 1], [0, bad]] * 2), dim_size=2)
            with self.assertRaisesRegex(ValueError, "integer"):
                function(src, src / 2, dim_size=2)

    def test_the_first_bag_starts_at_0(self):
        ids, table = torch.tensor([0, 1, 2]), torch.ones(3, 2)
        for function, last in itertools.product(self.both_ways(st.embedding_bag), [False, True]):
            with self.reports(r"\[0\] = 1"):
                function(ids, table, torch.tensor([1, 3]), include_last_offset=last)

    def test_a_bad_id_limits_no_norm(self):
        table = torch.full((3, 1), 5.0)
        for bad in (-1, 3):
            with self.reports(f"= {bad}"):
                st.embedding_bag(torch.tensor([[1, bad]]), table, max_norm=1.0)
        self.assertEqual(table[::2].tolist(), [[5], [5]])


class OnGpu(OnCpu):
    device = "cuda"
