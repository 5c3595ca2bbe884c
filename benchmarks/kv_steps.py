"""Steps that write to the KV caches of a language model."""

import dataclasses
import importlib.util
from collections.abc import Callable

import torch
from torch import Tensor

from benchmarks.inputs import DEVICE, permutation, values
from benchmarks.step import K, Specialist, Step, Tensors, bytes_of, shrunk

FP8 = torch.float8_e4m3fn
CACHES = ("k_cache", "v_cache")


def conch(inputs: Tensors) -> Specialist | None:
    """The Triton reshape_and_cache of conch-triton-kernels."""

    def prepare() -> Callable[[], None]:
        from conch.ops.vllm.reshape_and_cache import reshape_and_cache

        tokens, width = inputs["k"].shape
        head = 128 if width % 128 == 0 else width
        new = [inputs[name].view(tokens, -1, head) for name in ("k", "v")]
        page = 16 if len(inputs["k_cache"]) % 16 == 0 else 1
        caches = [inputs[name].view(FP8).view(-1, page, width // head, head) for name in CACHES]
        scales = [scale.clone() for scale in inputs["scales"].split(1)]
        return lambda: reshape_and_cache(*new, *caches, inputs["slots"], "fp8", *scales)

    is_usable = DEVICE == "cuda" and importlib.util.find_spec("conch")
    return Specialist("conch", prepare) if is_usable else None


def as_fp8_bytes(new: Tensor, scale: Tensor) -> Tensor:
    """Only as bytes does a write to an fp8 cache compile in place."""
    return (new.float() / scale).clamp(-448, 448).to(FP8).view(torch.uint8)


def crowded_slots(room: int, count: int) -> Tensor:
    """Slot s is drawn with weight 1/(s + 1), and never twice."""
    waits = torch.empty(room, device=DEVICE).exponential_()
    return (waits * torch.arange(1, room + 1, device=DEVICE)).argsort()[:count]


def kv_write(shrink: int, tokens: int, width: int = 1024, skewed: bool = False) -> Step:
    """New keys and values are scaled into fp8 caches."""
    tokens = min(tokens, shrunk(16 * K, shrink))
    room = shrunk(512 * K, shrink)

    def peer(
        k_cache: Tensor, v_cache: Tensor, k: Tensor, v: Tensor, scales: Tensor, slots: Tensor
    ) -> Tensors:
        k_cache[slots] = as_fp8_bytes(k, scales[0])
        v_cache[slots] = as_fp8_bytes(v, scales[1])
        return {"k_cache": k_cache, "v_cache": v_cache}

    k, v = (values(tokens, width, dtype=torch.bfloat16) for _ in range(2))
    slots = crowded_slots(room, tokens) if skewed else permutation(room)[:tokens]
    new = dict(k=k, v=v, scales=values(2).abs() + 0.1, slots=slots)
    inputs = new | {name: k.new_zeros(room, width, dtype=torch.uint8) for name in CACHES}
    return Step(
        "k_cache[slots] = k / scales[0]; v_cache[slots] = v / scales[1]",
        peer,
        inputs,
        updated=CACHES,
        floor_bytes=bytes_of(*new.values()) + 2 * tokens * width,
        is_short=True,
        unique=True,
        stored_as=FP8,
        specialist=conch(inputs),
    )


def padded_kv_write(shrink: int, tokens: int) -> Step:
    """The last eighth of the batch is padding, with slots of -1."""

    def peer(
        k_cache: Tensor, v_cache: Tensor, k: Tensor, v: Tensor, scales: Tensor, slots: Tensor
    ) -> Tensors:
        """PyTorch cannot skip a slot without waiting for the host, so it zeroes the last one."""
        is_real = (slots >= 0)[:, None]
        k_cache[slots] = as_fp8_bytes(k, scales[0]) * is_real
        v_cache[slots] = as_fp8_bytes(v, scales[1]) * is_real
        return {"k_cache": k_cache, "v_cache": v_cache}

    step = kv_write(shrink, tokens)
    slots, last = step.inputs["slots"], len(step.inputs["k_cache"]) - 1
    slots[len(slots) * 7 // 8 :] = -1
    slots[slots == last] = -1
    return dataclasses.replace(step, peer=peer, padding=-1)
