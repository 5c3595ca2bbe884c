// Any gather, as one flat loop over the packs of `out` in memory order.
#include "access/load.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(1536, THREADS))
    KERNEL(Operands operands, Index index, Walk<RANK> items, Walk<PLACE_RANK> places,
           u64 item_count) {
    Share<THREADS> share = {Count(item_count)};
    auto locate = [&](int k) { return items.locate(share.item(k)); };
    At at[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        at[k] = locate(k);
    Count place[IN_FLIGHT];
    index.resolve(place, locate);

    Update picked[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (place[k] != SKIPPED)
            picked[k] = load_data<AGAIN>(operands, at[k].data + places.locate(place[k]).data);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (share.has(k))
            operands.write<ONCE>(at[k].out,
                                 place[k] == SKIPPED ? operands.fill_pack() : assigned(picked[k]));
}
