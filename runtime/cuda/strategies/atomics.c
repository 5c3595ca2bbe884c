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
    /* Threads follow the rows of out, so they read those of transposed updates one element apiece.
     */
    if (traffic.gathered_run < traffic.table_run)
        visits += gpu_time(gpu, traffic.gathered / size, 6);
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

/* Long-lived blocks keep hot cells for longer, and two rounds of them even out a long tail. A table
 * that is walked part by part takes more, so that the parts of one round stay in the L2 cache. */
static uint64_t block_rounds(const struct run *run) {
    struct traffic traffic = traffic_of(run->problem);
    return (uint64_t)fmax(2, traffic.table / fmax(traffic.reach, run->gpu->l2_bytes / 8.0));
}

/* Whether a sum can drift despite the slots. A row misses its slot about once in `hot_rows` entries
 * however busy it is, and more often where two busy rows share one. */
static bool outgrows_slots(const struct problem *problem, uint64_t hot_rows) {
    enum { SHARING_MARGIN = 16 };
    uint64_t spread = least(hot_rows, HOT_SLOTS / SHARING_MARGIN);
    return problem_may_drift(problem) && (uint64_t)problem->entry.size > LONGEST_SAFE_SUM * spread;
}

void atomics_lay_out(const struct run *run, bool prefers_resident, struct atomic_pass *pass) {
    pass->tensors = run_tensors(run);
    run_index(run, &pass->index);
    walk_gathered(&pass->items, run->problem, run->schedule->units);
    walk_set(&pass->places, &run->problem->place, run->schedule->units);

    enum { BATCH = ATOMIC_THREADS * IN_FLIGHT, SHORT_BATCHES = 8 };
    uint64_t items = pass->items.size;
    uint64_t resident = run_cooperative_blocks(run, ATOMIC_THREADS, ATOMIC_RESIDENT_THREADS);
    bool is_resident = prefers_resident && items <= resident * SHORT_BATCHES * BATCH;
    uint64_t blocks = is_resident ? resident
                                  : block_rounds(run) * (uint64_t)run->gpu->multiprocessors *
                                        ATOMIC_RESIDENT_THREADS / ATOMIC_THREADS;
    uint64_t batches = most(divide_up(items, BATCH * blocks), 1);
    /* Rows too wide for the slots need none: they spread their atomics by themselves. */
    uint64_t row_packs = inner_row_packs(&pass->items);
    uint64_t hot_rows = run->problem->entry.size > SMALL_ENTRIES ? HOT_SLOTS / row_packs : 0;
    bool parks = run->buffers.out && outgrows_slots(run->problem, hot_rows);
    if (parks)
        batches = least(batches, RAREST_PARKING / IN_FLIGHT);
    uint64_t block_items = BATCH * batches;
    pass->atomic = (struct atomic_argument){
        .items = items,
        .block_items = block_items,
        .rival = rival_distance(&pass->items),
        .hot_rows = (unsigned)hot_rows,
        .row_packs = (unsigned)row_packs,
        .parking_span = parks ? (unsigned)most(batches * IN_FLIGHT, COMMONEST_PARKING) : 0,
    };
    pass->grid = (struct grid){.blocks = divide_up(items, block_items),
                               .threads = ATOMIC_THREADS,
                               .is_resident = is_resident};
}

strew_status atomics_launch(const struct run *run, int kernel, unsigned *arrivals) {
    struct atomic_pass pass;
    atomics_lay_out(run, false, &pass);
    pass.atomic.arrivals = arrivals;
    return LAUNCH(run, kernel, pass.grid, &pass.tensors, &pass.index, pass.items.axes,
                  pass.places.axes, &pass.atomic);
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
