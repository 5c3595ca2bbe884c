"""Running the shipped steps on either device, from tensors that the tests make on the CPU."""

import importlib.util
import os
import unittest

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu


def load_owner(name):
    """The package that defines a layout or an operator. A run on a GPU need not have it."""
    package = name.partition(".")[0]
    is_required = os.environ.get("STREW_TEST_REQUIRE_FRAMEWORKS") == "1"
    if not is_required and not importlib.util.find_spec(package):
        raise unittest.SkipTest(f"{package} is not installed")
    return load(name)


class StepTest(unittest.TestCase):
    device = "cpu"
    pinned = ()  # the names whose tensors stay in pinned host memory

    def setUp(self):
        self.torch = load("torch") if self.device == "cpu" else load_torch_with_gpu()
        self.torch.manual_seed(1)

    def run_step(self, name, options=None, /, **bindings):
        """Writes the tensors in place. Views of one buffer stay that on the GPU."""
        formula = strew.Formula.load(name, **options or {})
        buffers = {}
        placed = {key: self.place(value, key, buffers) for key, value in bindings.items()}
        self.plan = formula.explain(**placed)
        formula(**placed)
        strew.check()
        for original, copy in buffers.values():
            original.copy_(copy)

    def place(self, value, name, buffers):
        if isinstance(value, list):
            return [self.place(table, name, buffers) for table in value]
        if self.device == "cpu" or not self.torch.is_tensor(value):
            return value
        storage = value.untyped_storage()
        if storage.data_ptr() not in buffers:
            original = self.torch.empty(0, dtype=self.torch.uint8).set_(storage)
            owner = original.pin_memory() if name in self.pinned else original.cuda()
            buffers[storage.data_ptr()] = original, owner
        whole = buffers[storage.data_ptr()][1].view(value.dtype)
        return whole.as_strided(value.shape, value.stride(), value.storage_offset())

    def garbage(self, *shape):
        return self.torch.full(shape, self.torch.nan)

    def assert_close(self, found, expected):
        self.torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)

    def assert_same(self, found, expected):
        self.torch.testing.assert_close(found, expected, rtol=0, atol=0)
