"""strew.Formula: how bindings, outputs, options and errors cross between Python and the library."""

import copy
import pickle
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

MESSAGES = "out = sum(relu(x[source] - 2), by=target)"


class OnNumpy(unittest.TestCase):
    def array(self, values, dtype=None):
        return np.array(values, dtype)

    def setUp(self):
        self.addCleanup(strew.check)
        self.x = self.array([[1, 2], [3, 4], [5, 6]], "float32")
        self.ids = self.array([2, 0, 2], "int64")
        self.out = self.array([[9, 9]] * 3, "float32")
        self.graph = dict(x=self.x, source=self.array([1, 1, 2], "int32"), target=self.ids)

    def evaluate(self, expression, options=None, **bindings):
        return strew.Formula(f"y = {expression}", outputs=["y"], **options or {})(**bindings)

    def test_bound_tensors_are_written(self):
        self.assertIsNone(strew.Formula(MESSAGES)(out=self.out, **self.graph))
        self.assertEqual(self.out.tolist(), [[1, 2], [0, 0], [4, 6]])

    def test_a_view_is_updated_in_place(self):
        strew.Formula("t[ids] += v")(t=self.out[:, 1], ids=self.ids, v=self.x[:, 0])
        self.assertEqual(self.out.tolist(), [[9, 12], [9, 9], [9, 15]])

    def test_outputs_are_made_in_the_order_asked_for(self):
        text = "rows = x[ids]; n = count(by=ids, size=4); seen = n > 0; top = max(x[0], axis=0)"
        formula = strew.Formula(text, outputs=["seen", "rows", "top", "n"])
        expected = [
            self.array([True, False, True, False], "bool"),
            self.array([[5, 6], [1, 2], [5, 6]], "float32"),
            self.array(2, "float32"),
            self.array([1, 0, 2, 0], "int64"),
        ]
        results = formula(x=self.x, ids=self.ids)
        self.assertIsInstance(results, tuple)
        for found, wanted in zip(results, expected, strict=True):
            self.assertEqual((type(found), found.dtype), (type(wanted), wanted.dtype))
            self.assertEqual(found.tolist(), wanted.tolist())

    def test_a_cast_decides_an_outputs_type(self):
        for cast, dtype in [("u8", "uint8"), ("i16", "int16"), ("f16", "float16")]:
            found = self.evaluate(f"{cast}(x[0])", x=self.x)
            self.assertEqual((found.dtype, found.tolist()), (self.array(0, dtype).dtype, [1, 2]))

    def test_an_output_that_is_passed_is_used(self):
        formula = strew.Formula("out = x[ids]", outputs="out")
        self.assertIs(formula(out=self.out, x=self.x, ids=self.ids), self.out)
        self.assertEqual(self.out.tolist(), formula(out=None, x=self.x, ids=self.ids).tolist())

    def test_numbers(self):
        formula = strew.Formula("y = ids * k", outputs=["y"])
        for k in (3, 2**60 + 1, 0.5, True, np.int8(-3), np.float32(0.25), np.True_):
            plain = k.item() if isinstance(k, np.generic) else k
            expected = [2 * plain, 0 * plain, 2 * plain]
            self.assertEqual(repr(formula(ids=self.ids, k=k).tolist()), repr(expected))
        self.assertRaisesRegex(OverflowError, "^k: ", formula, ids=self.ids, k=2**64)
        self.assertRaisesRegex(ValueError, r"\bk\b", formula, ids=self.ids, k=1j)

    def test_groups(self):
        groups = strew.Groups(self.ids, 3)
        strew.Formula(MESSAGES)(out=self.out, **self.graph | {"target": groups})
        self.assertEqual(self.out.tolist(), [[1, 2], [0, 0], [4, 6]])
        counts = self.evaluate("count(by=g)", g=groups)
        self.assertEqual((type(counts), counts.tolist()), (type(self.ids), [1, 0, 2]))

    def test_tables(self):
        tables, which = [self.x, self.out[:1]], self.array([0, 1, 0], "int64")
        for given in (tables, tuple(tables)):
            found = self.evaluate("t[which, ids]", t=given, which=which, ids=self.ids)
            self.assertEqual(found.tolist(), [[5, 6], [9, 9], [5, 6]])
        for given, error in [([], ValueError), ([self.x, 1], TypeError)]:
            with self.assertRaisesRegex(error, "^t "):
                self.evaluate("t[which, ids]", t=given, which=which, ids=self.ids)

    def test_index_rules(self):
        for options, ids, expected in [
            ({"bounds": "skip"}, [3, 1], [0, 3]),
            ({"bounds": "clamp"}, [7, 1], [5, 3]),
            ({"bounds": "wrap"}, [3, 1], [1, 3]),
            ({"padding": 2}, [2, 1], [0, 3]),
            ({"index_base": 1}, [3, 1], [5, 1]),
            ({"no_negative": True, "bounds": "skip"}, [-1, 1], [0, 3]),
        ]:
            with self.subTest(**options):
                found = self.evaluate("x[i]", options, x=self.x[:, 0], i=self.array(ids, "int64"))
                self.assertEqual(found.tolist(), expected)

    def test_promises(self):
        ids, options = self.array([0, 1, 3], "int64"), dict(sorted=True, deterministic=True)
        found = self.evaluate("sum(x, by=ids, size=4)", options, x=self.x[:, 0], ids=ids)
        self.assertEqual(found.tolist(), [1, 3, 0, 5])
        strew.Formula("t[ids] += 1", unique=True)(t=found, ids=ids)
        self.assertEqual(found.tolist(), [2, 4, 0, 6])

    def test_a_bad_index_is_raised(self):
        with self.assertRaisesRegex(IndexError, r"\b42\b"):
            self.evaluate("x[ids + 40 * (ids > 0)]", x=self.x, ids=self.ids)
            strew.check()

    def test_other_bindings_are_ignored_but_suggested(self):
        self.assertEqual(self.evaluate("x[0]", x=self.x, self_=object()).tolist(), [1, 2])
        with self.assertRaisesRegex(ValueError, r"\bplaces\b"):
            self.evaluate("x[plces]", x=self.x, places=self.ids)

    def test_a_refused_call_writes_nothing(self):
        formula = strew.Formula("out = 0; out += x")
        self.assertRaises(ValueError, formula, out=self.out, x=self.ids)
        self.assertRaisesRegex(TypeError, "x must be a tensor", formula, out=self.out, x="1")
        self.assertEqual(self.out.tolist(), [[9, 9]] * 3)

    def test_explaining_runs_nothing(self):
        formula = strew.Formula(MESSAGES)
        self.assertIn("pass", formula.explain(out=self.out, **self.graph))
        self.assertEqual(self.out.tolist(), [[9, 9]] * 3)
        doubling = strew.Formula("y = 2 * x", outputs=["y"])
        self.assertEqual(doubling.explain(x=self.x, source=True), doubling.explain(True, x=self.x))

    def test_scratch_bytes(self):
        x = self.array(np.ones(1 << 16), "float32")
        ids = self.array(np.arange(1 << 16), "int64")
        large = self.array(np.zeros(1 << 24, "float32"), "float32")  # beyond all threads' chunks
        doubling = strew.Formula("y = 2 * x", outputs="y")
        self.assertLess(doubling.scratch_bytes(x=large), large.nbytes)
        self.assertGreaterEqual(strew.Formula("x = x[i]").scratch_bytes(x=x, i=ids), x.nbytes)

    def test_a_step_with_much_scratch(self):
        order = np.random.default_rng(0).permutation(1 << 20)
        x = self.array(np.arange(len(order)), "float32")
        strew.Formula("x = x[order]")(x=x, order=self.array(order, "int64"))
        self.assertTrue(x.tolist() == order.tolist())


class OnTorch(OnNumpy):
    device = "cpu"

    def array(self, values, dtype=None):
        return self.torch.as_tensor(np.array(values, dtype), device=self.device)

    def setUp(self):
        self.torch = load("torch") if self.device == "cpu" else load_torch_with_gpu()
        super().setUp()

    def test_a_type_that_numpy_lacks(self):
        found = self.evaluate("bf16(x[0] + 256)", x=self.x)
        self.assertEqual((found.dtype, found.device), (self.torch.bfloat16, self.x.device))
        self.assertEqual(found.tolist(), [256, 258])

    def test_a_gradient_is_never_dropped_in_silence(self):
        table = self.torch.nn.Parameter(self.x)
        for text, given in [("t[0]", table), ("t[ids * 0, ids]", [table])]:
            with self.assertRaisesRegex(ValueError, "t requires a grad"):
                self.evaluate(text, t=given, ids=self.ids)
        with self.torch.no_grad():
            self.assertEqual(self.evaluate("t[0]", t=table).tolist(), [1, 2])

    def test_autograd_notices_only_writes(self):
        formula, before = strew.Formula("out += x"), (self.out._version, self.x._version)
        formula.explain(out=self.out, x=self.x)
        formula(out=self.out, x=self.x)
        self.assertEqual((self.out._version, self.x._version), (before[0] + 1, before[1]))

    def test_a_lazy_view_is_read_but_not_written(self):
        formula, negated = strew.Formula("out = x"), self.torch._neg_view(self.x)
        formula(out=self.out, x=negated)
        self.assertEqual(self.out[0].tolist(), [-1, -2])
        self.assertRaisesRegex(ValueError, "out is a lazy view", formula, out=negated, x=self.out)


class OnTorchGpu(OnTorch):
    device = "cuda"

    def test_it_runs_on_the_current_stream(self):
        torch = self.torch
        self.evaluate("x[ids]", x=self.x, ids=self.ids)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            self.x.add_(100)
            found = self.evaluate("x[ids]", x=self.x, ids=self.ids)
            self.assertEqual(found[:, 0].tolist(), [105, 101, 105])

    def test_it_can_be_captured(self):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph, capture_error_mode="thread_local"):
            found = self.evaluate("mean(x, by=ids, size=3)", x=self.x, ids=self.ids)
        self.x.add_(100)
        graph.replay()
        self.assertEqual(found[:, 0].tolist(), [103, 0, 103])

    def test_devices_cannot_be_mixed(self):
        with self.assertRaisesRegex(ValueError, "ids is on cpu"):
            self.evaluate("x[ids]", x=self.x, ids=self.ids.cpu())
        with self.assertRaises(ValueError):
            self.evaluate("sum(x, by=g)", x=self.x, g=strew.Groups(self.ids.cpu(), 3))

    def test_the_source_is_shown_on_request(self):
        formula, bindings = strew.Formula(MESSAGES), dict(self.graph, out=self.out)
        self.assertGreater(len(formula.explain(True, **bindings)), len(formula.explain(**bindings)))


class OnCupy(OnNumpy):
    def array(self, values, dtype=None):
        return self.cupy.asarray(np.array(values, dtype))

    def setUp(self):
        load_torch_with_gpu()
        self.cupy = load("cupy")
        super().setUp()


class OnJax(unittest.TestCase):
    def test_outputs_are_jax_arrays(self):
        jnp = load("jax.numpy")
        x, text = jnp.array([1.0, 257]), "y = bf16(x[i]); large = x > 1; n = count(by=i, size=2)"
        results = strew.Formula(text, outputs=["y", "large", "n"])(x=x, i=jnp.array([1]))
        self.assertEqual({type(result) for result in results}, {type(x)})
        self.assertEqual([result.tolist() for result in results], [[256], [False, True], [0, 1]])

    def test_its_arrays_are_never_written(self):
        x = load("jax.numpy").array([1.0])
        self.assertRaisesRegex(ValueError, "x is read-only", strew.Formula("x += 1"), x=x)


class FormulaTest(unittest.TestCase):
    def test_names_and_text(self):
        formula = strew.Formula(text := "m = x[i]; self = m + x[j]")
        self.assertEqual((formula.text, formula.names), (text, ("m", "x", "i", "self", "j")))
        formula(self=(out := np.zeros(())), x=np.array([1.0, 2]), i=np.array(0), j=np.array(1))
        self.assertEqual(out, 3)

    def test_mistakes_are_refused_when_it_is_made(self):
        for error, says, text, options in [
            (ValueError, r"\b2\b", "y = x\nz = x +", {}),
            (ValueError, "null", "y = x\0 + 1", {}),
            (TypeError, "string", b"y = x", {}),
            (ValueError, "'x', which the text never assigns", "y = x", {"outputs": ["x"]}),
            (ValueError, "'z', which the text never assigns", "y = x", {"outputs": ["z"]}),
            (ValueError, "twice", "y = x", {"outputs": ["y", "y"]}),
            (TypeError, "names", "y = x", {"outputs": [0]}),
            (ValueError, "skip", "y = x", {"bounds": "skipp"}),
        ]:
            with self.subTest(says):
                self.assertRaisesRegex(error, says, strew.Formula, text, **options)

    def test_a_call_needs_a_tensor(self):
        self.assertRaisesRegex(TypeError, "tensor", strew.Formula("y = k", outputs="y"), k=1)

    def test_a_read_only_array_is_not_written(self):
        out = np.zeros(2)
        out.flags.writeable = False
        with self.assertRaisesRegex((ValueError, BufferError), "read-?only"):
            strew.Formula("out = 1")(out=out)

    def test_copies_keep_the_options(self):
        formula = strew.Formula("y = x[i]", outputs=["y"], bounds="clamp", index_base=np.int8(1))
        for same in (pickle.loads(pickle.dumps(formula)), copy.deepcopy(formula)):
            self.assertEqual(same(x=np.array([5, 6, 7]), i=np.array([1, 9])).tolist(), [5, 7])

    def test_threads_share_one(self):
        formula, x = strew.Formula("y = x * k", outputs=["y"]), np.arange(3)
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda k: formula(x=x, k=k).tolist(), range(200)))
        self.assertEqual(found, [[0, k, 2 * k] for k in range(200)])

    def test_no_reference_is_kept(self):
        formula = strew.Formula("y = sum(t[i * 0, i] * k, by=g)", outputs=["y"])
        table, i, k = np.ones(2), np.array([1, 0]), np.float32(2)
        groups = strew.Groups(i, 2)
        watched = (table, i, k, groups, groups._handle)
        before = list(map(sys.getrefcount, watched))
        result = formula(t=[table], i=i, k=k, g=groups)
        self.assertRaises(TypeError, formula, t=[table, None], i=i, k=k, g=groups)
        self.assertEqual(list(map(sys.getrefcount, watched)), before)
        fresh = np.ones(2)
        self.assertEqual(sys.getrefcount(result), sys.getrefcount(fresh))
