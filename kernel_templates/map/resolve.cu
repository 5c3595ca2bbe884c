// Writes each entry's place and source, as OUT_TYPE, or -1. FROM says what names the places.
#include "access/offsets.cuh"

enum From { from_index, from_offsets, from_groups };

constexpr bool has_source = !is_same<SOURCE_TYPE, void>;

struct Operands : operands_argument, IndexOf<Select<has_source, SOURCE_TYPE, i64>, 1> {};

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL(Operands operands, Offsets index, resolve_argument run, Walk<RANK> entries) {
    u64 entry = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (FROM == from_offsets && entry <= run.destinations)
        index.check(entry);
    if (entry >= (FROM == from_groups ? u64(*(const INDEX *)run.kept) : run.entries))
        return;

    Count place[1];
    if constexpr (FROM == from_groups) {
        place[0] = Count(((const INDEX *)run.sorted_places)[entry]);
        entry = u64(((const INDEX *)run.order)[entry]);
    }
    At at = entries.locate(Count(entry));
    if constexpr (FROM == from_offsets)
        place[0] = index.place_of(entry, run.destinations);
    if constexpr (FROM == from_index)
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
