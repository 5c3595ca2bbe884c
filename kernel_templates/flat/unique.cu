// A scatter in place in which no two updates meet, so that each thread owns its cells.
#include "flat/updates.cuh"
#include "reduce/store.cuh"

constexpr bool is_lean = sizeof(Pack) + sizeof(InputPack) < 20 && !has_arg;

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(is_lean ? 1536 : 1024, THREADS))
    KERNEL(Operands operands, Index index, Walk<RANK> items, Walk<PLACE_RANK> places,
           u64 item_count) {
    Share<THREADS> share = {Count(item_count)};
    Updates all(operands, index, items, places, share);

    Pack own[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (counts_self(operands) && all.cells[k] != NOWHERE)
            own[k] = operands.read_out(all.cells[k]);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        if (all.cells[k] == NOWHERE)
            continue;
        Accumulator accumulator;
        if (counts_self(operands))
            accumulator.add(total_of(own[k]), OWN_VALUE);
        accumulator.add(all.updates[k]);
        operands.write<AGAIN>(all.cells[k], finished(operands, accumulator.total, 1));
        store_tallies(operands, items.locate(share.item(k)) + places.locate(all.found[k]), 1,
                      [&](int i) { return accumulator.winners[i]; });
    }
}
