"""The formulas that accelerate() puts into compiled graphs, against eager PyTorch."""

import contextlib
import os
import tempfile
import unittest
from unittest import mock

from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch._inductor import compile_fx, config
    from torch.testing import assert_close

    import strew.torch as st

NODES, EDGES = 9, 40


def only_passes(module, inputs):
    """Inductor as far as the pass under test. The code that it would generate is slow to build."""

    def interpret(module, _inputs, **_options):
        if config.post_grad_custom_post_pass:
            config.post_grad_custom_post_pass(module.graph)
        module.graph.lint()
        module.recompile()
        return torch._functorch.aot_autograd.make_boxed_func(module.forward)

    with torch._functorch.config.patch(enable_autograd_cache=False):
        return compile_fx.compile_fx(module, inputs, inner_compile=interpret)


def reduced(messages, target, reduce="sum"):
    index = target.view(-1, *[1] * (messages.ndim - 1)).expand_as(messages)
    zeros = messages.new_zeros(NODES, *messages.shape[1:])
    if reduce == "sum":
        return zeros.scatter_add_(0, index, messages)
    return zeros.scatter_reduce_(0, index, messages, reduce, include_self=False)


def formulas(acceleration):
    routes = acceleration.calls
    return [route.why for route in routes if (route.operator, route.to) == ("compiled", "strew")]


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(1)
        self.x, self.edge = self.values(NODES, 2, 8), self.values(EDGES, 2, 8)
        self.source, self.target = torch.randint(NODES - 1, (2, EDGES), device=self.device)

    def values(self, *shape):
        return torch.randn(shape, device=self.device, requires_grad=True)

    def compare(self, function, *inputs, backend=only_passes, always=True, **options):
        def results(function):
            out = function(*inputs)
            leaves = [tensor for tensor in inputs if tensor.requires_grad]
            return out, torch.autograd.grad(out.sin().sum(), leaves) if leaves else None

        expected = results(function)
        with st.accelerate(always=always) as acceleration:
            found = results(torch.compile(function, backend=backend, fullgraph=True, **options))
        assert_close(found, expected, atol=1e-4, rtol=1e-4)
        return acceleration

    def test_a_message_is_one_formula_in_each_direction(self):
        def step(x, edge, weights, source, target):
            return reduced((x[source] - 2 * edge).tanh() * weights[..., None], target)

        inputs = self.x, self.edge, self.values(EDGES, 2), self.source - 3, self.target
        found = formulas(self.compare(step, *inputs, dynamic=True))
        forward, _backward = (text for text in found if "by=" in text)
        self.assertRegex(forward, r"in0\[.*tanh.*out0 = sum")

    def test_reductions_by_one_index_share_a_formula(self):
        def step(edge, target):
            messages = edge.exp()
            parts = [reduced(messages, target, reduce) for reduce in ("sum", "amin", "amax")]
            return torch.cat([*parts, reduced(messages * messages, target)])

        forward = formulas(self.compare(step, self.edge, self.target))[0]
        self.assertRegex(forward, "out0 = sum.*out1 = min.*out2 = max.*out3 = sum")

    def test_a_reduction_that_needs_another_follows_it(self):
        def step(x, edge, target):
            return x.index_add(0, target, edge * reduced(edge, target)[target])

        found = formulas(self.compare(step, self.x.detach(), self.edge.detach(), self.target))
        self.assertEqual(len(found), 2)

    def test_a_value_that_is_stored_for_a_product_is_a_formula(self):
        def step(edge, weights, target):
            messages = edge.flatten(1) @ weights
            return reduced(messages, target, "amax") * reduced(messages * messages, target)

        for dynamic in (False, True):
            inputs = self.edge, (self.values(16, 16) / 8).detach(), self.target
            found = formulas(self.compare(step, *inputs, dynamic=dynamic))
            self.assertRegex(found[-1], r"in\d\[in\d\].* == .*out0 = t\d+ \+ t\d+$")

    def test_a_stored_value_keeps_its_type_and_its_rule_for_negative_indices(self):
        def step(x, edge, source, target):
            rows = x[source]
            kept = rows > edge, (rows * edge).bfloat16(), ((rows > 0) == (edge > 0)) * rows
            return reduced(edge, target), *kept

        inputs = self.x.detach(), self.edge.detach(), self.source - 3, self.target
        with st.accelerate(always=True) as acceleration:
            found = torch.compile(step, backend=only_passes)(*inputs)
        assert_close(found, step(*inputs))
        self.assertEqual(len(formulas(acceleration)), 4)

    def test_a_tensor_without_axes_promotes_as_in_pytorch(self):
        def step(x, limit, source, target):
            tenth = torch.full((), 0.1, dtype=torch.float64, device=self.device)
            above, scaled = x[source] > limit, (x > 0)[source] * tenth
            return above, scaled, reduced(torch.where(above, 0, x[source]), target)

        x = torch.full_like(self.x, 0.1)
        inputs = x, x.new_tensor(0.1, dtype=torch.float64), self.source, self.target
        with st.accelerate(always=True):
            above, scaled, total = torch.compile(step, backend=only_passes)(*inputs)
        self.assertFalse(above.any())
        self.assertEqual(scaled.unique().tolist(), [0.1])
        assert_close(total, step(*inputs)[2])

    def test_more_axes_than_a_formula_takes_stay_with_inductor(self):
        def step(x, source, target):
            return reduced(x[source] * 2, target)

        inputs = self.values(NODES, *[2] * 8), self.source, self.target
        self.assertFalse(formulas(self.compare(step, *inputs)))

    def test_a_stored_value_that_may_win_keeps_the_bits_of_inductor(self):
        def step(x, edge, source, target):
            messages = x[source] * edge + 1
            return reduced(messages, target, "amax"), messages

        inputs = self.x.detach(), self.edge.detach(), self.source, self.target
        with st.accelerate(always=True) as acceleration:
            torch.compile(step, backend=only_passes)(*inputs)
        self.assertEqual(formulas(acceleration), ["out0 = max(in0, by=in1)"])

    def test_an_embedding_with_padding(self):
        if torch.__version__ >= "2.16":
            self.skipTest("this PyTorch masks the gradient's scatter, which stays with Inductor")

        def step(table, ids):
            return torch.nn.functional.embedding(ids, table, padding_idx=2)[:, 0]

        for shape in ((8, 5), (EDGES, 1)):
            self.assertTrue(
                formulas(self.compare(step, self.values(9, 4), self.source.view(shape)))
            )

    def test_the_backward_graph_repeats_a_gather_instead_of_keeping_it(self):
        def step(x, weights, source, target):
            return reduced(x[source] * weights.softmax(0)[..., None], target)

        saved = []
        hooks = torch.autograd.graph.saved_tensors_hooks(
            lambda t: saved.append(t) or t, lambda t: t
        )
        with st.accelerate(always=True):
            compiled = torch.compile(step, backend=only_passes)
            inputs = self.x, self.values(EDGES, 2), self.source, self.target
            with hooks:
                compiled(*inputs)
        self.assertLess(max(tensor.numel() for tensor in saved), self.edge.numel())

    def test_a_backward_graph_from_before_the_switch_stays_as_it_was(self):
        loss = torch.compile(lambda x, source: x[source].sum(), backend=only_passes)(
            self.x, self.source
        )
        with st.accelerate(always=True) as acceleration:
            loss.backward()
        self.assertFalse(formulas(acceleration))
        self.assertEqual(self.x.grad.sum(), self.edge.numel())

    def test_a_small_scatter_stays_with_inductor(self):
        acceleration = self.compare(reduced, self.edge, self.target, always=False)
        self.assertFalse(formulas(acceleration))
        self.assertRegex(acceleration.report(), "compiled .* pytorch +too small")

    def test_a_negative_index_of_a_scatter_is_an_error(self):
        with self.assertRaisesRegex(IndexError, "outside"), st.accelerate(always=True):
            torch.compile(reduced, backend=only_passes)(self.edge, self.target - NODES)

    def test_the_callers_own_pass_still_runs(self):
        own = mock.Mock(spec=lambda graph: None)
        with config.patch(post_grad_custom_post_pass=own):
            self.compare(reduced, self.edge.detach(), self.target)
            self.assertIs(config.post_grad_custom_post_pass, own)
        own.assert_called_once()

    def test_inductor_reuses_nothing_across_the_switch(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=folder))
        self.enterContext(config.patch({"compile_threads": 1, "cpp.vec_isa_ok": False}))

        # Inductor leaves this to ATen, so that the test builds no code.
        @torch.compile
        def step(table, index, updates):
            return table.scatter_add_(0, index, updates)

        index, updates = self.target[:, None, None].expand_as(self.edge), self.edge.detach()

        def run():
            found = step(torch.zeros_like(self.x), index, updates)
            assert_close(found, reduced(updates, self.target))

        run()
        with st.accelerate(always=True) as acceleration:
            run()
        run()
        self.assertEqual(
            [acceleration.calls[r] for r in acceleration.calls if "out0" in r.why], [1]
        )


class OnGpu(OnCpu):
    device = "cuda"
