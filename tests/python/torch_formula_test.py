"""strew.torch.Formula: derivatives of any order, torch.func, and tracers."""

import contextlib
import io
import pickle
import re
import tempfile
import unittest
import weakref
from unittest import mock

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch.autograd import gradcheck, gradgradcheck
    from torch.func import grad, hessian, jacfwd, jacrev, vmap
    from torch.testing import assert_close
    from torch.utils._python_dispatch import TorchDispatchMode

    from strew.torch import Formula, propagate
    from strew.torch._formula_arguments import flattened

    class Texts(TorchDispatchMode):
        """Those of the formulas that run."""

        def __init__(self):
            super().__init__()
            self.texts = []

        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator is torch.ops.strew.formula.default:
                self.texts.append(args[0])
            return operator(*args, **kwargs or {})


MESSAGES = "out = sum(tanh(x[source] * edge), by=target, size=len(x))"
FEWEST_SHARED = "strew.torch._formula_operator._FEWEST_SHARED"
TARGET, SOURCE = [2, 0, 2, 1, 2, 0], [3, 1, 0, 1, 2, 2]  # no edge reaches node 3

# Each has x[4, 2], edge[6, 2] and w[6] for floats, and gives `out`.
STEPS = {
    "attention": """score = sum(x[source] * x[target], axis=1)
                    out = sum(softmax(score, by=target)[:, None] * edge, by=target, size=4)""",
    "statistics": """out = std(edge, by=target, size=5) + min(edge, by=target)
                     out *= mean(edge, by=target)
                     out += logsumexp(edge * w[:, None], by=target) + prod(edge, by=target)""",
    "an edge that ties with itself": "out = max(x[source // 2] ** 3, by=target, size=4)",
    "offsets": "out = var(log_softmax(edge, offsets=offsets), offsets=offsets, ddof=1)",
    "left out": """kept = (edge > 0) & (source != 1)[:, None]
                   out = mean(log(edge) * x[source * 9 % 5], axis=0, where=kept)""",
    "skipped": "out = sum(sigmoid(x[source + 1]) * w[:, None], by=target - 1, size=2)",
    "in place": "x[target] *= edge; x[source, 1] = w * x[target, 0]; out = x",
    "distinct rows": "u = unique(target); out = x[u] * mean(edge, by=target, size=4)[u]",
    "a list": "out = sum(tables[source % 2, target] ** 2, axis=0)",
}  # fmt: skip


def plain(x, edge, source, target):
    return torch.zeros_like(x).index_add(0, target, (x[source] * edge).tanh())


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("torch") if self.device == "cpu" else load_torch_with_gpu()
        torch.manual_seed(0)
        torch.compiler.reset()
        self.x, self.edge, self.w = (self.values(*shape) for shape in [(4, 2), (6, 2), (6,)])
        self.source, self.target = self.index(SOURCE), self.index(TARGET)
        self.formula = Formula(MESSAGES, outputs="out")

    def values(self, *shape):
        return torch.randn(shape, dtype=torch.float64, device=self.device, requires_grad=True)

    def index(self, values):
        return torch.tensor(values, device=self.device)

    def step(self, x, edge, source=None, target=None):
        source, target = (self.source, self.target) if source is None else (source, target)
        return self.formula(x=x, edge=edge, source=source, target=target)

    def plain(self, x, edge):
        return plain(x, edge, self.source, self.target)

    def test_first_and_second_derivatives_match_differences(self):
        checks = {"fast_mode": True, "nondet_tol": 1e-12, "check_batched_grad": True}
        for name, text in STEPS.items():
            options = {"bounds": "skip", "no_negative": True} if name == "skipped" else {}
            formula = Formula(text, outputs="out", **options)

            def step(x, edge, w, formula=formula):
                return formula(
                    x=x, edge=edge, w=w, source=self.source, target=self.target,
                    offsets=self.index([1, 4, 4, 6]), tables=[x * 1, edge * 1],
                )  # fmt: skip

            with self.subTest(name):
                floats = self.x, self.edge, self.w
                self.assertTrue(gradcheck(step, floats, check_forward_ad=True, **checks))
                self.assertTrue(gradgradcheck(step, floats, check_fwd_over_rev=True, **checks))

    def test_second_derivatives_of_a_product_are_right_at_zeros(self):
        formula = Formula("out = prod(x, by=i, size=4)", outputs="out")
        x = self.index([0.0, 2, 0, 0, 3, 0, 0, 0]).double().requires_grad_()
        i = self.index([0, 0, 1, 1, 1, 2, 2, 2])
        self.assertTrue(gradgradcheck(lambda x: formula(x=x, i=i), x, nondet_tol=1e-12))

    def test_transforms_nest(self):
        for transform in (jacrev, jacfwd, lambda f: hessian(lambda x: f(x).sin().sum())):
            assert_close(
                *(
                    transform(lambda x, f=f: f(x, self.edge))(self.x)
                    for f in (self.step, self.plain)
                )
            )
        third = [
            grad(lambda x, f=f: hessian(lambda y: f(y, self.edge).sum())(x).square().sum())(self.x)
            for f in (self.step, self.plain)
        ]
        assert_close(*third)

    def test_vmap_is_one_call_unless_the_indices_differ(self):
        edges, targets = self.values(6, 5, 2), self.index([TARGET, SOURCE])
        with Texts() as ran:
            found = vmap(self.step, (None, 1))(self.x, edges)
        self.assertEqual(len(ran.texts), 1)
        assert_close(found, vmap(self.plain, (None, 1))(self.x, edges))
        found = vmap(self.step, (None, None, None, 0))(self.x, self.edge, self.source, targets)
        assert_close(found[1], plain(self.x, self.edge, self.source, self.source))
        found = vmap(self.step, (None, None, None, 0))(self.x, self.edge, self.source, targets[:0])
        self.assertEqual(found.shape, (0, 4, 2))

    def test_no_tensor_changes(self):
        formula = Formula(
            "x[target] += edge; out = max(x[source], by=target)", outputs=["x", "out"]
        )
        before, like = (
            self.x.clone(),
            torch.full((3, 2), 7, dtype=torch.float16, device=self.device),
        )
        x, out = formula(x=self.x, edge=self.edge, source=self.source, target=self.target, out=like)
        assert_close(self.x, before)
        assert_close(x, before.index_add(0, self.target, self.edge))
        self.assertEqual((out.dtype, out.shape, like.unique().tolist()), (like.dtype, (3, 2), [7]))
        out.relu_().sum().backward()

    def test_an_input_that_the_gradient_only_measures_is_not_kept(self):
        messages = self.edge * 2
        out = Formula("out = mean(m, by=i, size=4)", outputs="out")(m=messages, i=self.target)
        kept = weakref.ref(messages)
        del messages
        self.assertIsNone(kept())
        out.sum().backward()
        assert_close(self.edge.grad[:, 0], 2 / self.index([3, 2, 3, 1, 3, 2]).double())

    def test_groups_serve_both_passes(self):
        source, target = strew.Groups(self.source, 4), strew.Groups(self.target, 4)
        out = self.step(self.x, self.edge, source, target)
        wanted = torch.autograd.grad(self.plain(self.x, self.edge).sum(), self.x)
        assert_close(torch.autograd.grad(out.sum(), self.x, retain_graph=True), wanted)
        target.rebuild(self.source)
        self.assertRaisesRegex(RuntimeError, "rebuilt", out.sum().backward)

    def test_derived_gradients_agree_with_those_of_the_operations(self):
        x, w = self.values(5, 70), self.values(400)
        source, target = torch.randint(5, (2, 400), device=self.device)
        for reduce in ("sum", "mean", "min", "max", "prod"):
            text = f"out = {reduce}(x[source] * w[:, None], by=target, size=len(x))"
            derived = Formula(text, outputs="out")(x=x, w=w, source=source, target=target)
            called = propagate(x, source, target, w, reduce=reduce)
            pairs = [torch.autograd.grad(out, (x, w), x.detach()) for out in (derived, called)]
            with self.subTest(reduce):
                assert_close(*pairs, rtol=1e-9, atol=0)

    def test_results_have_the_inputs_type_under_autocast_too(self):
        layer = torch.nn.Linear(2, 2, device=self.device)
        with torch.autocast(self.device, torch.bfloat16):
            x, edge = layer(self.x.float()), layer(self.edge.float())
            out, mixed = self.step(x, edge), self.step(x, edge.float())
            wide = Formula("out = f32(x * 2)", outputs="out")(x=x)
        self.assertEqual(
            [t.dtype for t in (out, mixed, wide)], [torch.bfloat16, torch.float32, torch.float32]
        )
        assert_close(out, self.plain(x.float(), edge.float()).bfloat16())
        out.sum().backward()
        self.assertEqual(layer.weight.grad.dtype, torch.float32)

    def test_one_compiled_graph_serves_all_sizes(self):
        graphs = []

        def backend(graph, inputs):
            graphs.append(graph)
            return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

        pool = Formula("out = sum(x, offsets=o) * n", outputs="out")

        def both(x, edge, source, target):
            return pool(x=self.step(x, edge, source, target), o=target.sort().values, n=len(x))

        compiled = torch.compile(both, fullgraph=True, dynamic=True, backend=backend)
        for nodes, edges in (5, 9), (11, 7):
            floats = self.values(nodes, 3), self.values(edges, 3)
            indices = torch.randint(nodes, (2, edges), device=self.device).unbind()
            found, wanted = compiled(*floats, *indices), both(*floats, *indices)
            assert_close(found, wanted)
            assert_close(
                *(torch.autograd.grad(out.square().sum(), floats) for out in (found, wanted))
            )
        self.assertEqual(len(graphs), 1)

    def test_a_compiled_graph_is_not_reused_where_a_size_changes_the_text_or_the_shape(self):
        x = self.values(4, 4, 4)
        for text, sizes in [
            ("out = sum(x[1:n] * x[0], axis=0)", (2, 4)),
            ("out = softmax(x, axis=n) * x", (1, 0)),
            ("out = sum(x, by=arange(4) // 4, size=(n + 3) // 4)", (9, 21)),
        ]:
            formula = Formula(text, outputs="out")

            def step(x, n, formula=formula):
                out = formula(x=x, n=n)
                return out.sum() / len(out)

            torch.compiler.reset()
            compiled = torch.compile(step, fullgraph=True, dynamic=True, backend="aot_eager")
            for n in (2, *sizes):
                assert_close(*(torch.autograd.grad(f(x, n), x) for f in (compiled, step)), msg=text)

    def test_an_exported_module_holds_the_text(self):
        step = self.step

        class Layer(torch.nn.Module):
            def forward(self, x, edge, source, target):
                return step(x, edge, source, target)

        nodes, edges, file = torch.export.Dim("nodes"), torch.export.Dim("edges"), io.BytesIO()
        examples = self.x, self.edge, self.source, self.target
        shapes = [{0: nodes}, {0: edges}, {0: edges}, {0: edges}]
        torch.export.save(torch.export.export(Layer(), examples, dynamic_shapes=shapes), file)
        others = self.values(9, 2), self.edge[:5], self.source[:5], self.target[:5]
        assert_close(
            torch.export.load(io.BytesIO(file.getvalue())).module()(*others), plain(*others)
        )

    def test_a_step_hands_its_sorts_to_its_gradient(self):
        self.enterContext(mock.patch(FEWEST_SHARED, 5))
        one_way = "out = max(x[source] * edge, by=target, size=len(x), where=target[:, None] < 99)"
        both_ways = f"{one_way}\nout += logsumexp(x[target] * edge, by=source, size=len(x))"
        for text, shared in (one_way, ["target"]), (both_ways, ["source", "target"]):
            self.formula = Formula(text, outputs="out")
            compiled = torch.compile(self.step, fullgraph=True, dynamic=True, backend="aot_eager")
            for nodes, edges in (5, 9), (11, 7):
                floats = self.values(nodes, 8), self.values(edges, 8)
                indices = torch.randint(nodes, (2, edges), device=self.device).unbind()
                wanted = grad(lambda *all: self.step(*all).sum(), (0, 1))(*floats, *indices)
                with Texts() as ran:
                    found = torch.autograd.grad(self.step(*floats, *indices).sum(), floats)
                self.assertEqual(
                    [re.findall(r"sort\(by=(?:optional\()?(\w+)", text) for text in ran.texts],
                    [shared, shared],
                )
                assert_close(found, wanted)
                with torch._dynamo.config.patch(error_on_recompile=nodes > 5):
                    assert_close(
                        torch.autograd.grad(compiled(*floats, *indices).sum(), floats), wanted
                    )
            checks = {"fast_mode": True, "nondet_tol": 1e-12, "check_batched_grad": True}
            for check in gradcheck, gradgradcheck:
                self.assertTrue(check(self.step, (*floats, *indices), **checks))
            with Texts() as ran, torch.no_grad():
                self.step(*floats, *indices)
            self.assertEqual(ran.texts, [repr(text)])
            torch.compiler.reset()

    def test_a_sort_that_cannot_be_handed_on_is_made_again(self):
        self.enterContext(mock.patch(FEWEST_SHARED, 5))
        for text in [
            "out = max(edge * 2, by=both[1], size=4)",
            "sort_of_target = edge * 2; out = max(sort_of_target, by=target, size=4)",
            "out = max(edge * 2, by=target, size=4); target = 0",
        ]:
            formula, edge = Formula(text, outputs="out"), self.values(6, 8)
            indices = {"target": self.target, "both": torch.stack([self.source, self.target])}

            def step(edge, formula=formula, indices=indices):
                return formula(edge=edge, **indices).sum()

            assert_close(torch.autograd.grad(step(edge), edge)[0], grad(step)(edge))

        self.formula = Formula("out = max(edge * 2, by=target, size=len(x))", outputs="out")
        compiled = torch.compile(self.step, fullgraph=True, dynamic=True, backend="aot_eager")
        for rows, columns in (3, 5), (6, 7):  # the sort's length is not linear in these
            edge, target = self.values(rows, columns, 8), self.index([[1] * columns] * rows)
            with torch._dynamo.config.patch(error_on_recompile=rows > 3):
                compiled(self.x, edge, self.source, target).sum().backward()
            self.assertEqual(edge.grad.sum(), 16)

    def test_inductor_compiles_arithmetic_around_a_text_of_several_lines(self):
        self.formula = Formula(f'# it\'s """ \\ )\r\n{MESSAGES}\nout *= 2', outputs="out")

        def loss(x, edge):
            return self.step(x * 2, edge.sin()).square().sum()

        floats = self.x, self.edge
        with Texts() as ran:
            wanted = torch.autograd.grad(loss(*floats), floats)
        self.assertEqual([len(text.splitlines()) for text in ran.texts], [1, 1])
        assert_close(
            torch.autograd.grad(torch.compile(loss, fullgraph=True)(*floats), floats), wanted
        )

    def test_opcheck(self):
        layout, *lists = flattened(
            dict(x=self.x, edge=self.edge, source=self.source, target=self.target)
        )
        torch.library.opcheck(
            torch.ops.strew.formula.default,
            (repr(MESSAGES), self.formula._options, "out", layout, *lists),
        )

    def test_mistakes_are_named(self):
        self.assertRaisesRegex(ValueError, "never assigns", Formula, MESSAGES, outputs="x")
        self.assertRaisesRegex(ValueError, "at least one", Formula, MESSAGES, outputs=[])
        self.assertRaisesRegex(TypeError, "edge is a str", self.step, self.x, "edge")
        self.assertRaisesRegex(ValueError, "do not broadcast", self.step, self.x, self.w)
        changing = Formula("h = x * x; h = h > 3", outputs="h")
        self.assertRaisesRegex(ValueError, "changes its shape or type", changing, x=self.x)
        self.assertRaisesRegex(TypeError, "bound to a tensor", self.formula, x=1)
        self.assertRaisesRegex(ValueError, "no tables", self.step, self.x, [])

    def test_it_can_be_pickled(self):
        self.formula = pickle.loads(pickle.dumps(self.formula))
        assert_close(self.step(self.x, self.edge), self.plain(self.x, self.edge))

    def test_a_plain_formula_derives_its_gradient(self):
        x, edge, formula = (
            self.x.detach(),
            self.edge.detach(),
            strew.Formula(f"{MESSAGES}; n = count(by=target)", outputs=["out", "n"]),
        )
        bindings = dict(x=x, edge=edge, source=self.source, target=self.target)
        found = formula.derive(bindings, inputs=["edge", "x"])(**bindings, grad_out=x)
        assert_close(
            found, torch.autograd.grad(self.plain(self.x, self.edge), (self.edge, self.x), x)
        )

    def test_the_example_learns_which_nodes_are_linked(self):
        example = load("examples.attention_layer")
        communities = torch.randint(8, (600, 1)) * 10 + torch.randint(10, (600, 2))
        with tempfile.NamedTemporaryFile("w", encoding="utf-8-sig", newline="\r\n") as file:
            print(
                "# from to",
                *(f"{a}\t{b}" for a, b in communities.tolist()),
                sep="\n",
                file=file,
                flush=True,
            )
            with contextlib.redirect_stdout(io.StringIO()):
                self.assertGreater(
                    example.train(example.read_edges(file.name).to(self.device), 30), 0.8
                )


class OnGpu(OnCpu):
    device = "cuda"
