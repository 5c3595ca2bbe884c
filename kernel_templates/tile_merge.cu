// Joins the partial totals of tile_reduce.cu. A block takes 32 cells, and its warps share the
// splits.
#include "total.cuh"

constexpr u32 WARPS = MERGE_THREADS / WARP;

extern "C" __global__ void __launch_bounds__(MERGE_THREADS)
    KERNEL(Tensors tensors, Walk<RANK> cells, partials_argument partials) {
    __shared__ Wide warp_totals[WARPS][WARP];
    __shared__ Count warp_arrivals[WARPS][WARP];
    Count cell = Count(blockIdx.x) * WARP + lane_id();
    bool exists = cell < partials.cells;

    Wide total = identity();
    Count arrivals = 0;
#pragma unroll 8
    for (u32 split = warp_id(); split < partials.splits && exists; split += WARPS) {
        total = combine(total,
                        load_once((const Wide *)partials.totals + split * partials.cells + cell));
        arrivals += load_once(partials.arrivals + split * partials.cells + cell);
    }
    warp_totals[warp_id()][lane_id()] = total;
    warp_arrivals[warp_id()][lane_id()] = arrivals;
    block_sync();

    if (warp_id() > 0 || !exists)
        return;
    for (u32 warp = 1; warp < WARPS; warp++) {
        total = combine(total, warp_totals[warp][lane_id()]);
        arrivals += warp_arrivals[warp][lane_id()];
    }
    At at = cells.locate(cell);
    settle_cell(tensors, at, own_value(tensors, at), {{total}}, arrivals);
}
