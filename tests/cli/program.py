"""Running the project's programs from tests."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path.cwd()


class ProgramTest(unittest.TestCase):
    """Each test gets an empty folder, in which its programs run and keep their cache."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def surroundings(self):
        """Keywords for subprocess."""
        environment = os.environ | {"STREW_CACHE_DIR": str(self.folder / "cache")}
        pipe = subprocess.PIPE
        return {"cwd": self.folder, "env": environment, "stdout": pipe, "stderr": pipe}

    def execute(self, program, *arguments, status=0, **options):
        done = subprocess.run([ROOT / program, *arguments], **self.surroundings() | options)
        done.stderr = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def strew(self, *arguments, **options):
        return self.execute("cli/strew", *arguments, **options)

    def start_strew(self, *arguments, **options):
        command = [ROOT / "cli/strew", *arguments]
        process = self.enterContext(subprocess.Popen(command, **self.surroundings() | options))
        self.addCleanup(process.kill)
        return process

    def save(self, **arrays):
        """Saves each array, and returns the flags that name the files."""
        for name, array in arrays.items():
            np.save(self.folder / name, array)
        return [word for name in arrays for word in (f"--{name}", f"{name}.npy")]

    def require_gpu(self):
        found = subprocess.run(
            [ROOT / "cli/strew", "info", "--device", "cuda"], capture_output=True, text=True
        )
        if found.returncode and os.environ.get("STREW_TEST_REQUIRE_GPU") == "1":
            self.fail(found.stderr)
        if found.returncode:
            self.skipTest("no GPU")
