// An assign that finds each cell's last entry in shared memory, and writes each line once.
#include "tile/tile.cuh"
#include "winner/assign.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(1536, THREADS))
    KERNEL(Operands operands, Index index, Walk<LINE_RANK> lines, Walk<ENTRY_RANK> entries,
           Walk<PLACE_RANK> places, Tile tile) {
    u32 *winners = (u32 *)shared_memory(); // an entry's number plus one
    u32 *arrivals = winners + tile.cell_count();
    for (u32 cell = threadIdx.x; cell < tile.cell_count() * (1 + has_count); cell += THREADS)
        winners[cell] = 0;
    Line line(tile, lines);
    block_sync();

    for (u32 first = 0; first < tile.entry_count(); first += line.stride()) {
        auto entry = [&](int k) { return line.item(first, k, tile.entry_count()); };
        auto at = [&](int k) { return line.at + entries.locate(entry(k)); };
        Count place[IN_FLIGHT], sources[IN_FLIGHT];
        index.resolve(place, at);
        drop_unsourced(operands, at, place, sources);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            if (place[k] == SKIPPED || !line.has(first, k, tile.entry_count()))
                continue;
            atomic_max(&winners[line.cell(u32(place[k]))], u32(entry(k)) + 1);
            if (has_count)
                atomic_add(&arrivals[line.cell(u32(place[k]))], 1u);
        }
    }
    block_sync();

    for (u32 first = 0; first < tile.places; first += line.stride()) {
        auto place = [&](int k) { return u32(line.item(first, k, tile.places)); };
        u32 last[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            last[k] = winners[line.cell(place(k))];
        assign_winners<ONCE>(
            operands, entries, last, [&](int k) { return line.at + places.locate(place(k)); },
            [&](int k) { return line.has(first, k, tile.places); },
            [&](int k) { return arrivals[line.cell(place(k))]; });
    }
}
