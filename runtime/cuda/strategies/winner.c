/* winner: an assign that finds each destination's last entry with atomics, then copies its row. */
#include "runtime/cuda/strategy.h"
#include "runtime/error.h"

enum { CLAIM, COPY };

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    return refuse_unless_narrow_assign(problem);
}

static uint64_t slot_count(const struct problem *problem, bool is_dense_table) {
    return (uint64_t)(is_dense_table ? destination_count(problem) : 2 * entry_count(problem));
}

static struct winners_argument lay_out(const struct problem *problem, bool is_dense_table,
                                       struct carver *carver) {
    struct winners_argument winners = {.slots = (unsigned)slot_count(problem, is_dense_table)};
    winners.entries = carve(carver, winners.slots, sizeof *winners.entries);
    if (!is_dense_table)
        winners.keys = carve(carver, winners.slots, sizeof *winners.keys);
    return winners;
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct traffic traffic = traffic_of(problem);
    bool dense = is_dense(problem);
    double entries = (double)entry_count(problem);
    double table = (dense ? 4.0 : 8.0) * (double)slot_count(problem, dense);
    double moved = traffic.gathered < traffic.table ? traffic.gathered : traffic.table;
    double places = (double)destination_count(problem);
    double looks = (table < 1 << 16 ? 0.2
                    : dense         ? 1
                                    : 3) *
                   gpu_random_time(gpu, 4 * entries, 4, table);
    double claim = gpu_stream_time(gpu, traffic.index + 2 * table) + looks +
                   gpu_time(gpu, entries < places ? entries : places, 13);
    double read = gpu_random_time(gpu, moved, traffic.gathered_run, traffic.gathered);
    double write =
        dense ? gpu_stream_time(gpu, problem->start == START_IN_PLACE ? moved : traffic.table)
              : start_time(problem, gpu) +
                    gpu_random_time(gpu, moved, traffic.table_run, traffic.table);
    double longest_probe = dense ? 0 : 20;
    return 3 * LAUNCH_TIME + longest_probe + claim + read + write;
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    schedule_pick_units(schedule, problem, WIDEST_PACK);
    spec_define_ranks(schedule_add(schedule, "winner_claim", problem, TAKES_INDEX | TAKES_THREADS),
                      problem, RANK_ENTRY);
    spec_define_ranks(
        schedule_add(schedule, "winner_copy", problem, TAKES_PACK | TAKES_OFFSETS | TAKES_THREADS),
        problem, RANK_ENTRY | RANK_DESTINATION | RANK_SLICE);
    schedule->keyed.is_dense = is_dense(problem) && problem->place.size > 0;
    if (!schedule->keyed.is_dense)
        schedule_add_start(schedule, problem);
    struct carver carver = {0};
    lay_out(problem, schedule->keyed.is_dense, &carver);
    schedule->workspace_size = carver.size;
}

static strew_status enqueue_claims(const struct run *run, struct walk *entries,
                                   struct winners_argument *winners) {
    struct index_values index;
    run_index(run, &index);
    uint64_t key_step = keys_per_place(run->problem);
    unsigned count = (unsigned)entries->size;
    /* All threads would find a hot slot empty, and queue up with their atomics. So the
     * last entries go ahead, and the others see that they have lost. */
    enum { AHEAD = 8192 };
    if (count >= (winners->slots <= AHEAD / 2 ? 8 : 32) * AHEAD)
        TRY(LAUNCH(run, CLAIM, run_flat_grid(run, AHEAD), &index, entries->axes, &key_step, &count,
                   winners));
    return LAUNCH(run, CLAIM, run_flat_grid(run, count), &index, entries->axes, &key_step, &count,
                  winners);
}

static strew_status enqueue(const struct run *run) {
    const struct problem *problem = run->problem;
    struct units units = run->schedule->units;
    struct carver carver = {.base = run->buffers.workspace};
    struct winners_argument winners = lay_out(problem, run->schedule->keyed.is_dense, &carver);
    if (winners.slots == 0)
        return STREW_OK;
    struct walk entries;
    walk_entries(&entries, problem, units);
    TRY(run_zero(run, carver.base, carver.size));
    TRY(enqueue_claims(run, &entries, &winners));

    struct tensors_argument tensors = run_tensors(run);
    struct walk destinations;
    struct walk items;
    walk_destinations(&destinations, problem, units);
    walk_slots(&items, problem, units, winners.slots,
               winners.keys ? INT64_MAX
                            : destinations.axes[destinations.rank - 1].stride[COLUMN_OUT]);
    return LAUNCH(run, COPY, run_flat_grid(run, items.size), &tensors, items.axes, entries.axes,
                  destinations.axes, &items.size, &winners);
}

const struct strategy winner_strategy = {"winner", refusal, estimate, prepare, enqueue};
