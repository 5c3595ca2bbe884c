// Writes each entry's place and source, as OUT_TYPE, or -1.
#include "access/offsets.cuh"

constexpr bool has_source = !is_same<SOURCE_TYPE, void>;

struct Operands : operands_argument, IndexOf<Select<has_source, SOURCE_TYPE, i64>, 1> {};

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL(Operands operands, Offsets index, Walk<RANK> entries, u64 entry_count,
           u64 destinations) {
    u64 entry = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (HAS_OFFSETS && entry <= destinations)
        index.check(entry);
    if (entry >= entry_count)
        return;

    At at = entries.locate(Count(entry));
    Count place[1];
    if constexpr (HAS_OFFSETS)
        place[0] = index.place_of(entry, destinations);
    else
        index.resolve(place, [&](int) { return at; });

    if constexpr (has_source) {
        At source_at = at;
        source_at.index = at.source_index;
        Count source = place[0] == SKIPPED ? SKIPPED : operands.resolve_in_full(source_at);
        place[0] = source == SKIPPED ? SKIPPED : place[0];
        ((OUT_TYPE *)operands.arg)[at.out] = OUT_TYPE(Offset(source));
    }
    ((OUT_TYPE *)operands.out)[at.out] = OUT_TYPE(Offset(place[0]));
}
