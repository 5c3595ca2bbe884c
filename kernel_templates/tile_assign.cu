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

    for (u32 first = 0; first < tile.entries && line.exists; first += line.stride()) {
        auto entry = [&](int k) { return lesser(line.item(first, k), tile.entries - 1); };
        Count place[IN_FLIGHT];
        index.resolve(place, [&](int k) { return line.at + entries.locate(entry(k)); });
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (place[k] != SKIPPED && line.item(first, k) < tile.entries)
                atomic_max(&winners[line.cell(u32(place[k]))], entry(k) + 1);
    }
    block_sync();

    for (u32 first = 0; first < tile.places && line.exists; first += line.stride()) {
        Pack packs[IN_FLIGHT];
        bool is_written[IN_FLIGHT];
        auto place = [&](int k) { return lesser(line.item(first, k), tile.places - 1); };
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
            if (is_written[k] && line.item(first, k) < tile.places)
                tensors.write(line.at.out + places.locate(place(k)).out, packs[k]);
    }
}
