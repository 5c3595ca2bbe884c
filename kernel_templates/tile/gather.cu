// A gather that reads each line once, into shared memory, and picks from it there.
#include "access/load.cuh"
#include "tile/tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(2048, THREADS))
    KERNEL(Operands operands, Index index, Walk<LINE_RANK> lines, Walk<ENTRY_RANK> entries,
           Walk<PLACE_RANK> places, Tile tile) {
    Words *cells = (Words *)shared_memory();
    Line line(tile, lines);

    for (u32 first = 0; first < tile.places; first += line.stride()) {
        Update picked[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            u32 place = line.item(first, k, tile.places);
            picked[k] = load_data<ONCE>(operands, line.at.data + places.locate(place).data);
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (line.has(first, k, tile.places))
                cells[line.cell(line.item(first, k, tile.places))] =
                    bit_cast<Words>(assigned(picked[k]));
    }
    block_sync();

    for (u32 first = 0; first < tile.entry_count(); first += line.stride()) {
        auto at = [&](int k) {
            return line.at + entries.locate(line.item(first, k, tile.entry_count()));
        };
        Count place[IN_FLIGHT];
        index.resolve(place, at);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (line.has(first, k, tile.entry_count()))
                operands.write<ONCE>(at(k).out,
                                     place[k] == SKIPPED
                                         ? operands.fill_pack()
                                         : bit_cast<Pack>(cells[line.cell(u32(place[k]))]));
    }
}
