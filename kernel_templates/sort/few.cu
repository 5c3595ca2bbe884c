// The whole sort in one launch, for so few entries that every block can read them all.
//
// A block orders its own FEW_SHARE entries, and counts how many of all the entries fall into each
// gap between those. An entry's position is then the sum of the gaps before it.
#include "access/index.cuh"
#include "sort/sort.cuh"

constexpr u32 GAPS = FEW_SHARE + 1;

// A block's sorted keys as a search tree, level by level. In a plain list, the first steps of all
// searches would meet in one bank.
struct Tree {
    Key nodes[GAPS]; // the root is at 1

    void put(u32 rank, Key key) { nodes[(GAPS + rank + 1) >> (lowest_one(rank + 1) + 1)] = key; }

    u32 count_below(Key bound) const {
        u32 node = 1;
#pragma unroll
        for (u32 width = 1; width < GAPS; width *= 2)
            node = 2 * node + (nodes[node] < bound);
        return node - GAPS;
    }
};

extern "C" __global__ void __launch_bounds__(FEW_THREADS)
    KERNEL(Index index, Walk<ENTRY_RANK> entries, u32 count, groups_argument lists) {
    __shared__ Key own_keys[GAPS];
    __shared__ Tree tree;
    __shared__ u32 gaps[GAPS];

    // Sets keys[k] for the entry first + k * FEW_THREADS. A Key of SKIPPED is NO_KEY.
    auto resolve = [&](auto &keys, u32 first) {
        auto at = [&](int k) { return entries.locate(lesser(first + k * FEW_THREADS, count - 1)); };
        index.resolve_keys(keys, at);
    };
    u32 first_own = blockIdx.x * FEW_SHARE, own = first_own + threadIdx.x;
    Count resolved[1] = {SKIPPED};
    if (threadIdx.x < FEW_SHARE && own < count)
        resolve(resolved, own);
    Key key = Key(resolved[0]);
    if (lists.entry_keys && threadIdx.x < FEW_SHARE && own < count)
        ((Key *)lists.entry_keys)[own] = key;
    if (threadIdx.x < GAPS) {
        own_keys[threadIdx.x] = key;
        tree.nodes[threadIdx.x] = NO_KEY;
        gaps[threadIdx.x] = 0;
    }
    block_sync();

    // An equal key counts as lower if its entry is earlier, which makes the sort stable.
    u32 rank = 0;
    if (key != NO_KEY) {
#pragma unroll 16
        for (u32 other = 0; other < GAPS; other++)
            rank += own_keys[other] < key + (other < threadIdx.x);
        tree.put(rank, key);
        gaps[rank + 1] = 1;
    }
    block_sync();

#pragma unroll 1
    for (u32 first = threadIdx.x; first < count; first += IN_FLIGHT * FEW_THREADS) {
        Count keys[IN_FLIGHT];
        resolve(keys, first);
#pragma unroll
        for (u32 k = 0; k < IN_FLIGHT; k++) {
            u32 entry = first + k * FEW_THREADS;
            u32 gap = tree.count_below(Key(keys[k]) + (first_own < entry));
            if (keys[k] != SKIPPED && entry < count && entry - first_own >= FEW_SHARE)
                atomic_add(&gaps[gap], 1u);
        }
    }
    block_sync();

    u32 kept = 0;
    u32 before = sum_before(threadIdx.x < GAPS ? gaps[threadIdx.x] : 0, &kept);
    if (threadIdx.x < GAPS)
        gaps[threadIdx.x] += before;
    block_sync();
    if (key != NO_KEY) {
        ((Key *)lists.sorted.keys)[gaps[rank]] = key;
        ((Key *)lists.sorted.order)[gaps[rank]] = own;
    }
    if (own == 0) {
        lists.state->kept = kept;
        lists.state->needs_sort = 1;
        for (u32 &pieces : lists.state->piece_count)
            pieces = 0;
    }
}
