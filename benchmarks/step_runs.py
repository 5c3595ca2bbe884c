"""Checking and timing one whole step. A Worker runs the measurements, one contestant at a time."""

import functools
import gc
import time
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import strew
from benchmarks.inputs import DEVICE
from benchmarks.reference import WrongResult
from benchmarks.step import Step
from benchmarks.step_definitions import NEIGHBOURS, STEPS
from benchmarks.timing import (
    SETTLE_SECONDS,
    Call,
    describe_machine,
    finish,
    microseconds,
    replay_microseconds,
)
from benchmarks.worker import Result

CHUNK_ELEMENTS = 1 << 24  # of a comparison, which works in f64


@dataclass(frozen=True)
class Trial:
    name: str
    shrink: int
    threads: int


@functools.cache
def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    strew.configure(cpu_threads=threads)


def describe(threads: int) -> Result:
    use_threads(threads)
    return describe_machine()


@functools.lru_cache(maxsize=1)
def make_step(trial: Trial) -> Step:
    gc.collect()
    torch.manual_seed(1)
    return (STEPS | NEIGHBOURS)[trial.name][0](trial.shrink)


def prepare(trial: Trial) -> Step:
    use_threads(trial.threads)
    return make_step(trial)


def true_type(step: Step, tensor: Tensor) -> Tensor:
    return tensor.view(step.stored_as) if step.stored_as else tensor


def bindings_of(step: Step) -> dict[str, Any]:
    updated = {name: true_type(step, step.inputs[name]) for name in step.updated}
    return step.inputs | updated | step.enlarged | step.outputs | step.routes


def formula_of(step: Step) -> strew.Formula:
    return strew.Formula(step.text, unique=step.unique, padding=step.padding)


def call_of(step: Step, formula: strew.Formula, bindings: dict[str, Any]) -> Call:
    def call() -> None:
        step.route()
        formula(**bindings)

    return call


def widened(value: Any) -> Any:
    if isinstance(value, list):
        return [widened(table) for table in value]
    return value.double() if value.is_floating_point() else value


def compare(name: str, found: Tensor, expected: Tensor) -> None:
    """Allows one rounding to the stored type, and what summing in another order changes."""
    if found.shape != expected.shape:
        raise WrongResult(f"{name} has the shape {found.shape}, not {expected.shape}")
    stored = torch.finfo(found.dtype)
    slack = 1e-10 if found.dtype == torch.float64 else 1e-4
    rows = max(CHUNK_ELEMENTS // found[0].numel(), 1)
    for start in range(0, len(found), rows):
        ours, theirs = (tensor[start : start + rows].double() for tensor in (found, expected))
        size = theirs.abs()
        allowed = stored.eps * (size + stored.tiny) + slack * (size + size.mean())
        wrong = ~((ours - theirs).abs() <= allowed)
        if wrong.any():
            first = int(wrong.flatten().byte().argmax())
            row, column = divmod(first, found[0].numel())
            raise WrongResult(
                f"{name} has {float(ours.flatten()[first]):.7g} in row {start + row} at {column}, "
                f"not {float(theirs.flatten()[first]):.7g}"
            )


def check_call(step: Step, call: Call) -> None:
    """PyTorch works in f64 here, since its own sums are inexact in 16 bits."""
    copies = {name: step.inputs[name].clone() for name in step.updated}
    expected = step.peer(**{name: widened(value) for name, value in (step.inputs | copies).items()})
    for output in step.outputs.values():
        output.fill_(torch.nan)
    results = call() or step.outputs | {name: step.inputs[name] for name in step.updated}
    strew.check()
    for name in step.routes.keys() & expected.keys():
        if not torch.equal(step.routes[name].long(), expected[name]):
            raise WrongResult(f"{name} is not the peer's")
    for name in (*step.outputs, *step.updated):
        compare(name, true_type(step, results[name]), true_type(step, expected[name]))


def check(step: Step) -> None:
    check_call(step, call_of(step, formula_of(step), bindings_of(step)))


def time_call(step: Step, call: Call) -> float:
    if DEVICE == "cpu":
        time.sleep(SETTLE_SECONDS)
    is_replayed = step.is_short and DEVICE == "cuda"
    return round(replay_microseconds(call) if is_replayed else microseconds(call), 2)


def count_bytes(trial: Trial) -> Result:
    step = prepare(trial)
    return {"bytes": step.floor_bytes, "specialist": step.specialist and step.specialist.name}


def time_strew(trial: Trial) -> Result:
    step = prepare(trial)
    check(step)
    formula, bindings = formula_of(step), bindings_of(step)
    us = time_call(step, call_of(step, formula, bindings))
    strew.check()
    plan, scratch = formula.explain(**bindings), formula.scratch_bytes(**bindings)
    return {"us": us, "scratch": scratch, "plan": plan}


def time_peer(trial: Trial, is_compiled: bool) -> Result:
    step = prepare(trial)
    peer = step.peer
    if is_compiled:
        torch.compiler.reset()  # or it would stop compiling a function after a few shapes
        peer = torch.compile(peer, dynamic=False)
        peer(**step.inputs)
    return {"us": time_call(step, lambda: peer(**step.inputs))}


def time_specialist(trial: Trial) -> Result:
    step = prepare(trial)
    assert step.specialist
    call = step.specialist.prepare()
    for name in step.updated:  # or the writes of the others would pass for its own
        step.inputs[name].zero_()
    check_call(step, call)
    return {"us": time_call(step, call)}


def time_first_result(trial: Trial, is_strew: bool) -> Result:
    """From inputs that are ready. Only a process's first call of this means anything."""
    step = prepare(trial)
    bindings = bindings_of(step)
    finish()
    start = time.perf_counter()
    if is_strew:
        strew._devices.find_runtime(0 if DEVICE == "cuda" else strew._devices.CPU)
    opened = time.perf_counter()
    if is_strew:
        call_of(step, formula_of(step), bindings)()
    else:
        torch.compile(step.peer, dynamic=False)(**step.inputs)
    finish()
    result = {"ms": (time.perf_counter() - start) * 1e3}
    if is_strew:
        result["opening_ms"] = (opened - start) * 1e3
        check(step)
    return result
