"""What must hold of the files that store.sh had a release write."""

import json
import os
import re
import shutil
import struct
import time
from unittest import mock

from tests.cli.program import ROOT, ProgramTest

ECHO = [f"--set=nvrtc_library={ROOT}/tests/jit/libecho13.so"]
DRIVER = ROOT / "tests/host_driver/libhost_driver.so"
HOST = ["--device=cuda", f"--set=cuda_library={DRIVER}", f"--set=nvrtc_library={DRIVER}"]
LEDGER = struct.Struct("<5Q")


class ReleaseTest(ProgramTest):
    def output(self, *arguments, **options):
        return self.strew(*arguments, **options).stdout.decode()

    def strategy(self, *arguments):
        return re.search(r"^strategy: (\S+)", self.output("explain", *arguments), re.M)[1]


class StoredFiles(ReleaseTest):
    """A subclass names its `release`."""

    def setUp(self):
        super().setUp()
        self.stored = ROOT / "tests/released" / self.release / "stored"
        (self.folder / "cache").mkdir(0o755)
        for file in (self.stored / "cache").iterdir():
            shutil.copyfile(file, self.folder / "cache" / file.name)
            (self.folder / "cache" / file.name).chmod(0o644)

    def test_every_entry_opens_whole_and_survives_a_prune(self):
        def essence(listing):
            keys = "label", "maker", "bytes", "damage", "read_only"
            return sorted([entry[key] for key in keys] for entry in json.loads(listing))

        self.strew("cache", "prune")
        self.assertEqual(
            essence(self.output("cache", "list", "--json")),
            essence((self.stored / "cache.json").read_text()),
        )

    def test_the_ledger_is_believed_and_carried_on(self):
        """Were it not, the folder would be counted, and the entries that are taken away missed."""
        file = self.folder / "cache/strew.lock"
        version, entries, size, counted, check = LEDGER.unpack(file.read_bytes())
        now = int(time.time())  # an old ledger is counted again in any case
        file.write_bytes(LEDGER.pack(version, entries, size, now, check ^ counted ^ now))
        for entry in self.folder.glob("cache/*.strew"):
            entry.unlink()
        self.strew("compile", "--arch=sm_90", "--exact", *ECHO, "gather data=u8[7] index=i8[3]")
        added = [entry.stat().st_size for entry in self.folder.glob("cache/*.strew")]
        self.assertEqual(
            LEDGER.unpack_from(file.read_bytes())[1:3], (entries + len(added), size + sum(added))
        )

    def tuned(self):
        """Pairs of a strategy and a problem. The first strategy is not what estimates pick."""
        return [line.split(" ", 1) for line in (self.stored / "tuned.txt").read_text().splitlines()]

    def test_every_tuning_record_is_found(self):
        for strategy, problem in self.tuned():
            with self.subTest(problem):
                text = self.output("tune", *HOST, "--set=cache_only=on", problem)
                self.assertIn(f"already tuned: {strategy}\n", text)

    def test_a_tuning_record_decides_the_strategy(self):
        strategy, problem = self.tuned()[0]
        self.assertEqual(self.strategy(*HOST, problem), strategy)
        self.assertNotEqual(self.strategy(*HOST, "--set=cache=off", problem), strategy)

    def test_the_manifest_compiles_to_its_last_line(self):
        flags = ["compile", "--arch=sm_90", "--exact", *ECHO]
        self.strew(*flags, "--file", self.stored / "manifest.txt")
        for problem in (self.stored / "manifest.txt").read_text().splitlines()[1:]:
            self.strew(*flags, "--set=cache_only=on", problem)

    def test_the_manifest_is_added_to_and_its_lines_are_known(self):
        stored = (self.stored / "manifest.txt").read_text()
        (self.folder / "manifest").write_text(stored)
        grown = stored + "gather data=u8[7] index=i8[3]\n"
        problems = re.sub(r".* groups\n", "", grown)  # those need a device that runs
        flags = ["--device=sm_90", *ECHO, "--set=manifest_file=manifest", "--file=-"]
        self.strew("explain", *flags, input=problems.encode())
        self.assertEqual((self.folder / "manifest").read_text(), grown)

    def settings(self):
        return {
            name: setting["value"]
            for name, setting in json.loads((self.stored / "settings.json").read_text()).items()
        }

    def check_settings(self, **variables):
        with mock.patch.dict(os.environ, variables):
            done = self.strew("config", "--json", env=os.environ)
        shown = {name: setting["value"] for name, setting in json.loads(done.stdout).items()}
        self.assertEqual(shown | self.settings(), shown)

    def test_the_settings_file_gives_every_value(self):
        self.check_settings(STREW_CONFIG=str(self.stored / "settings.ini"), STREW_CACHE_DIR="")

    def test_every_setting_has_its_variable(self):
        self.check_settings(
            **{f"STREW_{name.upper()}": value for name, value in self.settings().items()}
        )
