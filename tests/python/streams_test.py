"""Streams, contexts and scratch memory on a GPU, under PyTorch and CuPy."""

import contextlib
import ctypes
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu, skip


def sorted_sum(index, updates, out):
    """The deterministic order needs a sort, and so scratch for each entry."""
    return strew.scatter(None, index, updates, reduce="sum", deterministic=True, out=out)


def in_a_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


class CupyTest(unittest.TestCase):
    def setUp(self):
        self.torch, self.cupy = load_torch_with_gpu(), load("cupy")
        self.addCleanup(strew.check)

    def problem(self, entries, seed=0):
        """An index, updates and room for their sums, and then the right sums."""
        cupy = self.cupy
        index = (cupy.arange(entries) * 7919 + seed) % (1000 - seed)
        sums = cupy.bincount(index, minlength=1000) * (seed + 1.0)
        return (index, cupy.full(entries, seed + 1.0), cupy.empty(1000)), sums

    def test_each_thread_has_its_own_default_stream(self):
        def count_wrong(seed):
            with self.cupy.cuda.Stream.ptds:
                operands, sums = self.problem(entries, seed)
                together.wait(60)
                return sum(bool((sorted_sum(*operands) != sums).any()) for _ in range(25))

        together = threading.Barrier(4)
        for entries in (20_000, 2_000_000):
            with self.subTest(entries), ThreadPoolExecutor(4) as pool:
                self.assertEqual(list(pool.map(count_wrong, range(4))), [0] * 4)

    def gather_on_the_threads_stream(self, place):
        with self.cupy.cuda.Stream.ptds:
            return strew.gather(self.cupy.arange(3.0), self.cupy.array([place])).tolist()

    def test_a_thread_that_ended_leaves_its_bad_index_to_check_alone(self):
        in_a_thread(lambda: self.gather_on_the_threads_stream(7))
        self.assertEqual(in_a_thread(lambda: self.gather_on_the_threads_stream(2)), [2])
        self.assertRaisesRegex(IndexError, r"index\[0\] = 7", strew.check)

    def test_more_threads_than_streams_are_kept(self):
        for _ in range(strew._devices.MAX_STREAMS + 10):
            self.assertEqual(in_a_thread(lambda: self.gather_on_the_threads_stream(1)), [1])
        operands, sums = self.problem(100)
        self.cupy.cuda.Device().synchronize()
        with self.cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            sorted_sum(*operands)
            stream.end_capture().launch(stream)
            self.assertEqual(operands[2].tolist(), sums.tolist())

    def test_an_index_from_torch_on_the_threads_stream(self):
        with self.cupy.cuda.Stream.ptds:
            found = strew.gather(self.cupy.arange(3.0), self.torch.tensor([2], device="cuda"))
            self.assertEqual(found.tolist(), [2])

    def test_reversed_arrays(self):
        for dtype in ("i1", "f2", "f4", "f8", "c16"):
            data = self.cupy.arange(12).astype(dtype).reshape(4, 3)[::-1, ::-1]
            index, out = self.cupy.array([0, 3])[::-1], self.cupy.empty((2, 3), dtype)
            strew.gather(data, index, out=out[::-1])
            self.assertEqual(out.tolist(), [[11, 10, 9], [2, 1, 0]])

    def test_scratch_comes_from_the_pool(self):
        operands, sums = self.problem(4_000_000)
        pool = self.cupy.cuda.MemoryPool()
        with self.cupy.cuda.using_allocator(pool.malloc):
            pool.set_limit(size=2**20)
            self.assertRaises(self.cupy.cuda.memory.OutOfMemoryError, sorted_sum, *operands)
            pool.set_limit(size=0)
            sorted_sum(*operands)
        self.assertEqual((pool.used_bytes(), operands[2].tolist()), (0, sums.tolist()))

    def test_a_graph_shares_no_scratch_with_the_pool(self):
        cupy = self.cupy
        for entries in (20_000, 2_000_000):
            with self.subTest(entries), cupy.cuda.Stream(non_blocking=True) as stream:
                operands, sums = self.problem(entries)
                pool = cupy.cuda.MemoryPool()
                with cupy.cuda.using_allocator(pool.malloc):
                    stream.begin_capture()
                    sorted_sum(*operands)
                    graph = stream.end_capture()
                self.assertEqual(pool.total_bytes(), 0)
                for scale in (1, 2):
                    graph.launch(stream)
                    self.assertEqual(operands[2].tolist(), (scale * sums).tolist())
                    operands[1].fill(2)

    def test_groups_are_values(self):
        groups = strew.Groups(self.cupy.array([2, 0, 2]), 3)
        groups.rebuild(self.cupy.array([1, 0]))
        self.assertEqual(strew.gather(self.cupy.arange(3) * 2, groups.to(0)).tolist(), [2, 0])
        self.assertEqual(groups.to("cpu").order.tolist(), [1, 0])


class TorchTest(unittest.TestCase):
    def setUp(self):
        self.torch = load_torch_with_gpu()
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.addCleanup(strew.check)

    def call(self, name, *arguments):
        self.assertEqual(getattr(self.driver, name)(*arguments), 0, name)

    def make(self, name, *arguments):
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def problem(self, entries):
        index = self.torch.arange(entries, device="cuda") * 7919 % 1000
        updates = self.torch.ones(entries, device="cuda")
        return index, updates, updates.new_empty(1000)

    def test_scratch_comes_from_the_allocator(self):
        cuda, operands = self.torch.cuda, self.problem(4_000_000)
        cuda.empty_cache()
        with contextlib.ExitStack() as limited:
            limited.callback(cuda.set_per_process_memory_fraction, 1.0)
            cuda.set_per_process_memory_fraction(0.0)
            self.assertRaises(self.torch.OutOfMemoryError, sorted_sum, *self.larger(operands))
        before = cuda.memory_allocated()
        cuda.reset_peak_memory_stats()
        self.assertEqual(sorted_sum(*operands).tolist(), [4000] * 1000)
        self.assertGreater(cuda.max_memory_allocated(), before + 4_000_000)
        self.assertEqual(cuda.memory_allocated(), before)

    @staticmethod
    def larger(operands):
        """More entries than any idle block has scratch for, in no more memory."""
        index, updates, out = operands
        return index[:1].expand(2**28), updates[:1].expand(2**28), out

    def test_memory_that_pytorch_holds_idle_is_used(self):
        torch, operands = self.torch, self.problem(40_000_000)
        self.addCleanup(torch.cuda.empty_cache)
        for call in (lambda: sorted_sum(*operands), lambda: strew.Groups(operands[0], 1000)):
            torch.cuda.empty_cache()
            torch.empty(torch.cuda.mem_get_info()[0] - 2**27, dtype=torch.uint8, device="cuda")
            call()
        self.assertEqual(operands[2].tolist(), [40_000] * 1000)

    def test_a_replay_does_not_disturb_other_calls(self):
        torch = self.torch
        for entries in (20_000, 2_000_000):
            captured, eager = self.problem(entries), self.problem(entries // 2)
            graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                sorted_sum(*captured)
            for _ in range(20):
                graph.replay()
                with torch.cuda.stream(stream):
                    sorted_sum(*eager)
                torch.cuda.synchronize()
                found = [operands[2].unique().tolist() for operands in (captured, eager)]
                self.assertEqual(found, [[entries // 1000], [entries // 2000]])

    def test_a_graph_takes_scratch_from_pytorch_only_if_pytorch_captures_it(self):
        torch, cupy, operands = self.torch, load("cupy"), self.problem(2_000_000)

        def is_from_pytorch():
            torch.cuda.reset_peak_memory_stats()
            sorted_sum(*operands)
            return torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated() + 2**20

        with torch.cuda.graph(torch.cuda.CUDAGraph(), capture_error_mode="thread_local"):
            self.assertTrue(is_from_pytorch())
        stream = cupy.cuda.Stream(non_blocking=True)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            stream.begin_capture()
            try:
                self.assertFalse(is_from_pytorch())
            finally:
                graph = stream.end_capture()
            graph.launch(stream)
            self.assertEqual(operands[2].unique().tolist(), [2000])

    def test_check_outlives_a_stream(self):
        torch, data = self.torch, self.torch.arange(3.0, device="cuda")
        index, out = torch.tensor([5], device="cuda"), torch.empty(1, device="cuda")
        torch.cuda.synchronize()
        for _ in range(3):  # the handle is likely to be reused
            handle = self.make("cuStreamCreate", 1)
            with torch.cuda.stream(torch.cuda.ExternalStream(handle.value)):
                strew.gather(data, index, out=out)
            self.call("cuStreamDestroy_v2", handle)
            self.assertRaisesRegex(IndexError, r"index\[0\] = 5", strew.check)
            strew.check()

    @contextlib.contextmanager
    def green_context(self):
        """One that has all of the first device's multiprocessors."""
        if not hasattr(self.driver, "cuGreenCtxCreate"):
            skip("the driver has no green contexts")
        multiprocessors, default_stream = 1, 1
        resource = (ctypes.c_uint64 * 128)()
        self.call("cuDeviceGetDevResource", 0, resource, multiprocessors)
        description = self.make("cuDevResourceGenerateDesc", resource, 1)
        green = self.make("cuGreenCtxCreate", description, 0, default_stream)
        self.torch.cuda.synchronize()
        self.call("cuCtxPushCurrent_v2", self.make("cuCtxFromGreenCtx", green))
        try:
            yield green
        finally:
            self.call("cuCtxSynchronize")
            self.make("cuCtxPopCurrent_v2")

    def check_order(self, data, index):
        self.torch.cuda._sleep(50_000_000)
        data.fill_(data.numel())
        self.assertEqual(strew.gather(data, index).tolist(), [data.numel()])
        data.zero_()

    def test_green_contexts(self):
        torch = self.torch
        data, index = torch.zeros(3, device="cuda"), torch.tensor([1], device="cuda")
        operands = self.problem(2_000_000)
        self.check_order(data, index)
        for _ in range(2):
            with self.green_context() as green:
                self.check_order(data, index)
                self.assertEqual(sorted_sum(*operands).unique().tolist(), [2000])
            self.check_order(data, index)
            torch.cuda.synchronize()
            handle = self.make("cuGreenCtxStreamCreate", green, 1, 0)
            with torch.cuda.stream(torch.cuda.ExternalStream(handle.value)):
                self.check_order(data, index)
                bad = index + 5
                torch.cuda._sleep(50_000_000)
                strew.gather(data, bad)
            self.assertRaisesRegex(IndexError, r"index\[0\] = 6", strew.check)
