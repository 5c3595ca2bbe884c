// Reduces the pieces of hot buckets that are single destinations, and whose updates were carried,
// as in a histogram. A part is then in order as it is, and a whole number of runs.
#include "bucket/collect.cuh"
#include "grouped/partials.cuh"

// Threads read the runs side by side, so each is turned to start in a bank of its own.
inline u32 &staged(u32 run, u32 i) { return listed()[run * RUN + (i + run) % RUN]; }

// Replaces the listed addresses by the updates that lie there.
inline void stage_updates(const buckets_argument &buckets, u32 count) {
    INPUT_WORD updates[BUCKET_SHARE];
    block_sync();
#pragma unroll
    for (u32 k = 0; k < BUCKET_SHARE; k++)
        updates[k] = load_once((const INPUT_WORD *)buckets.carried +
                               listed()[lesser(k * blockDim.x + threadIdx.x, count - 1)]);
    block_sync();
#pragma unroll
    for (u32 k = 0; k < BUCKET_SHARE; k++)
        staged((k * blockDim.x + threadIdx.x) / RUN, threadIdx.x) = updates[k];
    block_sync();
}

extern "C" __global__ void __launch_bounds__(MOST_BUCKET_THREADS, 1)
    KERNEL(Operands operands, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Partials partials, buckets_argument buckets) {
    for (u32 number = blockIdx.x; number < lists.state->part_count; number += gridDim.x) {
        Part part(buckets, number);
        stage_updates(buckets, part.span.count);
        u32 run = threadIdx.x;
        Piece piece = {};
        if (run * RUN < part.span.count) {
            piece = {part.hot.bucket, part.span.begin + run * RUN, part.hot.begin,
                     part.hot.begin + part.hot.count};
            Accumulator accumulator = piece.start == piece.group_begin
                                          ? begin_cell(operands, destinations.locate(piece.key))
                                          : Accumulator();
            accumulator.add_run<8>(
                piece.part_count(0), [&](u32 i) { return INPUT_WORD(staged(run, i)); },
                [](INPUT_WORD bits) { return Update{bit_cast<InputPack>(bits)}; });
            partials.clear_counters(piece, At());
            partials.store(partials.slot(piece, piece.start, At()), accumulator);
        }
        list_piece(pieces_of(lists), piece);
    }
}
