// Any gather, as one flat loop over the packs of `out` in memory order.
//
// Narrow packs leave too few bytes in flight, and each costs an index. So an item may stand for
// COLUMNS packs of its row. They lie far apart, so that a warp's loads are still of neighbours.
#include "access/load.cuh"

extern "C" __global__ void __launch_bounds__(THREADS,
                                             blocks_for(COLUMNS > 1 ? 1280 : 1536, THREADS))
    KERNEL(Operands operands, Index index, Walk<RANK> items, Walk<PLACE_RANK> places,
           u64 item_count, u64 row_packs) {
    Share<THREADS> share = {Count(item_count)};
    auto locate = [&](int k) { return items.locate(share.item(k)); };
    At at[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        at[k] = locate(k);
    Count place[IN_FLIGHT];
    index.resolve(place, locate);

    // A row with columns is packed on both sides.
    auto shift = [&](int j) { return j * Offset(items.axes[RANK - 1].extent); };
    auto has = [&](int k, int j) { return j == 0 || at[k].pack + shift(j) < Offset(row_packs); };
    Update picked[IN_FLIGHT][COLUMNS];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            if (place[k] != SKIPPED && has(k, j))
                picked[k][j] = load_data<AGAIN>(
                    operands, at[k].data + places.locate(place[k]).data + shift(j));
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            if (share.has(k) && has(k, j))
                operands.write<ONCE>(at[k].out + shift(j), place[k] == SKIPPED
                                                               ? operands.fill_pack()
                                                               : assigned(picked[k][j]));
}
