"""strew info, explain, compile and bench."""

import re

from tests.cli.program import ProgramTest

GATHER = "gather data=f32[100,8] index=i64[50]"
SCATTER = "scatter out=f32[100,8] index=i64[500] reduce=sum"


class CommandsTest(ProgramTest):
    def output(self, *arguments, **options):
        return self.strew(*arguments, **options).stdout.decode()

    def test_every_listed_command_has_help(self):
        names = re.findall(r"^  (\w+) ", self.output("--help"), re.M)
        self.assertIn("bench", names)
        for name in names:
            self.assertIn(f"usage: strew {name} ", self.output(name, "--help"))

    def test_an_unknown_command(self):
        self.assertIn('"fly" is not a command', self.strew("fly", status=2).stderr)

    def test_a_misspelt_name_gets_the_nearest(self):
        run = "run gather --data d --index i --out o"
        for line, nearest in [
            ("complie", "compile"),
            ("--verison", "--version"),
            ("info --devcie=cpu", "device"),
            ("info --sett log=off", "set"),
            ("run scater", "scatter"),
            (f"{run} --out-type fp16", "f16"),
            (f"{run} --bounds warp", "wrap"),
            ("cache prun", "prune"),
            (f"bench {GATHER} distribution=zpif", "zipf"),
            ("config --set cache=ture", "true"),
            ("config --set log=warn", "warning"),
            ("config --set nvrtc_options=--lineinfo", "-lineinfo"),
        ]:
            with self.subTest(line):
                done = self.strew(*line.split(), status=2)
                self.assertIn(f'the nearest is "{nearest}"', done.stderr)

    def test_a_word_that_is_like_no_name_gets_no_suggestion(self):
        for word in "zzz", "run" * 50:
            self.assertNotIn("nearest", self.strew(word, status=2).stderr)

    def test_a_value_for_a_switch(self):
        self.assertIn("--json takes no value", self.strew("config", "--json=1", status=2).stderr)

    def test_info_applies_settings(self):
        self.assertRegex(self.output("info", "--set", "cpu_threads=1"), r"cpu +CPU, 1 thread")

    def test_info_says_why_there_is_no_gpu(self):
        flags = ["--set", "cuda_library=/missing/libcuda.so"]
        self.assertRegex(self.output("info", *flags), "cuda:0 +not available: .*/missing/libcuda")
        self.strew("info", "--device", "cuda", *flags, status=1)

    def test_explain_takes_problems_quoted_or_not(self):
        text = self.output("explain", "--device", "cpu", *GATHER.split(), SCATTER + " groups")
        self.assertEqual(
            re.findall(r"^(?:gather|scatter) .*", text, re.M), [GATHER, f"{SCATTER} groups"]
        )
        self.assertEqual(text.count("strategy: "), 2)

    def explained(self, *arguments, **options):
        text = self.output("explain", "--device", "cpu", *arguments, **options)
        return re.findall(r"^\n(.*)", text, re.M)

    def test_any_operation_may_follow_another_problem(self):
        problems = [
            GATHER,
            "softmax index=i64[9] updates=f32[9] destinations=2",
            "log-softmax index=i64[9] updates=f32[9] destinations=2",
            "logsumexp out=f32[2] index=i64[9] updates=f32[9]",
        ]
        operations = [problem.split()[0] for problem in problems]
        for words in problems, " ".join(problems).split():
            self.assertEqual([line.split()[0] for line in self.explained(*words)], operations)

    def test_a_list_of_problems_may_have_any_line_ends(self):
        for end in "\n", "\r\n", "\r":
            lines = end.join(["# two", f"{SCATTER} # one", GATHER]).encode()
            self.assertEqual(self.explained("--file", "-", input=lines), [SCATTER, GATHER])

    def test_a_shape_may_have_spaces(self):
        self.assertEqual(self.explained("gather data=f32[ 100 , 8 ] index=i64[50\t]"), [GATHER])

    def test_a_list_that_is_no_text_or_too_large_is_refused(self):
        largest = GATHER.encode().ljust(16 << 20)
        self.assertEqual(self.explained("--file", "-", input=largest), [GATHER])
        for contents, cause in [
            (largest + b" ", "limit of 16 MiB"),
            (f"{GATHER}\0 axis=1".encode(), "NUL"),
            (GATHER.encode("utf-16"), "UTF-16"),
        ]:
            done = self.strew("explain", "--file", "-", input=contents, status=1)
            self.assertIn(cause, done.stderr)

    def test_explain_takes_architectures(self):
        text = self.output("explain", "--arch", "sm_80,sm_90", GATHER)
        self.assertEqual(re.findall(r"^sm_\d+", text, re.M), ["sm_80", "sm_90"])
        self.assertEqual(text.count("strategy: "), 2)

    def test_explain_shows_source_on_request(self):
        plain = self.output("explain", "--device", "sm_90", GATHER)
        self.assertNotIn("__global__", plain)
        self.assertIn("__global__", self.output("explain", "--device", "sm_90", "--source", GATHER))

    def test_a_second_compile_finds_the_kernels_in_the_cache(self):
        for counts in ("1 compiled, 0 found", "0 compiled, 1 found"):
            text = self.output("compile", "--exact", "--arch", "sm_80,sm_90", GATHER)
            self.assertRegex(text, f"sm_80: {counts}.*\nsm_90: {counts}")

    def test_compile_takes_a_recorded_manifest_and_shows_progress(self):
        manifest = b"# strew manifest 1\nscatter out=u8[9,0] index=i64[20] groups\n"
        done = self.strew("compile", "--exact", "--arch", "sm_90", "--file", "-", input=manifest)
        self.assertRegex(done.stderr, r"sm_90: compiled 0 of [1-9]\d* missing kernels")
        self.assertRegex(done.stdout.decode(), r"sm_90: [1-9]\d* compiled")

    def test_a_reducer_goes_through_a_manifest_to_a_cache_that_needs_no_compiler(self):
        source = r'"#define QUOTE \" distribution=#\"\nT combine(T a, T b) { return fmax(a, b); }"'
        problem = (
            f"scatter data=f32[9] index=i64[5] reduce=custom in-place identity=0 combine={source}"
        )
        explain = ["explain", "--device", "sm_90", problem, "--set", "cache_only=on"]
        self.strew(*explain, "--set", "manifest_file=manifest", status=1)
        self.assertEqual((self.folder / "manifest").read_text().splitlines()[1:], [problem])
        self.strew("compile", "--exact", "--arch", "sm_90", "--file", "manifest")
        self.assertIn("REDUCE=custom", self.output(*explain))

    def test_a_manifest_of_a_later_format_is_refused(self):
        manifest = f"# strew manifest 2\n{GATHER}\n".encode()
        done = self.strew("compile", "--arch", "sm_90", "--file", "-", input=manifest, status=1)
        self.assertIn("later format", done.stderr)

    def test_tune_on_the_cpu(self):
        self.assertIn("nothing to tune", self.output("tune", "--device", "cpu", GATHER))

    def test_tune_on_the_gpu(self):
        self.require_gpu()
        self.assertRegex(self.output("tune", GATHER), r"vector: [\d.]+ us(.|\n)*\ntuned: ")
        self.assertIn("already tuned: ", self.output("tune", GATHER))
        self.assertIn("tuned: a record", self.output("explain", "--device", "cuda", GATHER))

    def test_compile_refuses_what_is_no_architecture(self):
        self.assertIn('not "cpu"', self.strew("compile", "--arch", "cpu", GATHER, status=2).stderr)

    def test_a_slip_in_a_file_names_its_line(self):
        lines = f"\ufeff# comment\r\n{GATHER}\r\n\r\n{GATHER} axis=7\r\n".encode()
        done = self.strew("bench", "--file", "-", input=lines, status=1)
        self.assertIn("standard input:4: gather: axis 7", done.stderr)
        self.assertEqual(done.stdout, b"")

    def test_bench_refuses_an_unknown_distribution(self):
        done = self.strew("bench", GATHER, "distribution=normal", status=2)
        self.assertIn("choose from uniform, sorted, zipf", done.stderr)

    def test_bench_goes_on_after_a_failed_problem(self):
        flags = ["--device", "cpu", "--distribution", "zipf", "--vary", "cpu_threads=1,2"]
        text = self.output("bench", *flags, SCATTER + " unique", GATHER, status=1)
        self.assertIn("500 entries cannot be unique among 100 places", text)
        for threads in (1, 2):
            self.assertIn(f"{GATHER} distribution=zipf  # cpu_threads={threads}", text)

    def check_bench(self, device):
        problems = [
            f"{SCATTER} groups distribution=sorted-zipf",
            "scatter-nd data=f16[30,4,8] index=i32[50,2] unique in-place distribution=permutation",
            "gather-elements data=c64[9,7]:[-1,9]@4 index=u8[9,20] axis=1 distribution=uniform",
            "scatter out=f32[9,4] updates=f16[50,4] offsets=i32[10] source-index=i64[70]"
            " weights=f16[70] arg count reduce=max distribution=uniform",
            'formula "out = sum(relu(x[s]), by=t)" out=f32[90,4] x=f32[70,4] s=i64[500] t=i32[500] '
            "distribution=zipf",
            'formula "out = max(x * x, by=t)" out=f32[90] x=f32[500] t=groups(i32[500],90) '
            "distribution=uniform",
            'formula "out = mean(t[w, i], offsets=o) * distribution" out=f16[9,4] '
            "t=list(f32[5,4],f32[7,4]) w=u8[70] i=i64[70] o=i32[10] distribution=0.5 "
            "distribution=uniform",
            'formula unique "t[i] += x[j * 2]" t=f32[90] i=i64[80] x=f32[7] j=i64[80] '
            "distribution=permutation",
            "softmax index=i64[500] updates=f32[500,2] destinations=9 groups distribution=zipf",
            "log-softmax updates=f16[3,500] offsets=i32[10] axis=1 distribution=uniform",
            "logsumexp out=f32[9] index=i64[500] distribution=sorted",
            "gather data=f32[9,4] index=i64[50] grad-out grad-data accumulate distribution=uniform",
            "scatter out=f32[9,4] index=i64[50] grad-out grad-updates reduce=max distribution=zipf",
        ]
        text = self.output("bench", "--device", device, "--check", *problems)
        self.assertEqual(re.findall(r"^\S+(?: +[\d.]+){3}  (.*)", text, re.M), problems)
        self.assertIn("Every result equals", text)

    def test_bench_on_the_cpu(self):
        self.check_bench("cpu")

    def test_bench_on_the_gpu(self):
        self.require_gpu()
        self.check_bench("cuda")
