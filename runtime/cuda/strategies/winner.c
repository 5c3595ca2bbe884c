/* winner: an assign that finds each destination's last entry with atomics, then copies its row. The
 * entries compete in a table in scratch, or for marks in out itself, which takes just one launch.
 */
#include "runtime/cuda/strategies/strategy.h"

enum { CLAIM, COPY };

static uint64_t slot_count(const struct problem *problem, bool is_dense_table) {
    return (uint64_t)(is_dense_table ? destination_count(problem) : 2 * entry_count(problem));
}

static struct winners_argument lay_out(const struct problem *problem, bool is_dense_table,
                                       struct carver *carver) {
    struct winners_argument table = {.slots = (unsigned)slot_count(problem, is_dense_table)};
    table.entries = carve(carver, table.slots, sizeof *table.entries);
    if (!is_dense_table)
        table.keys = carve(carver, table.slots, sizeof *table.keys);
    if (problem->type.count)
        table.arrivals = carve(carver, table.slots, sizeof *table.arrivals);
    return table;
}

static double table_time(const struct task *task) {
    const struct problem *problem = task->problem;
    const struct gpu *gpu = task->gpu;
    const struct traffic *traffic = &task->traffic;
    bool dense = is_dense(problem);
    double entries = (double)entry_count(problem), moved = fmin(traffic->gathered, traffic->table);
    double table = (dense ? 4.0 : 8.0) * (double)slot_count(problem, dense);
    double looks = (table < 1 << 16 ? 0.2 : dense ? 1 : 3) + (problem->type.count ? 2 : 0);
    double claim =
        stream_time(gpu, traffic->index + 2 * table) +
        looks * random_time(gpu, 4 * entries, 4, table) +
        compute_time(gpu, CLAIM_CYCLES * fmin(entries, (double)destination_count(problem)));
    double read = random_time(gpu, moved, traffic->gathered_run, traffic->gathered);
    double write = dense
                       ? stream_time(gpu, problem->start == START_IN_PLACE ? moved : traffic->table)
                       : PROBE_TIME + start_time(task) +
                             random_time(gpu, moved, traffic->table_run, traffic->table);
    return 3 * LAUNCH_TIME + claim + read + write;
}

static double marks_time(const struct task *task, double word_bytes) {
    const struct gpu *gpu = task->gpu;
    const struct traffic *traffic = &task->traffic;
    double entries = (double)entry_count(task->problem),
           moved = fmin(traffic->gathered, traffic->table);
    double reached = fmin(traffic->table, fmax(traffic->gathered, 32 * entries));
    double mark = compute_time(gpu, MARK_CYCLES + 6 * queue_cycles(reached)) +
                  stream_time(gpu, MARK_MISS_BYTES) * miss_rate(gpu, reached);
    double visits = compute_time(gpu, VISIT_CYCLES * traffic->gathered / word_bytes);
    double read = fmax(stream_time(gpu, moved), random_time(gpu, moved, traffic->gathered_run, 0));
    double write =
        fmax(stream_time(gpu, moved), random_time(gpu, moved, traffic->table_run, reached));
    return start_time(task) + LAUNCH_TIME + 2 * PHASE_TIME + entries * mark + visits + read + write;
}

static struct bid bid(const struct task *task) {
    const struct problem *problem = task->problem;
    const char *refusal = refuse_unless_indexed_scatter(problem);
    REFUSE_IF(refusal, refusal);
    REFUSE_IF(problem->reduce != STREW_ASSIGN, "it only assigns");
    REFUSE_IF(problem_groups_dtype(entry_count(problem), destination_count(problem)) != STREW_I32,
              "its table counts in 32 bits");
    if (task->in_scratch)
        return (struct bid){.time = table_time(task)};
    size_t word_bytes =
        least(strew_dtype_size(problem->type.out) * (size_t)pack_lanes(problem, WIDEST_PACK),
              problem->alignment);
    REFUSE_IF(word_bytes < sizeof(unsigned), "its rows do not begin with a 32-bit word");
    REFUSE_IF(problem->type.count, "a mark has no room for a count");
    return (struct bid){.time = marks_time(task, (double)word_bytes)};
}

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    const unsigned copies = TAKES_VALUES | TAKES_THREADS | KEYED_RANKS;
    struct carver carver = {0};
    schedule_pick_units(schedule, problem, WIDEST_PACK);
    if (task->in_scratch) {
        struct kernel_spec *claim = schedule_add(schedule, "winner/claim", problem,
                                                 TAKES_INDEX | TAKES_THREADS | ENTRY_RANK);
        spec_define_type(claim, problem, OPERAND_SOURCE);
        spec_define_type(claim, problem, OPERAND_ARRIVALS);
        schedule_add(schedule, "winner/copy", problem, copies);
        schedule->keyed.is_dense = is_dense(problem) && problem->place.size > 0;
        lay_out(problem, schedule->keyed.is_dense, &carver);
    } else {
        schedule->threads = schedule->forces_threads ? schedule->threads : 256;
        schedule_add(schedule, "winner/marked", problem, TAKES_INDEX | copies);
        carver.size = (size_t)entry_count(problem) * sizeof(unsigned);
    }
    schedule->workspace_size = carver.size;
    if (!schedule->keyed.is_dense)
        schedule_add_start(schedule, problem);
}

static strew_status enqueue_table(struct run *run, struct walk *entries, struct walk *destinations,
                                  int64_t row_stride) {
    struct carver carver = {.base = run->workspace};
    struct winners_argument table = lay_out(run->problem, run->schedule->keyed.is_dense, &carver);
    if (table.slots == 0)
        return STREW_OK;
    TRY(run_zero(run, carver.base, carver.size));
    /* All threads would find a hot slot empty, and queue up with their atomics. So the last entries
     * go ahead, and the others see that they have lost. A count would take those twice. */
    enum { AHEAD = 8192 };
    unsigned count = (unsigned)entries->size;
    void *claim[] = {&run->operands, &run->index, entries->axes, &count, &table};
    if (count >= (table.slots <= AHEAD / 2 ? 8 : 32) * AHEAD && !table.arrivals)
        TRY(run_launch(run, CLAIM, run_flat_grid(run, AHEAD), claim));
    TRY(run_launch(run, CLAIM, run_flat_grid(run, count), claim));

    struct walk items;
    walk_slots(&items, run->problem, run->units, table.slots, table.keys ? INT64_MAX : row_stride);
    return LAUNCH(run, COPY, run_flat_grid(run, items.size), &run->operands, items.axes,
                  entries->axes, destinations->axes, &items.size, &table);
}

static strew_status enqueue(struct run *run) {
    struct walk entries, destinations, items;
    walk_entries(&entries, run->problem, run->units);
    walk_destinations(&destinations, run->problem, run->units);
    int64_t row_stride = destinations.axes[destinations.rank - 1].stride[OPERAND_OUT];
    if (run->schedule->in_scratch)
        return enqueue_table(run, &entries, &destinations, row_stride);

    walk_slots(&items, run->problem, run->units, entries.size, row_stride);
    unsigned count = (unsigned)entries.size;
    struct grid grid = run_flat_grid(run, most(items.size, IN_FLIGHT * entries.size));
    grid.blocks =
        least(grid.blocks, run_cooperative_blocks(run, grid.threads, MARKED_RESIDENT_THREADS));
    grid.is_resident = true;
    struct phases_argument enter_challenge_copy = {0, 2};
    return LAUNCH_PHASES(run, 0, grid, &enter_challenge_copy, &run->operands, &run->index,
                         entries.axes, destinations.axes, items.axes, &count, &items.size,
                         &run->workspace);
}

const struct gpu_strategy winner_strategy = {bid, prepare, enqueue};
