// A stable counting sort within a block, by keys of BUCKET_BITS. Each warp brings a stretch of the
// entries, and has a row of 16-bit counters in the launch's shared memory.
#pragma once

#include "sort/sort.cuh"

// The lanes that have this lane's key, if any of them is among the `suspects`; else just this one.
// It takes a round for each key that suspects have.
inline u32 lanes_alike_among(u32 suspects, u32 key) {
    u32 lanes = 1u << lane_id();
    while (suspects) {
        bool is_alike = key == from_lane(key, lowest_one(suspects));
        u32 alike = warp_ballot(is_alike);
        lanes = is_alike ? alike : lanes;
        suspects &= ~alike;
    }
    return lanes;
}

struct Counters {
    static constexpr u64 IN_EACH_FIELD = 0x0001000100010001;
    static constexpr int FEW_REPEATS = 6;

    u32 quads; // in a row. A word holds the counters of four keys, and adds them at once
    u32 warps; // that bring entries
    bool is_crowded = false; // many of the warp's last 32 keys were repeats

    Counters(u32 keys, u32 warps) : quads((keys + 3) / 4), warps(warps) {
        for (u32 quad = lane_id(); quad < quads && warp_id() < warps; quad += WARP)
            row(warp_id())[quad] = 0;
        warp_sync();
    }

    u64 *row(u32 warp) const { return (u64 *)shared_memory() + warp * quads; }
    u16 &own(u32 key) const { return ((u16 *)row(warp_id()))[key]; }

    // Takes the warp's next 32 keys. Returns how many like this lane's the warp had before it.
    u32 count(u32 key) { return is_crowded ? count_together(key) : count_apart(key); }

    // Few keys of a warp are alike, as a rule. So each lane counts itself, and only a counter that
    // has risen by more is looked into.
    u32 count_apart(u32 key) {
        u32 shift = key % 2 * 16;
        u32 before = atomic_add((u32 *)row(warp_id()) + key / 2, 1u << shift) >> shift & 0xffff;
        warp_sync();
        u32 after = own(key);
        warp_sync();
        u32 repeats = warp_ballot(after != before + 1);
        if (!repeats)
            return before;
        is_crowded = count_ones(repeats) > FEW_REPEATS;
        return after - count_ones(lanes_alike_among(repeats, key) & ~lower_lanes());
    }

    // Where keys crowd, comparing all their bits costs less.
    u32 count_together(u32 key) {
        u32 alike = ~0u, before = own(key);
        bool differ = warp_ballot(key != from_lane(key, 0)); // under a sorted index, they seldom do
#pragma unroll 1
        for (int bit = 0; differ && 1u << bit < 4 * quads; bit++)
            alike &= warp_agree(key, bit);
        warp_sync();
        if (!(alike & lower_lanes()))
            own(key) = u16(before + count_ones(alike));
        warp_sync();
        is_crowded = count_ones(warp_ballot(alike & lower_lanes())) > FEW_REPEATS;
        return before + count_ones(alike & lower_lanes());
    }

    // After this, own(key) is the sorted position of the warp's first entry with that key. Thread q
    // of the first `quads` gets those of the whole block, for the keys from 4q on.
    u64 settle() const {
        u32 quad = threadIdx.x, rows = quad < quads ? warps : 0, all;
        u64 totals = 0;
        block_sync();
        for (u32 warp = 0; warp < rows; warp++)
            totals += row(warp)[quad];
        u64 through = totals * IN_EACH_FIELD;
        u64 starts = through - totals + sum_before(u32(through >> 48), &all) * IN_EACH_FIELD;
        u64 next = starts;
        for (u32 warp = 0; warp < rows; warp++) {
            u64 counted = row(warp)[quad];
            row(warp)[quad] = next;
            next += counted;
        }
        block_sync();
        return starts;
    }
};
