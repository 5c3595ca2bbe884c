"""strew run: its operations, flags, exit statuses and output file."""

import io
import resource
import signal

import numpy as np
from numpy.testing import assert_array_equal

from tests.cli.program import ProgramTest

DATA = np.array([[1.0, 2], [3, 4], [5, 6]])


class OperationsOnCpu(ProgramTest):
    device = "cpu"

    def check(self, line, expected, **inputs):
        flags = [*self.save(**inputs), "--device", self.device, "--out", "out.npy"]
        self.strew("run", *line.split(), *flags)
        assert_array_equal(np.load(self.folder / "out.npy"), np.array(expected, float), strict=True)

    def test_gather(self):
        self.check("gather --axis -1", [[2], [4], [6]], data=DATA, index=[-1])

    def test_gather_elements(self):
        self.check("gather-elements --axis-count 2", [6, 2], data=DATA, index=[5, 1])

    def test_gather_nd(self):
        self.check("gather-nd --batch-dims 1", [2, 3, 6], data=DATA, index=[[1], [0], [1]])

    def test_scatter_without_data(self):
        line = "scatter --shape 3 --reduce mean --fill -1 --sorted --deterministic"
        self.check(line, [1.5, -1, 7], index=[0, 0, 2], updates=[1.0, 2, 7])

    def test_scatter_elements(self):
        line = "scatter-elements --reduce min --exclude-self --unique"
        self.check(line, [[1, 9], [3, 4], [8, 6]], data=DATA, index=[[2, 0]], updates=[[8.0, 9]])

    def test_scatter_nd(self):
        self.check("scatter-nd", [[1, 2], [3, 0], [5, 6]], data=DATA, index=[1, 1], updates=0.0)

    def test_index_rules(self):
        line = "gather --index-base 10 --padding 11 --bounds clamp --no-negative --fill nan"
        self.check(line, [1, np.nan, 5, 1], data=DATA[:, 0], index=[10, 11, 99, -1])

    def test_weighted_bags(self):
        line = "scatter --shape 3,2 --reduce sum --source-padding 9 --source-base 1"
        inputs = {"offsets": [0, 3, 3, 4], "source-index": [1, 9, 3, 2], "weights": [2, 7, 0.5, -1]}
        self.check(line, [[4.5, 7], [0, 0], [-3, -4]], updates=DATA, **inputs)

    def test_softmax(self):
        inputs = {"index": [1, 0, 1], "updates": [3.0, 7, 3]}
        self.check("softmax --destinations 2", [0.5, 1, 0.5], **inputs)
        self.check("logsumexp --shape 3 --fill -1", [7, 3, -1], index=[1, 0], updates=[3.0, 7])

    def test_another_type(self):
        self.check("gather --out-type f64", [[5, 6]], data=DATA.astype("f2"), index=[2])

    def test_arg_and_count(self):
        for line, index, count in [
            ("scatter", [1, 1, 1], [0, 3]),
            ("scatter-nd", [[1]] * 3, [0, 3]),
            ("scatter-elements", [[1, 1]] * 3, [[0, 0], [3, 3]]),
        ]:
            line += " --shape 2,2 --reduce max --arg arg.npy --count count.npy"
            self.check(line, [[0, 0], [5, 6]], index=index, updates=[[5.0, 2], [5, 6], [1, 6]])
            self.assertEqual(np.load(self.folder / "arg.npy").tolist(), [[-1, -1], [0, 1]])
            self.assertEqual(np.load(self.folder / "count.npy").tolist(), count)

    def test_a_bad_index_is_named_and_keeps_the_old_output(self):
        (self.folder / "out.npy").write_text("precious")
        flags = [*self.save(data=DATA, index=[0, 17]), "--device", self.device, "--out", "out.npy"]
        self.assertIn("index[1] = 17", self.strew("run", "gather", *flags, status=1).stderr)
        self.assertEqual((self.folder / "out.npy").read_text(), "precious")


class OperationsOnGpu(OperationsOnCpu):
    device = "cuda"

    def setUp(self):
        self.require_gpu()
        super().setUp()


class OutputTest(ProgramTest):
    def gather(self, out, **options):
        flags = self.save(data=DATA, index=[0] * 1000)
        return self.strew("run", "gather", *flags, "--device", "cpu", "--out", out, **options)

    def test_a_failed_write_leaves_nothing_behind(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        (self.folder / "out.npy").write_text("precious")
        done = self.gather("out.npy", status=1, preexec_fn=limit_files)
        self.assertIn("cannot write out.npy: File too large", done.stderr)
        self.assertEqual([path.read_text() for path in self.folder.glob("out*")], ["precious"])

    def scatter(self, *outputs, **options):
        flags = self.save(data=DATA, index=[0], updates=DATA[:1])
        return self.strew("run", "scatter", *flags, "--device", "cpu", *outputs, **options)

    def test_one_failed_output_takes_the_others_with_it(self):
        done = self.scatter("--out", "o1", "--arg", "o2", "--count", "no/o3", status=1)
        self.assertIn("no/o3: No such file", done.stderr)
        self.assertEqual(list(self.folder.glob("o*")), [])

    def test_two_outputs_cannot_share_a_file(self):
        done = self.scatter("--out", "o", "--arg", "./o", status=2)
        self.assertIn("--out and --arg name one file", done.stderr)
        self.assertEqual(list(self.folder.glob("o*")), [])

    def test_a_missing_folder(self):
        self.assertIn("no/out.npy: No such file", self.gather("no/out.npy", status=1).stderr)

    def test_a_link_and_the_mode_of_its_file_are_kept(self):
        (self.folder / "real.npy").touch(0o600)
        (self.folder / "link.npy").symlink_to("real.npy")
        self.gather("link.npy")
        self.assertEqual(np.load(self.folder / "real.npy").shape, (1000, 2))
        self.assertEqual((self.folder / "real.npy").stat().st_mode & 0o777, 0o600)

    def test_a_pipe(self):
        self.assertEqual(np.load(io.BytesIO(self.gather("/dev/stdout").stdout)).shape, (1000, 2))

    def test_an_inherited_file_is_written_where_it_stands(self):
        (self.folder / "link").symlink_to("/dev/stdout")
        with open(self.folder / "log", "a+b", buffering=0) as log:
            log.write(b"kept")
            for name in "-", "/dev/stdout", "link":
                self.gather(name, stdout=log)
            self.gather(f"/dev/fd/{log.fileno()}", pass_fds=[log.fileno()])
        written = io.BytesIO((self.folder / "log").read_bytes())
        self.assertEqual(written.read(4), b"kept")
        for _ in range(4):
            assert_array_equal(np.load(written), DATA[[0] * 1000])
        self.assertFalse((self.folder / "-").exists())

    def test_a_dash_pipes_one_run_into_the_next(self):
        flags = ["--data", "-", "--index", "index.npy", "--axis", "1", "--out", "-"]
        done = self.strew("run", "gather", "--device", "cpu", *flags, input=self.gather("-").stdout)
        assert_array_equal(np.load(io.BytesIO(done.stdout)), np.ones((1000, 1000)))

    def start_stuck_scatter(self, number, action):
        """It has written two temporary files, and waits for its counts to be read."""
        flags = [*self.save(index=[0], updates=[1.0]), "--shape", "200000", "--device", "cpu"]
        flags += ["--out", "o1", "--arg", "o2", "--count", "-"]
        process = self.start_strew(
            "run", "scatter", *flags, preexec_fn=lambda: signal.signal(number, action)
        )
        process.stdout.read(1)
        self.assertEqual(len(list(self.folder.glob("o?.*"))), 2)
        return process

    def test_a_signal_leaves_nothing_behind(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE:
            with self.subTest(number.name):
                process = self.start_stuck_scatter(number, signal.SIG_DFL)
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
                self.assertEqual(list(self.folder.glob("o*")), [])

    def test_an_ignored_signal_stays_ignored(self):
        process = self.start_stuck_scatter(signal.SIGHUP, signal.SIG_IGN)
        process.send_signal(signal.SIGHUP)
        process.communicate()
        self.assertEqual(np.load(self.folder / "o1").sum(), 1)

    def test_an_input_may_be_replaced(self):
        self.gather("data.npy")
        assert_array_equal(np.load(self.folder / "data.npy"), DATA[[0] * 1000])


class UsageTest(ProgramTest):
    def test_wrong_usage_exits_with_2(self):
        self.save(d=DATA, i=[0])
        gather = "gather --data d.npy --index i.npy --out o.npy"
        scatter = "scatter --updates d.npy --index i.npy --out o.npy"
        for line, cause in [
            ("", "name the operation"),
            ("take", "name the operation"),
            ("gather --data d.npy", "give --index and --out"),
            (f"{gather} extra", '"extra" follows no flag'),
            (f"{gather} --updates d.npy", "a gather takes --data"),
            (f"{gather} --axis", "--axis needs a value"),
            (f"{gather} --axis x", '--axis: "x" is not a number'),
            (f"{gather} --axis 0 --axis 1", "--axis is given twice"),
            (f"{gather} --fast", "--fast is not a flag"),
            (f"{gather} --device tpu", "tpu"),
            (f"{gather} --set cpu_threads", "NAME=VALUE"),
            (f"{gather} --set speed=11", "speed"),
            (f"{gather} --out-type half", '--out-type is "half"'),
            (f"{scatter} --shape 3 --offsets i.npy", "just one of them"),
            (scatter, "either --data or --shape"),
            (f"{scatter} --shape 3x2", '--shape is "3x2"'),
            (f"{scatter} --shape 3 --reduce add", "assign, sum"),
            (f"{scatter} --shape 3 --reduce custom", "built-in reductions"),
        ]:
            with self.subTest(line):
                self.assertIn(cause, self.strew("run", *line.split(), status=2).stderr)

    def test_an_impossible_shape_is_refused_before_it_is_allocated(self):
        flags = [*self.save(index=[0], updates=[1.0]), "--out", "o.npy"]
        done = self.strew("run", "scatter", *flags, "--shape", f"{2**40},{2**40}", status=1)
        self.assertIn("too large", done.stderr)
