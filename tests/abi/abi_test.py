"""What a program that was built against an earlier release relies on."""

import re
import unittest
from pathlib import Path

from tests.abi.describe import describe, exported_functions, output_of

SHARED, STATIC = "libstrew.so.0", "libstrew.a"


class AbiTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.found = describe(SHARED)
        cls.recorded = Path("tests/abi/abi.txt").read_text().splitlines()

    def test_all_that_is_recorded_still_holds(self):
        broken = [fact for fact in self.recorded if fact not in self.found]
        self.assertEqual(broken, [], 'see "Changing the ABI" in docs/development.md')

    def test_all_that_is_public_is_recorded(self):
        added = [fact for fact in self.found if fact not in self.recorded]
        self.assertEqual(added, [], "record these with tests/abi/describe.py")

    def test_both_libraries_define_just_what_the_headers_declare(self):
        headers = "".join(path.read_text() for path in Path("include/strew").glob("*.h"))
        declared = set(re.findall(r"^STREW_API [^(]*?(\w+)\(", headers, re.M))
        self.assertEqual(set(exported_functions(STATIC, "--extern-only")), declared)
        shared = {name.split("@@")[0] for name in exported_functions(SHARED)}
        self.assertEqual(shared, declared, "bazel/exports.lds lists the shared library's")

    def test_the_shared_library_needs_only_the_c_library(self):
        needed = set(re.findall(r"NEEDED.*\[lib(\w+)", output_of("readelf", "--dynamic", SHARED)))
        self.assertIn("c", needed)
        self.assertLessEqual(needed, {"c", "m", "dl", "pthread"})
