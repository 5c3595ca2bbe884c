/* grouped: sort by destination, then reduce each group in the deterministic order and write its
 * cell once. It serves every scatter, and its time hardly depends on skew. */
#include "runtime/cuda/partition/routing.h"
#include "runtime/cuda/strategies/reducing.h"
#include "runtime/cuda/strategies/strategy.h"

static struct bucketing bucketing_for(const struct problem *problem, const struct gpu *gpu) {
    enum cell_order order = reducing_order(problem, gpu);
    bool is_packed = dim_set_inner(&problem->slice)->stride[OPERAND_OUT] == 1;
    return buckets_choose(problem, gpu,
                          problem->slice.size == 1 || order == BY_ROWS ||
                              (order == AS_IN_OUT && is_packed));
}

static struct bid bid(const struct task *task) {
    const struct problem *problem = task->problem;
    const struct gpu *gpu = task->gpu;
    const struct traffic *traffic = &task->traffic;
    REFUSE_IF(problem->direction == DIRECTION_GATHER, "it only scatters");
    REFUSE_IF(problem->direction == DIRECTION_SCATTER && problem->entry.size == 0,
              "there are no entries");
    struct bucketing buckets = bucketing_for(problem, gpu);
    if (problem->direction == DIRECTION_GROUP)
        return (struct bid){.time = grouping_time(task, &buckets)};
    bool assigns = problem->reduce == STREW_ASSIGN;
    double reached = fmin(traffic->gathered, traffic->table);
    double reach = traffic->gathered * traffic->reach / (traffic->table + 1);
    if (problem->type.source_index)
        reach *= (double)problem->source.extent / (double)problem->entry.size;
    double read =
        (traffic->gathered_run < 32 ? 1.5 : 1) *
        random_time(gpu, assigns ? reached : traffic->gathered, traffic->gathered_run, reach);
    if (buckets.carries)
        read = 3 * stream_time(gpu, traffic->gathered);
    if (traffic->beside > 0 && !problem->sorted)
        read += random_time(gpu, traffic->beside, traffic->beside / (double)entry_count(problem),
                            traffic->beside);
    double write =
        problem->start != START_IN_PLACE && (is_dense(problem) || buckets.use)
            ? leftover_time(task)
            : start_time(task) + 2 * random_time(gpu, reached, traffic->table_run, traffic->reach);
    /* Narrow packs leave too few bytes in flight, so that latency sets the pace. */
    double row_packs = (double)problem->slice.size / pack_lanes(problem, WIDEST_PACK);
    double slots = (double)(is_dense(problem) ? destination_count(problem) : entry_count(problem));
    double loaded = assigns ? 0 : (double)entry_count(problem);
    double latency =
        compute_time(gpu, row_packs * (GROUP_CYCLES * slots + GROUP_ENTRY_CYCLES * loaded));
    /* However few the groups are, a thread goes through its own a few loads at a time. */
    double rounds = fmin(loaded / fmax(slots, 1), RUN) / IN_FLIGHT;
    int launches = buckets.use == BUCKETS_AT_ONCE ? 1 : 1 + grouping_has_pieces(problem);
    return (struct bid){.time = grouping_time(task, &buckets) + launches * LAUNCH_TIME +
                                rounds * LOAD_TIME + fmax(read + write, latency)};
}

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    schedule_pick_units(schedule, problem, WIDEST_PACK);
    schedule->keyed.buckets = bucketing_for(problem, task->gpu);
    grouping_prepare(problem, schedule);
    routing_prepare(problem, schedule);

    struct carver carver = {0};
    struct grouping grouping;
    grouping_lay_out(problem, schedule, &(struct groups){0}, &carver, &grouping);
    routing_lay_out(problem, schedule, &carver);
    if (problem->direction == DIRECTION_SCATTER) {
        reducing_prepare(problem, task->gpu, schedule);
        reducing_lay_out(problem, schedule, &grouping, &carver);
    }
    schedule->workspace_size = carver.size;
}

static strew_status enqueue(struct run *run) {
    const struct problem *problem = run->problem;
    struct carver carver = {.base = run->workspace};
    struct grouping grouping;
    grouping_lay_out(problem, run->schedule, run->groups, &carver, &grouping);
    TRY(grouping_enqueue(run, &grouping));
    if (problem->direction == DIRECTION_GROUP)
        return routing_enqueue(run, &grouping.groups,
                               routing_lay_out(problem, run->schedule, &carver));
    return reducing_enqueue(run, &grouping,
                            reducing_lay_out(problem, run->schedule, &grouping, &carver));
}

const struct gpu_strategy grouped_strategy = {bid, prepare, enqueue};
