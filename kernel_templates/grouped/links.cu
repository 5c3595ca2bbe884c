// Writes every entry's link.
#include "grouped/link.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL(Operands operands, Walk<ENTRY_RANK> entries, u64 entry_count, Link *links) {
    Share<THREADS> share = {Count(entry_count)};
    Link own[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        At at = entries.locate(share.item(k));
        u64 value = operands.load(in_source_index(at), 0);
        own[k] = {operands.is_plain(value, 0) ? Count(value - operands.rules.base) : SKIPPED,
                  load_weight(operands, at)};
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (share.has(k))
            links[share.item(k)] = own[k];
}
