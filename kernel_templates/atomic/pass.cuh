// A pass over the updates with atomics on `out`, whose elements are their own states. When STAGED,
// `out` is a table of states instead, and arrivals are counted beside it: all if it COUNTS, else
// those that leave no trace in the state. A pass leaves out whichever of the two tables is null.
//
// Atomics on one address run one after another, so skew would be ruinous. Each block therefore
// gives the first cells it meets a slot in shared memory, for their later updates. Hot cells are
// met early, and so reach global memory twice a block.
#pragma once

#include "flat/updates.cuh"
#include "reduce/contention.cuh"

struct HotCells {
    static constexpr u32 SLOTS = HOT_SLOTS;
    State states[SLOTS];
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
            states[slot] = empty_state();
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

    void add(u32 slot, State state, u32 count) {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            atomic_combine(&states[slot].lanes[i], state.lanes[i]);
        atomic_add(&arrivals[slot], count);
    }
};

// What each thread has taken out of a cell or its slot. It would cost the loop too many registers.
struct Parked {
    static constexpr u32 SPACES = PARKS ? ATOMIC_THREADS : 1;
    State states[SPACES];
    Offset cells[SPACES];
    u16 slots[SPACES]; // HotCells::SLOTS for the cell itself

    void clear() { cells[threadIdx.x] = NOWHERE; }

    template <class T> void take(Lanes<T> *from, Offset cell, u32 slot) {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if constexpr (is_same<T, f32>)
                states[threadIdx.x].lanes[i] = atomic_swap(&from->lanes[i], T(-0.0));
        cells[threadIdx.x] = cell;
        slots[threadIdx.x] = u16(slot);
    }
};

// A cell that only -0 reaches must end as -0, and adding that to +0 cannot do it. So this guesses
// that it is such a cell, and has phased.cu undo the wrong guesses.
template <class T> void watch_zero(T *cell, T value, u64 *watch, u64 call) {
    using Bits = decltype(bits_of(value));
    if (!is_identity(value))
        return;
    atomic_compare_swap((Bits *)cell, Bits(0), bits_of(value));
    if (load_recent(watch) != call)
        store_fresh(watch, call);
}

template <class T> void combine_lanes(T *cell, const T (&values)[LANES]) {
    if constexpr (adds) {
        global_add(cell, values);
    } else if constexpr (LANES == 1) {
        atomic_combine(cell, values[0]);
    } else { // a minimum or a maximum, with one look at all its lanes
        using Word = Select<LANES == 4, u128, u64>;
        auto seen = bit_cast<Lanes<T>>(load_fresh((const Word *)cell));
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if (overtakes(values[i], seen.lanes[i]))
                atomic_improve(cell + i, values[i]);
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
void combine_updates(const Operands &operands, const Index &index, const Walk<RANK> &items,
                     const Walk<PLACE_RANK> &places, const atomic_argument &atomic) {
    __shared__ HotCells hot;
    __shared__ Parked parked;
    auto commit = [&](Offset cell, State state, u32 count) {
        auto lanes = [&] { return ((State *)operands.out)[cell].lanes; };
        if (!STAGED || operands.out)
            combine_lanes(lanes(), state.lanes);
        if (STAGED && atomic.arrivals && (COUNTS || is_identity(state.lanes[0])))
            global_add(atomic.arrivals + cell, {count});
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if constexpr (Watches)
                watch_zero(lanes() + i, state.lanes[i], atomic.zero_watch, index.rules.call);
    };
    hot.clear();
    if (PARKS)
        parked.clear();
    u32 turns_to_park = parking_turn(blockIdx.x * WARP + warp_id(), atomic.parking_span);
    block_sync();

    for_each_share(atomic, [&](Share<ATOMIC_THREADS> share) {
        Updates updates(operands, index, items, places, share);
        updates.consume([&](Update update, Offset cell, Offset row) {
            State state = state_of(update);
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
                    count = fold_equal_lanes(Count(cell), state);
            }
            bool parks = PARKS && turns_to_park-- == 0;
            if (cell == NOWHERE || count == 0)
                return;
            if (owner == cell)
                hot.add(slot, state, count);
            else
                commit(cell, state, count);
            if (parks && owner == cell)
                parked.take(&hot.states[slot], cell, slot);
            else if (parks)
                parked.take((State *)operands.out + cell, cell, HotCells::SLOTS);
        });
    });

    if (u32 own = threadIdx.x; PARKS && parked.cells[own] != NOWHERE) {
        if (parked.slots[own] < HotCells::SLOTS)
            hot.add(parked.slots[own], parked.states[own], 0);
        else
            combine_lanes(((State *)operands.out)[parked.cells[own]].lanes,
                          parked.states[own].lanes);
    }

    block_sync();
    for (u32 slot = threadIdx.x; slot < HotCells::SLOTS; slot += ATOMIC_THREADS)
        if (hot.arrivals[slot] > 0)
            commit(Offset(hot.owners[slot]), hot.states[slot], hot.arrivals[slot]);
}
