// A pass over the updates with atomics on `out`, whose elements are their own accumulators. When
// STAGED, `out` is a table of accumulators instead, and arrivals are counted beside it. A pass
// leaves out whichever of the two tables is null.
//
// Atomics on one address run one after another, so skew would be ruinous. Each block therefore
// gives the first cells it meets a slot in shared memory, for their later updates. Hot cells are
// met early, and so reach global memory twice a block.
#pragma once

#include "contention.cuh"
#include "standing.cuh"
#include "updates.cuh"

struct HotCells {
    static constexpr u32 SLOTS = HOT_SLOTS;
    Total totals[SLOTS];
    Count owners[SLOTS];
    u32 arrivals[SLOTS];

    // A row's cells take neighbouring slots, so that it mostly gets all of them or none. One that
    // lacked a few would still queue up at global memory.
    static u32 slot_of(Offset cell, Offset row, const atomic_argument &atomic) {
        u32 first = multiply_high(u32(row) * 0x9e3779b1u, atomic.hot_rows) * atomic.row_packs;
        return (first + u32(cell) - u32(row)) % SLOTS;
    }

    void clear() {
        for (u32 slot = threadIdx.x; slot < SLOTS; slot += ATOMIC_THREADS) {
            totals[slot] = empty_total();
            owners[slot] = Count(NOWHERE);
            arrivals[slot] = 0;
        }
    }

    // Who had the cell's slot. NOWHERE means that the cell has just taken it.
    Offset ask_for_slot(u32 slot, Offset cell) {
        Count *owner = &owners[slot];
        Count seen = load_fresh(owner);
        return Offset(seen == Count(NOWHERE) ? atomic_compare_swap(owner, seen, Count(cell))
                                             : seen);
    }

    void add(u32 slot, Total total, u32 count) {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            atomic_combine(&totals[slot].lanes[i], total.lanes[i]);
        atomic_add(&arrivals[slot], count);
    }
};

// What each thread has taken out of a cell or its slot. It would cost the loop too many registers.
struct Parked {
    static constexpr u32 SPACES = may_park ? ATOMIC_THREADS : 1;
    Total totals[SPACES];
    Offset cells[SPACES];
    u16 slots[SPACES]; // HotCells::SLOTS for the cell itself

    void clear() { cells[threadIdx.x] = NOWHERE; }

    void take(Total *from, Offset cell, u32 slot) {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if constexpr (may_park)
                totals[threadIdx.x].lanes[i] = atomic_swap((f32 *)&from->lanes[i], -0.0f);
        cells[threadIdx.x] = cell;
        slots[threadIdx.x] = u16(slot);
    }
};

// A cell that only -0 reaches must end as -0, and adding that to +0 cannot do it. So this guesses
// that it is such a cell, and has scatter_phased.cu undo the wrong guesses.
template <class T> void watch_zero(T *cell, T value, u64 *watch, u64 call) {
    using Bits = decltype(bits_of(value));
    if (bits_of(value) != bits_of(identity()))
        return;
    atomic_compare_swap((Bits *)cell, Bits(0), bits_of(value));
    if (load_recent(watch) != call)
        store_fresh(watch, call);
}

// With RANKED_BY, `out` is a table of standings, and the highest one wins.
inline Total contribution(InputPack pack, Offset ordinal) {
#ifdef RANKED_BY
    return {{Standing<INPUT, Reduce::RANKED_BY>(pack.lanes[0], ordinal).bits}};
#else
    return total_of(pack);
#endif
}

template <class T> void combine_lanes(T *cell, const T (&values)[LANES]) {
    if constexpr (adds) {
        global_add(cell, values);
    } else {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            atomic_combine(cell + i, values[i]);
    }
}

// A block's items are neighbours, so that sorted input spreads the blocks over many cells.
template <class Visit> void for_each_share(const atomic_argument &atomic, Visit visit) {
    Count first = blockIdx.x * Count(atomic.block_items);
    Count end = lesser(first + Count(atomic.block_items), Count(atomic.items));
    for (; first < end; first += IN_FLIGHT * ATOMIC_THREADS)
        visit(Share<ATOMIC_THREADS>{end, first});
}

template <bool Watches>
void combine_updates(const Tensors &tensors, const Index &index, const Walk<RANK> &items,
                     const Walk<PLACE_RANK> &places, const atomic_argument &atomic) {
    __shared__ HotCells hot;
    __shared__ Parked parked;
    auto commit = [&](Offset cell, Total total, u32 count) {
        auto lanes = [&] { return ((Total *)tensors.out)[cell].lanes; };
        if (!STAGED || tensors.out)
            combine_lanes(lanes(), total.lanes);
        if (STAGED && atomic.arrivals)
            global_add(atomic.arrivals + cell, {count});
#pragma unroll
        for (int i = 0; i < LANES && Watches; i++)
            watch_zero(lanes() + i, total.lanes[i], atomic.zero_watch, index.rules.call);
    };
    hot.clear();
    if (may_park)
        parked.clear();
    u32 turns_to_park = parking_turn(blockIdx.x * WARP + warp_id(), atomic.parking_span);
    block_sync();

    for_each_share(atomic, [&](Share<ATOMIC_THREADS> share) {
        Updates updates(tensors, index, items, places, share);
        updates.consume([&](int k, InputPack pack, Offset cell, Offset row) {
            Total total = contribution(pack, items.locate(share.item(k)).ordinal);
            u32 slot = 0;
            Offset owner = NOWHERE;
            if (atomic.hot_rows && cell != NOWHERE) {
                slot = HotCells::slot_of(cell, row, atomic);
                owner = hot.ask_for_slot(slot, cell);
            }
            u32 count = 1;
            if (atomic.rival < WARP) {
                bool repeats = cell == from_lane(cell, lane_id() + atomic.rival) || owner == cell;
                if (is_crowded(repeats && cell != NOWHERE))
                    count = fold_equal_lanes(Count(cell), total);
            }
            bool parks = may_park && turns_to_park-- == 0;
            if (cell == NOWHERE || count == 0)
                return;
            if (owner == cell)
                hot.add(slot, total, count);
            else
                commit(cell, total, count);
            if (parks && owner == cell)
                parked.take(&hot.totals[slot], cell, slot);
            else if (parks)
                parked.take((Total *)tensors.out + cell, cell, HotCells::SLOTS);
        });
    });

    if (u32 own = threadIdx.x; may_park && parked.cells[own] != NOWHERE) {
        if (parked.slots[own] < HotCells::SLOTS)
            hot.add(parked.slots[own], parked.totals[own], 0);
        else
            combine_lanes(((Total *)tensors.out)[parked.cells[own]].lanes,
                          parked.totals[own].lanes);
    }

    block_sync();
    for (u32 slot = threadIdx.x; slot < HotCells::SLOTS; slot += ATOMIC_THREADS)
        if (hot.arrivals[slot] > 0)
            commit(Offset(hot.owners[slot]), hot.totals[slot], hot.arrivals[slot]);
}
