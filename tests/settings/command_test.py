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
        flags = ["--set", "dump_dir=/run #2", "--set", "log=debug"]
        file = self.folder / "saved.ini"
        file.write_bytes(self.strew("config", *flags).stdout)
        with mock.patch.dict(os.environ, STREW_CONFIG=str(file)):
            loaded = self.config()
        for name, setting in self.config(*flags).items():
            self.assertEqual(loaded[name]["value"], setting["value"])
        self.assertEqual(loaded["log"]["origin"], f"{file}:1")

    def test_one_value(self):
        self.assertEqual(self.strew("config", "cache_max_bytes").stdout, b"1GiB\n")
        self.assertIn(
            'the nearest is "cache_dir"', self.strew("config", "cachedir", status=2).stderr
        )

    def test_json_is_valid_for_any_path(self):
        path = '/"a\\b\tc\u00e9\u20ac\U0001f600'.encode() + b"\xff\xc0\x80\xed\xa0\x80\xe2\x82z"
        shown = self.config("dump_dir", "--set", b"dump_dir=" + path)
        self.assertEqual(shown, '/"a\\b\tc\u00e9\u20ac\U0001f600' + "\ufffd" * 8 + "z")
