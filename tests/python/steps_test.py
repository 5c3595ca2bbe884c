"""The shipped steps against plain PyTorch. quantised_steps_test.py has those on quantised rows."""

import itertools
import pickle
import re
import tempfile
import unittest
from pathlib import Path

import strew
from tests.python import steps_fixture
from tests.python.frameworks_test import load

PADDED = {"padding": -1}
WRITING = {"padding": -1, "unique": True}


class FileTest(unittest.TestCase):
    def test_every_step_has_a_test_and_a_place_in_the_manual(self):
        tested = set(re.findall(r'"(\w+)"', Path(__file__).read_text()))
        layouts = ("q8_0", "q4_0", "fbgemm_8bit", "fbgemm_4bit")
        quantised = itertools.product(layouts, ("lookup", "bags", "ragged_bags", "write"))
        quantised = {"_".join(words) for words in quantised}
        names = set(strew.Formula.list())
        self.assertEqual(names - tested, quantised)
        described = set(re.findall(r"`(\w+)`", Path("docs/steps.md").read_text()))
        self.assertEqual(names - quantised - described, set())

    def test_a_file_of_ones_own(self):
        numpy = load("numpy")
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "mine.txt")
        path.write_text("[twice]\nout = 2 * x\n\n[broken]\nout = x +\n")
        self.assertEqual(strew.Formula.list(path), ("twice", "broken"))
        twice = pickle.loads(pickle.dumps(strew.Formula.load("twice", path, outputs="out")))
        self.assertEqual(twice(x=numpy.arange(3)).tolist(), [0, 2, 4])
        self.assertRaisesRegex(ValueError, "mine.txt.* 5:10", strew.Formula.load, "broken", path)
        self.assertRaisesRegex(ValueError, "twice", strew.Formula.load, "twise", str(path))
        self.assertRaisesRegex(RuntimeError, "absent", strew.Formula.list, path.with_name("absent"))


class TablesOnCpu(steps_fixture.StepTest):
    def setUp(self):
        super().setUp()
        lengths = (50, 7, 300)
        self.tables = [self.torch.randn(length, 20) for length in lengths]
        self.ids = self.torch.stack([self.torch.randint(length, (9, 4)) for length in lengths])
        self.out = self.garbage(9, 3, 20).transpose(0, 1)

    def check_bags(self, name, options, expected, **more):
        self.run_step(name, options, tables=self.tables, ids=self.ids, out=self.out, **more)
        self.assert_close(self.out, expected)

    def rows(self):
        return self.torch.stack([table[self.ids[t]] for t, table in enumerate(self.tables)])

    def test_bags(self):
        self.check_bags("table_bags", None, self.rows().sum(2))

    def test_weights_and_padding(self):
        self.ids[:, ::2, 1:] = -1
        weights = self.torch.randn(self.ids.shape)
        expected = (self.rows() * (weights * (self.ids >= 0))[..., None]).sum(2)
        self.check_bags("table_weighted_bags", PADDED, expected, weights=weights)

    def test_a_mean_counts_no_padding(self):
        self.ids[:, 0] = 2
        bag = self.torch.nn.functional.embedding_bag
        means = [bag(self.ids[t], table, padding_idx=2) for t, table in enumerate(self.tables)]
        self.check_bags("table_mean_bags", None, self.torch.stack(means), pad=2)

    def test_ragged_bags(self):
        torch = self.torch
        for sizes in ([[0, 3], [70, 1], [2, 0]], [[0, 0], [0, 0], [4, 1]], [[1], [0], [5]]):
            bags = [
                (table, torch.randint(-1, len(table), (size,)), torch.randn(size))
                for table, of_table in zip(self.tables, sizes, strict=True)
                for size in of_table
            ]
            sums = [(weights * (ids >= 0)) @ table[ids] for table, ids, weights in bags]
            ids, weights = (torch.cat([bag[part] for bag in bags]) for part in (1, 2))
            offsets = torch.tensor([0, *itertools.chain(*sizes)]).cumsum(0)
            self.ids, self.out = ids, self.garbage(len(bags), 20)
            self.check_bags(
                "table_ragged_bags", PADDED, torch.stack(sums), weights=weights, offsets=offsets
            )


class OptimisersOnCpu(steps_fixture.StepTest):
    def train(self, name, reference_step, **state):
        """Three steps, of which the reference gets the sparse gradient."""
        torch = self.torch
        table = torch.randn(400, 12)
        expected, reached = torch.nn.Parameter(table.clone()), torch.zeros(400, dtype=torch.bool)
        update, first = reference_step(expected), table.clone()
        for step in (1, 2, 3):
            ids, grad = torch.randint(-1, 150, (30, 4)), torch.randn(30, 12)
            ids[0] = -1
            self.run_step(name, PADDED, table=table, ids=ids, grad=grad, step=step, **state)
            entries = grad[:, None].expand(-1, 4, -1)[ids >= 0]
            expected.grad = torch.sparse_coo_tensor(ids[ids >= 0][None], entries, table.shape)
            with torch.no_grad():
                update()
            reached[ids[ids >= 0]] = True
        self.assert_close(table, expected.detach())
        self.assert_same(table[~reached], first[~reached])

    def test_sgd(self):
        for rate in (0.1, self.torch.tensor(0.1)):
            self.train("sparse_sgd", lambda p: self.torch.optim.SGD([p], 0.1).step, rate=rate)

    def test_rowwise_adagrad(self):
        def reference(table):
            def update():
                grad = table.grad.to_dense()
                expected.add_(grad.square().mean(1))
                table.sub_(0.1 * grad / (expected.sqrt() + 1e-3)[:, None])

            return update

        squares, expected = self.torch.zeros(400), self.torch.zeros(400)
        self.train("rowwise_adagrad", reference, squares=squares, rate=0.1, epsilon=1e-3)
        self.assert_close(squares, expected)

    def test_lazy_adam(self):
        def reference(table):
            return self.torch.optim.SparseAdam([table], 0.1, (0.8, 0.95), 1e-3).step

        state = {name: self.torch.zeros(400, 12) for name in ("moments", "squares")}
        self.train("lazy_adam", reference, rate=0.1, beta1=0.8, beta2=0.95, epsilon=1e-3, **state)

    def test_scratch_does_not_grow_with_the_table(self):
        def scratch(name, rows):
            def zeros(*shape):
                return self.torch.zeros(shape, device=self.device)

            squares = zeros(rows, 4) if name == "lazy_adam" else zeros(rows)
            state = dict(table=zeros(rows, 4), moments=zeros(rows, 4), squares=squares)
            numbers = dict(rate=0.1, epsilon=0.1, beta1=0.5, beta2=0.5, step=1)
            batch = dict(ids=zeros(256, 4).long(), grad=zeros(256, 4))
            return strew.Formula.load(name).scratch_bytes(**state, **numbers, **batch)

        for name in ("sparse_sgd", "rowwise_adagrad", "lazy_adam"):
            with self.subTest(name):
                self.assertLessEqual(scratch(name, 5_000_000), scratch(name, 50_000))


class WideIdsOnCpu(steps_fixture.StepTest):
    def results(self, room):
        return self.torch.tensor(-7), self.torch.full((room,), -7), self.garbage(room, 5)

    def check_results(self, results, ids, entries, reduce):
        found, names, values = results
        distinct, place = ids[ids >= 0].unique(return_inverse=True)
        places = place[:, None].expand(-1, 5)
        expected = self.torch.zeros_like(values)
        expected.scatter_reduce_(0, places, entries[ids >= 0], reduce, include_self=False)
        self.assertEqual(int(found), len(distinct))
        self.assertEqual(names.tolist(), distinct.tolist() + [0] * (len(names) - len(distinct)))
        self.assert_close(values, expected)

    def test_sparse_gradient(self):
        torch = self.torch
        ids, grad = torch.randint(1 << 40, (60,))[torch.randint(60, (50, 3))], torch.randn(50, 5)
        ids[0] = torch.tensor([0, 1 << 40, -1])
        results = found, rows, values = self.results(150)
        self.run_step(
            "sparse_gradient", PADDED, ids=ids, grad=grad, found=found, rows=rows, values=values
        )
        self.check_results(results, ids, grad[:, None].expand(-1, 3, -1), "sum")

    def test_voxel_means(self):
        torch, grid = self.torch, {"nx": 1 << 14, "ny": 1 << 14, "nz": 1 << 12}
        ends = torch.tensor([*grid.values()])
        cells = (torch.rand(40, 3) * ends).long()[torch.randint(40, (300,))]
        cells[0], cells[1], cells[2, 1], cells[3, 2] = 0, ends - 1, -1, ends[2]
        origin, features = torch.tensor([-8.0, 0, 3]), torch.randn(300, 5)
        points = origin + (cells + 0.1 + 0.8 * torch.rand(300, 3)) / 4
        points[4, 0] = torch.nan
        ids = (cells * torch.tensor([1 << 26, 1 << 12, 1])).sum(1)
        ids[2:5] = -1
        results = found, voxels, means = self.results(64)
        cloud = dict(points=points, features=features, origin=origin, voxel_size=0.25, **grid)
        self.run_step("voxel_means", PADDED, **cloud, found=found, voxels=voxels, means=means)
        self.check_results(results, ids, features, "mean")


class CachesOnCpu(steps_fixture.StepTest):
    def setUp(self):
        super().setUp()
        self.new = {name: self.torch.randn(10, 3, 16).bfloat16() for name in ("key", "value")}
        self.new["key"][0] = 0
        self.slots = self.torch.randperm(63)[:10]
        self.slots[[3, 9]] = -1

    def write(self, name, dtype, shape=(64, 3, 16), **more):
        caches = {kind: self.torch.ones(shape).to(dtype) for kind in self.new}
        more |= {f"{kind}_cache": cache for kind, cache in caches.items()}
        self.run_step(name, WRITING, keys=self.new["key"], values=self.new["value"], **more)
        if not name.endswith("_dynamic"):
            self.assertNotIn("pass 2", self.plan)
        return caches

    def check_slots(self, cache, rows):
        found, is_real = cache.float().view(64, *rows.shape[1:]), self.slots >= 0
        ones = self.torch.ones_like(found)
        self.assert_same(found, ones.index_put((self.slots[is_real],), rows.float()[is_real]))

    def quantised(self, kind, scale, dtype):
        levels = self.new[kind].float() / self.torch.as_tensor(scale)
        if dtype == self.torch.int8:
            return levels.round().clamp(-128, 127)
        return levels.clamp(-448, 448).to(dtype)

    def test_plain(self):
        caches = self.write("paged_kv_write", self.torch.bfloat16, slots=self.slots)
        for kind, cache in caches.items():
            self.check_slots(cache, self.new[kind])

    def test_given_scales(self):
        torch = self.torch
        steps = {"paged_kv_write_fp8": torch.float8_e4m3fn, "paged_kv_write_i8": torch.int8}
        for (name, dtype), shape in itertools.product(steps.items(), (0, [1], [3, 1], [10, 1, 1])):
            scale = torch.rand(shape) / 50 + 0.001 if shape else 1 / 256
            scales = {"key": scale, "value": 4 * scale}
            caches = self.write(
                name, dtype, slots=self.slots, key_scale=scale, value_scale=scales["value"]
            )
            for kind, cache in caches.items():
                self.check_slots(cache, self.quantised(kind, scales[kind], dtype))

    def test_found_scales(self):
        for name, dtype, top in [
            ("paged_kv_write_fp8_dynamic", self.torch.float8_e4m3fn, 448),
            ("paged_kv_write_i8_dynamic", self.torch.int8, 127),
        ]:
            kept = {f"{kind}_scales": self.torch.ones(64, 3) for kind in self.new}
            for kind, cache in self.write(name, dtype, slots=self.slots, **kept).items():
                scale = (self.new[kind].float().abs().amax(2) / top).clamp(min=1e-30)
                self.check_slots(kept[f"{kind}_scales"], scale)
                self.check_slots(cache, self.quantised(kind, scale[..., None], dtype))

    def test_by_position(self):
        tensor = self.torch.tensor
        tokens = dict(
            page_table=tensor([[5, 0, 2], [7, 1, -1]]),
            sequences=tensor([0, 0, 0, 1, 1, 1, 1, -1, 0, 0]),
            positions=tensor([7, 8, 23, 0, 15, 16, -1, 3, 1, 17]),
        )
        self.slots = tensor([47, 0, 23, 56, 15, -1, -1, -1, 41, 17])
        caches = self.write("paged_kv_write_by_position", self.torch.float, (8, 8, 3, 16), **tokens)
        for kind, cache in caches.items():
            self.check_slots(cache, self.new[kind])

    def test_windows(self):
        for name, starts in [
            ("linear_kv_write", [0, 5, -1, 2, 1, 4, 3, 0, 5, -1]),
            ("circular_kv_write", [0, 5, -1, 6, 7, 8, 23, 1000, 5, -1]),
        ]:
            caches = self.write(
                name, self.torch.float, (10, 8, 16), starts=self.torch.tensor(starts)
            )
            for kind, cache in caches.items():
                expected = self.torch.ones_like(cache)
                for (sequence, start), token in itertools.product(enumerate(starts), range(3)):
                    if start >= 0:
                        expected[sequence, (start + token) % 8] = self.new[kind][sequence, token]
                self.assert_same(cache, expected)

    def test_windows_are_onnx_tensor_scatter(self):
        helper, reference = (steps_fixture.load_owner(f"onnx.{x}") for x in ("helper", "reference"))
        past, new = self.torch.randn(3, 2, 8, 5), self.torch.randn(3, 2, 4, 5)
        for mode, starts in (("linear", [0, 4, 1]), ("circular", [0, 6, 21])):
            starts, caches = self.torch.tensor(starts), [past.clone(), past.clone()]
            inputs = {"past": past.numpy(), "new": new.numpy(), "starts": starts.numpy()}
            node = helper.make_node("TensorScatter", [*inputs], ["present"], mode=mode)
            [expected] = reference.ReferenceEvaluator(node).run(None, inputs)
            views = (tensor.transpose(1, 2) for tensor in (*caches, new, new))
            bindings = dict(zip(("key_cache", "value_cache", "keys", "values"), views, strict=True))
            self.run_step(f"{mode}_kv_write", WRITING, starts=starts, **bindings)
            self.assert_same(caches, [self.torch.from_numpy(expected)] * 2)

    def test_a_linear_window_past_the_end_is_reported(self):
        with self.assertRaises(IndexError):
            starts = self.torch.full((10,), 6)
            self.write("linear_kv_write", self.torch.float, (10, 8, 16), starts=starts)


class ExpertsOnCpu(steps_fixture.StepTest):
    def setUp(self):
        super().setUp()
        self.inverse = self.torch.randperm(39)[:33].view(11, 3).int()
        self.inverse[0], self.inverse[5, 1] = -1, -1
        self.is_kept, self.rows = self.inverse >= 0, self.torch.randn(40, 24)

    def test_dispatch(self):
        tokens = self.torch.randn(11, 24)
        sent = tokens[:, None].expand(-1, 3, -1)[self.is_kept]
        expected = self.rows.index_put((self.inverse[self.is_kept],), sent)
        self.run_step(
            "expert_dispatch", WRITING, rows=self.rows, inverse=self.inverse, tokens=tokens
        )
        self.assert_same(self.rows, expected)

    def test_combine(self):
        gates, shared, out = self.torch.rand(11, 3), self.torch.randn(11, 24), self.garbage(11, 24)
        routed = ((gates * self.is_kept)[..., None] * self.rows[self.inverse]).sum(1)
        bindings = dict(rows=self.rows, inverse=self.inverse, gates=gates, shared=shared, out=out)
        for name, expected in (
            ("expert_combine", routed),
            ("expert_combine_shared", shared + routed),
        ):
            self.run_step(name, PADDED, **bindings)
            self.assert_close(out, expected)


class TablesOnGpu(TablesOnCpu):
    device = "cuda"


class OptimisersOnGpu(OptimisersOnCpu):
    device = "cuda"


class WideIdsOnGpu(WideIdsOnCpu):
    device = "cuda"


class CachesOnGpu(CachesOnCpu):
    device = "cuda"


class ExpertsOnGpu(ExpertsOnCpu):
    device = "cuda"


class TablesPinned(TablesOnGpu):
    pinned = ("tables",)


class OptimisersPinned(OptimisersOnGpu):
    pinned = ("table",)
