"""The operator strew::formula. Its derivatives and its batched form are the same operator on other
texts, so they nest in any order."""

import ast
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew import _sorts
from strew._groups import Groups
from strew._specs import WRITTEN, Spec, derivative_spec
from strew._step import Step, batched, derived, formula_of, is_real, reads_values, uses_of
from strew.torch._autograd import dense
from strew.torch._formula_arguments import Bindings, flattened, rebuilt, spec_of, torch_dtype
from strew.torch._formula_shapes import example_specs, for_all_sizes, keeps_sizes_free, output_specs
from strew.torch._operators import is_traced, is_vectorised
from strew.torch._transformable import Dims, Operator, Run

_SCHEMA = (
    "(str text, str options, str outputs, str layout, SymInt[] integers, float[] reals, "
    "Tensor[] tensors) -> Tensor[]"
)
_LAYOUT, _TENSORS = 3, 6  # the positions of the layout and of the first tensor
_FEWEST_SHARED = 1 << 21  # entries; fewer are sorted again sooner than Python hands their sort on


def _step_values(step: Step) -> tuple[str, str, str]:
    """The text is quoted, as Inductor copies it into a comment, which a line break would end."""
    return repr(step.text), step.options, " ".join(step.outputs)


_unquoted = functools.lru_cache(maxsize=512)(ast.literal_eval)


def apply(step: Step, bindings: Bindings) -> list[Tensor]:
    layout, integers, reals, tensors = flattened(bindings)
    if not tensors:
        raise TypeError("no name in the formula is bound to a tensor, which says where it runs")
    values = *_step_values(step), layout, integers, reals
    is_recorded = torch.is_grad_enabled()
    for tensor in tensors:
        if is_traced(tensor) or (is_recorded and tensor.requires_grad) or is_vectorised(tensor):
            return [*torch.ops.strew.formula.default(*values, tensors)]
    return _Formula.real(*values, *tensors)


def _unpack(values: Sequence[Any], tensors: Sequence[Any] | None = None) -> tuple[Step, Bindings]:
    """`tensors` may stand in for those among the values."""
    text, options, outputs, layout, integers, reals = values[:_TENSORS]
    tensors = values[_TENSORS:] if tensors is None else tensors
    step = Step(_unquoted(text), options, tuple(outputs.split()))
    return step, rebuilt(layout, integers, reals, tensors)


def _lead(tensors: Sequence[Tensor]) -> Tensor:
    """Those on the CPU may be pinned."""
    return next((tensor for tensor in tensors if not tensor.is_cpu), tensors[0])


def _empty(spec: Spec, lead: Tensor) -> Tensor:
    return lead.new_empty(spec.shape, dtype=torch_dtype(spec.dtype))


def _with_output_specs(step: Step, bindings: Bindings) -> Bindings:
    return (
        bindings if {*step.outputs} <= bindings.keys() else bindings | output_specs(step, bindings)
    )


def _apply_derived(step: Step, bindings: Bindings) -> list[Tensor]:
    """Passes on no more than the text needs, so that a compiler need keep no more."""
    needed = {name: value for name, value in bindings.items() if name in uses_of(step.text)}
    lead = next(value for value in reversed(bindings.values()) if isinstance(value, Tensor))
    return apply(step, needed if flattened(needed)[-1] else needed | {"_device": lead})


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _floats(step: Step, bindings: Bindings, by_name: Bindings, mark: Any = None) -> tuple[str, ...]:
    """The float tensors and lists of the text for which `by_name` has anything but `mark`."""
    return tuple(
        name
        for name, value in bindings.items()
        if name in uses_of(step.text)
        and is_real(spec_of(value))
        and not isinstance(by_name.get(name), Spec)
        and any(own is not mark for own in _as_list(by_name.get(name, mark)))
    )


def _derived(
    step: Step, bindings: Bindings, inputs: tuple[str, ...], outputs: tuple[str, ...], forward: bool
) -> tuple[Step, str]:
    return for_all_sizes(
        step, bindings, lambda specs: derived(step, specs, inputs, outputs, forward)
    )


def _sorts_to_keep(step: Step, bindings: Bindings, inputs: tuple[str, ...]) -> tuple[str, ...]:
    """Under torch.func, each level would ask for them anew."""
    if not inputs or torch._C._are_functorch_transforms_active():
        return ()
    indices = _sorts.shared(step, example_specs(bindings), inputs, _FEWEST_SHARED)
    return indices if indices and keeps_sizes_free(_sorts.keeping(step, indices), bindings) else ()


def _one_sample(tensor: Tensor) -> Tensor:
    """Only its shape and type matter, and there may be no sample to take."""
    return tensor.new_empty(()).expand(tensor.shape[:-1])


class _Formula(Operator, name="formula", schema=_SCHEMA):
    @staticmethod
    def real(*values: Any) -> list[Tensor]:
        step, bindings = _unpack(values)
        lead, uses = _lead(values[_TENSORS:]), uses_of(step.text)
        bindings = _with_output_specs(step, bindings)
        with torch.no_grad():
            for name, value in bindings.items():
                if not uses.get(name, 0) & WRITTEN:
                    if isinstance(value, Spec):
                        bindings[name] = _empty(value._replace(shape=()), lead).expand(value.shape)
                elif isinstance(value, Spec):
                    bindings[name] = _empty(value, lead)
                elif isinstance(value, Tensor):
                    bindings[name] = _empty(spec_of(value), lead)
                    if reads_values(step.text, name):
                        bindings[name].copy_(value)
            is_deterministic = torch.are_deterministic_algorithms_enabled()
            formula_of(step.text, step.options, is_deterministic)(**bindings)
        return [bindings[name] for name in step.outputs]

    @staticmethod
    def fake(*values: Any) -> list[Tensor]:
        step, bindings = _unpack(values)
        bindings = _with_output_specs(step, bindings)
        return [_empty(spec_of(bindings[name]), _lead(values[_TENSORS:])) for name in step.outputs]

    @classmethod
    def record(cls, ctx: Any, run: Run, values: Sequence[Any]) -> tuple[Tensor, ...]:
        step, bindings = _unpack(values)
        _, wanted = _unpack(values, ctx.needs_input_grad[_TENSORS:])
        ctx.inputs = _floats(step, bindings, wanted, False)
        ctx.sorted = _sorts_to_keep(step, bindings, ctx.inputs)
        made = run([*_step_values(_sorts.keeping(step, ctx.sorted)), *values[_LAYOUT:]])
        outputs, sorts = made[: len(step.outputs)], made[len(step.outputs) :]
        results = dict(zip(step.outputs, outputs, strict=True))
        text = step.text
        if ctx.inputs and (floats := _floats(step, results, results)):
            text = _derived(step, bindings, ctx.inputs, floats, False)[0].text
        for name, value in (results | bindings).items():
            if isinstance(value, Tensor) and not (name in bindings and reads_values(text, name)):
                bindings[name] = spec_of(value)
        *ctx.kept, tensors = flattened(bindings)
        ctx.save_for_backward(*tensors, *sorts)
        ctx.values = values[:_TENSORS]
        ctx.groups = [(it, it._builds) for it in bindings.values() if isinstance(it, Groups)]
        return outputs

    @staticmethod
    def backward(ctx: Any, saved: Sequence[Tensor], *grads: Tensor | None) -> dict[int, Any]:
        if any(groups._builds != builds for groups, builds in ctx.groups):
            raise RuntimeError("the Groups were rebuilt between the forward and the backward pass")
        step, positions = _unpack(ctx.values, range(_TENSORS, len(ctx.needs_input_grad)))
        layout, integers, reals = ctx.kept
        bindings = rebuilt(layout, integers, reals, saved)
        seeds = dict(zip(step.outputs, grads, strict=True))
        outputs = _floats(step, bindings, seeds)
        if not ctx.inputs:
            return {}
        gradient, prefix = _derived(step, bindings, ctx.inputs, outputs, False)
        given = {prefix + name: derivative_spec(spec_of(bindings[name])) for name in ctx.inputs}
        given |= {prefix + name: dense(seeds[name]) for name in outputs}
        sorts = saved[len(saved) - len(ctx.sorted) :]
        given |= zip(map(_sorts.sort_name, ctx.sorted), sorts, strict=True)
        found: dict[int, Any] = {}
        results = _apply_derived(_sorts.taking(gradient, ctx.sorted), bindings | given)
        for name, result in zip(ctx.inputs, results, strict=True):
            if isinstance(bindings[name], list):
                parts = result.split([table.shape[0] for table in bindings[name]])
                found |= zip(positions[name], parts, strict=True)
            else:
                found[positions[name]] = result
        return found

    @staticmethod
    def tangents(
        values: Sequence[Any], outputs: Sequence[Tensor], tangents: Sequence[Tensor | None]
    ) -> list[Tensor | None]:
        (step, bindings), (_, seeds) = _unpack(values), _unpack(values, tangents[_TENSORS:])
        results = dict(zip(step.outputs, outputs, strict=True))
        inputs, floats = _floats(step, bindings, seeds), _floats(step, results, results)
        if not inputs or not floats:
            return [None] * len(outputs)
        tangent, prefix = _derived(step, bindings, inputs, floats, True)
        given = {prefix + name: spec_of(results[name]) for name in floats}
        for name in inputs:
            pairs = zip(_as_list(seeds[name]), _as_list(bindings[name]), strict=True)
            parts = [torch.zeros_like(value) if seed is None else seed for seed, value in pairs]
            given[prefix + name] = torch.cat(parts) if len(parts) > 1 else parts[0]
        shapes = {name: spec_of(result) for name, result in results.items()}
        found = dict(zip(floats, _apply_derived(tangent, shapes | bindings | given), strict=True))
        return [found.get(name) for name in step.outputs]

    @staticmethod
    def batched(samples: int, dims: Dims, *values: Any) -> list[Tensor]:
        pairs = [*zip(values[_TENSORS:], dims[_TENSORS:], strict=True)]
        last = [
            tensor[..., None].expand(*tensor.shape, samples)
            if dim is None
            else tensor.movedim(dim, -1)
            for tensor, dim in pairs
        ]
        (step, shared), (_, stacked) = _unpack(values), _unpack(values, last)
        one = _with_output_specs(step, _unpack(values, [_one_sample(tensor) for tensor in last])[1])
        varying = _unpack(values, [dim is not None for _, dim in pairs])[1]
        names = tuple(
            name
            for name, value in shared.items()
            if isinstance(value, Tensor | list)
            and name in uses_of(step.text)
            and any(_as_list(varying[name]))
        )
        together = for_all_sizes(step, one, lambda specs: batched(step, specs, names))
        if together is None and samples == 0:
            return [_empty(spec_of(one[name]), _lead(last))[None][:0] for name in step.outputs]
        if together is None:
            each = [
                [t if dim is None else t.select(dim, i) for t, dim in pairs] for i in range(samples)
            ]
            results = (apply(*_unpack(values, tensors)) for tensors in each)
            return [torch.stack(result) for result in zip(*results, strict=True)]
        for name, value in one.items():
            is_written = uses_of(step.text).get(name, 0) & WRITTEN
            if is_written and isinstance(value, Spec):
                shared[name] = value._replace(shape=(*value.shape, samples))
            elif isinstance(value, list) and name in names:  # tables must have the same strides
                shared[name] = [table.contiguous() for table in stacked[name]]
            elif is_written or name in names:
                shared[name] = stacked[name]
        return [result.movedim(-1, 0) for result in _apply_derived(together, shared)]
