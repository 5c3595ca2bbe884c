"""Operators that serve every mode of differentiation and of batching, nested in any order.

torch.library.custom_op offers only plain reverse mode, and an autograd.Function with more than that
breaks a compiled graph. So these register kernels at the dispatch keys where ATen has its own.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch._C import _functorch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction
from torch.utils._pytree import tree_map

from strew.torch._operators import is_vectorised

Dims = Sequence[Any]  # each argument's batch axis, or None
Run = Callable[[Sequence[Any]], tuple[Tensor, ...]]  # from values to outputs, below autograd

_LIBRARY = torch.library.Library("strew", "FRAGMENT")


class Operator:
    """A subclass defines `strew::<name>` by these static methods.

    `values` are the operator's arguments, and `outputs` a tuple of its results. If the last
    argument is a list of tensors, its elements stand among the values in its place.
    """

    # (*values) -> the result
    real: ClassVar[Callable[..., Any]]
    fake: ClassVar[Callable[..., Any]]
    # (ctx, values, outputs), unless it has a `record` of its own
    save: ClassVar[Callable[..., None]]
    # (ctx, saved tensors, *the outputs' gradients) -> the values' gradients, by position
    backward: ClassVar[Callable[..., dict[int, Tensor | None]]]
    # (values, outputs, the values' tangents) -> the outputs' tangents
    tangents: ClassVar[Callable[..., Sequence[Tensor | None]]]
    # (samples, dims, *values) -> the result, with the batch on axis 0
    batched: ClassVar[Callable[..., Any]]

    @classmethod
    def record(cls, ctx: Any, run: Run, values: Sequence[Any]) -> tuple[Tensor, ...]:
        """Runs a call that a backward pass may follow, and keeps what that needs."""
        outputs = run(values)
        cls.save(ctx, values, outputs)
        return outputs

    def __init_subclass__(cls, name: str, schema: str) -> None:
        _LIBRARY.define(name + schema, tags=[torch.Tag.pt2_compliant_tag])
        operator = getattr(torch.ops.strew, name).default
        flat = _flattener(operator)
        torch.library.register_fake(operator, lambda *values: cls.fake(*flat(values)), lib=_LIBRARY)
        define_batching(
            name, lambda samples, dims, *values: cls.batched(samples, flat(dims), *flat(values))
        )
        legacy_batching = _legacy_batching_kernel(cls.batched)
        for key, kernel in [
            ("CompositeExplicitAutograd", lambda *values: cls.real(*flat(values))),
            ("Autograd", _autograd_kernel(operator, cls)),
            ("Batched", lambda *values: legacy_batching(*flat(values))),
        ]:
            _LIBRARY.impl(name, torch._disable_dynamo(kernel), key, with_keyset=key == "Autograd")


def _ends_with_list(operator: Any) -> bool:
    return str(operator._schema.arguments[-1].type) == "List[Tensor]"


def _flattener(operator: Any) -> Callable[[Sequence[Any]], Sequence[Any]]:
    return (lambda values: (*values[:-1], *values[-1])) if _ends_with_list(operator) else tuple


def define_batching(name: str, rule: Callable[..., Any]) -> None:
    def batched(info: Any, dims: Dims, *values: Any) -> tuple[Any, int]:
        return rule(info.batch_size, dims, *values), 0

    torch.library.register_vmap(f"strew::{name}", batched, lib=_LIBRARY)


def _autograd_kernel(operator: Any, rules: type[Operator]) -> Callable[..., Any]:
    """It serves one level of torch.func, which dispatches the operator anew for the next."""
    returns_list = isinstance(operator._schema.returns[0].type, torch.ListType)
    flat = _flattener(operator)
    ahead_of_list = len(operator._schema.arguments) - 1 if _ends_with_list(operator) else None

    def below_autograd(keys: Any, values: Sequence[Any]) -> Any:
        if ahead_of_list is not None:
            values = [*values[:ahead_of_list], values[ahead_of_list:]]
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, *values)

    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, ...]:
        *values, (keys, modes, is_grad_enabled) = arguments

        def run(values: Sequence[Any]) -> tuple[Tensor, ...]:
            # A Function turns both modes off, which would hide the call from the outer levels.
            reverse_mode, forward_mode = modes
            with torch.set_grad_enabled(reverse_mode), _set_fwd_grad_enabled(forward_mode):
                result = below_autograd(keys, values)
            return (result,) if isinstance(result, Tensor) else tuple(result)

        is_recorded = is_grad_enabled and any(ctx.needs_input_grad)
        outputs = rules.record(ctx, run, values) if is_recorded else run(values)
        ctx.saved_for_forward = values, outputs
        ctx.set_materialize_grads(False)
        return outputs

    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        found = {}
        if any(grad is not None for grad in grads):
            found = rules.backward(ctx, [_alive(tensor) for tensor in ctx.saved_tensors], *grads)
        return tuple(map(found.get, range(len(ctx.needs_input_grad))))

    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        values, outputs = ctx.saved_for_forward
        with _set_fwd_grad_enabled(True):  # for the outer levels, as above
            primals = [
                value if tangent is None else torch._unpack_dual(value, 0).primal
                for value, tangent in zip(values, tangents[:-1], strict=True)
            ]
            return tuple(
                torch.zeros_like(out) if tangent is None and out.is_floating_point() else tangent
                for out, tangent in zip(
                    outputs, rules.tangents(primals, outputs, tangents), strict=True
                )
            )

    methods = {method.__name__: staticmethod(method) for method in (forward, backward, jvp)}
    function: Any = type(rules.__name__, (_SingleLevelFunction,), methods)

    def kernel(keys: Any, *arguments: Any) -> Any:
        values, modes = flat(arguments), (False, False)
        if torch._C._are_functorch_transforms_active():
            modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        elif not any(map(_may_need_derivative, values)):
            return below_autograd(keys, values)
        with enable_single_level_autograd_function():
            outputs = function.apply(*values, (keys, modes, torch.is_grad_enabled()))
        return list(outputs) if returns_list else outputs if len(outputs) > 1 else outputs[0]

    return kernel


def _may_need_derivative(tensor: object) -> Any:
    """A compiled graph enters forward mode unseen, and a tracer would record a look at tangents."""
    if not isinstance(tensor, Tensor) or not (tensor.is_floating_point() or tensor.is_complex()):
        return False
    return (
        (tensor.requires_grad and torch.is_grad_enabled())
        or torch._C._len_torch_dispatch_stack()
        or torch._unpack_dual(tensor, 0).tangent is not None
    )


def _alive(tensor: Tensor | None) -> Tensor | None:
    """The function that torch.func.vjp returns holds wrappers of a level that has ended."""
    while tensor is not None and _functorch.is_dead_tensor_wrapper(tensor):
        tensor = _functorch.unwrap_if_dead(tensor)
    return tensor


def _legacy_batching_kernel(rule: Callable[..., Any]) -> Callable[..., Any]:
    """torch.autograd vectorises with an older vmap, whose tensors do not tell their level."""

    def batch_size(value: Any, level: int) -> int | None:
        if not (isinstance(value, Tensor) and is_vectorised(value)):
            return None
        # A tensor without that level is expanded to the size that is asked for.
        one, two = (torch._remove_batch_dim(value, level, size, 0).shape[0] for size in (1, 2))
        return one if one == two else None

    def kernel(*values: Any) -> Any:
        for level in itertools.count():
            sizes = [batch_size(value, level) for value in values]
            if found := {*sizes} - {None}:
                break
        plain = [
            value if size is None else torch._remove_batch_dim(value, level, size, 0)
            for value, size in zip(values, sizes, strict=True)
        ]
        result = rule(found.pop(), [None if size is None else 0 for size in sizes], *plain)
        # Its as_strided, which forward mode calls, needs the batch to come first in memory.
        return tree_map(lambda out: torch._add_batch_dim(out.contiguous(), 0, level), result)

    return kernel
