"""Every command, flag and strategy name of 0.1.0."""

import json

import numpy as np
from numpy.testing import assert_allclose

from tests.released.stored import ECHO, ReleaseTest

GATHER = "gather data=f32[100,8] index=i64[50]"
SCATTER = "scatter out=f32[100,8] index=i64[50]"
VALUES = [1.0, 2, 4, 8]
SQUARE = [[1.0, 2], [4, 8]]


class RunTest(ReleaseTest):
    def check(self, line, expected, **inputs):
        flags = self.save(**{name.replace("_", "-"): array for name, array in inputs.items()})
        self.strew("run", *line.split(), *flags, "--device", "cpu", "--out", "out.npy")
        assert_allclose(self.load("out"), expected, rtol=1e-6)

    def load(self, name):
        return np.load(self.folder / f"{name}.npy")

    def test_gathers(self):
        line = "gather --index-base 1 --padding 2 --fill -1 --bounds wrap --out-type f32"
        self.check(line, [1, -1, 2], data=VALUES, index=[1, 2, 6])
        self.assertEqual(self.load("out").dtype, np.float32)
        self.check("gather --axis 1 --no-negative --bounds skip", [0, 0], data=SQUARE, index=-1)
        self.check("gather-elements --axis-count 2", [8, 2], data=SQUARE, index=[3, 1])
        self.check("gather-nd --batch-dims=1 --bounds error", [2, 4], data=SQUARE, index=[[1], [0]])

    def test_scatters(self):
        reduced = {"assign": 8, "sum": 15, "prod": 64, "mean": 3.75, "min": 1, "max": 8}
        for name, value in reduced.items():
            line = f"scatter --shape 2 --reduce {name} --sorted --deterministic"
            self.check(line, [0, value], index=[1] * 4, updates=VALUES)
        line = "scatter-elements --reduce sum --exclude-self --unique"
        self.check(line, [1, 9, 4, 8], data=VALUES, index=[1], updates=[9.0])
        self.check("scatter-nd", [[1, 2], [0, 8]], data=SQUARE, index=[1, 0], updates=0.0)

    def test_fused_operands(self):
        line = "scatter --shape 2 --reduce max --arg arg.npy --count count.npy --source-base 1"
        line += " --source-padding 0 --source-bounds clamp --source-no-negative"
        inputs = {"offsets": [0, 2, 4], "source_index": [0, 9, 2, 3], "weights": [9.0, 1, 5, 2]}
        self.check(line, [8, 10], updates=VALUES, **inputs)
        self.assertEqual((self.load("arg").tolist(), self.load("count").tolist()), ([1, 2], [1, 2]))

    def test_softmaxes(self):
        inputs = {"index": [0, 1, 0], "updates": [3.0, 5, 3]}
        self.check("softmax --destinations 2", [0.5, 1, 0.5], **inputs)
        self.check("log-softmax --destinations 2", np.log([0.5, 1, 0.5]), **inputs)
        self.check("logsumexp --shape 2", [3 + np.log(2), 5], **inputs)


class CommandsTest(ReleaseTest):
    def setUp(self):
        super().setUp()
        (self.folder / "problems").write_text(f"# a comment\n{GATHER}\n")

    def test_help_version_and_exit_statuses(self):
        self.assertRegex(self.output("--version"), r"^strew \d+\.\d+\.\d+\n$")
        for words in "--help", "-h", "help", "run --help", "cache -h":
            self.assertIn("usage: strew", self.output(*words.split()))
        self.strew("explain", "--file", "missing", status=1)
        self.strew("explain", status=2)

    def test_info(self):
        for words in "info", "info --device cpu", "info --device auto", "info --device sm_90":
            self.assertRegex(self.output(*words.split()), r"\n(cpu|cuda:0|sm_90) ")

    def test_explain(self):
        text = self.output("explain", "--device", "sm_90", "--source", "--file", "problems", *ECHO)
        self.assertIn(GATHER, text)
        self.assertIn("__global__", text)

    def test_bench(self):
        flags = "--device cpu --check --distribution sorted --vary cpu_threads=1,2 --file problems"
        self.assertIn("sorted  # cpu_threads=2", self.output("bench", *flags.split()))

    def test_tune_and_the_distributions(self):
        names = [
            "uniform",
            "sorted",
            "zipf",
            "sorted-zipf",
            "permutation",
            "sorted-permutation",
            "all-to-one",
        ]
        flags = ["--device", "cpu", "--again", "--distribution", "zipf", "--file", "problems"]
        text = self.output("tune", *flags, *[f"{SCATTER} distribution={name}" for name in names])
        for name in names:
            self.assertIn(f"{SCATTER} distribution={name}\n", text)

    def test_compile_and_cache(self):
        self.strew("compile", "--arch", "sm_80,sm_90", "--exact", "--file", "problems", *ECHO)
        text = self.output("compile", "--arch", "sm_90", *GATHER.split(), *ECHO)
        self.assertRegex(text, r"^sm_90: [1-9]\d* compiled, [1-9]\d* found in the cache\n$")
        entries = json.loads(self.output("cache", "list", "--json"))
        keys = {"path", "label", "maker", "damage", "bytes", "last_used", "read_only"}
        self.assertLessEqual(keys, set(entries[0]))
        count, size = len(entries), sum(entry["bytes"] for entry in entries)
        stats = {"entries": count, "bytes": size, "read_only_entries": 0, "read_only_bytes": 0}
        for action, expected in [
            ("stats", stats | {"damaged": 0, "cache_dir": str(self.folder / "cache")}),
            ("prune", {"removed_entries": 0, "removed_bytes": 0}),
            ("clear", {"removed_entries": count, "removed_bytes": size}),
        ]:
            shown = json.loads(self.output("cache", action, "--json"))
            self.assertEqual(shown | expected, shown)
        self.assertEqual(json.loads(self.output("cache", "verify", "--json")), [])

    def test_config(self):
        self.assertEqual(self.output("config", "log", "--set", "log=info"), "info\n")
        self.assertEqual(json.loads(self.output("config", "log", "--json")), "off")
        shown = json.loads(self.output("config", "--json"))["log"]
        self.assertLessEqual({"value", "origin", "help"}, set(shown))

    def check_strategies(self, flags, setting, problems):
        for name, problem in problems.items():
            with self.subTest(name):
                self.assertEqual(self.strategy(*flags, f"--set={setting}={name}", problem), name)

    def test_gpu_strategies(self):
        sums = dict.fromkeys(["small", "tile", "atomic", "grouped"], f"{SCATTER} reduce=sum")
        others = {
            "vector": GATHER,
            "private": "scatter out=f32[8] index=i64[5000] reduce=sum",
            "marked": SCATTER,
            "winner": SCATTER,
            "staged": "scatter out=f16[100,8] index=i64[50] reduce=sum",
            "ranked": f"{SCATTER} reduce=max arg",
        }
        self.check_strategies(["--device=sm_90", *ECHO], "strategy", sums | others)

    def test_cpu_strategies(self):
        names = ["hashed", "tile", "private", "direct", "striped", "grouped"]
        sums = dict.fromkeys(names, "scatter data=f32[100,8] index=i64[50] reduce=sum in-place")
        others = {"gather": GATHER, "ordered": "gather-elements data=f32[100] index=i64[50]"}
        self.check_strategies(["--device=cpu"], "cpu_strategy", sums | others)
