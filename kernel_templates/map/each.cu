// A formula at every element of `out`, as one flat loop in memory order.
#include "map/map.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    KERNEL(Map map, Walk<RANK> items, Walk<PLACE_RANK> places, u64 item_count) {
    Share<THREADS> share = {Count(item_count)};
    auto at = [&](int k) { return items.locate(share.item(k)); };
    Lead leads[IN_FLIGHT];
    Inputs inputs[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        leads[k] = Lead(map, at(k));
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        inputs[k].load(map, leads[k].moved(at(k), map, places));
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        Values values;
#pragma unroll
        for (int i = 0; i < LANES; i++)
            values.lanes[i] =
                leads[k].is_skipped ? fill_of(map) : inputs[k].evaluate(map, i, at(k).ordinal);
        if (share.has(k))
            write(map, at(k).out, values);
    }
}
