import os
from unittest import mock

from tests.cli.program import ROOT, ProgramTest


class CudaGraphTest(ProgramTest):
    def check_replays(self, program):
        lines = self.execute(program).stdout.decode().splitlines()
        self.assertEqual(lines[1:3], ["replay 1: ok", "replay 2: ok"])
        self.assertRegex(lines[3], r"^replay 3: .*index\[812\] = 5000")

    def test_on_the_host_driver(self):
        driver = str(ROOT / "tests/host_driver/libhost_driver.so")
        with mock.patch.dict(os.environ, STREW_CUDA_LIBRARY=driver, STREW_NVRTC_LIBRARY=driver):
            self.check_replays("tests/examples/cuda_graph_on_host")

    def test_on_the_gpu(self):
        self.require_gpu()
        self.check_replays("examples/cuda_graph")
