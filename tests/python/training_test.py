"""benchmarks/training.py at a small size, and that its checks can fail."""

import contextlib
import io
import itertools
import json
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tests.python.frameworks_test import load


class TrainingTest(unittest.TestCase):
    def setUp(self):
        self.torch, self.training = load("torch"), load("benchmarks.training")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.errors = self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        # Nothing here is about speed, so what would be timed runs once.
        for module in ("training", "small_calls"):
            once = mock.Mock(side_effect=lambda call, **_: float(call().numel()))
            self.enterContext(mock.patch(f"benchmarks.{module}.microseconds", once))
        self.enterContext(mock.patch("benchmarks.timing.copy_bytes_per_microsecond", lambda: 1))

    def main(self, *arguments):
        with mock.patch(
            "sys.argv", ["training", "--edges=2000", "--steps=5", *map(str, arguments)]
        ):
            return self.training.main()

    def edge_list(self, text):
        (self.folder / "edges.txt").write_text(text)
        return self.folder / "edges.txt"

    def test_strew_trains_as_pytorch_does(self):
        path = self.edge_list("# from to\r\n10\t20\r\n10,30 % why\n\n20 30\n7000000000 10")
        status = self.main(path, "--json", self.folder / "results.json")
        self.assertEqual(status, 0, self.errors.getvalue())
        graphs = json.loads((self.folder / "results.json").read_text())["graphs"]
        self.assertEqual([(it["nodes"], it["edges"]) for it in graphs], [(4, 4), (250, 2000)])
        ways = graphs[1]["ways"]
        losses = ways["strew propagate"]["losses"]
        self.assertLess(losses[-1], losses[0])
        self.assertTrue(ways["strew propagate, deterministic"]["same_bits_twice"])

    def faults_of(self, change_weights):
        def way(graph, weights):
            return load("benchmarks.graph_network").strew_propagate(graph, change_weights(weights))

        with mock.patch.dict(self.training.WAYS, {"strew changed": (way, True)}):
            self.assertEqual(self.main(), 1)
        return self.errors.getvalue()

    def test_lost_edges_are_found(self):
        faults = self.faults_of(lambda weights: self.torch.cat([weights[:-20], 0 * weights[-20:]]))
        self.assertIn("strew changed: the parameters are not PyTorch's", faults)

    def test_runs_that_differ_by_rounding_are_found(self):
        runs = itertools.count()
        faults = self.faults_of(lambda weights: weights * (1 + 1e-6 * next(runs)))
        self.assertIn("generated, strew changed: two runs differ", faults)
        self.assertNotIn("not PyTorch's", faults)

    def test_a_bad_edge_list_names_its_cause(self):
        for text, cause in [
            ("1 2\n3 4 0.5\n", "edges.txt:2: expected two integer ids, not '3 4 0.5'"),
            ("# nothing\n", "edges.txt has no edges"),
        ]:
            self.assertRaises(SystemExit, self.main, self.edge_list(text))
            self.assertIn(cause, self.errors.getvalue())
