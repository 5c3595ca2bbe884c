// A gather that reads each line once, into shared memory, and picks from it there.
#include "index.cuh"
#include "pack.cuh"
#include "tile.cuh"

extern "C" __global__ void __launch_bounds__(1024)
    KERNEL(Tensors tensors, const __grid_constant__ Index index, Walk<LINE_RANK> lines,
           Walk<ENTRY_RANK> entries, Walk<PLACE_RANK> places, Tile tile) {
    Words *cells = (Words *)shared_memory();
    Line line(tile, lines);

    for (u32 first = 0; first < tile.places; first += line.stride()) {
        Pack packs[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            u32 place = lesser(line.item(first, k), tile.places - 1);
            packs[k] = tensors.read_data(line.at.data + places.locate(place).data);
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (line.item(first, k) < tile.places)
                cells[line.cell(line.item(first, k))] = bit_cast<Words>(packs[k]);
    }
    block_sync();

    for (u32 first = 0; first < tile.entries && line.exists; first += line.stride()) {
        At at[IN_FLIGHT];
        Entry loaded[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            at[k] = line.at + entries.locate(lesser(line.item(first, k), tile.entries - 1));
            loaded[k] = index.load(at[k]);
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            Count place = index.resolve(loaded[k], at[k]);
            if (line.item(first, k) < tile.entries)
                tensors.write(at[k].out, place == SKIPPED
                                             ? tensors.fill_pack()
                                             : bit_cast<Pack>(cells[line.cell(u32(place))]));
        }
    }
}
