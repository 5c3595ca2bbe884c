// The second half of a bucket partition: a block sorts one bucket's entries by
// destination. The launch's shared memory holds their list, then counters, then the list in order.
#pragma once

#include "bucket/counters.cuh"
#include "grouped/pieces.cuh"

constexpr u32 MOST_IN_BUCKET = BUCKET_SHARE * MOST_BUCKET_THREADS;
constexpr u32 IN_TILE = (1 << SPLIT_TILE_BITS) - 1;

inline u32 *listed() { return (u32 *)shared_memory(); }

// The sorted positions of some entries.
struct Span {
    u32 begin, count;
};

// A bucket's groups. That of its place p has the sorted positions from offsets[p] on.
struct Bounds {
    u32 *offsets;
    u32 first_key, places;

    Bounds(const buckets_argument &buckets, const groups_argument &lists, u32 bucket, u32 *offsets)
        : offsets(offsets), first_key(bucket * buckets.places),
          places(lesser(buckets.places, u32(lists.destinations) - first_key)) {}

    // Of long groups, for as many positions as the block has room for. The whole block must call
    // it.
    void list_pieces(const PieceLists &lists, u32 begin, u32 end) const {
        u32 row = begin / RUN * 2 + threadIdx.x, position = position_in_row(row), place = 0;
        Piece piece = {};
        if (position >= begin && position < end) {
            for (u32 step = 1 << (BUCKET_BITS - 1); step > 0; step /= 2)
                place += place + step < places && offsets[place + step] <= position ? step : 0;
            piece = piece_in_row(row, first_key + place, offsets[place], offsets[place + 1]);
        }
        list_piece(lists, piece);
    }
};

// The entries, in the block's registers. A warp takes whole batches of steps, or none.
struct Bucket {
    static constexpr int BATCH = 4;

    static u32 steps_for(u32 count) {
        return ((count + BATCH * blockDim.x - 1) >> lowest_one(BATCH * blockDim.x)) * BATCH;
    }

    u32 count;
    u32 steps = steps_for(count);
    u32 first = warp_id() * steps * WARP + lane_id();
    u32 own_steps = warp_ballot(first < count) ? steps : 0;
    u32 entries[BUCKET_SHARE];
    u32 marks[BUCKET_SHARE] = {}; // a rank or a position, above the place

    u32 number(int k) const { return first + k * WARP; }

    template <class Visit> void for_each_step(Visit visit) const {
#pragma unroll
        for (int batch = 0; batch < BUCKET_SHARE; batch += BATCH) {
            if (batch >= own_steps)
                break;
#pragma unroll
            for (int k = batch; k < batch + BATCH; k++)
                visit(k);
        }
    }

    // One copy of a batch compiles much faster than four. The array rotates, as a variable
    // subscript would take it out of registers.
    void rank(Counters &counters) {
#pragma unroll 1
        for (u32 batch = 0; batch < BUCKET_SHARE && own_steps > 0; batch += BATCH) {
            u32 ranked[BATCH] = {};
#pragma unroll
            for (int k = 0; k < BATCH && batch < own_steps; k++)
                ranked[k] = counters.count(marks[k]) << BUCKET_BITS | marks[k];
#pragma unroll
            for (int k = 0; k < BUCKET_SHARE; k++)
                marks[k] = k + BATCH < BUCKET_SHARE ? marks[k + BATCH] : ranked[k % BATCH];
        }
    }

    // Sorts the `count` that are listed, and sets the offsets as if the first had position `begin`.
    // What fills up a warp's steps gets a place beyond the others.
    template <class Source>
    Bucket(Source source, u32 count, const Bounds &bounds, u32 begin) : count(count) {
        block_sync();
        for_each_step([&](int k) {
            entries[k] = listed()[lesser(number(k), count - 1)];
            marks[k] = source.word(entries[k]);
        });
        block_sync();
        Counters counters(bounds.places + 1, count ? (count - 1) / (steps * WARP) + 1 : 0);
        for_each_step([&](int k) {
            u32 place = number(k) < count ? marks[k] >> SPLIT_TILE_BITS : bounds.places;
            entries[k] = source.entry(entries[k], marks[k]);
            marks[k] = place;
        });
        rank(counters);
        u64 starts = counters.settle();
#pragma unroll
        for (u32 i = 0; i < 4 && threadIdx.x < counters.quads; i++)
            bounds.offsets[4 * threadIdx.x + i] = begin + u16(starts >> 16 * i);
        for_each_step(
            [&](int k) { marks[k] += counters.own(marks[k] & MOST_BUCKETS) << BUCKET_BITS; });
        block_sync();
    }

    // Calls visit(entry, place, position) for each of the thread's. Positions count from 0.
    template <class Visit> void for_each(Visit visit) const {
        for_each_step([&](int k) {
            if (number(k) < count)
                visit(entries[k], marks[k] & MOST_BUCKETS, marks[k] >> BUCKET_BITS);
        });
    }

    // Lists value(entry, place) of each, in sorted order.
    template <class Value> void list(Value value) const {
        for_each(
            [&](u32 entry, u32 place, u32 position) { listed()[position] = value(entry, place); });
        block_sync();
    }
};
