"""What describes a whole step, and what the definitions of steps share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

K, M = 1 << 10, 1 << 20

Tensors = dict[str, Tensor]


@dataclass
class Specialist:
    """A kernel that was written for this one step."""

    name: str
    prepare: Callable[[], Callable[[], Tensors | None]]  # its call gives None if it works in place


@dataclass
class Step:
    text: str
    peer: Callable[..., Tensors]  # takes the inputs, and gives all that the formula writes
    inputs: dict[str, Any]
    outputs: Tensors = field(default_factory=dict)
    updated: tuple[str, ...] = ()  # the inputs that are written in place
    floor_bytes: int = 0  # what must be read or written; by default every tensor, once
    is_short: bool = False  # its users replay it in a CUDA graph
    unique: bool = False
    padding: int | None = None
    stored_as: torch.dtype | None = None  # the true type of what is updated, if the peer's is not
    # What strew gets in place of inputs that are its leading rows. The check could not copy it.
    enlarged: Tensors = field(default_factory=dict)
    specialist: Specialist | None = None
    route: Callable[[], None] = lambda: None  # runs ahead of the formula, and is timed with it
    routes: Tensors = field(default_factory=dict)  # the integers that `route` writes

    def __post_init__(self) -> None:
        self.floor_bytes = self.floor_bytes or bytes_of(*(self.inputs | self.outputs).values())


def bytes_of(*tensors: Tensor) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def distinct(ids: Tensor) -> int:
    return len(ids.unique())


def shrunk(count: int, shrink: int) -> int:
    return max(count // shrink, 8)


def at_least_f32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def sum_by(target: Tensor, rows: Tensor, size: int) -> Tensor:
    return rows.new_zeros(size, *rows.shape[1:]).index_add_(0, target, rows)
