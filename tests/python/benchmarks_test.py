"""The benchmarks' arithmetic, that their checks can fail, and that the whole steps run."""

import dataclasses
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from benchmarks import report
from tests.python.frameworks_test import load


def timed(us, scratch=0):
    return {"us": us, "strategy": "vector", "scratch": scratch}


def row(peers, **strew):
    peers = {name: {"us": us} for name, us in peers.items()}
    return {"floor": 100, "scratch_allowance": 4 << 20, "strew": strew, "peers": peers}


RESULTS = {
    "device": "a <GPU>",
    "copy_tb_s": 3,
    "jobs": {
        "graph_sum_f32x64": row(
            {"torch": 900, "jax": 800, "cusparse+csr": 50, "torch.deterministic": 700},
            default=timed(100, scratch=5 << 20),
            groups=timed(125),
            deterministic=timed(105),
        ),
        "histogram_256": row({"torch": 200}, default=timed(400), deterministic=timed(500)),
        "lookup_f32x3": row({"torch": 200}, default={"error": "WRONG RESULT"}),
        "softmax_f32x8": row({"pyg": 3000, "inductor": 1000}, default=timed(1000)),
    },
}


class ReportTest(unittest.TestCase):
    def test_the_best_peer_does_the_whole_job(self):
        line = report.format_row("graph_sum_f32x64", RESULTS["jobs"]["graph_sum_f32x64"])
        self.assertIn("| 100 | 800 jax | 100 | 1.00 | 1.22 | 8.00x | 125 | 50 | 105 | 700 |", line)

    def test_means_count_losses_but_no_graph_job(self):
        summary = report.format_summary(RESULTS)
        self.assertIn("2 of the 16 jobs: 2.00 times the floor", summary)
        self.assertIn("2 of the 16 jobs: 2.00 times as fast as the best peer", summary)

    def test_the_summary_names_misses_and_failures(self):
        summary = report.format_summary(RESULTS)
        self.assertIn("4 met, 4 missed, 1 not measured", summary)
        self.assertIn(
            "groups over floor 1.25 MISSES 1.12; cusparse+csr over groups 0.40 MISSES 1.00; "
            "deterministic over default 1.05; MiB of scratch 5.00 MISSES 4.00",
            summary,
        )
        self.assertIn("softmax_f32x8: pyg over default 3.00\n", summary)
        self.assertIn("lookup_f32x3, strew default: WRONG RESULT", summary)

    def test_bars_are_in_proportion_to_the_times(self):
        chart = ElementTree.fromstring(report.draw_chart(RESULTS))
        widths = [float(bar.get("width")) for bar in chart.findall("{*}rect")[1:]]
        self.assertEqual([width / widths[0] for width in widths], [1, 8, 4, 2])


class ReferenceTest(unittest.TestCase):
    def test_one_lost_update_among_thousands_is_found(self):
        torch, reference = load("torch"), load("benchmarks.reference")
        updates = torch.linspace(-2, 2.1, 5000)
        index = torch.zeros(5000, dtype=torch.int64)
        for reduce, function in [("sum", torch.sum), ("mean", torch.mean), ("max", torch.max)]:
            expected = reference.scattered(torch.zeros(1), index, updates, 0, reduce, False)
            expected.check(function(updates)[None])
            self.assertRaises(reference.WrongResult, expected.check, function(updates[:-1])[None])

    def test_nan_is_never_within_the_tolerance(self):
        torch, reference = load("torch"), load("benchmarks.reference")
        expected = reference.Expected(torch.zeros(1), torch.ones(1))
        self.assertRaises(reference.WrongResult, expected.check, torch.tensor([torch.nan]))


class StepsTest(unittest.TestCase):
    def setUp(self):
        self.torch, self.steps = load("torch"), load("benchmarks.steps")
        self.runs, self.definitions = self.steps.step_runs, load("benchmarks.step_definitions")

    def run_steps(self, *arguments):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "steps.json")
        command = [sys.executable, "-B", "-m", "benchmarks.steps", "--shrink=4096", "--strew-only"]
        folder = Path(report.__file__).parent.parent
        printed = subprocess.check_output(
            [*command, f"--json={path}", *arguments], cwd=folder, text=True
        )
        return printed, json.loads(path.read_text())["steps"]

    def test_every_formula_agrees_with_its_peer(self):
        for name in self.steps.choose([], with_neighbours=True):
            with self.subTest(name):
                self.runs.check(self.runs.make_step(self.runs.Trial(name, 4096, 1)))

    def test_a_wrong_formula_is_found(self):
        for make, right, wrong in [
            (self.definitions.edge_message, "by=target", "by=target, where=edge < 3"),
            (self.definitions.sparse_adagrad, "0.01", "0.011"),
            (lambda shrink: self.definitions.kv_write(shrink, 64), "v / ", "k / "),
        ]:
            step = make(4096)
            step = dataclasses.replace(step, text=step.text.replace(right, wrong))
            self.assertRaises(self.runs.WrongResult, self.runs.check, step)

    def test_a_row_takes_the_faster_peer_and_names_misses_and_failures(self):
        row = {"floor": 5, "target": 3, "strew": timed(10, 64), "eager": timed(90)}
        line = self.steps.format_row("a", row | {"compiled": timed(20)})
        self.assertEqual(line, "| a | 5.0 | 90.0 | 20.0 |  | 10.0 | 2.00 | 3.00 MISSED | 64 |")
        line = self.steps.format_row("a", row | {"compiled": {"error": "no compiler"}})
        self.assertIn("| 9.00 | 3.00 | 64 | compiled FAILED: no compiler", line)
        line = self.steps.format_row("a", row | {"specialist": timed(5)})
        self.assertIn("| 90.0 |  | 5.0 | 10.0 | 0.50 | 3.00 MISSED |", line)

    def test_fbgemm_is_checked_and_timed_on_the_cpu(self):
        for name in ("quantised_bags", "fbgemm_8bit_bags", "fbgemm_4bit_bags"):
            trial = self.runs.Trial(name, 4096, 1)
            if self.runs.DEVICE == "cpu":
                self.assertGreater(self.runs.time_specialist(trial)["us"], 0)
            else:
                self.assertIsNone(self.runs.count_bytes(trial)["specialist"])

    def test_a_specialist_that_writes_nothing_is_a_failed_peer(self):
        step = self.definitions.kv_write(4096, 64)
        self.runs.check(step)
        step.specialist = load("benchmarks.step").Specialist("idle", lambda: lambda: None)
        with mock.patch.object(self.runs, "prepare", return_value=step):
            self.assertRaises(self.runs.WrongResult, self.runs.time_specialist, None)

    def test_growth_with_the_table_is_reported(self):
        printed, _ = self.run_steps("--neighbours", "adagrad_.*_table")
        self.assertRegex(printed, r"100 times as large, sparse_adagrad takes \S+ times as long")

    def test_the_chosen_steps_are_timed(self):
        printed, rows = self.run_steps("^attention", "sum_10k")
        self.assertEqual(list(rows), ["attention", "sum_10k_edges"])
        for name, row in rows.items():
            self.assertGreater(row["strew"]["us"], 0)
            self.assertIn(self.steps.format_row(name, row), printed)

    def test_gradients_agree_with_the_peers_unless_the_formula_is_wrong(self):
        gradients = load("benchmarks.gradients")
        for name in gradients.JAX_PEERS:
            with self.subTest(name):
                gradients.check(self.runs.make_step(self.runs.Trial(name, 4096, 1)))
        step = self.definitions.edge_message(4096)
        step = dataclasses.replace(step, text=step.text.replace("relu", "abs"))
        self.assertRaises(self.runs.WrongResult, gradients.check, step)

    def test_the_first_result_is_timed(self):
        printed, rows = self.run_steps("--first")
        self.assertGreater(rows["edge_message"]["strew warm"]["ms"], 0)
        self.assertIn(self.steps.format_first_row("edge_message", rows["edge_message"]), printed)
