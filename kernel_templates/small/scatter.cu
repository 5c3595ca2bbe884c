// A scatter in place of few entries, in one launch and in the deterministic order.
//
// Every block resolves the whole index. A warp then takes one entry and up to 32 of its packs. If
// the entry is the first for its destination, the warp reduces all that go there.
#include "reduce/store.cuh"

constexpr u32 THREADS = SMALL_WARPS * WARP;

// Lists the entries whose key is `key`, in order, and returns their number.
inline u32 list_group(const Count *keys, u32 entry_count, Count key, u16 *group) {
    u32 size = 0;
#pragma unroll 8
    for (u32 first = 0; first < entry_count; first += WARP) {
        u32 entry = first + lane_id();
        bool belongs = entry < entry_count && keys[entry] == key;
        u32 members = warp_ballot(belongs);
        if (belongs)
            group[size + count_ones(members & lower_lanes())] = u16(entry);
        size += count_ones(members);
    }
    warp_sync();
    return size;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL(Operands operands, Index index, Walk<ENTRY_RANK> entries,
           Walk<DESTINATION_RANK> destinations, Walk<SLICE_RANK> row, u32 entry_count,
           u32 row_packs) {
    __shared__ Count keys[SMALL_ENTRIES];
    __shared__ Count sources[has_source ? SMALL_ENTRIES : 1];
    __shared__ u16 groups[SMALL_WARPS][SMALL_ENTRIES];

    Count own_keys[SMALL_ENTRIES / THREADS], own_sources[SMALL_ENTRIES / THREADS];
    auto at = [&](int k) {
        return entries.locate(lesser(k * THREADS + threadIdx.x, entry_count - 1));
    };
    index.resolve_keys(own_keys, at);
    find_sources(operands, at, own_keys, own_sources);
#pragma unroll
    for (u32 k = 0; k < SMALL_ENTRIES / THREADS; k++) {
        keys[k * THREADS + threadIdx.x] = own_keys[k];
        if (has_source)
            sources[k * THREADS + threadIdx.x] = own_sources[k];
    }
    block_sync();

    u32 task = blockIdx.x * SMALL_WARPS + warp_id();
    u32 entry = task % entry_count;
    u32 first_pack = task / entry_count * WARP;
    if (first_pack >= row_packs || keys[entry] == SKIPPED)
        return;
    u16 *group = groups[warp_id()];
    u32 size = list_group(keys, entry_count, keys[entry], group);
    if (group[0] != entry)
        return;
    u32 arrivals = size;
    if (takes_last) {
        group += size - 1;
        size = 1;
    }

    // The lanes share out runs as well as packs, so that a long group is not one serial chain.
    u32 runs = (size + RUN - 1) / RUN;
    u32 width = WARP / runs;
    u32 run = lane_id() / width;
    u32 end_pack = lesser(first_pack + WARP, row_packs);
    for (; first_pack < end_pack; first_pack += width) {
        u32 pack = first_pack + lane_id() % width;
        bool is_active = pack < end_pack && run < runs;
        At cell = destinations.locate(keys[entry]) + row.locate(lesser(pack, end_pack - 1));
        Accumulator accumulator =
            is_active && run == 0 ? begin_cell(operands, cell) : Accumulator();
        if (is_active)
            accumulator.add_run(
                lesser(size - run * RUN, u32(RUN)),
                [&](u32 i) { return u32(group[run * RUN + i]); },
                [&](u32 member) {
                    return load_update<AGAIN>(operands, cell + entries.locate(member),
                                              has_source ? sources[member] : 0);
                });
        Accumulator own = accumulator;
        for (u32 later = 1; later < runs; later++)
            accumulator.add(own.in_lane(lane_id() + later * width));
        if (is_active && run == 0)
            store_cell<AGAIN>(operands, cell, accumulator, arrivals);
    }
}
