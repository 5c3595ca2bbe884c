"""The shipped steps on quantised rows, against the gguf package and FBGEMM's CPU build."""

from tests.python import steps_fixture

ROWS = 200
PADDED = {"padding": -1}


class Layout:
    """A subclass has the name of its steps, and says how the layout's owner packs and reads it."""

    def setUp(self):
        super().setUp()
        torch = self.torch
        self.rows = torch.randn(ROWS, self.width) * 10.0 ** torch.randint(-3, 2, (ROWS, 1))
        self.rows[0], self.rows[1] = 0, 3
        self.rows[2:40] = torch.randint(-4, 5, (38, self.width)) / 2  # the peaks tie in magnitude
        self.rows[40] = torch.arange(self.width) % 32 - 15.5  # with a step of 1, halves to round
        self.rows[40, ::32] = 127
        self.table = self.pack(self.rows)

    def read(self, step, count, options=None, **bindings):
        out = self.garbage(count, self.width)
        views = self.views(self.table) | {"out": out.view(count, *self.row_shape)}
        self.run_step(f"{self.name}_{step}", options, **views, **bindings)
        return out

    def bags(self, ids, offsets, weights):
        return self.torch.nn.functional.embedding_bag(
            ids, self.unpack(self.table), offsets[:-1], mode="sum", per_sample_weights=weights
        )

    def test_lookup(self):
        ids = self.torch.randint(-1, ROWS, (500,))
        expected = self.unpack(self.table)[ids] * (ids >= 0)[:, None]
        found = self.read("lookup", 500, PADDED, ids=ids)
        self.torch.testing.assert_close(found, expected)

    def test_bags(self):
        ids = self.torch.randint(ROWS, (30, 7))
        expected = self.bags(ids.flatten(), 7 * self.torch.arange(31), None)
        self.assert_close(self.read("bags", 30, ids=ids), expected)

    def test_ragged_bags_with_padding(self):
        ids, weights = self.torch.randint(ROWS, (150,)), self.torch.randn(150)
        ids[::9] = -1
        offsets = self.torch.tensor([0, 0, 1, 9, 9, 100, 150])
        found = self.read("ragged_bags", 6, PADDED, ids=ids, weights=weights, offsets=offsets)
        self.assert_close(found, self.bags(ids.clamp(min=0), offsets, weights * (ids >= 0)))

    def test_a_bad_id_is_reported(self):
        with self.assertRaisesRegex(IndexError, str(ROWS)):
            self.read("lookup", 2, ids=self.torch.tensor([0, ROWS]))

    def test_write_gives_the_same_bytes(self):
        ids = self.torch.randperm(ROWS)
        ids[-20:] = -1
        for options in (PADDED, PADDED | {"unique": True}):
            found = self.torch.full_like(self.table, 7)
            expected = found.index_put((ids[:-20],), self.table[:-20])
            rows = self.rows.view(ROWS, *self.row_shape)
            self.run_step(f"{self.name}_write", options, **self.views(found), ids=ids, rows=rows)
            self.assert_same(found, expected)


class Ggml(Layout):
    width = 96

    def setUp(self):
        self.gguf = steps_fixture.load_owner("gguf")
        self.kind = self.gguf.GGMLQuantizationType[self.name.upper()]
        super().setUp()

    def pack(self, rows):
        return self.torch.from_numpy(self.gguf.quantize(rows.numpy(), self.kind))

    def unpack(self, table):
        return self.torch.from_numpy(self.gguf.dequantize(table.numpy(), self.kind))

    def views(self, table):
        blocks = table.view(ROWS, self.width // 32, -1)
        codes = blocks[..., 2:].view(getattr(self.torch, self.code_type))
        return {"scale": blocks.view(self.torch.float16)[..., 0], "codes": codes}


class Fbgemm(Layout):
    width = 44

    def operator(self, name):
        return getattr(self.torch.ops.quantized, f"embedding_bag_{self.kind}_{name}")

    def pack(self, rows):
        return self.operator("prepack")(rows)

    def unpack(self, table):
        return self.operator("unpack")(table)

    def bags(self, ids, offsets, weights):
        return self.operator("rowwise_offsets")(
            self.table, ids, offsets, per_sample_weights=weights, include_last_offset=True
        )

    def views(self, table):
        end = self.row_shape[0]
        scale, bias = table[:, end:].view(getattr(self.torch, self.scale_type)).unbind(1)
        return {"codes": table[:, :end], "scale": scale, "bias": bias}


class Q8OnCpu(Ggml, steps_fixture.StepTest):
    name, row_shape, code_type = "q8_0", (3, 32), "int8"


class Q4OnCpu(Ggml, steps_fixture.StepTest):
    name, row_shape, code_type = "q4_0", (3, 2, 16), "uint8"


class Fbgemm8OnCpu(Fbgemm, steps_fixture.StepTest):
    name, row_shape, kind, scale_type = "fbgemm_8bit", (44,), "byte", "float32"


class Fbgemm4OnCpu(Fbgemm, steps_fixture.StepTest):
    name, row_shape, kind, scale_type = "fbgemm_4bit", (22, 2), "4bit", "float16"


class Q8OnGpu(Q8OnCpu):
    device = "cuda"


class Q8Pinned(Q8OnGpu):
    pinned = ("codes", "scale", "bias")


class Q4OnGpu(Q4OnCpu):
    device = "cuda"


class Q4Pinned(Q4OnGpu):
    pinned = ("codes", "scale", "bias")


class Fbgemm8OnGpu(Fbgemm8OnCpu):
    device = "cuda"


class Fbgemm8Pinned(Fbgemm8OnGpu):
    pinned = ("codes", "scale", "bias")


class Fbgemm4OnGpu(Fbgemm4OnCpu):
    device = "cuda"


class Fbgemm4Pinned(Fbgemm4OnGpu):
    pinned = ("codes", "scale", "bias")
