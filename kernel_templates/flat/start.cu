// Gives every cell what it has if no update reaches it, ahead of a scatter that works in place.
#include "reduce/store.cuh"

extern "C" __global__ void __launch_bounds__(START_THREADS, blocks_for(2048, START_THREADS))
    KERNEL(Operands operands, Walk<RANK> cells, u64 cell_count) {
    Share<START_THREADS> share = {Count(cell_count)};
    auto at = [&](int k) { return cells.locate(share.item(k)); };
    bool writes_out = !(has_arg || has_count) || operands.leftover != LEFTOVER_KEEP;
    Pack packs[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT && writes_out; k++)
        packs[k] = operands.leftover_pack(at(k));
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        if (share.has(k) && writes_out)
            operands.write<AGAIN>(at(k).out, packs[k]);
        if (share.has(k))
            store_tallies(operands, at(k), 0, [](int) { return OWN_VALUE; });
    }
}
