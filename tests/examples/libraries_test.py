"""The shared and static libraries and the headers, as a program that uses them sees them."""

import re
import subprocess

from tests.cli.program import ROOT, ProgramTest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/include"]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class LibrariesTest(ProgramTest):
    def check_quickstart(self, *libraries):
        program = self.folder / "quickstart"
        output_of("gcc", "-std=c99", *STRICT, "examples/quickstart.c", *libraries, "-o", program)
        self.assertIn(b"scatter: 2 4 9", self.execute(program).stdout)

    def test_a_c99_program_links_with_the_shared_library(self):
        self.check_quickstart("libstrew.so.0", f"-Wl,-rpath,{ROOT}")

    def test_a_c99_program_links_with_the_static_library(self):
        self.check_quickstart("libstrew.a", "-lm", "-ldl", "-pthread")

    def test_a_cpp_program_links(self):
        source, program = self.folder / "version.cc", self.folder / "version"
        source.write_text(
            "#include <strew.h>\n#include <cstdio>\nint main() { std::puts(strew_version()); }"
        )
        output_of(
            "g++", "-std=c++11", *STRICT, source, "libstrew.a", "-ldl", "-pthread", "-o", program
        )
        self.assertRegex(self.execute(program).stdout, rb"^\d+\.\d+\.\d+\n")

    def test_both_define_just_what_the_headers_declare(self):
        headers = "".join(path.read_text() for path in ROOT.glob("include/strew/*.h"))
        declared = set(re.findall(r"^STREW_API [^(]*?(\w+)\(", headers, re.M))
        for flag, library in [("--dynamic", "libstrew.so.0"), ("--extern-only", "libstrew.a")]:
            symbols = output_of("nm", flag, "--defined-only", library)
            self.assertEqual(set(re.findall(r"^\w+ \w (\S+)", symbols, re.M)), declared)

    def test_the_shared_library_needs_only_the_c_library(self):
        dynamic = output_of("readelf", "--dynamic", "libstrew.so.0")
        self.assertIn("[libstrew.so.0]", dynamic)
        needed = set(re.findall(r"NEEDED.*\[lib(\w+)", dynamic))
        self.assertIn("c", needed)
        self.assertLessEqual(needed, {"c", "m", "dl", "pthread"})
