// Resolves the index into keys, counts every pass's digits, and notices if no sort is needed.
#include "access/index.cuh"
#include "sort/sort.cuh"

extern "C" __global__ void __launch_bounds__(SORT_THREADS, blocks_for(2048, SORT_THREADS))
    KERNEL(Index index, Walk<ENTRY_RANK> entries, sort_argument sort, Key *keys) {
    __shared__ u32 histogram[sizeof(Key)][DIGITS];
    for (int pass = 0; pass < sort.passes; pass++)
        histogram[pass][threadIdx.x] = 0;
    for (u64 row = blockIdx.x; row < u64(sort.passes) * sort.tiles; row += gridDim.x)
        ((Key *)sort.progress)[row * DIGITS + threadIdx.x] = 0;
    block_sync();

    Count count = Count(sort.entries);
    // A warp takes neighbouring entries, so that it has each one's predecessor at hand.
    constexpr Count WARP_KEYS = WARP * KEYS_PER_THREAD;
    bool falls = sort.always_sort;
    for (Count first = (Count(blockIdx.x) * (SORT_THREADS / WARP) + warp_id()) * WARP_KEYS;
         first < count; first += Count(gridDim.x) * SORT_THREADS * KEYS_PER_THREAD) {
        auto item = [&](int k) { return first + k * WARP + lane_id(); };
        auto at = [&](int k) {
            return entries.locate(k < KEYS_PER_THREAD ? lesser(item(k), count - 1)
                                                      : first - (first > 0));
        };
        Count resolved[KEYS_PER_THREAD + 1]; // the last is that of the entry before the warp's
        index.resolve_keys(resolved, at);
        auto key_of = [&](int k) { return resolved[k] == SKIPPED ? NO_KEY : Key(resolved[k]); };

        Key previous = key_of(KEYS_PER_THREAD);
#pragma unroll
        for (int k = 0; k < KEYS_PER_THREAD; k++) {
            Key key = key_of(k);
            falls |= key < from_lane(lane_id() == WARP - 1 ? previous : key, lane_id() - 1);
            previous = key;
            if (item(k) >= count)
                continue;
            keys[item(k)] = key;
#pragma unroll
            for (int pass = 0; pass < int(sizeof(Key)); pass++)
                if (pass < sort.passes && key != NO_KEY)
                    atomic_add(&histogram[pass][digit_of(key, sort, pass)], 1u);
        }
    }
    if (falls && !load_fresh(&sort.state->needs_sort))
        store_fresh(&sort.state->needs_sort, 1u);
    block_sync();

    for (int pass = 0; pass < sort.passes; pass++)
        if (u32 seen = histogram[pass][threadIdx.x])
            atomic_add(&sort.state->histogram[pass][threadIdx.x], u64(seen));
    u32 kept = 0;
    sum_before(histogram[0][threadIdx.x], &kept);
    if (threadIdx.x == 0)
        atomic_add(&sort.state->kept, u64(kept));
}
