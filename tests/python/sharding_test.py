"""examples/sharded_embedding.py, which checks itself against a whole table, on loopback."""

import os
import re
import subprocess
import sys
import tempfile
import unittest

from tests.python.frameworks_test import load, load_torch_with_gpu

LINE = re.compile(
    r"over (?P<backend>\w+): rows (?P<first>\d+) to (?P<last>\d+) match, "
    r"loss (?P<before>\S+) -> (?P<after>\S+), (?P<compiles>\d+) kernels compiled, (?P<hits>\d+) "
)


class ShardingTest(unittest.TestCase):
    def setUp(self):
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "STREW_CACHE_DIR": self.enterContext(tempfile.TemporaryDirectory()),
            "GLOO_SOCKET_IFNAME": "lo",
            "NCCL_SOCKET_IFNAME": "lo",
        }

    def run_ranks(self, count):
        launcher = [sys.executable, "-B", "-m", "torch.distributed.run", "--standalone"]
        options = ["--local-addr=127.0.0.1", f"--nproc-per-node={count}"]
        command = [*launcher, *options, "examples/sharded_embedding.py"]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        ranks = sorted(LINE.finditer(done.stdout), key=lambda rank: int(rank["first"]))
        self.assertEqual(len(ranks), count, done.stdout)
        for rank in ranks:
            self.assertLess(float(rank["after"]), float(rank["before"]) / 2)
        return ranks

    def test_two_ranks_on_the_cpu(self):
        load("torch")
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        self.assertEqual(
            [rank.group("backend", "first", "last") for rank in self.run_ranks(2)],
            [("gloo", "0", "499"), ("gloo", "500", "1000")],
        )

    def test_a_rank_on_each_gpu(self):
        ranks = self.run_ranks(load_torch_with_gpu().cuda.device_count())
        self.assertEqual({rank["backend"] for rank in ranks}, {"nccl"})

    def test_gpu_ranks_share_their_kernels(self):
        load_torch_with_gpu()
        self.assertGreater(sum(int(rank["compiles"]) for rank in self.run_ranks(2)), 0)
        for rank in self.run_ranks(2):
            self.assertEqual(int(rank["compiles"]), 0)
            self.assertGreater(int(rank["hits"]), 0)
