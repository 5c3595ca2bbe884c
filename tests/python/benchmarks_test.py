"""The benchmarks' arithmetic, and that their check can fail."""

import unittest
from xml.etree import ElementTree

from benchmarks import report
from tests.python.frameworks_test import load


def row(strew, **peers):
    peers = {name.replace("_", "+"): {"us": us} for name, us in peers.items()}
    return {"floor": 100, "target": 1.5, "strew": {"default": strew}, "peers": peers}


RESULTS = {
    "device": "a <GPU>",
    "copy_tb_s": 3,
    "jobs": {
        "fast": row({"us": 100, "strategy": "vector"}, torch=900, jax=800, cusparse_csr=50),
        "slow": row({"us": 400, "strategy": "grouped"}, torch=200),
        "wrong": row({"error": "WRONG RESULT"}, torch=200),
    },
}


class ReportTest(unittest.TestCase):
    def test_the_best_peer_does_the_whole_job(self):
        line = report.format_row("fast", RESULTS["jobs"]["fast"])
        self.assertIn("| 100 | 800 jax | 100 | 1.00 | 1.50 | 8.00x |  | 50 |", line)

    def test_the_summary_counts_losses_and_names_failures(self):
        summary = report.format_summary(RESULTS)
        self.assertIn("2.00 times the floor; 1 of 2 on target", summary)
        self.assertIn("2.00 times as fast as the best peer, on 2 jobs", summary)
        self.assertIn("wrong, strew default: WRONG RESULT", summary)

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
