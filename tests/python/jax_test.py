"""strew.jax: formulas and operations under jit, grad, jvp, vmap and shard_map."""

import contextlib
import pickle
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import strew
from tests.python.frameworks_test import load, skip

with contextlib.suppress(ImportError):
    import jax
    import jax.numpy as jnp

    import strew.jax as sj

    jax.config.update("jax_num_cpu_devices", 2)

MESSAGES = "out = sum(tanh(x[source] * edge), by=target, size=len(x))"
TARGET, SOURCE = np.int32([2, 0, 2, 1, 2, 0]), np.int32([3, 1, 0, 1, 2, 2])  # none reaches node 3
OFFSETS = np.array([0, 2, 2, 5])


def plain(x, edge, source=SOURCE, target=TARGET):
    return jnp.zeros_like(x).at[target].add(jnp.tanh(x[source] * edge))


def fused(x, edge, source=SOURCE, target=TARGET):
    return sj.Formula(MESSAGES, outputs="out")(x=x, edge=edge, source=source, target=target)


def squared(function):
    return lambda *arrays: (function(*arrays) ** 2).sum()


def dot(ones, others):
    return sum(np.vdot(one, other) for one, other in zip(ones, others, strict=True))


class Case(unittest.TestCase):
    platform = "cpu"

    def setUp(self):
        load("jax")
        try:
            self.device = jax.devices(self.platform)[0]
        except RuntimeError:
            skip(f"JAX has no {self.platform} device")
        self.enterContext(jax.default_device(self.device))
        self.enterContext(jax.enable_x64(True))
        self.random = np.random.default_rng(0)
        self.x, self.edge, self.w = self.values(4, 2), self.values(6, 2), self.values(6)

    def values(self, *shape):
        return self.random.normal(size=shape)

    def assert_close(self, found, expected, tolerance=1e-9):
        for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
            assert_allclose(one, other, rtol=tolerance, atol=tolerance, strict=True)

    def check_derivatives(self, function, *arrays, order=2):
        """Both modes against central differences, and at order 2 the same of the gradient."""

        def gradient(*arrays):
            return jax.grad(squared(function), range(len(arrays)))(*arrays)

        def both(*arrays):
            return [function(*arrays), *(gradient(*arrays) if order == 2 else ())]

        @jax.jit
        def derive(arrays, steps, seeds):
            found, tangents = jax.jvp(both, arrays, steps)
            return found, tangents, jax.vjp(both, *arrays)[1](seeds)

        steps = tuple(self.values(*array.shape) for array in arrays)
        seeds = [self.values(*result.shape) for result in jax.eval_shape(both, *arrays)]
        (low, *_), (_, tangents, gradients), (high, *_) = (
            derive(tuple(x + h * dx for x, dx in zip(arrays, steps, strict=True)), steps, seeds)
            for h in (-1e-6, 0, 1e-6)
        )
        slopes = [np.subtract(b, a) / 2e-6 for a, b in zip(low, high, strict=True)]
        self.assert_close(tangents, slopes, 1e-6)
        assert_allclose(dot(gradients, steps), dot(tangents, seeds), rtol=1e-9)

    def check_vmap(self, function, arrays, axes):
        def sample(i):
            pairs = zip(arrays, axes, strict=True)
            return [x if axis is None else x.take(i, axis) for x, axis in pairs]

        one = jax.jit(function)
        expected = jax.tree.map(lambda *each: np.stack(each), *(one(*sample(i)) for i in range(3)))
        self.assert_close(jax.jit(jax.vmap(function, axes))(*arrays), expected)


class OnCpu(Case):
    """What depends on the device. It needs few kernels."""

    def test_a_formula_and_its_gradient(self):
        found = fused(self.x, self.edge)
        self.assertEqual(found.devices(), {self.device})
        self.assert_close(found, plain(self.x, self.edge))
        ours, theirs = (jax.jit(jax.grad(squared(f), (0, 1))) for f in (fused, plain))
        self.assert_close(ours(self.x, self.edge), theirs(self.x, self.edge))

    def test_it_keeps_its_place_among_other_work(self):
        """Large enough to need scratch, and for a call on another stream to be caught."""
        x, edge = self.values(500, 16), self.values(20_000, 16)
        source, target = self.random.integers(500, size=(2, len(edge)))

        def layers(step):
            def layer(x, _):
                return jnp.sin(step(x, edge, source, target)) / 9, None

            return jax.jit(lambda x: jax.lax.scan(layer, x, length=4)[0])(x)

        self.assert_close(layers(fused), layers(plain))

    def test_an_operation_and_its_gradient(self):
        def ours(x, edge):
            return sj.scatter(x, TARGET, sj.gather(x, SOURCE) * edge, reduce="max")

        def theirs(x, edge):
            return x.at[TARGET].max(x[SOURCE] * edge)

        found, expected = (jax.jit(jax.value_and_grad(squared(f), (0, 1))) for f in (ours, theirs))
        self.assert_close(found(self.x, self.edge), expected(self.x, self.edge))

    def test_no_array_changes(self):
        step = sj.Formula("y[target] += x[source]", outputs="y")
        x, expected = jnp.array(self.x), self.x.copy()
        np.add.at(expected, TARGET, self.x[SOURCE])

        def twice(x):  # of the sum, XLA holds the only copy
            return step(y=(own := x + 1), x=own, source=SOURCE, target=TARGET)

        self.assert_close(step(y=x, x=x, source=SOURCE, target=TARGET), expected)
        self.assert_close(jax.jit(twice)(self.x - 1), expected)
        assert_array_equal(x, self.x)

    def test_bf16_without_x64(self):
        with jax.enable_x64(False):
            x, edge = (jnp.asarray(array, jnp.bfloat16) for array in (self.x, self.edge))
            found = jax.jit(fused)(x, edge)
            self.assertEqual(found.dtype, jnp.bfloat16)
            expected = plain(x.astype("float32"), edge.astype("float32"))
            self.assert_close(found.astype("float32"), expected, 2**-8)

    def test_a_bad_index(self):
        lookup = jax.jit(lambda x, index: sj.gather(x, index, label="tokens"))
        kind = jax.errors.JaxRuntimeError if self.platform == "cpu" else IndexError
        with self.assertRaisesRegex(kind, r"tokens: gather: index\[0\] = 4 is outside"):
            lookup(self.x, SOURCE + 1).block_until_ready()
            strew.check()
        assert_array_equal(lookup(self.x, SOURCE), self.x[SOURCE])
        strew.check()

    def test_settings_reach_a_compiled_function(self):
        total = jax.jit(lambda edge: sj.scatter(None, TARGET, edge, shape=(4, 2), reduce="sum"))
        expected = total(self.edge).block_until_ready()
        manifest = Path(self.enterContext(tempfile.TemporaryDirectory()), "manifest")
        self.addCleanup(strew.configure, manifest_file="")
        strew.configure(manifest_file=str(manifest))
        self.assert_close(total(self.edge), expected)
        self.assertRegex(manifest.read_text(), r"scatter out=f64\[4,2\]")

    def test_threads_share_one_plan(self):
        step, xs = jax.jit(fused), [self.x * i for i in range(32)]

        def run(x):
            with jax.default_device(self.device), jax.enable_x64(True):
                return np.asarray(step(x, self.edge))

        run(self.x)
        plans = strew.counters()["plans"]
        with ThreadPoolExecutor(4) as pool:
            found = [*pool.map(run, xs)]
        self.assertEqual(strew.counters()["plans"], plans)
        self.assert_close(np.stack(found), jax.vmap(plain, (0, None))(np.stack(xs), self.edge))


class OnGpu(OnCpu):
    platform = "cuda"


class Formulas(Case):
    def test_derivatives(self):
        texts = [
            """score = sum(x[source] * x[target], axis=1)  # "attention"
               out = sum(softmax(score, by=target)[:, None] * edge, by=target, size=n)""",
            "x[target] *= edge; out = x * rate",
            "out = sum(tables[source % 2, target] ** 2, axis=0)",
        ]
        for text in texts:

            def step(x, edge, text=text):
                given = dict(source=SOURCE, target=TARGET, n=5, rate=-0.5, tables=[x, edge])
                return sj.Formula(text, outputs="out")(x=x, edge=edge, **given)

            with self.subTest(text):
                self.check_derivatives(step, self.x, self.edge)

    def test_a_hessian(self):
        ours, theirs = (jax.jit(jax.hessian(squared(f))) for f in (fused, plain))
        self.assert_close(ours(self.x, self.edge), theirs(self.x, self.edge))

    def test_a_batch_of_tangents_can_be_transposed(self):
        def pulled(step):
            pushed = jax.vmap(jax.linearize(lambda x: step(x, self.edge), self.x)[1])
            return jax.linear_transpose(pushed, seeds)(seeds)

        seeds = self.values(3, 4, 2)
        self.assert_close(jax.jit(lambda: pulled(fused))(), jax.jit(lambda: pulled(plain))())

    def test_vmap_is_one_call_unless_an_index_varies(self):
        xs, targets = self.values(4, 3, 2), self.random.integers(4, size=(3, 6))
        self.check_vmap(jax.grad(squared(fused), (0, 1)), [xs, self.edge], (1, None))
        self.check_vmap(fused, [xs, self.edge, SOURCE, targets], (1, None, None, 0))
        self.assertNotIn("scan", str(jax.make_jaxpr(jax.vmap(fused, (1, None)))(xs, self.edge)))

    def test_a_gradient_is_one_call(self):
        gradient = jax.jit(jax.grad(lambda x, edge: fused(x, edge).sum(), (0, 1)))
        self.assertEqual(gradient.lower(self.x, self.edge).as_text().count("@strew("), 1)

    def test_outputs_of_several_types(self):
        step = sj.Formula("at = argmax(w, by=i, size=4); top = max(w, by=i)", outputs=["top", "at"])

        def total(w):
            top, at = step(w=w, i=TARGET)
            return top.sum(), at

        with jax.enable_x64(False):
            gradient, at = jax.jit(jax.grad(total, has_aux=True))(np.arange(6.0))
        assert_array_equal(at, np.int32([5, 3, 4, -1]), strict=True)
        assert_array_equal(gradient, np.float32([0, 0, 0, 1, 1, 1]), strict=True)

    def test_a_bound_output_gives_shape_and_type(self):
        step = sj.Formula("out = sum(w, by=i)", outputs="out")
        found = step(out=np.full(5, np.nan, np.float16), w=np.ones(6), i=TARGET)
        assert_array_equal(found, np.float16([2, 1, 3, 0, 0]), strict=True)

    def test_a_traced_number_keeps_the_type(self):
        def scaled(rate):
            return sj.Formula("y = rate * x", outputs="y")(x=np.float16([1, 2]), rate=rate)

        assert_array_equal(jax.jit(scaled)(0.5), np.float16([0.5, 1]), strict=True)
        self.assertEqual(jax.jit(jax.grad(lambda rate: scaled(rate).sum()))(0.5), 3)

    def test_shard_map(self):
        def sharded(x, edge):
            def part(*arrays):
                return jax.lax.psum(fused(*arrays), "edges")

            mesh, split = jax.sharding.Mesh(jax.devices("cpu"), "edges"), jax.P("edges")
            specs = dict(in_specs=(jax.P(), split, split, split), out_specs=jax.P())
            return jax.shard_map(part, mesh=mesh, **specs)(x, edge, SOURCE, TARGET)

        ours, theirs = (jax.jit(jax.grad(squared(f), (0, 1))) for f in (sharded, plain))
        self.assert_close(ours(self.x, self.edge), theirs(self.x, self.edge))

    def test_an_operand_that_is_sharded_explicitly(self):
        ours, theirs = (jax.jit(jax.grad(squared(f), (0, 1))) for f in (fused, plain))
        with jax.set_mesh(jax.make_mesh((2,), ("edges",), devices=jax.devices("cpu"))):
            found = ours(self.x, jax.device_put(self.edge, jax.P("edges")))
        self.assertEqual(found[1].sharding.spec[0], "edges")
        self.assert_close(found, theirs(self.x, self.edge))

    def test_a_pickle_keeps_the_options(self):
        step = pickle.loads(pickle.dumps(sj.Formula("y = x[i]", outputs="y", bounds="clamp")))
        assert_array_equal(step(x=self.w, i=np.array([9])), self.w[5:])

    def test_mistakes_are_raised_as_it_is_traced(self):
        for kind, message, edge, target in [
            (ValueError, "do not broadcast", self.w, TARGET),
            (ValueError, "target", self.edge, None),
            (ValueError, "edge is a list of no tables", [], TARGET),
            (TypeError, "edge must be an array", "edge", TARGET),
            (TypeError, "pass their index", self.edge, strew.Groups(TARGET, 4)),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                jax.eval_shape(lambda e=edge, t=target: fused(self.x, e, SOURCE, t))


class Operations(Case):
    def calls(self):
        """Each is a function of the package and of its float operands."""
        x, edge, w = self.x, self.edge, self.w
        cells, table = np.stack([TARGET, SOURCE % 2], 1), dict(shape=(4, 2))
        through, pairs = dict(source_index=SOURCE, source_padding=0), TARGET.reshape(3, 2)
        return [
            (lambda s, x: s.gather(x, SOURCE + 1, -2, bounds="skip", fill=-2.5), x),
            (lambda s, x: s.gather_elements(x, cells[:4] % 2, -1), x),
            (lambda s, x: s.gather_nd(x, cells), x),
            (lambda s, x, e: s.scatter(x, TARGET, e, reduce="mean", padding=1), x, edge),
            (lambda s, x, e: s.scatter_elements(x, cells[:5], e, reduce="min"), x, edge),
            (lambda s, w: s.scatter_nd(None, cells, w, fill=3, **table), w),
            (lambda s, e, w: s.scatter(None, TARGET, e, weights=w, reduce="sum", **table), edge, w),
            (lambda s, x, w: s.scatter(x, TARGET, x, weights=w, reduce="max", **through), x, w),
            (lambda s, e: s.softmax(e, pairs, -1, destinations=4), edge.reshape(2, 3, 2)),
            (lambda s, e: s.log_softmax(e, offsets=OFFSETS), edge),
            (lambda s, e: s.logsumexp(e, TARGET, 1, destinations=4, padding=1, fill=1), edge.T),
        ]  # fmt: skip

    def test_results_are_those_of_the_plain_calls(self):
        for number, (call, *arrays) in enumerate(self.calls()):
            with self.subTest(number):
                self.assert_close(call(sj, *arrays), call(strew, *arrays))

    def test_derivatives(self):
        for number, (call, *arrays) in enumerate(self.calls()):
            with self.subTest(number):
                self.check_derivatives(lambda *arrays, call=call: call(sj, *arrays), *arrays)

    def test_vmap_of_values_and_gradients(self):
        for number in 0, 4, 5, 6, 8:
            call, first, *rest = self.calls()[number]
            step = jax.value_and_grad(squared(lambda *arrays, call=call: call(sj, *arrays)))
            with self.subTest(number):
                firsts = self.values(3, *first.shape)
                self.check_vmap(step, [firsts, *rest], (0, *(None for _ in rest)))

    def test_vmap_of_an_index(self):
        self.check_vmap(sj.gather, [self.x, self.random.integers(4, size=(5, 3))], (None, 1))

    def test_a_product_has_only_first_derivatives(self):
        def product(edge):
            return sj.scatter(self.x, TARGET, edge, reduce="prod")

        self.edge[0] = 0
        self.check_derivatives(product, self.edge, order=1)
        for outer in jax.jacfwd, jax.jacrev:
            for inner in jax.jacfwd, jax.jacrev:
                with self.assertRaisesRegex(NotImplementedError, "no second derivative"):
                    jax.eval_shape(outer(inner(product)), self.edge)

    def test_ties_share_a_gradient(self):
        top = jax.grad(lambda w: sj.scatter(None, TARGET, w, shape=4, reduce="max").sum())
        assert_allclose(jax.jit(top)(np.ones(6)), [1 / 3, 1 / 2, 1 / 3, 1, 1 / 3, 1 / 2])

    def test_other_types(self):
        narrow = jax.jit(lambda w: sj.gather(w, np.int8([1]), dtype=jnp.bfloat16))
        self.assertEqual(narrow(np.float32([1, 257])).tolist(), [256])
        found = sj.gather(np.complex64([1]), np.array([0, 1]), bounds="skip", fill=1 - 2j)
        assert_array_equal(found, np.complex64([1, 1 - 2j]), strict=True)
        self.assertEqual(sj.gather(self.x, SOURCE[:0]).shape, (0, 2))

    def test_mistakes_are_raised_as_it_is_traced(self):
        x, edge = self.x, self.edge
        for kind, message, call in [
            (TypeError, "no parameter 'out'", lambda: sj.gather(x, SOURCE, out=edge)),
            (TypeError, "axis: ", lambda: sj.gather(x, SOURCE, 0.5)),
            (TypeError, "needs data, or else a shape", lambda: sj.scatter(None, TARGET, edge)),
            (TypeError, "needs an index", lambda: sj.softmax(edge)),
            (TypeError, "needs destinations", lambda: sj.softmax(edge, TARGET)),
            (ValueError, "not one of", lambda: sj.scatter(x, TARGET, edge, reduce="add")),
            (ValueError, "pool: scatter: ", lambda: sj.scatter(x, TARGET, x, label="pool")),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                jax.eval_shape(call)
        symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), float)
        self.assertRaisesRegex(TypeError, "symbolic", jax.eval_shape, sj.gather, symbolic, SOURCE)


class Package(unittest.TestCase):
    def test_strew_alone_imports_no_framework(self):
        program = "import strew, sys; print(*{'jax', 'numpy', 'torch'} & {*sys.modules})"
        folder = Path(strew.__file__).parent.parent
        printed = subprocess.check_output([sys.executable, "-Bc", program], cwd=folder, text=True)
        self.assertEqual(printed.split(), [])
