/* marked: an assign whose entries compete in out itself, so that one launch does it all. */
#include <math.h>

#include "runtime/cuda/strategy.h"

enum { ENTER, CHALLENGE, COPY };

static size_t word_bytes(const struct problem *problem) {
    return least(strew_dtype_size(problem->dtype) * (size_t)widest_pack_lanes(problem),
                 problem->alignment);
}

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    const char *reason = refuse_unless_narrow_assign(problem);
    if (reason)
        return reason;
    return word_bytes(problem) < sizeof(unsigned) ? "its rows do not begin with a 32-bit word"
                                                  : NULL;
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct traffic traffic = traffic_of(problem);
    double entries = (double)entry_count(problem);
    double reached = fmin(traffic.table, fmax(traffic.gathered, 32 * entries));
    double marks =
        gpu_time(gpu, entries, 35 + 200 * gpu_miss_rate(gpu, reached) + 6 * gpu_queueing(reached));
    /* The copy visits the packs of beaten entries too. */
    double visits = gpu_time(gpu, traffic.gathered / (double)word_bytes(problem), 2.8);
    double moved = fmin(traffic.gathered, traffic.table);
    double read =
        fmax(gpu_stream_time(gpu, moved), gpu_random_time(gpu, moved, traffic.gathered_run, 0));
    double write =
        fmax(gpu_stream_time(gpu, moved), gpu_random_time(gpu, moved, traffic.table_run, reached));
    return start_time(problem, gpu) + LAUNCH_TIME + 2 * PHASE_TIME + marks + visits + read + write;
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    if (!schedule->forces_threads)
        schedule->threads = 256;
    schedule_pick_units(schedule, problem, WIDEST_PACK);
    spec_define_ranks(
        schedule_add(schedule, "scatter_marked", problem, TAKES_INDEX | TAKES_PACK | TAKES_THREADS),
        problem, RANK_ENTRY | RANK_DESTINATION | RANK_SLICE);
    schedule_add_start(schedule, problem);
    schedule->workspace_size = (size_t)entry_count(problem) * sizeof(unsigned);
}

static strew_status enqueue(const struct run *run) {
    const struct problem *problem = run->problem;
    struct units units = run->schedule->units;
    struct tensors_argument tensors = run_tensors(run);
    struct index_values index;
    struct walk entries;
    struct walk destinations;
    struct walk items;
    run_index(run, &index);
    walk_entries(&entries, problem, units);
    walk_destinations(&destinations, problem, units);
    walk_slots(&items, problem, units, entries.size,
               destinations.axes[destinations.rank - 1].stride[COLUMN_OUT]);

    uint64_t key_step = keys_per_place(problem);
    unsigned count = (unsigned)entries.size;
    void *keys = run->buffers.workspace;
    struct grid grid = run_flat_grid(run, most(items.size, IN_FLIGHT * entries.size));
    grid.blocks =
        least(grid.blocks, run_cooperative_blocks(run, grid.threads, MARKED_RESIDENT_THREADS));
    grid.is_resident = true;
    struct phases_argument phases = {ENTER, COPY};
    return LAUNCH_PHASES(run, 0, grid, &phases, &tensors, &index, entries.axes, destinations.axes,
                         items.axes, &key_step, &count, &items.size, &keys);
}

const struct strategy marked_strategy = {"marked", refusal, estimate, prepare, enqueue};
