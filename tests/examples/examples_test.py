import re

import numpy as np

from tests.cli.program import ROOT, ProgramTest

# Node 30 has no links of its own.
EDGES = "10 20\n10 30\n20 30\n7000000000 10\n"


def solve_ranks(edges):
    """PageRank as the solution of a dense linear system."""
    ids, pairs = np.unique(edges, return_inverse=True)
    sources, targets = pairs.reshape(-1, 2).T
    links = np.zeros((len(ids), len(ids)))
    links[targets, sources] = 1
    links[:, links.sum(0) == 0] = 1
    system = np.eye(len(ids)) - 0.85 * links / links.sum(0)
    return dict(zip(ids, np.linalg.solve(system, np.full(len(ids), 0.15 / len(ids))), strict=True))


class ExamplesTest(ProgramTest):
    def pagerank(self, text, device="cpu", status=0):
        contents = text if isinstance(text, bytes) else text.encode()
        return self.execute("examples/pagerank", "-", device, input=contents, status=status)

    def check_ranks(self, device):
        edges = np.random.default_rng(1).zipf(1.3, (3000, 2)) % 200 * 7
        text = "".join(f"{source}\t{target}\n" for source, target in edges)
        found = np.loadtxt(self.pagerank(text, device).stdout.splitlines())
        expected = sorted(solve_ranks(edges).items(), key=lambda item: -item[1])[:10]
        np.testing.assert_allclose(found, expected, rtol=1e-5)

    def test_quickstart(self):
        lines = self.execute("examples/quickstart").stdout.decode().splitlines()
        self.assertEqual(lines[1:], ["scatter: 2 4 9", "gather:  9 2 9 4 9"])

    def test_largest_magnitude_on_the_cpu(self):
        self.assertEqual(self.execute("examples/largest_magnitude", "cpu").stdout, b"cpu: -8 2 6\n")

    def test_largest_magnitude_on_the_gpu(self):
        self.require_gpu()
        done = self.execute("examples/largest_magnitude", "cuda:0")
        self.assertEqual(done.stdout, b"cuda:0: -8 2 6\n")

    def check_recommender(self, device):
        done = self.execute("examples/recommender", ROOT / "share/strew/steps.txt", device)
        losses = re.findall(r"loss (\S+), 0 values wrong", done.stdout.decode())
        self.assertEqual(len(losses), 10)
        self.assertLess(float(losses[-1]), float(losses[0]) / 2)

    def test_recommender_on_the_cpu(self):
        self.check_recommender("cpu")

    def test_recommender_on_the_gpu(self):
        self.require_gpu()
        self.check_recommender("cuda")

    def pass_messages(self, *arguments):
        done = self.execute("examples/message_passing", ROOT / "examples/steps.txt", *arguments)
        return done.stdout.decode().splitlines()

    def check_message_passing(self, device):
        found = {name: self.pass_messages(name, device) for name in self.pass_messages()}
        self.assertEqual(list(found), ["rectified", "largest_difference", "attention"])
        self.assertEqual(found["rectified"], ["node 0: 3 9", "node 1: 0 9", "node 2: 7 4"])
        self.assertEqual(found["attention"][1], "node 1: -6 9")

    def test_message_passing_on_the_cpu(self):
        self.check_message_passing("cpu")

    def test_message_passing_notices_a_step_that_depends_on_the_order(self):
        (self.folder / "last.txt").write_text("[last]\nout[target] = edge")
        done = self.execute("examples/message_passing", "last.txt", "last", "cpu", status=1)
        self.assertIn("4 values differ", done.stderr)

    def test_message_passing_on_the_gpu(self):
        self.require_gpu()
        self.check_message_passing("cuda")

    def losses(self, device):
        printed = self.execute("examples/train", device).stdout.decode()
        self.assertIn("grad_table = sum(", printed)
        return np.array(re.findall(r": loss (\S+)", printed), float)

    def test_training_lowers_the_loss_from_that_of_a_guess(self):
        losses = self.losses("cpu")
        self.assertAlmostEqual(losses[0], np.log(4), 3)
        self.assertTrue((np.diff(losses) < 0).all(), losses)
        self.assertLess(losses[-1], 0.2)

    def test_training_goes_the_same_way_on_the_gpu(self):
        self.require_gpu()
        np.testing.assert_allclose(self.losses("cuda"), self.losses("cpu"), atol=2e-4)

    def test_ranks_on_the_cpu(self):
        self.check_ranks("cpu")

    def test_ranks_on_the_gpu(self):
        self.require_gpu()
        self.check_ranks("cuda")

    def test_a_node_without_links_spreads_its_rank(self):
        found = dict(np.loadtxt(self.pagerank(EDGES).stdout.splitlines()))
        for node, rank in solve_ranks(np.loadtxt(EDGES.splitlines(), int)).items():
            self.assertAlmostEqual(found[node], rank, 5)

    def test_every_spelling_of_a_graph_gives_the_same_ranks(self):
        expected = self.pagerank(EDGES).stdout
        for text in [
            EDGES.replace(" ", "\t").replace("\n", "\r\n"),
            EDGES.replace("\n", "\r"),
            EDGES.replace(" ", " , ").rstrip(),
            "\ufeffsource;target\n" + EDGES.replace(" ", ";"),
            "# comment\n% comment\n\n" + EDGES.replace("\n", " # why\n"),
            EDGES + '"10","20",\n',
            EDGES.replace("10", "1.0e+01"),
            "ToNode,FromNode\n20,10\n30,10\n30,20\n10,7000000000\n",
            "# A graph\n# target,source\n20,10\n30,10\n30,20\n10,7000000000\n",
            "%% ToNodeId\tFromNodeId\n20 10\n30 10\n30 20\n10 7000000000\n",
            "# to, from or between any nodes\n" + EDGES + "# target,source\n10 20\n",
            "# target,source\nsource,target\n" + EDGES,
            "topic,user\n" + EDGES,
        ]:
            with self.subTest(text):
                self.assertEqual(self.pagerank(text).stdout, expected)

    def test_bad_edge_lists_name_their_cause(self):
        for text, cause in [
            ("# nothing\n", "has no edges"),
            ("1 2\r\n\r\n3\r\n", '-:3: expected two integer ids, not "3"'),
            ("1 2 0.5\n", "-:1: expected two"),
            ("NaN 2\n1 2\n", "-:1: expected two"),
            ("1,2\n#DIV/0!,2\n", '-:2: expected two integer ids, not "#DIV/0!,2"'),
            ("1.5 2\n", "-:1: expected two"),
            ("2.000;7\n", '-:1: a point in "2.000;7" may group thousands'),
            ("1 2\na b\n", "-:2: expected two"),
            ("1 99999999999999999999\n", "-:1: expected two"),
            (EDGES.encode("utf-16"), "UTF-16"),
        ]:
            with self.subTest(text):
                self.assertIn(cause, self.pagerank(text, status=1).stderr)
