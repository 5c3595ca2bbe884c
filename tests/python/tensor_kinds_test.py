"""Every kind of tensor that PyTorch can hand over works, or gets an error that names the cause."""

import contextlib
import unittest
import warnings
from unittest import mock

import strew
from tests.python.frameworks_test import load, load_torch_with_gpu

with contextlib.suppress(ImportError):
    import torch
    from torch._subclasses import FakeTensorMode
    from torch.testing import assert_close
    from torch.testing._internal.two_tensor import TwoTensor

    import strew.torch as st


class OnCpu(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        load("strew.torch") if self.device == "cpu" else load_torch_with_gpu()
        self.enterContext(warnings.catch_warnings(action="ignore"))  # of prototypes
        self.addCleanup(strew.check)
        self.x = torch.linspace(-3, 4, 10, device=self.device).view(5, 2)
        self.index = torch.tensor([1, 0, 2, 2, 1], device=self.device)

    def zeros(self, *shape, **options):
        return torch._efficientzerotensor(shape, device=self.device, **options)

    def test_lazy_tensors_are_read(self):
        x, index = self.x, self.index
        for data, values in [
            ((x * 1j).conj(), x * -1j),
            ((x * 1j).conj().imag, -x),
            (torch._neg_view(x.long()), -x.long()),
            (self.zeros(5, 2), x * 0),
            (self.zeros(7, 2)[2:], x * 0),
        ]:
            assert_close(strew.gather(data, index), values[index])
            with self.assertRaisesRegex(ValueError, "out is a lazy view"):
                strew.gather(values, index, out=data)
        assert_close(strew.gather(x, torch._neg_view(-index)), x[index])
        assert_close(strew.gather(x, self.zeros(5, dtype=torch.int64)), x[index * 0])

    def test_lazy_gradients(self):
        def second_of_abs(function, leaf):
            (first,) = torch.autograd.grad(function(leaf**3).abs().sum(), leaf, create_graph=True)
            return first.square().sum()

        def negated(function, leaf):
            return (torch.complex(self.x, function(leaf)).conj() * (2 + 3j)).real.sum()

        index, leaf = self.index, self.x.clone().requires_grad_()
        for loss in (second_of_abs, negated):
            for functions in [
                (lambda x: st.index_select(x, 0, index), lambda x: x[index]),
                (
                    lambda x: st.scatter_sum(x, index, 0, dim_size=5),
                    lambda x: torch.zeros_like(x).index_add(0, index, x),
                ),
            ]:
                assert_close(*[torch.autograd.grad(loss(each, leaf), leaf) for each in functions])

    def test_a_sparse_gradient(self):
        leaf = self.x.requires_grad_()
        for reduce in ("sum", "max"):
            table = st.scatter(leaf, self.index, 0, reduce=reduce)
            losses = [
                torch.nn.functional.embedding(self.index, table, sparse=sparse).sum()
                for sparse in (True, False)
            ]
            assert_close(*[torch.autograd.grad(loss, leaf, retain_graph=True) for loss in losses])

    def test_tensors_without_values_are_named(self):
        def freed(tensor, start):
            view = tensor.repeat(2)[start:]
            view.untyped_storage().resize_(0)
            return view

        data, index = self.x[:, 0].clone(), self.index
        for cause, spoil in [
            ("storage was freed", lambda tensor: freed(tensor, 0)),
            ("storage was freed", lambda tensor: freed(tensor, 5)),
            ("sparse_coo", lambda tensor: tensor.to_sparse()),
            ("sparse_csr", lambda tensor: tensor[None].to_sparse_csr()),
            ("meta", lambda tensor: tensor.to("meta")),
            ("nested", lambda tensor: torch.nested.nested_tensor([tensor])),
            ("nested", lambda tensor: torch.nested.nested_tensor([tensor], layout=torch.jagged)),
            ("quantized", lambda t: torch.quantize_per_tensor(t.float(), 1, 0, torch.qint8)),
            ("TwoTensor", lambda tensor: TwoTensor(tensor, tensor)),
            ("FakeTensor", FakeTensorMode().from_tensor),
        ]:
            for name in ("data", "index", "out"):
                operands = {"data": data, "index": index, "out": data.clone()}
                operands[name] = spoil(operands[name])
                with (
                    self.subTest(cause, operand=name),
                    self.assertRaisesRegex((TypeError, ValueError), f"{name} .*{cause}"),
                ):
                    strew.gather(**operands)

    def test_a_nested_tensor_is_named_in_strew_torch(self):
        for layout in (torch.strided, torch.jagged):
            nested = torch.nested.nested_tensor([self.x], layout=layout)
            self.assertRaisesRegex(TypeError, "nested", st.scatter_sum, nested, self.index, 1)

    def test_a_transform_is_named(self):
        for transform in (torch.vmap, torch.func.functionalize):
            with self.assertRaisesRegex(TypeError, "torch.func"):
                transform(lambda x: strew.gather(x, self.index[:2]))(self.x)

    def test_subclasses(self):
        class Tagged(torch.Tensor):
            pass

        x, index = self.x, self.index
        for function in (strew.gather, lambda x, index: st.index_select(x, 0, index)):
            self.assertTrue(function(x.as_subclass(Tagged), index).equal(x[index]))
            self.assertTrue(function(x, index.as_subclass(Tagged)).equal(x[index]))
        self.assertTrue(st.index_select(TwoTensor(x, -x), 0, index).b.equal(-x[index]))

    def test_the_indices_of_pyg(self):
        try:
            from torch_geometric import EdgeIndex, Index
        except ImportError:
            self.skipTest("torch_geometric is not installed")
        x, source, target = self.x.requires_grad_(), self.index.flip(0), self.index
        edges = EdgeIndex(torch.stack([source, target]), sparse_size=(5, 5))
        expected = torch.zeros_like(x).index_add(0, target, x[source])
        for places in (edges[1], Index(target), strew.Groups(edges[1], 5)):
            found = st.propagate(x, edges[0], places)
            assert_close(found, expected)
            assert_close(*[torch.autograd.grad(y, x, x, True) for y in (found, expected)])
        assert_close(strew.gather(x.detach(), edges), x.detach()[edges.as_tensor()])
        self.assertEqual(strew.gather(Index(source), target).tolist(), source[target].tolist())
        self.assertEqual(st.scatter_sum(x[:0], edges[1][:0], 0).shape, (0, 2))

    def test_rank_0_in_the_gathers(self):
        zero, line = self.index[1], self.x[:, 0].clone().requires_grad_()
        for name in ("gather", "index_select"):
            for data, index in [(line, zero), (line[3], zero), (line[3], zero[None])]:
                # The method, since importing PyG replaces torch.index_select.
                expected = getattr(data, name)(-1, index)
                found = getattr(st, name)(data, -1, index)
                assert_close(found, expected)
                assert_close(*[torch.autograd.grad(y.sum(), data) for y in (found, expected)])


class OnGpu(OnCpu):
    device = "cuda"


class ExportTest(unittest.TestCase):
    def test_a_tensor_is_exported_with_its_own_gpu_current(self):
        """__dlpack__ insists on that. A stand-in lets this run with fewer than two GPUs."""
        load("torch")
        current = [0]

        @contextlib.contextmanager
        def device(number):
            current.append(number)
            yield
            current.pop()

        tensor = mock.Mock(requires_grad=False, is_cuda=True, get_device=lambda: 1)
        tensor.__dlpack_device__ = lambda: (2, 1)
        tensor.__dlpack__ = lambda **_: current[-1]
        with mock.patch.multiple(torch.cuda, device=device, current_device=lambda: current[-1]):
            exported_on = strew._libraries.find(torch.Tensor, "data").export(tensor, 1)
        self.assertEqual((exported_on, current), (1, [0]))
