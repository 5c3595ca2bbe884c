"""The five operators that ONNX shares with strew, against its reference, on random problems."""

import unittest

import numpy as np
from numpy.testing import assert_array_equal

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

# The reference of onnx 1.21 takes ScatterElements' mul for none, and reads the wrong cells under
# ScatterND's min and max.
ELEMENTS_REDUCTIONS = [("none", "assign"), ("add", "sum"), ("min", "min"), ("max", "max")]
ND_REDUCTIONS = [("none", "assign"), ("add", "sum"), ("mul", "prod")]


def reference(operator, *operands, **attributes):
    helper, evaluator = load("onnx.helper"), load("onnx.reference").ReferenceEvaluator
    inputs = {f"input{i}": operand for i, operand in enumerate(operands)}
    node = helper.make_node(operator, list(inputs), ["output"], **attributes)
    return evaluator(node).run(None, inputs)[0]


class OnCpu(unittest.TestCase):
    cases = 100

    def setUp(self):
        self.random = np.random.default_rng(1)

    def run_strew(self, operation, *operands, **options):
        return operation(*operands, **options)

    def shape(self, least_rank=1, most_rank=4):
        return tuple(self.random.integers(1, 6, self.random.integers(least_rank, most_rank + 1)))

    def values(self, shape, dtype):
        """Powers of two, so that sums and products do not depend on their order."""
        return self.random.choice([-2, -1, 1, 2], shape).astype(dtype)

    def places(self, extent, shape):
        return self.random.integers(-np.asarray(extent), extent, shape)

    def problems(self):
        for case in range(self.cases):
            data = self.values(self.shape(), ("f4", "i8")[case % 2])
            yield case, data, int(self.random.integers(-data.ndim, data.ndim))

    def elements_index(self, data, axis):
        shape = list(data.shape)
        shape[axis] = self.random.integers(1, 9)
        return self.places(data.shape[axis], shape)

    def nd_index(self, data, batch_dims):
        depth = self.random.integers(1, data.ndim - batch_dims + 1)
        shape = (*data.shape[:batch_dims], *self.shape(1, 2), depth)
        return self.places(data.shape[batch_dims : batch_dims + depth], shape)

    def check(self, case, found, expected):
        assert_array_equal(found, expected, f"case {case}", strict=True)

    def test_gather(self):
        for case, data, axis in self.problems():
            index = self.places(data.shape[axis], self.shape(0, 2))
            found = self.run_strew(strew.gather, data, index, axis=axis)
            self.check(case, found, reference("Gather", data, index, axis=axis))

    def test_gather_elements(self):
        for case, data, axis in self.problems():
            index = self.elements_index(data, axis)
            found = self.run_strew(strew.gather_elements, data, index, axis=axis)
            expected = reference("GatherElements", data, index, axis=axis % data.ndim)
            self.check(case, found, expected)

    def test_gather_nd(self):
        for case, data, axis in self.problems():
            batch_dims = axis % data.ndim
            index = self.nd_index(data, batch_dims)
            found = self.run_strew(strew.gather_nd, data, index, batch_dims=batch_dims)
            self.check(case, found, reference("GatherND", data, index, batch_dims=batch_dims))

    def test_scatter_elements(self):
        for case, data, axis in self.problems():
            index = self.elements_index(data, axis)
            operands = data, index, self.values(index.shape, data.dtype)
            name, reduce = ELEMENTS_REDUCTIONS[case // 2 % len(ELEMENTS_REDUCTIONS)]
            found = self.run_strew(strew.scatter_elements, *operands, axis=axis, reduce=reduce)
            self.check(
                case, found, reference("ScatterElements", *operands, axis=axis, reduction=name)
            )

    def test_scatter_nd(self):
        for case, data, _ in self.problems():
            index = self.nd_index(data, 0)
            updates = self.values(index.shape[:-1] + data.shape[index.shape[-1] :], data.dtype)
            name, reduce = ND_REDUCTIONS[case // 2 % len(ND_REDUCTIONS)]
            found = self.run_strew(strew.scatter_nd, data, index, updates, reduce=reduce)
            self.check(case, found, reference("ScatterND", data, index, updates, reduction=name))


class OnGpu(OnCpu):
    cases = 10  # most need a kernel of their own

    def run_strew(self, operation, *operands, **options):
        torch = load_torch_with_gpu()
        result = operation(*[torch.tensor(array, device="cuda") for array in operands], **options)
        strew.check()
        return result.cpu().numpy()
