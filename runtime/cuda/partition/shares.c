#include "runtime/cuda/partition/shares.h"

double shares_time(const struct task *task, double operations, size_t cell_bytes,
                   bool has_vectors) {
    const struct traffic *traffic = &task->traffic;
    double size = (double)strew_dtype_size(task->problem->type.out),
           scale = (double)cell_bytes / size;
    double run = traffic->table_run * scale;
    double cycles =
        fmax(ATOMIC_CYCLES, run * (has_vectors ? VECTOR_BYTE_CYCLES : ATOMIC_BYTE_CYCLES)) +
        queue_cycles(traffic->table * scale);
    double visits = operations * traffic->gathered / traffic->table_run *
                    mixed_time(task->gpu, cycles, ATOMIC_MISS_BYTES + ATOMIC_MISS_PASSES * run,
                               traffic->reach * scale);
    /* Threads follow the rows of out, so they read transposed updates one element apiece. */
    if (traffic->gathered_run < traffic->table_run)
        visits += compute_time(task->gpu, STRIDED_CYCLES * traffic->gathered / size);
    return LAUNCH_TIME + LOAD_TIME + fmax(visits, entries_time(task));
}

/* How many items apart two updates of one cell can be at the least. */
static unsigned rival_distance(const struct walk *items) {
    uint64_t distance = 1;
    for (int i = items->rank - 1; i >= 0; i--) {
        if (items->axes[i].stride[OPERAND_OUT] == 0 && items->axes[i].extent > 1)
            break;
        distance *= items->axes[i].extent;
    }
    return (unsigned)least(distance, UINT32_MAX);
}

/* Of the rows that neighbouring items write, or 1 if their cells lie apart. */
static uint64_t inner_row_packs(const struct walk *items) {
    const struct axis_argument *inner = &items->axes[items->rank - 1];
    bool is_row = inner->stride[COLUMN_PACK] == 1 && inner->stride[OPERAND_OUT] == 1;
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

bool shares_may_park(const struct problem *problem, struct units units) {
    return outgrows_slots(problem, HOT_SLOTS / (uint64_t)(problem->slice.size / units.lanes));
}

void shares_lay_out(const struct run *run, bool prefers_resident, struct shares *shares) {
    walk_gathered(&shares->items, run->problem, run->units);
    walk_set(&shares->places, &run->problem->place, run->units);

    enum { BATCH = ATOMIC_THREADS * IN_FLIGHT, SHORT_BATCHES = 8 };
    uint64_t items = shares->items.size;
    uint64_t resident = run_cooperative_blocks(run, ATOMIC_THREADS, ATOMIC_RESIDENT_THREADS);
    bool is_resident = prefers_resident && items <= resident * SHORT_BATCHES * BATCH;
    uint64_t blocks = is_resident ? resident
                                  : block_rounds(run) * (uint64_t)run->gpu->multiprocessors *
                                        ATOMIC_RESIDENT_THREADS / ATOMIC_THREADS;
    uint64_t batches = most(divide_up(items, BATCH * blocks), 1);
    /* Rows too wide for the slots need none: they spread their atomics by themselves. */
    uint64_t row_packs = inner_row_packs(&shares->items);
    uint64_t hot_rows = run->problem->entry.size > SMALL_ENTRIES ? HOT_SLOTS / row_packs : 0;
    bool parks = run->operands.all.out && outgrows_slots(run->problem, hot_rows);
    if (parks)
        batches = least(batches, RAREST_PARKING / IN_FLIGHT);
    uint64_t block_items = BATCH * batches;
    if (items < BATCH * blocks) /* a thread's items wait for each other */
        block_items = most(divide_up(items, ATOMIC_THREADS * blocks), 1) * ATOMIC_THREADS;
    shares->atomic = (struct atomic_argument){
        .items = items,
        .block_items = block_items,
        .rival = rival_distance(&shares->items),
        .hot_rows = (unsigned)hot_rows,
        .row_packs = (unsigned)row_packs,
        .parking_span = parks ? (unsigned)most(batches * IN_FLIGHT, COMMONEST_PARKING) : 0,
    };
    shares->grid = (struct grid){.blocks = divide_up(items, block_items),
                                 .threads = ATOMIC_THREADS,
                                 .is_resident = is_resident};
}
