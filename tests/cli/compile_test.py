"""strew compile's flags, counts and exit status, with the echoing NVRTC, which takes no time."""

import re

from tests.cli.program import ROOT, ProgramTest

GATHER = "gather data=f32[100,8] index=i64[50]"
BYTES = "gather data=u8[7] index=i8[3]"
ECHO = ["--set", f"nvrtc_library={ROOT}/tests/jit/libecho13.so"]


class CompileTest(ProgramTest):
    def compile(self, flags, *problems, **options):
        return self.strew("compile", *ECHO, *flags.split(), *problems, **options)

    def counts(self, flags, *problems):
        """Kernels that are or would be compiled, and those found."""
        text = self.compile(f"--device sm_90 {flags}", *problems).stdout.decode()
        return tuple(map(int, re.findall(r" (\d+) ", text)))

    def entries(self, folder="cache"):
        return len(list((self.folder / folder).glob("*.strew")))

    def test_a_dry_run_foretells_the_real_one(self):
        self.counts("--exact", GATHER)
        foretold = self.counts("--dry-run", GATHER)
        self.assertEqual((foretold[1], self.entries()), (1, 1))
        self.assertEqual(self.counts("-j 3", GATHER), foretold)
        self.assertEqual(self.entries(), sum(foretold))

    def test_a_dry_run_needs_no_compiler(self):
        self.assertEqual(self.counts("--exact --dry-run --set nvrtc_library=/no", GATHER), (1, 0))

    def test_progress_counts_only_missing_kernels(self):
        self.counts("--exact", GATHER)
        for progress in "sm_90: compiled 0 of 1 missing kernels\n", "":
            self.assertEqual(self.compile("--arch sm_90 --exact", GATHER, BYTES).stderr, progress)

    def test_a_long_search_speaks(self):
        shape = [3] * 16
        problem = f"scatter-elements out=f32{shape} index=i64{shape} axis=7 reduce=max"
        process = self.start_strew("compile", "--arch", "sm_90", "--dry-run", problem)
        self.assertRegex(process.stderr.readline(), rb"searching problem 1 of 1, \d+ kernels")

    def test_bounds_that_lose_kernels_fail_it(self):
        flags = "--exact --set cache_max_entries=1 --arch"
        done = self.compile(f"{flags} sm_90", GATHER, BYTES, status=1)
        self.assertIn("did not keep 1 of the 2 kernels; raise cache_max_entries", done.stderr)
        done = self.compile(f"{flags} sm_80,sm_86", GATHER, status=1)
        self.assertIn("did not keep 1 of the 1 kernels for sm_80", done.stderr)

    def test_evicting_other_kernels_is_no_failure(self):
        self.counts("--exact", BYTES)
        self.compile("--exact --set cache_max_entries=2 --arch sm_80,sm_86", GATHER)

    def test_an_output_folder_gets_every_kernel(self):
        self.counts("--exact", GATHER)
        flags = "--out shipped --set cache_read_dirs=cache --set cache_max_entries=1"
        compiled, found = self.counts(flags, GATHER)
        self.assertEqual((self.entries("shipped"), self.entries(), found), (compiled, 1, 0))
        self.assertEqual(self.counts("--out shipped --set cache_only=on", GATHER), (0, compiled))

    def test_a_largest_size_saves_kernels(self):
        self.assertLess(
            self.counts("--dry-run --max-elements 1e6", GATHER), self.counts("", GATHER)
        )

    def test_wrong_usage_compiles_nothing(self):
        for flags, cause in [
            ("--arch sm_90 --device cuda", "just one of them"),
            ("--arch sm_90,sm_x", "sm_x"),
            ("--arch " + ",".join(["sm_90"] * 33), "at most 32"),
            ("--arch sm_90 -j many", "--jobs"),
            ("--arch sm_90 --out=", "name a folder"),
            ("--arch sm_90 --max-elements 0", "--max-elements"),
            ("--arch sm_90 --max-elements 1.5", "--max-elements"),
        ]:
            with self.subTest(flags):
                self.assertIn(cause, self.compile(flags, GATHER, status=2).stderr)
        self.assertEqual(self.entries(), 0)
