"""The sorts that a step hands to its gradient, each as one more output and input."""

import functools
import math

from strew import _core
from strew._specs import WRITTEN, Spec, derivative_spec
from strew._step import Specs, Step, as_core, derived, is_real, uses_of, with_outputs


def sort_name(index: str) -> str:
    return f"sort_of_{index}"


def keeping(step: Step, indices: tuple[str, ...]) -> Step:
    """The lines come last and report nothing, so the step's messages stay as they were."""
    lines = (f"\n{sort_name(index)} = sort(by=optional({index}))" for index in indices)
    return Step(step.text + "".join(lines), step.options, (*step.outputs, *map(sort_name, indices)))


def taking(gradient: Step, indices: tuple[str, ...]) -> Step:
    lines = (f"sort(by={index}) = {sort_name(index)}\n" for index in indices)
    return gradient._replace(text="".join(lines) + gradient.text)


def _sorted_by(step: Step, specs: Specs) -> set[str]:
    positions = _core.formula_find_sorts(*as_core(step, specs))
    return {name for at, name in enumerate(uses_of(step.text)) if positions >> at & 1}


def _can_hand_on(step: Step, gradient: Step, specs: Specs, indices: tuple[str, ...]) -> bool:
    """It cannot if no reduction gives the index a size, or if either text is at a limit."""
    try:
        with_outputs(keeping(step, indices), specs)
        uses_of(taking(gradient, indices).text)
    except ValueError:
        return False
    return True


@functools.lru_cache(maxsize=512)
def shared(step: Step, specs: Specs, inputs: tuple[str, ...], fewest: int) -> tuple[str, ...]:
    """The indices of `fewest` entries or more that both the step and its gradient would sort."""
    specs = with_outputs(step, specs)
    bound, uses = dict(specs), uses_of(step.text)
    outputs = tuple(name for name in step.outputs if is_real(bound[name]))
    candidates = {
        name
        for name, spec in specs
        if isinstance(spec, Spec)
        and not is_real(spec)
        and math.prod(spec.shape) >= fewest
        and not uses.get(name, 0) & WRITTEN
        and sort_name(name) not in {*uses, *bound}
    }
    if not (outputs and candidates and (candidates := candidates & _sorted_by(step, specs))):
        return ()
    gradient, prefix = derived(step, specs, inputs, outputs, False)
    seeds = tuple((prefix + name, derivative_spec(bound[name])) for name in {*inputs, *outputs})
    indices: tuple[str, ...] = ()
    for index in sorted(candidates & _sorted_by(gradient, specs + seeds)):
        if _can_hand_on(step, gradient, specs, (*indices, index)):
            indices += (index,)
    return indices
