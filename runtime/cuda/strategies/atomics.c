#include "runtime/cuda/strategies/atomics.h"

#include <math.h>
#include <stdlib.h>

double atomics_time(const struct problem *problem, const struct gpu *gpu, double operations,
                    size_t cell_bytes, int lanes) {
    struct traffic traffic = traffic_of(problem);
    double size = (double)strew_dtype_size(problem->dtype);
    double run_bytes = traffic.table_run / size * (double)cell_bytes;
    double runs = traffic.gathered / traffic.table_run;
    double in_cache = fmax(12.5, run_bytes * (lanes > 1 ? 0.8 : 1.15));
    in_cache += gpu_queueing(traffic.table / size * (double)cell_bytes);
    double in_memory = 72 + 0.8 * run_bytes;
    double miss_rate = gpu_miss_rate(gpu, traffic.reach / size * (double)cell_bytes);
    double visits = gpu_time(gpu, runs * operations, in_cache + (in_memory - in_cache) * miss_rate);
    return LAUNCH_TIME + 1 + fmax(visits, gpu_stream_time(gpu, traffic.index + traffic.gathered));
}

/* How many items apart two updates of one cell can be at the least. */
static unsigned rival_distance(const struct walk *items) {
    uint64_t distance = 1;
    for (int i = items->rank - 1; i >= 0; i--) {
        if (items->axes[i].stride[COLUMN_OUT] == 0 && items->axes[i].extent > 1)
            break;
        distance *= items->axes[i].extent;
    }
    return (unsigned)least(distance, UINT32_MAX);
}

/* Of the rows that neighbouring items write, or 1 if their cells lie apart. */
static uint64_t inner_row_packs(const struct walk *items) {
    const struct axis_argument *inner = &items->axes[items->rank - 1];
    bool is_row = inner->stride[COLUMN_PACK] == 1 && inner->stride[COLUMN_OUT] == 1;
    return is_row ? most(inner->extent, 1) : 1;
}

strew_status atomics_launch(const struct run *run, int kernel, unsigned long long *zero_watch,
                            unsigned *arrivals) {
    struct tensors_argument tensors = run_tensors(run);
    struct index_values index;
    struct walk items;
    struct walk places;
    run_index(run, &index);
    walk_gathered(&items, run->problem, run->schedule->units);
    walk_set(&places, &run->problem->place, run->schedule->units);

    /* Long-lived blocks keep hot cells for longer, and two rounds of them even out the tail. */
    const uint64_t batch = (uint64_t)ATOMIC_THREADS * IN_FLIGHT;
    uint64_t blocks =
        2 * (uint64_t)run->gpu->multiprocessors * ATOMIC_RESIDENT_THREADS / ATOMIC_THREADS;
    uint64_t row_packs = inner_row_packs(&items);
    struct atomic_argument atomic = {
        .items = items.size,
        .block_items = batch * most(divide_up(items.size, batch * blocks), 1),
        .zero_watch = zero_watch,
        .arrivals = arrivals,
        .rival = rival_distance(&items),
        .hot_rows =
            run->problem->entry.size > SMALL_ENTRIES ? (unsigned)(HOT_SLOTS / row_packs) : 0,
        .row_packs = (unsigned)row_packs,
    };
    struct grid grid = {.blocks = divide_up(items.size, atomic.block_items),
                        .threads = ATOMIC_THREADS};
    return LAUNCH(run, kernel, grid, &tensors, &index, items.axes, places.axes, &atomic);
}

uint64_t stage_cells(const struct problem *problem) {
    return (uint64_t)(destination_count(problem) * problem->slice.size);
}

const char *stage_refusal(const struct problem *problem, size_t cell_bytes) {
    uint64_t room = ((15 << 20) + 40 * (uint64_t)entry_count(problem)) / cell_bytes;
    return is_dense(problem) && stage_cells(problem) <= room ? NULL : "out is too large to stage";
}

/* The product of the extents of the dimensions that lie closer together in out than `stride`. */
static int64_t size_within(const struct dim_set *set, int64_t stride) {
    int64_t size = 1;
    for (int i = 0; i < set->rank; i++)
        size *= llabs(set->dims[i].stride[OPERAND_OUT]) < llabs(stride) ? set->dims[i].extent : 1;
    return size;
}

void stage_address(const struct problem *problem, struct problem *staged) {
    *staged = *problem;
    struct dim_set *sets[] = {&staged->batch, &staged->place, &staged->slice};
    for (size_t set = 0; set < sizeof sets / sizeof sets[0]; set++) {
        for (int i = 0; i < sets[set]->rank; i++) {
            int64_t *stride = &sets[set]->dims[i].stride[OPERAND_OUT];
            *stride = size_within(&problem->batch, *stride) *
                      size_within(&problem->place, *stride) * size_within(&problem->slice, *stride);
        }
    }
}
