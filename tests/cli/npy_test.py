"""strew run reads what NumPy writes, and writes what NumPy reads."""

import io

import numpy as np
from numpy.testing import assert_array_equal

from tests.cli.program import ProgramTest

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
GATHER = ["run", "gather", "--device", "cpu", "--out", "out.npy"]


def as_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + data


def with_shape(shape, data=b""):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", data)


class NpyTest(ProgramTest):
    def gather(self, contents, index=(1, 0), status=0):
        (self.folder / "data.npy").write_bytes(contents)
        return self.strew(*GATHER, "--data", "data.npy", *self.save(index=index), status=status)

    def assert_result(self, expected):
        self.assertEqual((self.folder / "out.npy").read_bytes()[:8], b"\x93NUMPY\1\0")
        assert_array_equal(np.load(self.folder / "out.npy"), expected, strict=True)

    def test_every_type_in_both_byte_orders(self):
        for code in TYPES:
            values = np.array([[0, 1 + 2j], [3, 100]] if "c" in code else [[0, 1], [3, 100]], code)
            for order in "<>":
                with self.subTest(order + code):
                    self.gather(as_bytes(values.astype(values.dtype.newbyteorder(order))))
                    self.assert_result(values[::-1])

    def test_every_version_in_fortran_order(self):
        values = np.arange(24.0).reshape(2, 3, 4)
        for major in (1, 2, 3):
            self.gather(as_bytes(np.asfortranarray(values), (major, 0)))
            self.assert_result(values[::-1])

    def test_zero_dimensions(self):
        self.gather(as_bytes(np.array([5, 7])), index=np.array(1))
        self.assert_result(np.array(7))

    def test_empty_arrays(self):
        self.gather(as_bytes(np.zeros((0, 3))), index=np.zeros((2, 0), int))
        self.assert_result(np.zeros((2, 0, 3)))

    def test_a_header_from_python_2(self):
        text = '{"shape": (2L,), "fortran_order": False, "descr": "|u1"}\n'
        self.gather(with_header(text, b"\4\5"))
        self.assert_result(np.array([5, 4], "u1"))

    def test_any_byte_but_zero_is_true(self):
        self.gather(as_bytes(np.array([0, 7], "u1").view(bool)))
        self.assertEqual(np.load(self.folder / "out.npy").tobytes(), b"\1\0")

    def test_a_pipe(self):
        values = np.arange(100_000).reshape(2, -1)
        self.strew(*GATHER, "--data", "/dev/stdin", *self.save(index=[1]), input=as_bytes(values))
        self.assert_result(values[1:])

    def test_a_pipe_that_claims_a_terabyte(self):
        flags = ["--data", "/dev/stdin", *self.save(index=[1])]
        done = self.strew(*GATHER, *flags, input=with_shape((2**38,), bytes(9)), status=1)
        self.assertIn("truncated: its shape needs 1099511627776 bytes", done.stderr)

    def test_bad_files_name_their_cause(self):
        good = as_bytes(np.arange(4, dtype="f4"))
        archive = io.BytesIO()
        np.savez(archive, a=[1])
        for contents, cause in [
            (b"", "empty"),
            (b"1,2,3\n4,5,6\n", "not a .npy file"),
            (archive.getvalue(), ".npz"),
            (good[:4], "truncated within its header"),
            (good[:40], "truncated within its header"),
            (good[:-1], "needs 16 bytes of data, and it has 15"),
            (good + good, "longer than the 16 bytes"),
            (good[:6] + b"\4\0" + good[8:], "version 4.0"),
            (b"\x93NUMPY\2\0\xff\xff\xff\xff", "header is too large"),
            (with_shape((2**40, 2**18)), "truncated"),
            (with_shape((2**40, 2**40)), "too large"),
            (with_shape((2**70,)), "too large"),
            (with_shape((-1,)), "expected a size"),
            (with_shape((1,) * 33), "more than 32 dimensions"),
            (with_header("{'descr': '<f4'}"), "lacks the key 'fortran_order'"),
            (as_bytes(np.array(["a", "b"])), "strings"),
            (as_bytes(np.array([None, 1])), "pickled objects"),
            (as_bytes(np.zeros(2, "i4,f4")), "records"),
            (as_bytes(np.zeros(2, "M8[s]")), "unsupported type ('<M8[s]')"),
        ]:
            with self.subTest(cause):
                message = self.gather(contents, status=1).stderr
                self.assertIn("cannot read data.npy", message)
                self.assertIn(cause, message)
                self.assertFalse((self.folder / "out.npy").exists())
