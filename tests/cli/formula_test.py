"""Formulas at the command line: on .npy files, from files of formulas, and as problems."""

import re

import numpy as np

from tests.cli.program import ROOT, ProgramTest

X = np.arange(12, dtype=np.float32).reshape(4, 3) - 5
INDEX = np.array([2, 0, 2, 1])
SUMS = np.array([X[1], X[3], X[0] + X[2]])
FILE = """# Steps

[double]
out = x * 2

[sums]  # by i
y = x * scale
out = sum(y, by=i, size=3)
"""
STEP = (
    'formula "out = sum(relu(x[source] + edge), by=target)" '
    "out=f32[90,4] x=f32[70,4] source=i64[500] edge=f32[500,4] target=i32[500]"
)


class FormulaTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.save(x=X, i=INDEX)

    def run_formula(self, text, line, **options):
        first = [text] if text else []
        return self.strew("run", "formula", *first, "--device", "cpu", *line.split(), **options)

    def assert_saved(self, name, expected):
        np.testing.assert_array_equal(np.load(self.folder / name), expected, strict=True)


class RunTest(FormulaTest):
    def test_an_output_is_made_for_its_value(self):
        self.run_formula("out = sum(x, by=i, size=n) * k", "x=x.npy i=i.npy n=3 k=0.5 --out o.npy")
        self.assert_saved("o.npy", SUMS / 2)

    def test_zeros_give_an_output_its_type_and_length(self):
        self.run_formula("out += sum(x, by=i)", "x=x.npy i=i.npy out=f64[3,3] --out o.npy")
        self.assert_saved("o.npy", SUMS.astype(np.float64))

    def test_an_output_of_unknown_length_says_what_to_add(self):
        done = self.run_formula("out = sum(x, by=i)", "x=x.npy i=i.npy --out o.npy", status=1)
        self.assertIn("out=f32[4,3]", done.stderr)

    def test_several_outputs_and_a_temporary(self):
        text = "y = x + 1; n = count(by=i, size=3); z = y * 2"
        self.run_formula(text, "x=x.npy i=i.npy --out n=n.npy --out y=y.npy --out z=z.npy")
        self.assert_saved("n.npy", np.array([1, 1, 2]))
        self.assert_saved("y.npy", X + 1)
        self.assert_saved("z.npy", (X + 1) * 2)

    def test_an_input_that_is_written_keeps_its_file(self):
        for table in X, np.asfortranarray(X):
            self.save(t=table)
            self.run_formula("t[i] += x", "t=t.npy x=x.npy i=i.npy --out t=new.npy")
            self.assert_saved("new.npy", X + np.vstack([SUMS, np.zeros((1, 3), np.float32)]))
            self.assert_saved("t.npy", X)

    def test_a_list_of_tables(self):
        self.save(more=X[:3] * 10, which=[1, 0, 0, 1])
        self.run_formula("out = t[w, i]", "t+=x.npy t+=more.npy w=which.npy i=i.npy --out o.npy")
        self.assert_saved("o.npy", np.array([X[2] * 10, X[0], X[2], X[1] * 10]))

    def test_a_bad_index_leaves_no_output_unless_the_bounds_allow_it(self):
        done = self.run_formula("out = x[i + 2]", "x=x.npy i=i.npy --out o.npy", status=1)
        self.assertIn("formula 1:11: index[0] = 4", done.stderr)
        self.assertEqual(list(self.folder.glob("o.npy*")), [])
        self.run_formula("out = x[i + 2]", "x=x.npy i=i.npy --out o.npy --bounds wrap")
        self.assert_saved("o.npy", X[(INDEX + 2) % 4])

    def test_a_slip_names_its_cause_and_writes_nothing(self):
        for text, line, status, cause in [
            ("", "--out o.npy", 2, "give the formula's text"),
            ("out = x +", "x=x.npy --out o.npy", 2, "formula 1:10: "),
            ("out = x", "x=x.npy", 2, "give --out"),
            ("out = x", "x.npy --out o.npy", 2, "binds no name"),
            ("out = x", "xs=x.npy --out o.npy", 2, 'the nearest is "x"'),
            ("out = x", "x=x.npy --out ot=o.npy", 2, 'the nearest is "out"'),
            ("out = x", "x=x.npy x=1 --out o.npy", 2, "given twice"),
            ("out = x", "x=x.npy --out x=o.npy", 2, "not a tensor that the formula writes"),
            ("out = x", "x=x.npy --out o.npy --axis 1", 2, "--axis is not for a formula"),
            ("out = x", "x=x.npy out=f32[a] --out o.npy", 2, "needs sizes"),
            ("out = x", "x=x.npy out=f32[9999999999,9999999999] --out o.npy", 1, "too large"),
            ("out = x", "x=none.npy --out o.npy", 1, "cannot read none.npy"),
            ("a = x; b = x", "x=x.npy --out o.npy", 2, "several outputs"),
            ("a = x; b = x", "x=x.npy --out a=o.npy --out b=./o.npy", 2, "its own file"),
            ("a = x; b = bf16(x)", "x=x.npy --out a=o.npy --out b=p.npy", 1, "cannot hold bf16"),
        ]:
            with self.subTest(f"{text} {line}"):
                self.assertIn(cause, self.run_formula(text, line, status=status).stderr)
                self.assertEqual(list(self.folder.glob("[op].npy*")), [])


class FileTest(FormulaTest):
    def load(self, contents, words="sums i=i.npy scale=1", **options):
        contents = contents if isinstance(contents, bytes) else contents.encode()
        (self.folder / "steps.txt").write_bytes(contents)
        (self.folder / "o.npy").unlink(missing_ok=True)
        return self.run_formula("", f"--load steps.txt {words} x=x.npy --out o.npy", **options)

    def test_every_way_to_save_a_file_gives_the_same_formula(self):
        for contents in [
            FILE,
            FILE.rstrip(),
            FILE.replace("\n", "\r"),
            FILE.replace("\n", " \t\r\n  "),
            FILE.replace(" ", "\u00a0"),
            FILE.replace("[sums]", "[ sums ]"),
            FILE.replace("# Steps\n\n", "").encode("utf-8-sig"),
            FILE.replace("\n", "\r\n").encode("utf-16"),
            ("\ufeff" + FILE).encode("utf-16-be"),
            (FILE + "# caf\u00e9").encode("latin-1"),
            FILE + "[broken]\nout = (",
            FILE + "[long]".ljust((1 << 20) - len(FILE)),
        ]:
            with self.subTest(contents[:200]):
                self.load(contents)
                self.assert_saved("o.npy", SUMS)

    def test_the_only_formula_needs_no_name(self):
        self.load("[double]\nout = x * 2", "")
        self.assert_saved("o.npy", X * 2)
        self.assertIn("line 6: [sums] is a second formula", self.load(FILE, "", status=1).stderr)

    def test_a_faulty_file_names_its_cause_and_line(self):
        for contents, cause in [
            ("", r"steps.txt has no line \[sums\]"),
            (FILE.replace("[sums]", "[Sum]"), 'the nearest is "Sum"'),
            (FILE + "[sums]\n", r"line 9: \[sums\] is there twice"),
            ("out = x\n" + FILE, "line 1: this text has no name"),
            (FILE.replace("[double]", "[double"), r"line 3: .* \[NAME\] alone"),
            (FILE.replace("]  # by i\n", "] "), r"line 6: .* \[NAME\] alone"),
            (FILE.replace("* scale", "* / scale").replace("\n", "\r\n"), "txt: formula 7:9"),
            (FILE.replace("y, by", "y[0], by"), "formula 8:7"),
            (FILE.replace("by=i", "by=i + 1"), "formula 8:19"),
            (FILE.encode("utf-16-le"), "save it as UTF-8"),
            (FILE.ljust((1 << 20) + 1), "over 1 MiB"),
        ]:
            with self.subTest(contents[:200]):
                self.assertRegex(self.load(contents, status=1).stderr, cause)


class ProblemTest(FormulaTest):
    def output(self, *arguments, **options):
        return self.strew(*arguments, **options).stdout.decode()

    def test_explain_shows_source_on_request(self):
        plain = self.output("explain", "--arch", "sm_90", STEP)
        self.assertIn(f"\n{STEP}\n", plain)
        self.assertIn(" bytes", plain)
        self.assertNotIn("#include", plain)
        self.assertIn("#define", self.output("explain", "--arch", "sm_90", "--source", STEP))

    def test_the_estimate_of_a_sort_does_not_count_its_unused_places(self):
        step = 'formula "rows = unique(i)" rows=i64[80000] i=i64[80000]'
        times = re.findall(r"about (\d+) us", self.output("explain", "--arch", "sm_90", step))
        self.assertLess(max(map(int, times)), 1000)

    def test_a_manifest_fills_a_cache_that_serves_without_a_compiler(self):
        words = "--load steps.txt sums x=x.npy i=i.npy scale=2.5 --out o.npy"
        (self.folder / "steps.txt").write_text(FILE.replace("scale", 'scale  # "why"'))
        self.run_formula("", f"{words} --set manifest_file=manifest")
        explain = ["explain", "--arch", "sm_90", "--file", "manifest", "--set", "cache_only=on"]
        line = (self.folder / "manifest").read_text().splitlines()[1]
        self.assertIn(f"strew: {line}: ", self.strew(*explain, status=1).stderr)
        self.strew("compile", "--exact", "--arch", "sm_90", "--file", "manifest")
        self.assertIn(line, self.output(*explain))

    def test_compile_counts_more_kernels_for_any_size(self):
        def count(*flags):
            text = self.output("compile", "--dry-run", "--arch", "sm_90", *flags, STEP)
            return int(text.split()[1])

        self.assertLess(count("--exact"), count("--max-elements", "1e6"))

    def test_tune_on_the_host_driver(self):
        driver = ROOT / "tests/host_driver/libhost_driver.so"
        flags = [f"--set={name}_library={driver}" for name in ("cuda", "nvrtc")]
        text = self.output("tune", *flags, 'formula "out = x * 2" out=f32[9] x=f32[9]')
        self.assertIn("pass 1 is fused, so it has nothing to tune", text)

    def test_tune_on_the_cpu(self):
        softmax = "softmax index=i64[9] updates=f32[9] destinations=2"
        text = self.output("tune", "--device", "cpu", STEP, softmax)
        self.assertEqual(text.count("nothing to tune"), 2)
