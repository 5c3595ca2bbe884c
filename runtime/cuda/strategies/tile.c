/* tile: a block holds whole lines of the table in shared memory, and reads or writes each once. */
#include "runtime/cuda/strategies/tiling.h"
#include "runtime/cuda/strategy.h"

static bool fit(const struct problem *problem, const struct gpu *gpu, struct tiling *tiling) {
    if (!tiling_fit(problem, gpu, tiling))
        return false;
    /* With a multiprocessor to itself and many rounds to go, a block takes all the threads it can.
     */
    uint64_t items = tiling->tile.entries << tiling->tile.line_bits;
    if (tiling->tiles <= (uint64_t)gpu->multiprocessors && items > 4 * IN_FLIGHT * tiling->threads)
        tiling->threads = MOST_BLOCK_THREADS;
    if (problem->direction == DIRECTION_SCATTER && problem->reduce != STREW_ASSIGN)
        tiling_add_copies(problem, tiling, tiling->tile.entries);
    return true;
}

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    const char *reason = problem->direction == DIRECTION_GATHER ? NULL
                         : problem->reduce == STREW_ASSIGN ? refuse_unless_indexed_scatter(problem)
                                                           : refuse_unless_free_order(problem);
    if (!reason && problem->entry.size > 1 << 30)
        return "a block counts its entries in 32 bits";
    if (!reason && problem_is_fused(problem))
        return "it does not convert";
    struct tiling tiling;
    return reason                       ? reason
           : fit(problem, gpu, &tiling) ? NULL
                                        : "its lines do not fit in shared memory";
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct tiling tiling;
    fit(problem, gpu, &tiling);
    struct traffic traffic = traffic_of(problem);
    bool reads_table = problem->direction == DIRECTION_GATHER || problem->start != START_FILL;
    bool writes_table = problem->direction == DIRECTION_SCATTER;
    double runs = traffic.table / tiling_run_bytes(problem, &tiling, problem_table(problem));
    double table = (reads_table + writes_table) *
                   (gpu_stream_time(gpu, traffic.table) + gpu_time(gpu, runs, 10));
    double rounds =
        (double)((uint64_t)tiling.tile.places << tiling.tile.line_bits) / tiling.threads;
    return LAUNCH_TIME + 0.15 * rounds + table +
           tiling_entries_time(problem, gpu, &tiling, tiling.tiles);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    struct tiling tiling;
    fit(problem, gpu, &tiling);
    tiling_prepare(problem, &tiling, schedule);
    if (problem->reduce != STREW_ASSIGN)
        spec_define_number(&schedule->specs[0], "SPLIT", false);
}

static strew_status enqueue(const struct run *run) {
    return tiling_launch(run, (struct partials_argument){0});
}

const struct strategy tile_strategy = {"tile", refusal, estimate, prepare, enqueue};
