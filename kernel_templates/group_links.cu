// Puts each entry's source beside its weight, so that group_reduce.cu, which meets the entries out
// of order, goes to memory once for both. A source that is not plain is left for it as SKIPPED.
#include "links.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL(Walk<ENTRY_RANK> entries, u64 entry_count, SourceIndex source_index,
           weighting_argument weighting) {
    Share<THREADS> share = {Count(entry_count)};
    Link links[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        At at = entries.locate(share.item(k));
        at.index = at.source;
        u64 value = source_index.load(at, 0);
        links[k] = {source_index.is_plain(value, 0) ? Count(value - source_index.rules.base)
                                                    : SKIPPED,
                    ((const Weight *)weighting.weights)[at.weights]};
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (share.has(k))
            ((Link *)weighting.links)[share.item(k)] = links[k];
}
