// Writing routes: the groups laid out in slots, each from the start of a block.
#pragma once

#include "sort/sort.cuh"

// This thread's place among `count` that share a loop.
struct Turn {
    u64 first, count;
};

inline Turn turn_in_grid() {
    return {u64(blockIdx.x) * FEW_THREADS + threadIdx.x, u64(gridDim.x) * FEW_THREADS};
}

inline void fill_with_none(void *array, u64 begin, u64 end, Turn turn) {
#pragma unroll 1
    for (u64 i = begin + turn.first; i < end; i += turn.count)
        ((Key *)array)[i] = NO_KEY;
}

struct Routes : routes_argument {
    Key admitted(Key group_size) const { return lesser(group_size, Key(capacity)); }

    Key slots_for(Key group_size) const {
        Key block = Key(block_size);
        return (admitted(group_size) + block - 1) / block * block;
    }

    // `rank` counts the earlier entries of the group, whose slots begin at `first_slot`.
    void place(Key entry, Key group, Key rank, Key first_slot) const {
        bool is_admitted = rank < Key(capacity);
        Key slot = first_slot + rank;
        ((Key *)inverse)[entry] = is_admitted ? slot : NO_KEY;
        if (!is_admitted)
            return;
        ((Key *)order)[slot] = entry;
        if (slot % Key(block_size) == 0)
            ((Key *)block_places)[slot / Key(block_size)] = group;
    }

    // All threads of the grid call this together. `first_slot` starts a block.
    void clear_from(Key first_entry, u64 entry_room, Key first_slot) const {
        fill_with_none(inverse, first_entry, entry_room, turn_in_grid());
        fill_with_none(order, first_slot, blocks * block_size, turn_in_grid());
        fill_with_none(block_places, first_slot / Key(block_size), blocks, turn_in_grid());
    }
};
