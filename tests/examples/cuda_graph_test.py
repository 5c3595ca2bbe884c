import os
from unittest import mock

from tests.cli.program import ROOT, ProgramTest


class CudaGraphTest(ProgramTest):
    def check_replays(self, program):
        lines = self.execute(program).stdout.decode().splitlines()
        self.assertEqual(lines[1:3], ["replay 1: ok", "replay 2: ok"])
        self.assertRegex(lines[3], r"^replay 3: .*index\[812\] = 5000")

    def check_decode_steps(self, program):
        lines = self.execute(program, ROOT / "share/strew/steps.txt").stdout.decode().splitlines()
        self.assertEqual(lines, ["step 1: ok", "step 2: ok", "step 3: ok"])

    def use_host_driver(self):
        driver = str(ROOT / "tests/host_driver/libhost_driver.so")
        libraries = {"STREW_CUDA_LIBRARY": driver, "STREW_NVRTC_LIBRARY": driver}
        self.enterContext(mock.patch.dict(os.environ, libraries))

    def test_on_the_host_driver(self):
        self.use_host_driver()
        self.check_replays("tests/examples/cuda_graph_on_host")

    def test_decode_step_on_the_host_driver(self):
        self.use_host_driver()
        self.check_decode_steps("tests/examples/decode_step_on_host")

    def test_decode_step_on_the_gpu(self):
        self.require_gpu()
        self.check_decode_steps("examples/decode_step")

    def test_on_the_gpu(self):
        self.require_gpu()
        self.check_replays("examples/cuda_graph")
