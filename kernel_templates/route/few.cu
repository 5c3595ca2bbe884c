// Groups and their routes in one launch, where a thread can stand for each group and a block can
// read all entries.
//
// A block has an entry for each thread. It counts every group's entries for itself, and so knows
// where its own belong without waiting for another. No two threads write one element.
#include "access/index.cuh"
#include "grouped/pieces.cuh"
#include "route/routes.cuh"

constexpr u32 WARPS = FEW_THREADS / WARP;
constexpr int GROUP_BITS = 10;
static_assert(sizeof(Key) == 4 && FEW_THREADS == 1 << GROUP_BITS);

// How many entries of each group each warp holds, in a byte.
struct WarpCounts {
    u32 words[WARPS / 4][FEW_THREADS];

    void clear(Key group) {
#pragma unroll
        for (u32 word = 0; word < WARPS / 4; word++)
            words[word][group] = 0;
    }

    void add(Key group) { atomic_add(&words[warp_id() / 4][group], 1u << warp_id() % 4 * 8); }

    u32 in_earlier_warps(Key group) const {
        auto sum_of_bytes = [](u32 word) { return word * 0x01010101u >> 24; }; // at most 128
        u32 sum = sum_of_bytes(words[warp_id() / 4][group] & ((1u << warp_id() % 4 * 8) - 1));
        for (u32 word = 0; word < warp_id() / 4; word++)
            sum += sum_of_bytes(words[word][group]);
        return sum;
    }
};

// Where each group begins. Those beyond the last are empty, so both arrays end in their totals.
struct Starts {
    Key positions[FEW_THREADS + 1];
    Key slots[FEW_THREADS + 1];

    Key kept() const { return positions[FEW_THREADS]; }

    // Thread g brings the size of group g. The two sums share a word, and so their barriers.
    void find(Key size, const Routes &routes) {
        u64 all = 0;
        u64 before = sum_before(u64(routes.slots_for(size)) << 32 | size, &all);
        set(threadIdx.x, before);
        if (threadIdx.x == 0)
            set(FEW_THREADS, all);
        block_sync();
    }

    void set(u32 group, u64 sums) {
        positions[group] = Key(sums);
        slots[group] = Key(sums >> 32);
    }

    Piece piece_of(Key row) const {
        Key position = position_in_row(row), group = 0;
        if (position >= kept())
            return {};
#pragma unroll
        for (u32 step = FEW_THREADS / 2; step > 0; step /= 2)
            group += positions[group + step] <= position ? step : 0;
        return piece_in_row(row, group, positions[group], positions[group + 1]);
    }
};

// What later scatters need of the groups. One block calls this, after it has zeroed the counts.
inline void describe_groups(const groups_argument &lists, const Routes &routes,
                            const Starts &starts) {
    for (u32 group = threadIdx.x; group <= lists.destinations; group += FEW_THREADS) {
        ((Key *)lists.offsets)[group] = starts.positions[group];
        ((Key *)routes.offsets)[group] = starts.slots[group];
    }
    if (threadIdx.x == 0) {
        lists.state->kept = starts.kept();
        lists.state->needs_sort = 1;
    }
    for (u32 first = warp_id() * WARP; first < lists.pieces_per_level; first += FEW_THREADS)
        list_piece(pieces_of(lists), starts.piece_of(first + lane_id()));
}

// A warp takes a group at a time.
inline void clear_padding(const Routes &routes, const Starts &starts, u32 groups) {
    for (u32 group = blockIdx.x * WARPS + warp_id(); group < groups; group += gridDim.x * WARPS) {
        Key size = starts.positions[group + 1] - starts.positions[group];
        fill_with_none(routes.order, starts.slots[group] + routes.admitted(size),
                       starts.slots[group + 1], {lane_id(), WARP});
    }
}

extern "C" __global__ void __launch_bounds__(FEW_THREADS)
    KERNEL(IndexOf<INDEX, COMPONENTS, false> index, Walk<ENTRY_RANK> entries, u32 count,
           groups_argument lists, Routes routes) {
    __shared__ WarpCounts warp_counts;
    __shared__ Starts starts;
    __shared__ u32 earlier[FEW_THREADS]; // each group's entries ahead of this block's
    u32 *later = starts.positions;       // and its others, until their sum replaces them

    u32 first_own = blockIdx.x * FEW_THREADS, own = first_own + threadIdx.x;
    Count resolved[1] = {SKIPPED};
    if (own < count)
        index.resolve_keys(resolved, [&](int) { return entries.locate(own); });
    Key key = Key(resolved[0]);
    if (own < count)
        ((Key *)lists.entry_keys)[own] = key;
    warp_counts.clear(threadIdx.x);
    earlier[threadIdx.x] = later[threadIdx.x] = 0;
    if (own < LISTED_LEVELS)
        lists.state->piece_count[own] = 0;
    block_sync();

    if (key != NO_KEY) {
        warp_counts.add(key);
        atomic_add(&later[key], 1u);
    }
    u32 others = count - lesser(count - first_own, u32(FEW_THREADS));
#pragma unroll 1
    for (u32 first = threadIdx.x; first < others; first += KEYS_PER_THREAD * FEW_THREADS) {
        Count keys[KEYS_PER_THREAD];
        index.resolve_keys(keys, [&](int k) {
            u32 other = lesser(first + k * FEW_THREADS, others - 1);
            return entries.locate(other < first_own ? other : other + FEW_THREADS);
        });
#pragma unroll
        for (u32 k = 0; k < KEYS_PER_THREAD; k++) {
            u32 other = first + k * FEW_THREADS;
            if (other < others && keys[k] != SKIPPED)
                atomic_add((other < first_own ? earlier : later) + keys[k], 1u);
        }
    }
    u32 in_lower_lanes =
        count_ones(lanes_alike<GROUP_BITS>(key, warp_ballot(key != NO_KEY)) & lower_lanes());
    block_sync();
    starts.find(earlier[threadIdx.x] + later[threadIdx.x], routes);

    if (key != NO_KEY) {
        Key rank = earlier[key] + warp_counts.in_earlier_warps(key) + in_lower_lanes;
        ((Key *)lists.sorted.keys)[starts.positions[key] + rank] = key;
        ((Key *)lists.sorted.order)[starts.positions[key] + rank] = own;
        routes.place(own, key, rank, starts.slots[key]);
    } else if (own < count) {
        ((Key *)routes.inverse)[own] = NO_KEY;
    }
    if (blockIdx.x == 0)
        describe_groups(lists, routes, starts);
    if (routes.block_size > 1)
        clear_padding(routes, starts, u32(lists.destinations));
    routes.clear_from(count, lists.order_room, starts.slots[FEW_THREADS]);
    fill_with_none(lists.sorted.order, starts.kept(), lists.order_room, turn_in_grid());
}
