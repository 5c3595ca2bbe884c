// Joins the partial states of reduce.cu. A block takes 32 cells, and its warps share the
// splits.
#include "reduce/state.cuh"

using Bits = decltype(bits_of(StateLane()));

extern "C" __global__ void __launch_bounds__(MOST_MERGE_THREADS)
    KERNEL(Operands operands, Walk<RANK> cells, partials_argument partials) {
    __shared__ StateLane warp_states[MOST_MERGE_THREADS / WARP][WARP];
    __shared__ Count warp_arrivals[MOST_MERGE_THREADS / WARP][WARP];
    u32 warps = blockDim.x / WARP;
    Count cell = Count(blockIdx.x) * WARP + lane_id();
    bool exists = cell < partials.cells;

    StateLane state = identity<StateLane>();
    Count arrivals = 0;
#pragma unroll 8
    for (u32 split = warp_id(); split < partials.splits && exists; split += warps) {
        state = combine(state, bit_cast<StateLane>(load_once((const Bits *)partials.states +
                                                             split * partials.cells + cell)));
        arrivals += load_once(partials.arrivals + split * partials.cells + cell);
    }
    warp_states[warp_id()][lane_id()] = state;
    warp_arrivals[warp_id()][lane_id()] = arrivals;
    block_sync();

    if (warp_id() > 0 || !exists)
        return;
    for (u32 warp = 1; warp < warps; warp++) {
        state = combine(state, warp_states[warp][lane_id()]);
        arrivals += warp_arrivals[warp][lane_id()];
    }
    At at = cells.locate(cell);
    settle_cell(operands, at, operands.own_value(at), State{{state}}, arrivals);
}
