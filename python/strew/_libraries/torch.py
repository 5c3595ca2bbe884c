"""PyTorch's hooks. Many of its tensors are more, or less, than the memory that DLPack describes."""

import functools
from typing import Any

import torch
from torch import Tensor

from strew import _elements
from strew._libraries import hooks

_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2


def _export(tensor: Tensor, stream: int | None) -> object:
    if tensor.requires_grad:
        tensor = tensor.detach()  # PyTorch refuses it even where no gradient is recorded
    if stream == _PER_THREAD_STREAM:
        stream = _LEGACY_STREAM  # PyTorch refuses the one, which waits for the other
    if not tensor.is_cuda:
        return hooks.export(tensor, None)  # a GPU's call may read pinned memory
    if tensor.get_device() == torch.cuda.current_device():
        return hooks.export(tensor, stream)
    with torch.cuda.device(tensor.get_device()):
        return hooks.export(tensor, stream)


def _stream(device: int) -> tuple[int, object]:
    current = torch.cuda.current_stream(device)
    return current.cuda_stream, current


def _has_memory(tensor: Tensor) -> bool:
    try:
        return bool(tensor.untyped_storage().data_ptr())
    except RuntimeError:  # it has no storage, or one that only pretends
        return False


def _check_dense(tensor: Tensor, name: str) -> None:
    if tensor.is_nested:
        raise TypeError(f"{name} is a nested tensor; pass its values() and offsets()")
    if tensor.layout != torch.strided:
        raise TypeError(f"{name} has the layout {tensor.layout}; call to_dense() on it")
    if tensor.is_quantized:
        raise TypeError(f"{name} is quantized; call dequantize() or int_repr() on it")
    if tensor.is_meta:
        raise ValueError(f"{name} is a meta tensor, which has no values")


def _values_without_memory(tensor: Tensor, name: str) -> Tensor:
    if tensor._is_zerotensor():
        return torch.zeros((), dtype=tensor.dtype, device=tensor.device).expand(tensor.shape)
    if hasattr(tensor, "as_tensor"):  # PyG's Index and EdgeIndex
        return _resolve(tensor.as_tensor(), name, False)
    if type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
        raise TypeError(
            f"{name} is a {type(tensor).__name__}, which has no memory of its own; "
            "pass a plain tensor"
        )
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor) or torch._is_functional_tensor(
        tensor
    ):
        raise TypeError(f"{name} has no memory inside a torch.func transform; use strew.torch")
    raise ValueError(f"{name} has no memory: its storage was freed, or never allocated")


def _resolve(tensor: Tensor, name: str, is_written: bool) -> Tensor:
    _check_dense(tensor, name)
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{name} requires a gradient, so use strew.torch or detach it")
    values = tensor
    if not _has_memory(tensor) and (tensor.numel() > 0 or hasattr(tensor, "as_tensor")):
        values = _values_without_memory(tensor, name)
    if values.is_conj() or values.is_neg():
        values = values.resolve_conj().resolve_neg()
    if is_written and values is not tensor:
        raise ValueError(f"{name} is a lazy view or a wrapper, which cannot be written; clone it")
    return values


def _writing(tensor: Tensor, _name: str) -> None:
    torch.autograd.graph.increment_version(tensor)  # autograd may have saved the old values


def _allocate(device: int, size: int) -> Any:
    """A bare storage is not seen by dispatch modes, nor filled in the deterministic mode."""
    return torch.UntypedStorage(size, device=torch.device("cuda", device))


@functools.lru_cache
def _has_graph_pool(device: int, _capture: int) -> bool:
    """Memory is only kept for a graph whose capture PyTorch began itself."""
    probe = _allocate(device, 1)
    try:
        segments = torch.cuda.memory_snapshot()
    except RuntimeError:  # it is not the caching allocator
        return False
    return any(
        0 <= probe.data_ptr() - segment["address"] < segment["total_size"]
        for segment in segments
        if any(segment["segment_pool_id"])
    )


def _scratch(device: int, size: int, capture: int) -> tuple[int, object] | None:
    if capture and not _has_graph_pool(device, capture):
        return None
    storage = _allocate(device, size)
    return storage.data_ptr(), storage


def _snapshot(tensor: Tensor) -> Any:
    with torch.inference_mode(False):  # so that it can be refilled, and saved for a backward pass
        return _resolve(tensor, "index", False).clone(memory_format=torch.contiguous_format)


def _refill(room: Tensor, values: Tensor) -> Any:
    if type(values) is Tensor and values.shape == room.shape:
        return room.copy_(values)
    return hooks.overwrite_start(room, _resolve(values, "index", False))


LIBRARY = hooks.Library(
    empty=Tensor.new_empty,
    dtype=functools.cache(lambda name: getattr(torch, _elements.common_name(name))),
    export=_export,
    stream=_stream,
    resolve=_resolve,
    writing=_writing,
    exchange=getattr(Tensor, "__dlpack_c_exchange_api__", None),
    scratch=_scratch,
    free_idle_memory=torch.cuda.empty_cache,
    snapshot=_snapshot,
    refill=_refill,
    move=Tensor.to,
)
