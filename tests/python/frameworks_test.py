"""The binding on PyTorch, CuPy and JAX. Each is skipped where it is not installed."""

import importlib
import os
import unittest

import strew

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def skip(reason):
    if os.environ.get("STREW_TEST_REQUIRE_GPU") == "1":
        raise AssertionError(reason)
    raise unittest.SkipTest(reason)


def load(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        if os.environ.get("STREW_TEST_REQUIRE_FRAMEWORKS") == "1":
            raise
        skip(f"{name} is not installed")


def load_torch_with_gpu():
    torch = load("torch")
    if not torch.cuda.is_available():
        skip("no GPU")
    return torch


class TorchOnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        self.torch = load("torch") if self.device == "cpu" else load_torch_with_gpu()
        self.data = self.torch.arange(12.0, device=self.device).reshape(4, 3)
        self.index = self.torch.tensor([2, 0, 2], device=self.device)

    def test_types_that_numpy_lacks(self):
        torch = self.torch
        for dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2):
            found = strew.gather(self.data.to(dtype), self.index + 2, bounds="skip", fill=0.5)
            self.assertEqual((found.dtype, found.device), (dtype, self.data.device))
            self.assertEqual(found.float()[:, 0].tolist(), [0.5, 6, 0.5])

    def test_a_view_is_updated_in_place(self):
        column = self.data[1:, 1]
        strew.scatter(column, self.index, column.new_ones(3), reduce="sum", out=column)
        self.assertEqual(self.data[:, 1].tolist(), [1, 5, 7, 12])

    def test_groups_give_torch_tensors(self):
        groups = strew.Groups(self.index, 3)
        self.assertTrue(groups.order.equal(self.index.new_tensor([1, 0, 2]).int()))

    def test_a_gradient_is_never_dropped_in_silence(self):
        table = self.torch.nn.Parameter(self.data)
        self.assertRaisesRegex(ValueError, "data requires a grad", strew.gather, table, self.index)
        with self.torch.no_grad():
            self.assertTrue(strew.gather(table, self.index).equal(self.data[self.index]))

    def test_a_parameter_can_be_an_operand_of_another_library(self):
        updates = self.torch.nn.Parameter(self.data[0].cpu())
        index, data = self.index.cpu(), self.data[1].cpu().numpy()
        with self.torch.no_grad():
            self.assertEqual(strew.scatter(data, index, updates).tolist(), [1, 4, 2])

    def test_autograd_notices_a_write_to_what_it_saved(self):
        loss = (self.data.clone().requires_grad_() * self.data).sum()
        strew.scatter(self.data, self.index, self.data[:3].clone(), out=self.data)
        self.assertRaisesRegex(RuntimeError, "modified by an inplace", loss.backward)

    def test_a_bad_index_is_raised(self):
        with self.assertRaisesRegex(IndexError, r"index\[0\] = 4"):
            strew.gather(self.data, self.index + 2)
            strew.check()
        strew.check()


class TorchOnGpu(TorchOnCpu):
    device = "cuda"

    def test_it_runs_on_the_current_stream(self):
        torch = self.torch
        strew.gather(self.data, self.index)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            self.data.add_(100)
            self.assertEqual(strew.gather(self.data, self.index)[:, 0].tolist(), [106, 100, 106])

    def test_it_can_be_captured(self):
        graph = self.torch.cuda.CUDAGraph()
        # In the default mode, JAX's own threads would end a capture that lasts for seconds.
        with self.torch.cuda.graph(graph, capture_error_mode="thread_local"):
            found = strew.scatter(None, self.index, self.data[:3], shape=(3, 3), reduce="mean")
        self.data.add_(100)
        graph.replay()
        self.assertEqual(found[:, 0].tolist(), [103, 0, 103])

    def test_a_later_call_raises_for_a_bad_index(self):
        strew.gather(self.data, self.index + 2)
        self.torch.cuda.synchronize()
        self.assertRaisesRegex(IndexError, r"index\[0\] = 4", strew.gather, self.data, self.index)
        strew.check()

    def test_devices_cannot_be_mixed(self):
        for index in (self.index.cpu(), self.index.cpu().numpy()):
            self.assertRaisesRegex(ValueError, "index is on cpu", strew.gather, self.data, index)


class CupyTest(unittest.TestCase):
    def test_it_runs_on_the_current_stream_with_an_index_from_torch(self):
        torch, cupy = load_torch_with_gpu(), load("cupy")
        with cupy.cuda.Stream(non_blocking=True):
            data = cupy.asarray([0.0, 1, 2])
            for index in (cupy.asarray([2, 0]), torch.tensor([2, 0], device="cuda")):
                found = strew.gather(data, index)
                self.assertIsInstance(found, cupy.ndarray)
                self.assertEqual(found.tolist(), [2, 0])
        strew.check()


class JaxTest(unittest.TestCase):
    def test_results_are_jax_arrays(self):
        jnp = load("jax.numpy")
        data = jnp.array([1.0, 2, 3])
        found = strew.scatter(data, jnp.array([2, 2]), jnp.array([10.0, 20]), reduce="sum")
        self.assertIsInstance(found, type(data))
        self.assertEqual(found.tolist(), [1, 2, 33])

    def test_a_result_of_another_type(self):
        jnp = load("jax.numpy")
        found = strew.gather(jnp.array([1.0, 257]), jnp.array([1]), dtype=jnp.bfloat16)
        self.assertEqual((found.dtype, found.tolist()), (jnp.bfloat16, [256]))

    def test_its_arrays_are_never_written(self):
        jnp = load("jax.numpy")
        data = jnp.array([1.0])
        with self.assertRaisesRegex(ValueError, "out is read-only"):
            strew.scatter(data, jnp.array([0]), jnp.array([2.0]), out=data)
