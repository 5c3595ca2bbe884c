"""A sum of rows by the bulk-copy engine of sm_90 and later, as PyTorch's scatter_add has from 2.13.

It is a peer for machines with an older PyTorch. Like that, it rounds a 16-bit sum at every step.
"""

import cupy as cp
import numpy as np
import torch
from torch import Tensor

from benchmarks.timing import Call

_WARP, _STAGE_BYTES = 32, 8192
_TYPES = {torch.float32: "f32", torch.float16: "noftz.f16", torch.bfloat16: "noftz.bf16"}

# A block is one warp. The engine brings it neighbouring rows, and each lane has it add one.
_SOURCE = r"""
#define PTX(text, ...) asm volatile(text :: __VA_ARGS__ : "memory")

extern "C" __global__ void bulk_add(char *out, const long long *index, const char *src,
                                    long long count, unsigned row_bytes, unsigned batch) {
    __shared__ __align__(128) char stage[%(stage_bytes)d];
    __shared__ unsigned long long filled;
    unsigned stage_at = __cvta_generic_to_shared(stage);
    unsigned filled_at = __cvta_generic_to_shared(&filled);
    long long first = (long long)blockIdx.x * batch;
    unsigned rows = count - first < batch ? count - first : batch, lane = threadIdx.x;
    if (lane == 0) {
        PTX("mbarrier.init.shared.b64 [%%0], 1;", "r"(filled_at));
        PTX("fence.proxy.async;");
        PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%%0], %%1;",
            "r"(filled_at), "r"(rows * row_bytes));
        PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
            " [%%0], [%%1], %%2, [%%3];",
            "r"(stage_at), "l"(src + first * row_bytes), "r"(rows * row_bytes), "r"(filled_at));
    }
    __syncwarp();
    if (lane >= rows)
        return;
    char *row = out + index[first + lane] * row_bytes;
    for (unsigned is_filled = 0; !is_filled;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%%1], 0;"
                     "selp.u32 %%0, 1, 0, p; }"
                     : "=r"(is_filled) : "r"(filled_at) : "memory");
    PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.%(type)s [%%0], [%%1], %%2;",
        "l"(row), "r"(stage_at + lane * row_bytes), "r"(row_bytes));
    PTX("cp.async.bulk.commit_group;");
    PTX("cp.async.bulk.wait_group.read 0;");
}
"""


def can_add(src: Tensor) -> bool:
    row_bytes = src[0].nbytes
    fits = src.dtype in _TYPES and row_bytes % 16 == 0 and row_bytes <= _STAGE_BYTES
    return bool(fits and torch.cuda.get_device_capability() >= (9, 0))


def row_sums(src: Tensor, index: Tensor, rows: int) -> Call:
    source = _SOURCE % {"stage_bytes": _STAGE_BYTES, "type": _TYPES[src.dtype]}
    kernel, row_bytes = cp.RawKernel(source, "bulk_add"), src[0].nbytes
    batch = min(_STAGE_BYTES // row_bytes, _WARP)
    sizes = np.int64(len(index)), np.uint32(row_bytes), np.uint32(batch)

    def call() -> Tensor:
        out = src.new_zeros(rows, *src.shape[1:])
        addresses = [np.uint64(tensor.data_ptr()) for tensor in (out, index, src)]
        kernel(((len(index) + batch - 1) // batch,), (_WARP,), (*addresses, *sizes))
        return out

    return call
