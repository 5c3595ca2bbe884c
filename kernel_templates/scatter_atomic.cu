// A scatter in place through atomics on `out`, whose elements are their own accumulators.
//
// Atomics on one address run one after another, so skew would be ruinous. Each block therefore
// gives the first cells it meets a slot in shared memory; hot cells are met early, and so reach
// global memory once a block.
#include "contention.cuh"
#include "updates.cuh"

constexpr int SLOT_BITS = 10;
constexpr int SLOTS = 1 << SLOT_BITS;

inline u32 slot_of(Offset cell) { return u32(cell) * 0x9e3779b1u >> (32 - SLOT_BITS); }

template <class T> void commit(T *cell, const T (&values)[LANES], zero_watch_argument watch) {
    if constexpr (adds)
        atomic_add_lanes(cell, values);
#pragma unroll
    for (int i = 0; i < LANES; i++) {
        if constexpr (!adds)
            atomic_combine(cell + i, values[i]);
        // A cell that only -0 reaches must end as -0, and adding that to +0 cannot do it. So guess
        // that this is such a cell, and have scatter_touch.cu undo the wrong guesses.
        using Bits = decltype(bits_of(T()));
        if (is_float<T> && watch.seen && bits_of(values[i]) == bits_of(identity())) {
            atomic_compare_swap((Bits *)cell + i, Bits(0), bits_of(identity()));
            if (load_recent(watch.seen) != watch.call)
                store_fresh(watch.seen, watch.call);
        }
    }
}

// `rival` is how far away the nearest item is that can want the same cell.
extern "C" __global__ void __launch_bounds__(ATOMIC_THREADS,
                                             blocks_for(ATOMIC_RESIDENT_THREADS, ATOMIC_THREADS))
    KERNEL(Tensors tensors, Index index, Walk<RANK> items, Walk<PLACE_RANK> places, u64 item_count,
           u64 block_items, zero_watch_argument watch, u32 rival) {
    __shared__ Count owners[SLOTS];
    __shared__ Total totals[SLOTS];
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += ATOMIC_THREADS) {
        owners[slot] = NOWHERE;
        totals[slot] = empty_total();
    }
    block_sync();

    // NOWHERE if this cell has just taken the slot.
    auto owner_of_slot = [&](Offset cell) {
        Count *owner = &owners[slot_of(cell)];
        Count seen = load_fresh(owner);
        return Offset(seen == Count(NOWHERE) ? atomic_compare_swap(owner, seen, Count(cell))
                                             : seen);
    };
    auto cell_address = [&](Offset cell) { return ((Total *)tensors.out)[cell].lanes; };

    // A block's items are neighbours, so that sorted input spreads the blocks over many cells.
    Count first = blockIdx.x * Count(block_items);
    Count end = lesser(first + Count(block_items), Count(item_count));
    for (; first < end; first += IN_FLIGHT * ATOMIC_THREADS) {
        Updates updates(tensors, index, items, places, Share<ATOMIC_THREADS>{end, first});
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            Offset cell = updates.cells[k];
            Total total = total_of(updates.packs[k]);
            Offset owner = cell == NOWHERE ? NOWHERE : owner_of_slot(cell);
            bool is_hot = owner == NOWHERE || owner == cell;
            if (rival < WARP) {
                bool repeats = cell == from_lane(cell, lane_id() + rival);
                if (is_crowded(owner == cell || repeats) && !fold_equal_lanes(Count(cell), total))
                    cell = NOWHERE;
            }
            if (cell == NOWHERE)
                continue;
            if (!is_hot)
                commit(cell_address(cell), total.lanes, watch);
#pragma unroll
            for (int i = 0; i < LANES && is_hot; i++)
                shared_combine(&totals[slot_of(cell)].lanes[i], total.lanes[i]);
        }
    }

    block_sync();
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += ATOMIC_THREADS)
        if (owners[slot] != Count(NOWHERE))
            commit(cell_address(Offset(owners[slot])), totals[slot].lanes, watch);
}
