// An assign that finds each cell's last entry in shared memory, and writes each line once.
#include "index.cuh"
#include "pack.cuh"
#include "tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(1536, THREADS))
    KERNEL(Tensors tensors, Index index, Walk<LINE_RANK> lines, Walk<ENTRY_RANK> entries,
           Walk<PLACE_RANK> places, Tile tile) {
    u32 *winners = (u32 *)shared_memory(); // an entry's number plus one
    for (u32 cell = threadIdx.x; cell < tile.cell_count(); cell += THREADS)
        winners[cell] = 0;
    Line line(tile, lines);
    block_sync();

    for (u32 first = 0; first < tile.entry_count(); first += line.stride()) {
        auto entry = [&](int k) { return line.item(first, k, tile.entry_count()); };
        Count place[IN_FLIGHT];
        index.resolve(place, [&](int k) { return line.at + entries.locate(entry(k)); });
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (place[k] != SKIPPED && line.has(first, k, tile.entry_count()))
                atomic_max(&winners[line.cell(u32(place[k]))], u32(entry(k)) + 1);
    }
    block_sync();

    for (u32 first = 0; first < tile.places; first += line.stride()) {
        Pack packs[IN_FLIGHT];
        bool is_written[IN_FLIGHT];
        auto place = [&](int k) { return line.item(first, k, tile.places); };
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            u32 winner = winners[line.cell(place(k))];
            is_written[k] = winner || tensors.leftover != LEFTOVER_KEEP;
            if (winner)
                packs[k] =
                    tensors.look_up_update(line.at.updates + entries.locate(winner - 1).updates);
            else if (is_written[k])
                packs[k] = tensors.leftover_pack(line.at.data + places.locate(place(k)).data);
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (is_written[k] && line.has(first, k, tile.places))
                tensors.write(line.at.out + places.locate(place(k)).out, packs[k]);
    }
}
