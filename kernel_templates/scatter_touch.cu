// Visits the cells that updates reach, on behalf of scatter_atomic.cu.
//
// Without a watch it runs first, and sets them to the identity so that their values do not count.
// With one it runs last, and turns a -0 back into +0 wherever any other value arrived.
#include "contention.cuh"
#include "updates.cuh"

extern "C" __global__ void
__launch_bounds__(ATOMIC_THREADS, blocks_for(sizeof(Pack) < 16 ? 1536 : 1024, ATOMIC_THREADS))
    KERNEL(Tensors tensors, Index index, Walk<RANK> items, Walk<PLACE_RANK> places,
           atomic_argument atomic) {
    if (atomic.zero_watch && *atomic.zero_watch != index.rules.call)
        return;
    using Bits = decltype(bits_of(Wide()));
    Bits empty = bits_of(identity());

    Count first = blockIdx.x * Count(atomic.block_items);
    Count end = lesser(first + Count(atomic.block_items), Count(atomic.items));
    for (; first < end; first += IN_FLIGHT * ATOMIC_THREADS) {
        Updates updates(tensors, index, items, places, Share<ATOMIC_THREADS>{end, first});
        // Looking first spares a hot cell a queue of equal stores.
        Pack cells[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (updates.cells[k] != NOWHERE)
                cells[k] = tensors.read_out(updates.cells[k]);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
#pragma unroll
            for (int i = 0; i < LANES && updates.cells[k] != NOWHERE; i++) {
                Bits *cell = (Bits *)tensors.out + (i64(updates.cells[k]) * LANES + i);
                bool is_empty = bits_of(cells[k].lanes[i]) == empty;
                if (!atomic.zero_watch && !is_empty)
                    *cell = empty;
                if (atomic.zero_watch && is_empty && bits_of(updates.packs[k].lanes[i]) != empty)
                    *cell = 0;
            }
        }
    }
}
