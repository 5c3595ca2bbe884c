"""strew.torch under torch.func, in forward mode, and to higher orders."""

import contextlib
import functools
import itertools
import math
import unittest
import warnings

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch.autograd import forward_ad, gradcheck, gradgradcheck
    from torch.func import grad, hessian, jacfwd, jacrev, jvp, vjp, vmap
    from torch.testing import assert_close
    from torch.utils._python_dispatch import TorchDispatchMode

    import strew.torch as st

REDUCTIONS = ["sum", "mean", "mul", "min", "max"]
SIZE = 4  # the last group stays empty
TARGET, SOURCE = [2, 0, 2, 1, 2, 0], [3, 1, 0, 1, 2, 2]
CHECKS = {"fast_mode": True, "nondet_tol": 1e-12, "check_batched_grad": True}


def values(*shape):
    return torch.randn(shape, dtype=torch.float64)


def tensor(numbers):
    return torch.tensor(numbers, dtype=torch.float64)


def cases():
    """The name, the function, its float operands and its integer operands."""
    target, source, offsets = torch.tensor(TARGET), torch.tensor(SOURCE), torch.tensor([1, 3, 3, 5])
    wide, ordered = torch.stack([target, source % 3], 1), target.sort().values
    groups = strew.Groups(target.where(target != 1, -1), SIZE, padding=-1)
    sources = strew.Groups(source, SIZE, padding=0)
    src, table, weights = values(6, 2), values(SIZE, 2), values(6)

    for name in [*REDUCTIONS, "std", "softmax", "log_softmax", "logsumexp"]:

        def scatter(x, index=groups, dim=0, name=name):
            found = getattr(st, f"scatter_{name}")(x, index, dim, dim_size=SIZE)
            return found[0] if name in ("min", "max") else found

        yield f"{name} of rows", functools.partial(scatter, dim=1), [src.T], [target]
        yield f"{name} of elements", scatter, [src], [wide]
        yield f"{name} of padded groups", scatter, [src], []

    for reduce in REDUCTIONS:
        passed = functools.partial(st.propagate, reduce=reduce)
        yield (
            f"{reduce} by offsets",
            functools.partial(st.segment_csr, reduce=reduce),
            [src],
            [offsets],
        )
        yield f"{reduce} of messages", passed, [table], [source, target]
        yield (
            f"{reduce} of weighted messages",
            lambda x, w, s, t, passed=passed: passed(x, s, t, w),
            [table, weights],
            [source, target],
        )
        yield (
            f"{reduce} of heads by groups",
            lambda x, w, passed=passed: passed(x, sources, groups, w),
            [values(SIZE, 2, 2), values(6, 2)],
            [],
        )
        yield (
            f"{reduce} into out",
            lambda x, out, t, reduce=reduce: st.scatter(x, t, 0, copy(out, x, t), reduce=reduce),
            [src, table],
            [target],
        )

    for mode in ["sum", "mean", "max"]:
        yield (
            f"{mode} of bags",
            lambda x, ids, at, mode=mode: st.embedding_bag(ids, x, at, mode=mode, padding_idx=0),
            [table],
            [source, torch.tensor([0, 2, 2])],
        )
    yield (
        "weighted bags",
        lambda x, w, ids: st.embedding_bag(ids, x, mode="sum", per_sample_weights=w),
        [table, weights.view(2, 3)],
        [source.view(2, 3)],
    )
    yield (
        "logsumexp into out",
        lambda x, out, t: st.scatter_logsumexp(x, t, 0, copy(out, x, t)),
        [src, table],
        [target],
    )
    yield "sources into groups", lambda x, s: st.propagate(x, s, groups), [table], [source]
    yield "index_select", lambda x, i: st.index_select(x, 1, i), [table.T], [source.view(2, 3)]
    yield "gather", lambda x, i: st.gather(x, 0, i), [table], [wide]
    yield "gather_coo", st.gather_coo, [table], [ordered]
    yield (
        "gather_csr",
        lambda x, at: st.gather_csr(x, at, copy(src, x, at)),
        [table[:3]],
        [offsets],
    )
    yield "segment_coo", functools.partial(st.segment_mean_coo, dim_size=SIZE), [src], [ordered]
    yield "rows of offsets", st.segment_mean_csr, [src.T], [torch.stack([offsets, offsets - 1])]


def copy(out, *operands):
    """vmap writes a batch only into a batch."""
    return out + sum(operand.sum() for operand in operands) * 0


def other_sample(index):
    """It is as valid as `index`: what starts at 0 still does, and what rises still does."""
    return index // 2


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        torch.set_default_device(None if self.device == "cpu" else self.device)
        self.addCleanup(torch.set_default_device, None)
        self.enterContext(warnings.catch_warnings())
        warnings.filterwarnings("error", ".*batching rule for strew")
        self.addCleanup(strew.check)

    def for_each_case(self, check):
        for name, function, floats, indices in cases():
            with self.subTest(name):
                check(lambda *floats, f=function, indices=indices: f(*floats, *indices), floats)

    def test_derivatives_match_finite_differences(self):
        def check(function, floats):
            leaves = [each.clone().requires_grad_() for each in floats]
            gradcheck(
                function, leaves, check_forward_ad=True, check_batched_forward_grad=True, **CHECKS
            )
            gradgradcheck(function, leaves, check_fwd_over_rev=True, **CHECKS)

        self.for_each_case(check)

    def test_third_derivatives_match_finite_differences(self):
        def check(function, floats):
            def gradients(*leaves):
                return torch.autograd.grad(function(*leaves).sin().sum(), leaves, create_graph=True)

            leaves = [each.clone().requires_grad_() for each in floats]
            gradgradcheck(
                gradients, leaves, fast_mode=True, nondet_tol=1e-10, check_undefined_grad=False
            )

        self.for_each_case(check)

    def test_every_nesting_gives_the_hessian(self):
        def check(function, floats):
            def loss(*floats):
                return function(*floats).sin().sum()

            every = tuple(range(len(floats)))
            expected = torch.autograd.functional.hessian(loss, tuple(floats))
            for outer, inner in itertools.product([jacrev, jacfwd], repeat=2):
                assert_close(outer(inner(loss, every), every)(*floats), expected)

        self.for_each_case(check)

    def test_vmap_gives_each_samples_result_and_gradients(self):
        for name, function, floats, indices in cases():
            operands = [*floats, *indices]
            others = [*(values(*each.shape) for each in floats), *map(other_sample, indices)]

            def results(*operands, function=function, floats=floats):
                count = len(floats)
                out, pull = vjp(lambda *x: function(*x, *operands[count:]), *operands[:count])
                return out, *pull(out.cos())

            first, positions = results(*operands), range(len(operands))
            for batched in {*((position,) for position in positions), tuple(positions)}:
                with self.subTest(name, batched=batched):
                    second = [(others if at in batched else operands)[at] for at in positions]
                    dims = tuple(-1 if at in batched else None for at in positions)
                    stacked = [
                        one if dim is None else torch.stack([one, two], dim)
                        for one, two, dim in zip(operands, second, dims, strict=True)
                    ]
                    expected = tuple(map(torch.stack, zip(first, results(*second), strict=True)))
                    assert_close(vmap(results, dims)(*stacked), expected)

    def test_a_batch_is_one_call(self):
        calls = []

        class Counting(TorchDispatchMode):
            def __torch_dispatch__(self, operator, _, args=(), kwargs=None):
                calls.append(operator.name())
                return operator(*args, **kwargs or {})

        x, weights = values(5, SIZE, 2), values(5, 6)
        source, target = torch.randint(SIZE, (2, 5, 6))
        for dims in itertools.product([0, None], repeat=3):
            operands = [
                each[0] if dim is None else each
                for each, dim in zip((source, target, weights), dims, strict=True)
            ]
            calls.clear()
            with Counting():
                vmap(grad(lambda *each: st.propagate(*each).sum()), (0, *dims))(x, *operands)
            self.assertEqual((calls.count("strew::run"), calls.count("strew::backward")), (1, 1))
        leaf = x[0].requires_grad_()
        out = st.propagate(leaf, source[0], target[0])
        calls.clear()
        with Counting():
            torch.autograd.grad(out, leaf, x, is_grads_batched=True)
        self.assertEqual(calls.count("strew::backward"), 1)

    def test_nested_and_empty_batches(self):
        src, index = values(2, 6, 2), torch.randint(SIZE - 1, (3, 6))
        largest = functools.partial(st.scatter_max, dim=0, dim_size=SIZE)
        found = vmap(vmap(largest, (None, 0)), (0, None))(src, index)
        for one, other in itertools.product(range(2), range(3)):
            assert_close([each[one, other] for each in found], largest(src[one], index[other]))
        out, arg = vmap(largest)(src[:, :0], index[:2, :0])
        self.assertEqual((out.shape, out.any(), arg.any()), ((2, SIZE, 2), False, False))
        self.assertEqual(vmap(largest)(src[:0], index[:0])[0].shape, (0, SIZE, 2))

    def test_a_bad_index_does_not_reach_the_next_sample(self):
        x, good, bad = values(2, 2), torch.tensor([[0, 1], [0, 1]]), torch.tensor([[0, 2], [0, 1]])
        for function, operands in [
            (st.propagate, (x, good, bad)),
            (st.propagate, (x, bad, good)),
            (lambda x, index: st.index_select(x, 0, index), (x, bad)),
            (lambda x, index: st.scatter_softmax(x, index, dim_size=2), (x, bad)),
            (lambda ids, at: st.embedding_bag(ids, x, at), (good, good + 1)),
            (st.segment_csr, (x, bad * 2)),
        ]:
            with self.assertRaises(IndexError):
                vmap(function)(*operands)
                strew.check()

    def test_the_source_of_a_padded_edge_is_not_read(self):
        x, source = tensor([2, 3]), torch.tensor([0, 1, -1])
        target = strew.Groups(torch.tensor([0, 0, -1]), 1, padding=-1)
        product = functools.partial(st.propagate, target=target, reduce="mul")
        assert_close(hessian(product)(x, source), tensor([[[0, 1], [1, 0]]]))
        assert_close(vmap(product, (None, 0))(x, source[None]), tensor([[6]]))

    def test_a_product_is_right_at_any_number_of_zeros(self):
        index = torch.tensor([0, 0, 0, 0, 1])
        for zeros in range(5):
            x = tensor([0] * zeros + [2, -3, 5, 7, 0][zeros:])
            found = functools.partial(st.scatter_mul, index=index, dim_size=3)

            def expected(x):
                return torch.stack([x[0] * x[1] * x[2] * x[3], x[4], x.new_ones(())])

            for order, derivative in enumerate([jacrev, jacfwd, jacrev, jacfwd], 1):
                found, expected = derivative(found), derivative(expected)
                with self.subTest(zeros=zeros, order=order):
                    assert_close(found(x), expected(x))

    def test_ties_go_the_same_way_in_every_mode(self):
        x, index = tensor([2, 2, 1]), torch.tensor([0, 0, 0])
        rows, weights = torch.arange(3), tensor([1, 1, 2])

        def shared(x, weights):
            return st.propagate(x, rows, index, weights, dim_size=1, reduce="max")[0]

        def first(x):
            return st.scatter(x, index, dim_size=1, reduce="max")

        for derivative in [jacrev, jacfwd]:
            assert_close(derivative(first)(x), tensor([[1, 0, 0]]))
            assert_close(derivative(shared)(x, weights), weights / 3)
            assert_close(derivative(grad(shared), 1)(x, weights), tensor([1, 1, 1]).diag() / 3)
        assert_close(grad(lambda x: vmap(first)(x).sum())(x[None]), tensor([[1, 0, 0]]))
        with forward_ad.dual_level():
            out = first(forward_ad.make_dual(x, tensor([5, 7, 9])))
            assert_close(forward_ad.unpack_dual(out).tangent, tensor([5]))

    def test_masked_entries_have_finite_derivatives(self):
        x, index = tensor([1, -math.inf, 2, -math.inf]), torch.tensor([0, 0, 0, 1])
        for function, reference in [
            (st.scatter_softmax, torch.softmax),
            (st.scatter_log_softmax, torch.log_softmax),
            (st.scatter_logsumexp, lambda x, dim: x.logsumexp(dim, True)),
        ]:
            expected = x.new_zeros(4, 4)
            expected[::2, ::2] = hessian(lambda x, f=reference: f(x, 0)[0])(x[::2])
            for outer in [jacrev, jacfwd]:
                assert_close(outer(grad(lambda x, f=function: f(x, index)[0]))(x), expected)

    def test_16_bits_keep_their_type(self):
        x, weights = values(SIZE, 2).bfloat16(), values(6).float()
        source, target = torch.tensor(SOURCE), torch.tensor(TARGET)
        for reduce in REDUCTIONS:
            passed = functools.partial(st.propagate, source=source, target=target, reduce=reduce)
            found, expected = (
                jvp(lambda x, w, passed=passed: passed(x, weights=w), operands, operands)[1]
                for operands in [(x, weights), (x.double(), weights.double())]
            )
            assert_close(found, expected.bfloat16())

    def test_a_pullback_outlives_its_transform(self):
        x, target = values(6), torch.tensor(TARGET)
        groups = strew.Groups(target, SIZE)

        def loss(x, index):
            return st.scatter_mean(x * st.scatter_softmax(x, index), index).sin().sum()

        _, pull = vjp(lambda x: grad(loss)(x, target + 0), x)
        assert_close(pull(x)[0], hessian(loss)(x, target) @ x)
        _, pull = vjp(lambda x: loss(x, groups), x)
        groups.rebuild(target)
        self.assertRaisesRegex(RuntimeError, "were rebuilt", pull, tensor(1))

    def test_gradients_of_a_table_for_each_sample(self):
        table, ids = values(SIZE, 2), torch.randint(SIZE, (3, 2, 3))

        def loss(table, ids, sparse=False):
            return st.embedding_bag(ids, table, scale_grad_by_freq=True, sparse=sparse).sin().sum()

        leaf = table.clone().requires_grad_()
        expected = torch.stack([torch.autograd.grad(loss(leaf, each), leaf)[0] for each in ids])
        for sparse in [False, True]:
            assert_close(vmap(grad(loss), (None, 0, None))(table, ids, sparse), expected)
        tables = table.repeat(3, 1, 1).requires_grad_()
        assert_close(torch.autograd.grad(vmap(loss)(tables, ids).sum(), tables)[0], expected)
        assert_close(grad(lambda x: vmap(loss, (None, 0))(x, ids).sum())(table), expected.sum(0))
        assert_close(jacfwd(loss)(table, ids[0]), expected[0])
        compiled = torch.compile(vmap(grad(loss), (None, 0)), fullgraph=True, backend="aot_eager")
        assert_close(compiled(table, ids), expected)

    def test_vectorised_jacobians_into_a_large_out(self):
        index = torch.tensor(TARGET)

        def function(x):
            return st.scatter_mul(x, index, out=(x[0] + x.new_zeros(400_000)))[:SIZE]

        x = values(6)
        found = torch.autograd.functional.jacobian(function, x, vectorize=True)
        assert_close(found, jacfwd(function)(x))

    def test_the_result_of_a_max_can_be_changed_in_place(self):
        for name, function, floats, indices in cases():
            if name.startswith(("min", "max")):
                with self.subTest(name):

                    def loss(*floats, change, function=function, indices=indices):
                        return change(function(*floats, *indices)).sum()

                    leaves = [each.clone().requires_grad_() for each in floats]
                    expected = torch.autograd.grad(loss(*leaves, change=torch.sigmoid), leaves)
                    found = torch.autograd.grad(loss(*leaves, change=torch.sigmoid_), leaves)
                    assert_close(found, expected)
                    assert_close(grad(loss)(*floats, change=torch.sigmoid_), expected[0])

    def test_transforms_compile_without_a_break(self):
        x, source = values(3, SIZE, 2), torch.randint(SIZE, (3, 6))
        target = torch.tensor(TARGET)

        def energy(x, source):
            scores = st.scatter_softmax(st.index_select(x, 0, source)[:, 0], target, dim_size=SIZE)
            passed = st.propagate(x, source, target, scores, reduce="max").relu_()
            return (passed + st.scatter(x[source], target, 0, None, SIZE, "min")).sin().sum()

        for function in [
            vmap(grad(energy)),
            lambda x, source: jvp(lambda x: energy(x, source[0]), (x[0],), (x[1],))[1],
        ]:
            compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
            leaf = x.clone().requires_grad_()
            found, expected = compiled(leaf, source), function(leaf, source)
            assert_close(found, expected)
            assert_close(*[torch.autograd.grad(out.sum(), leaf) for out in (found, expected)])


class OnGpu(OnCpu):
    device = "cuda"
