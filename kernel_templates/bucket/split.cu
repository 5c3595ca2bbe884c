// The first half of a bucket partition. Each block orders a tile of the entries by bucket, and
// writes where each bucket's run starts. It needs to know nothing of the other tiles.
//
// Unless CARRIED is void, updates are single elements of that size, and move along. A bucket then
// finds them in runs, and not each in a memory access of its own.
#include "access/index.cuh"
#include "bucket/counters.cuh"

constexpr int SHARE = (1 << SPLIT_TILE_BITS) / SPLIT_THREADS;
constexpr bool carries = !is_same<CARRIED, void>;

// One register for each of a thread's entries.
struct Held {
    u32 bits; // its place in its bucket, above its rank in its warp and its bucket, or its position

    static constexpr int PLACE_SHIFT = 32 - BUCKET_BITS;

    static Held ranked(u32 place, u32 rank, u32 bucket) {
        return {place << PLACE_SHIFT | rank << BUCKET_BITS | bucket};
    }

    u32 place() const { return bits >> PLACE_SHIFT; }
    u32 position() const { return bits % (1 << PLACE_SHIFT); }

    Held settled(const Counters &counters) const {
        return {bits - position() + counters.own(bits & MOST_BUCKETS) +
                (position() >> BUCKET_BITS)};
    }
};

struct SplitTile {
    const buckets_argument &buckets;
    u32 share = (1u << buckets.tile_bits) / SPLIT_THREADS;
    u32 first = blockIdx.x << buckets.tile_bits;
    Held held[SHARE] = {};

    u32 number(int k) const { return (warp_id() * share + k) * WARP + lane_id(); }
    u32 entry(int k) const { return lesser(first + number(k), buckets.entries - 1); }
    bool has(int k) const { return first + number(k) < buckets.entries; }

    // Calls visit(k) for each of the thread's entries, whole batches at a time.
    template <class Visit> void for_each(Visit visit) const {
#pragma unroll
        for (int batch = 0; batch < SHARE; batch += SPLIT_BATCH)
#pragma unroll
            for (int k = batch; k < batch + SPLIT_BATCH && batch < share; k++)
                visit(k);
    }

    // Writes value(k) of each entry in the new order. It overwrites the counters.
    template <class T, class Value> void write(T *to, Value value) const {
        block_sync();
        for_each([&](int k) { ((T *)shared_memory())[held[k].position()] = value(k); });
        block_sync();
        for (u32 i = threadIdx.x; i < (sizeof(T) << buckets.tile_bits) / 16; i += SPLIT_THREADS)
            ((u128 *)(to + first))[i] = ((const u128 *)shared_memory())[i];
    }
};

inline void begin_state(sort_state *state) {
    state->needs_sort = 1;
    state->hot_count = state->part_count = 0;
    for (u32 &pieces : state->piece_count)
        pieces = 0;
}

extern "C" __global__ void __launch_bounds__(SPLIT_THREADS, blocks_for(1024, SPLIT_THREADS))
    KERNEL(Index index, Walk<ENTRY_RANK> entries, buckets_argument buckets, groups_argument lists,
           const Select<carries, CARRIED, u32> *updates) {
    if (blockIdx.x == 0 && threadIdx.x == 0)
        begin_state(lists.state);
    SplitTile tile = {buckets};
    Counters counters(buckets.count + 1, SPLIT_THREADS / WARP);

    // One copy of this loop's body compiles much faster than many. The array shifts, as a variable
    // subscript would take it out of registers.
#pragma unroll 1
    for (int batch = 0; batch < SHARE; batch += SPLIT_BATCH) {
#pragma unroll
        for (int k = SPLIT_BATCH; k < SHARE; k++)
            tile.held[k - SPLIT_BATCH] = tile.held[k];
        if (batch >= tile.share)
            continue;
        Count keys[SPLIT_BATCH] = {};
        if (tile.has(batch))
            index.resolve_keys(keys, [&](int k) { return entries.locate(tile.entry(batch + k)); });
#pragma unroll
        for (int k = 0; k < SPLIT_BATCH && lists.entry_keys; k++)
            if (tile.has(batch + k))
                ((Key *)lists.entry_keys)[tile.entry(batch + k)] = Key(keys[k]);
#pragma unroll
        for (int k = 0; k < SPLIT_BATCH; k++) {
            // Skipped entries get a bucket beyond the others.
            u32 key =
                lesser(tile.has(batch + k) ? u32(keys[k]) : NO_KEY, buckets.count * buckets.places);
            u32 bucket = (multiply_high(key, buckets.multiplier) + key) >> buckets.shift;
            tile.held[SHARE - SPLIT_BATCH + k] =
                Held::ranked(key - bucket * buckets.places, counters.count(bucket), bucket);
        }
    }

    u64 starts = counters.settle();
    if (threadIdx.x < counters.quads)
        ((u64 *)(buckets.starts + blockIdx.x * buckets.row))[threadIdx.x] = starts;
    tile.for_each([&](int k) { tile.held[k] = tile.held[k].settled(counters); });
    if (buckets.words)
        tile.write(buckets.words,
                   [&](int k) { return tile.held[k].place() << SPLIT_TILE_BITS | tile.number(k); });
    if (carries)
        tile.write((Select<carries, CARRIED, u32> *)buckets.carried, [&](int k) {
            return load_once(updates + entries.locate(tile.entry(k)).updates);
        });
}
