"""strew config."""

import json
import os
from unittest import mock

from tests.cli.program import ProgramTest


class ConfigCommandTest(ProgramTest):
    def config(self, *arguments):
        return json.loads(self.strew("config", "--json", *arguments).stdout)

    def test_values_come_with_their_origins(self):
        shown = self.config("--set", "scratch_limit=2 GiB")
        self.assertEqual(shown["scratch_limit"]["value"], "2GiB")
        self.assertEqual(shown["scratch_limit"]["origin"], "code")
        self.assertEqual(shown["cache_dir"]["origin"], "STREW_CACHE_DIR")
        self.assertEqual(shown["cache_only"]["origin"], "default")

    def test_the_output_is_a_settings_file(self):
        file = self.folder / "saved\nlog = off.ini"
        names = ["run #2", "it's", "'\"; \\x41", "a\ncache = off\rb", "a\u202fb", "\u201cb\u201d"]
        for name in [*names, "$'a'", '"a"', "caf\u00e9"]:
            with self.subTest(name):
                settings = [f"dump_dir=/{name}", f"cuda_library={name}", "log=debug"]
                flags = [word for setting in settings for word in ("--set", setting)]
                file.write_bytes(self.strew("config", *flags).stdout)
                with mock.patch.dict(os.environ, STREW_CONFIG=str(file)):
                    file.write_bytes(self.strew("config").stdout)  # now with the file as origin
                    loaded = self.config()
                for key, setting in self.config(*flags).items():
                    self.assertEqual(loaded[key]["value"], setting["value"])
                self.assertEqual(loaded["log"]["origin"], f"{file}:1")

    def test_a_bad_escape_names_its_line(self):
        for escape in r"\n", r"\x4", r"\x00", "\\":
            (self.folder / "a.ini").write_text(f"dump_dir = $'/{escape}'")
            with mock.patch.dict(os.environ, STREW_CONFIG="a.ini"):
                self.assertIn("a.ini:1: the escapes", self.strew("config", status=1).stderr)

    def test_commands_warn_of_slips_that_fail_nothing(self):
        for command, setting, warning in [
            ("info --device cpu", "strategy=groupd", 'the nearest is "grouped"'),
            ("info --device sm_90", "cpu_strategy=stripd", 'the nearest is "striped"'),
            ("info --device sm_90", "template_dir=absent", "/absent, which does not exist"),
            ("info --device sm_90", "cache_read_dirs=.:absent", "/absent, which does not exist"),
            ("cache stats", "cache_read_dirs=absent:.", "/absent, which does not exist"),
        ]:
            with self.subTest(setting):
                words = [*command.split(), "--set", setting]
                (line,) = self.strew(*words).stderr.splitlines()
                self.assertIn(warning, line)
                self.assertEqual(self.strew(*words, "--set", "log=off").stderr, "")
        self.assertEqual(self.strew("config", "log").stdout, b"off\n")

    def test_a_variable_that_nearly_names_a_setting(self):
        with mock.patch.dict(os.environ, STREW_CACHE_ONYL="on", STREW_PREFIX="/opt"):
            (line,) = self.strew("config").stderr.splitlines()
        self.assertIn('STREW_CACHE_ONYL names no setting; the nearest is "cache_only"', line)

    def test_one_value(self):
        self.assertEqual(self.strew("config", "cache_max_bytes").stdout, b"1GiB\n")
        self.assertIn(
            'the nearest is "cache_dir"', self.strew("config", "cachedir", status=2).stderr
        )

    def test_json_is_valid_for_any_path(self):
        path = '/"a\\b\tc\u00e9\u20ac\U0001f600'.encode() + b"\xff\xc0\x80\xed\xa0\x80\xe2\x82z"
        shown = self.config("dump_dir", "--set", b"dump_dir=" + path)
        self.assertEqual(shown, '/"a\\b\tc\u00e9\u20ac\U0001f600' + "\ufffd" * 8 + "z")
