// The sum of a formula over each entry's slice, in the order of formulas.h. A team of 2^team_bits
// threads takes an entry, and each of them keeps MAP_LANES neighbouring partial sums.
#include "map/map.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL(Map map, Walk<RANK> entries, Walk<PLACE_RANK> places, u64 entry_count,
           Walk<SLICE_RANK> items, u64 item_count, u32 team_bits) {
    constexpr int ITEMS_AT_ONCE = MAP_LANES / LANES;
    u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x;
    u64 entry = thread >> team_bits;
    u32 team = 1u << team_bits, member = u32(thread) % team;
    At own = entries.locate(Count(lesser(entry, entry_count - 1)));
    Lead lead(map, own);
    At row = lead.moved(own, map, places);

    Float sums[MAP_LANES] = {};
    for (Count first = member * ITEMS_AT_ONCE; first < item_count; first += team * ITEMS_AT_ONCE) {
#pragma unroll
        for (int k = 0; k < ITEMS_AT_ONCE && first + k < item_count; k++) {
            Inputs inputs;
            inputs.load(map, row + items.locate(first + k));
#pragma unroll
            for (int i = 0; i < LANES; i++)
                sums[k * LANES + i] += inputs.evaluate(map, i, own.ordinal);
        }
    }

    Float sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (u32 distance = 1; distance < team; distance *= 2)
        sum += from_lane(sum, lane_id() ^ distance);
    if (member == 0 && entry < entry_count)
        write<1>(map, own.out, {{lead.is_skipped ? fill_of(map) : sum}});
}
