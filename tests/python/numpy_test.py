"""The binding on NumPy arrays, against NumPy's own indexing."""

import sys
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal

import strew

RANDOM = np.random.default_rng(1)
DATA = RANDOM.integers(1, 100, (5, 4)).astype("f4")
INDEX = np.array([3, 0, 3])
UPDATES = RANDOM.integers(1, 100, (3, 4)).astype("f4")


def assert_same(found, expected):
    assert type(found) is np.ndarray
    assert_array_equal(found, expected, strict=True)


def added(start):
    result = start.copy()
    np.add.at(result, INDEX, UPDATES)
    return result


class OperationsTest(unittest.TestCase):
    def test_gather_in_every_type(self):
        for code in "?bhilBHILefdFD":
            assert_same(strew.gather(DATA.astype(code), INDEX, 1), DATA.astype(code)[:, INDEX])

    def test_strided_and_read_only_inputs(self):
        data = np.broadcast_to(DATA.T[::-1, ::2], (2, 4, 3))
        assert_same(strew.gather(data, INDEX[::-1], axis=-2), data[:, INDEX[::-1]])

    def test_no_dimensions_and_no_entries(self):
        assert_same(strew.gather(DATA[0], np.array(2)), np.array(DATA[0, 2]))
        assert_same(strew.gather(DATA, INDEX[:0]), DATA[:0])

    def test_gather_elements(self):
        order = DATA.argsort(1)
        assert_same(strew.gather_elements(DATA, order, 1), np.sort(DATA, 1))
        assert_same(strew.gather_elements(DATA, INDEX + 9, axis_count=2), DATA.flat[INDEX + 9])

    def test_gather_nd(self):
        assert_same(strew.gather_nd(DATA, DATA.argmax(1)[:, None], 1), DATA.max(1))

    def test_scatter_leaves_its_data_alone(self):
        data = DATA.copy()
        assert_same(strew.scatter(data, INDEX, UPDATES, reduce="sum"), added(DATA))
        assert_same(data, DATA)

    def test_scatter_in_place(self):
        data = DATA.copy()
        self.assertIs(strew.scatter(data, INDEX, UPDATES, reduce="sum", out=data), data)
        assert_same(data, added(DATA))

    def test_scatter_without_data(self):
        expected = added(np.zeros_like(DATA))
        assert_same(strew.scatter(None, INDEX, UPDATES, reduce="sum", shape=(5, 4)), expected)
        assert_same(strew.scatter(None, INDEX, UPDATES, reduce="sum", out=DATA.copy()), expected)

    def test_scatter_elements(self):
        found = strew.scatter_elements(
            np.full(4, 9), INDEX, np.array([1, 2, 5]), reduce="max", exclude_self=True
        )
        assert_same(found, np.array([2, 9, 9, 5]))

    def test_scatter_nd(self):
        promises = {"unique": True, "sorted": True, "deterministic": True}
        index = np.array([[0, 1], [1, 0]])
        found = strew.scatter_nd(None, index, np.array([1j, 2]), shape=[2, 2], fill=3j, **promises)
        assert_same(found, np.array([[3j, 1j], [2, 3j]]))

    def test_index_rules(self):
        data = np.arange(3, dtype="u8")
        found = strew.gather(
            data, np.array([11, 7, 14]), index_base=10, padding=7, bounds="wrap", fill=2**64 - 1
        )
        assert_same(found, np.array([1, 2**64 - 1, 1], "u8"))
        found = strew.gather(data, np.array([-1]), no_negative=True, bounds="skip", fill=np.half(5))
        assert_same(found, np.array([5], "u8"))

    def test_threads_get_their_own_results_and_errors(self):
        def work(row):
            try:
                return strew.gather(DATA, np.full(2000, row))[-1, 0]
            except IndexError:
                return None

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(
                list(pool.map(work, [1, 9, 2] * 50)), [DATA[1, 0], None, DATA[2, 0]] * 50
            )

    def test_calls_keep_no_references(self):
        data, index = DATA.copy(), INDEX.copy()
        before = sys.getrefcount(data), sys.getrefcount(index)
        result = weakref.ref(strew.gather(data, index))
        strew.scatter(data, index, UPDATES, out=data)
        self.assertRaises(ValueError, strew.scatter, data, index, data)
        self.assertIsNone(result())
        self.assertEqual((sys.getrefcount(data), sys.getrefcount(index)), before)


class FusedTest(unittest.TestCase):
    def test_weighted_bags(self):
        found = strew.scatter(
            None,
            None,
            DATA,
            shape=(3, 4),
            reduce="sum",
            offsets=np.array([0, 2, 2, 5]),
            source_index=np.array([11, 14, 0, 19, 9]),
            source_base=10,
            source_padding=0,
            source_bounds="clamp",
            weights=np.array([2.0, 3, 4, 5, 6]),
        )
        expected = [2 * DATA[1] + 3 * DATA[4], 0 * DATA[0], 5 * DATA[4] + 6 * DATA[0]]
        assert_same(found, np.stack(expected))

    def test_a_negative_source_can_be_refused(self):
        with self.assertRaisesRegex(IndexError, r"source_index\[1\] = -1"):
            strew.scatter(DATA, INDEX, DATA, source_index=INDEX - 1, source_no_negative=True)

    def test_arg_and_count(self):
        arg, count = np.empty(4, "i8"), np.empty(4, "i8")
        strew.scatter(None, INDEX, np.array([1, 2, 5]), shape=4, reduce="max", arg=arg, count=count)
        assert_same(arg, np.array([1, -1, -1, 2]))
        assert_same(count, np.array([1, 0, 0, 2]))

    def test_a_result_of_another_type(self):
        expected = DATA[INDEX].astype("f2")
        assert_same(strew.gather(DATA, INDEX, dtype=np.float16), expected)
        assert_same(np.from_dlpack(strew.gather(Foreign(DATA), INDEX, dtype="float16")), expected)


class BackwardTest(unittest.TestCase):
    def test_gradients_may_be_wider_than_a_scatter_whose_result_is_not_given(self):
        halves = np.ones(2, np.float16)
        grad_data, grad_updates = np.empty((2, 2), np.float32)
        strew.backward(
            strew.scatter,
            halves,
            np.array([0, 0]),
            halves,
            reduce="mean",
            grad_out=np.float32([6, 5]),
            grad_data=grad_data,
            grad_updates=grad_updates,
        )
        assert_same(grad_data, np.float32([2, 5]))
        assert_same(grad_updates, np.float32([2, 2]))


class Foreign:
    """A tensor of a library that strew does not know, from before DLPack had versions."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return 1, 0


class ForeignTest(unittest.TestCase):
    def test_its_result_is_a_dlpack_tensor(self):
        assert_same(np.from_dlpack(strew.gather(Foreign(DATA), INDEX)), DATA[INDEX])

    def test_it_can_be_out(self):
        out = Foreign(np.empty_like(UPDATES))
        self.assertIs(strew.gather(DATA, Foreign(INDEX), out=out), out)
        assert_same(out.array, DATA[INDEX])


class GroupsTest(unittest.TestCase):
    def test_they_stand_in_for_the_index(self):
        assert_same(strew.scatter(DATA, strew.Groups(INDEX, 5), UPDATES, reduce="sum"), added(DATA))

    def test_their_arrays_outlive_them(self):
        offsets = strew.Groups(np.array([3, -1, 0, 3]), 4, padding=-1).offsets
        strew.Groups(np.arange(4), 4)
        assert_same(offsets, np.array([0, 1, 1, 1, 3], "i4"))

    def test_rebuild(self):
        groups = strew.Groups(INDEX, 5)
        groups.rebuild(np.array([4, 1]))
        assert_same(groups.order, np.array([1, 0], "i4"))

    def test_a_bad_index(self):
        self.assertRaisesRegex(IndexError, r"index\[0\] = 3", strew.Groups, INDEX, 2)


class ErrorsTest(unittest.TestCase):
    def test_a_bad_index_is_raised_once(self):
        self.assertRaisesRegex(IndexError, r"index\[1\] = 5", strew.gather, DATA, np.array([0, 5]))
        strew.check()
        assert_same(strew.gather(DATA, INDEX), DATA[INDEX])

    def test_mistakes_are_named(self):
        frozen = UPDATES.copy()
        frozen.flags.writeable = False
        scatter = DATA, INDEX, UPDATES
        for error, cause, call in [
            (TypeError, "index must be a tensor.*list", lambda: strew.gather(DATA, [0])),
            (
                TypeError,
                "data must be a tensor",
                lambda: strew.gather(strew.Groups(INDEX, 5), INDEX),
            ),
            (TypeError, "needs an index", lambda: strew.gather(DATA)),
            (TypeError, "needs data", lambda: strew.gather(None, INDEX)),
            (TypeError, "at most 3", lambda: strew.gather(DATA, INDEX, 0, 0)),
            (TypeError, "'axis' twice", lambda: strew.gather(DATA, INDEX, 0, axis=0)),
            (TypeError, "no parameter 'reduce'", lambda: strew.gather(DATA, INDEX, reduce="sum")),
            (TypeError, "nearest is 'bounds'", lambda: strew.gather(DATA, INDEX, bonds="skip")),
            (TypeError, "nearest is 'padding'", lambda: strew.Groups(INDEX, 5, pading=1)),
            (TypeError, "axis: .*float", lambda: strew.gather(DATA, INDEX, 0.5)),
            (OverflowError, "axis: 4294967296", lambda: strew.gather(DATA, INDEX, 2**32)),
            (OverflowError, "fill", lambda: strew.gather(DATA, INDEX, fill=2**64)),
            (ValueError, "out is read-only", lambda: strew.gather(DATA, INDEX, out=frozen)),
            (ValueError, "index has type f32", lambda: strew.gather(DATA, DATA)),
            (TypeError, "or else a shape", lambda: strew.scatter(None, INDEX, UPDATES)),
            (TypeError, "or else a shape", lambda: strew.scatter(*scatter, shape=5)),
            (ValueError, "negative", lambda: strew.scatter(None, INDEX, UPDATES, shape=(-1, 4))),
            (ValueError, "reduce: .*assign, sum", lambda: strew.scatter(*scatter, reduce="add")),
            (TypeError, "reduce: 1 is not a string", lambda: strew.scatter(*scatter, reduce=1)),
            (ValueError, "speed", lambda: strew.configure(speed=11)),
        ]:
            with self.subTest(cause):
                self.assertRaisesRegex(error, cause, call)


class InsightTest(unittest.TestCase):
    def test_explain_follows_the_settings_and_runs_nothing(self):
        self.addCleanup(strew.configure, cpu_strategy="")
        strew.configure(cpu_strategy="grouped")
        data = DATA.copy()
        text = strew.explain(strew.scatter, data, INDEX, UPDATES, reduce="sum", out=data)
        self.assertIn("strategy: grouped", text)
        assert_same(data, DATA)

    def test_a_repeated_call_is_planned_once(self):
        before = strew.counters()["plans"]
        for _ in range(3):
            strew.gather(np.ones((7, 11)), INDEX)
        self.assertEqual(strew.counters()["plans"], before + 1)
