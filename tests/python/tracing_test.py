"""strew.torch under torch.compile and PyTorch's other tracers."""

import contextlib
import os
import tempfile
import unittest

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

# A cached graph would hide a change to the operators' gradients.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = tempfile.mkdtemp(dir=os.environ.get("TEST_TMPDIR"))

with contextlib.suppress(ImportError):
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.testing import assert_close

    import strew.torch as st
    from strew.torch._call import Call


def attention(x, source, target):
    scores = st.scatter_softmax(st.index_select(x, 0, source).sum(-1), target, 0, x.shape[0])
    return st.propagate(x, source, target, scores).relu()


def pooling(x, source, target):
    rows, size = x[source], x.shape[0]
    values, arg = st.scatter_max(rows, target, 0, dim_size=size)
    total = st.scatter_mean(rows, target[:, None].expand(-1, 2), 0, out=values.clone())
    return total + arg + st.scatter_logsumexp(rows, (rows > 0).long(), 0, dim_size=size)


def bags(x, source, target):
    table, offsets = x.flatten(1), torch.arange(0, source.shape[0], 3, device=x.device)
    largest = st.embedding_bag(source, table, offsets, mode="max", padding_idx=1)
    return largest[1:] + st.segment_csr(table[target], offsets, reduce="mul")


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        torch.compiler.reset()
        self.addCleanup(strew.check)

    def graph(self, nodes=7, edges=30):
        x = torch.randn(nodes, 2, 4, dtype=torch.float64, device=self.device, requires_grad=True)
        return x, *torch.randint(nodes, (2, edges), device=self.device)

    def check(self, traced, function, x, *others):
        found, expected = traced(x, *others), function(x, *others)
        assert_close(found, expected)
        grad = torch.randn_like(expected)
        assert_close(*[torch.autograd.grad(out, x, grad) for out in (found, expected)])

    def test_one_graph_serves_all_sizes(self):
        for function in [attention, pooling, bags]:
            with self.subTest(function.__name__):
                compiled = torch.compile(
                    function, fullgraph=True, dynamic=True, backend="aot_eager"
                )
                self.check(compiled, function, *self.graph())
                with torch.compiler.set_stance("fail_on_recompile"):
                    self.check(compiled, function, *self.graph(11, 50))

    def test_the_default_compiler_with_groups(self):
        x, source, target = self.graph()
        compiled = torch.compile(attention, fullgraph=True)
        self.check(compiled, attention, x, source, strew.Groups(target, 7))

    def test_other_groups_are_not_mistaken_for_the_first(self):
        compiled = torch.compile(attention, fullgraph=True, backend="aot_eager")
        for _ in range(3):
            x, source, target = self.graph()
            self.check(compiled, attention, x, source, strew.Groups(target, 7))

    def test_a_graph_that_outlives_its_groups_says_so(self):
        x, source, target = self.graph()
        compiled = torch.compile(attention, fullgraph=True, backend="aot_eager")
        loss = compiled(x, source, strew.Groups(target, 7)).sum()
        self.assertRaisesRegex(RuntimeError, "outlived its Groups", loss.backward)

    def test_a_size_that_depends_on_the_index(self):
        def function(x, source, target):
            return st.scatter_sum(st.scatter_softmax(x[source], target, 0), target, 0)

        compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
        self.check(compiled, function, *self.graph())

    def test_a_trace_holds_the_calls_and_not_their_results(self):
        self.check(make_fx(attention)(*self.graph()), attention, *self.graph())

    def test_an_export_holds_calls_on_constants_too(self):
        x, source, target = self.graph()
        table = x.detach()

        class Model(torch.nn.Module):
            def forward(self, x, source, target):
                return attention(x, source, target) + st.index_select(table, 0, source[:1])

        for strict in [False, True]:
            with self.subTest(strict=strict):
                exported = torch.export.export(Model(), (x, source, target), strict=strict)
                self.check(exported.module(), Model(), *self.graph())

    def test_meta_tensors_have_the_right_shape(self):
        self.assertEqual(attention(*[part.to("meta") for part in self.graph()]).shape, (7, 2, 4))

    def test_the_operators_keep_pytorchs_rules(self):
        x, source, target = self.graph()
        weights = torch.rand(30, 2, dtype=x.dtype, device=self.device, requires_grad=True)
        run, run_with_arg = torch.ops.strew.run, torch.ops.strew.run_with_arg
        for operator, call in [
            (run, Call("gather", x, 0, source.view(5, 6))),
            (run, Call("scatter", x, 0, target, 9, "mean", source_index=source, weights=weights)),
            (run, Call("logsumexp", weights, 0, target, 9)),
            (run_with_arg, Call("scatter", weights, 0, target, 9, "min")),
        ]:
            with self.subTest(call.operation):
                torch.library.opcheck(operator.default, tuple(call))


class OnGpu(OnCpu):
    device = "cuda"
