#include "runtime/cuda/partition/grouping.h"

#include "runtime/base/error.h"

/* The kernels that sort: the first alone, or the other two. That for the bounds follows them. */
enum { SORT_FEW = 0, SORT_KEYS = 0, SORT_PASS };

static int pass_count(const struct problem *problem) {
    return (int)most(
        divide_up((uint64_t)bits_for((uint64_t)destination_count(problem)), DIGIT_BITS), 1);
}

static bool may_have_long_groups(const struct problem *problem) {
    return problem->entry.size > RUN;
}

bool grouping_has_pieces(const struct problem *problem) {
    bool takes_last = problem->direction == DIRECTION_SCATTER && problem->reduce == STREW_ASSIGN &&
                      !problem->type.source_index;
    return !takes_last && may_have_long_groups(problem);
}

int grouping_kernel_count(const struct problem *problem, const struct schedule *schedule) {
    if (problem_is_grouped(problem))
        return !problem->has_groups;
    switch (schedule->keyed.buckets.use) {
    case BUCKETS_AT_ONCE:
        return 0;
    case BUCKETS_REDUCE:
        return BUCKET_ORDER;
    default:
        return schedule->keyed.sorts_at_once ? 2 : 3;
    }
}

/* The work of sort/few.cu grows with the square of the entries. */
static bool has_few_entries(const struct problem *problem) {
    enum { FEW_ENTRIES = 1 << 14 };
    return entry_count(problem) <= FEW_ENTRIES &&
           problem_groups_dtype(entry_count(problem), destination_count(problem)) == STREW_I32;
}

/* Each block of route/few.cu reads all the entries, and has a thread for each group. */
static bool can_route_at_once(const struct problem *problem) {
    enum { FEW_ENTRIES = 1 << 16 };
    return problem_has_routes(problem) && entry_count(problem) <= FEW_ENTRIES &&
           destination_count(problem) <= FEW_THREADS;
}

double grouping_time(const struct task *task, const struct bucketing *buckets) {
    const struct problem *problem = task->problem;
    if (problem_is_grouped(problem))
        return problem->has_groups ? 0 : 3 * LAUNCH_TIME;
    if (buckets->use)
        return buckets_time(task, buckets);
    double entries = (double)entry_count(problem);
    if (has_few_entries(problem))
        return 2 * LAUNCH_TIME + compute_time(task->gpu, FEW_SORT_CYCLES * entries);
    double pass = problem->sorted
                      ? LAUNCH_TIME
                      : 2.5 * LAUNCH_TIME + compute_time(task->gpu, SORT_CYCLES * entries);
    return 4 * LAUNCH_TIME + stream_time(task->gpu, task->traffic.index + 14 * entries) +
           pass_count(problem) * pass;
}

void spec_define_key(struct kernel_spec *spec, const struct schedule *schedule) {
    spec_define(spec, "KEY", schedule->keyed.key_bytes == 8 ? "u64" : "u32");
}

static void add_sort_kernels(const struct problem *problem, struct schedule *schedule) {
    struct kernel_spec *first =
        schedule_add(schedule, schedule->keyed.sorts_at_once ? "sort/few" : "sort/keys", problem,
                     TAKES_INDEX | ENTRY_RANK);
    spec_define_key(first, schedule);
    if (schedule->keyed.sorts_at_once)
        return;
    /* A short sort is a matter of latency, which small tiles cut. A long one needs long runs to
     * write. */
    schedule->keyed.sort_share =
        entry_count(problem) <= 1 << 19 ? 4 : 64 / (int)schedule->keyed.key_bytes;
    struct kernel_spec *pass = schedule_add(schedule, "sort/pass", problem, 0);
    spec_define_key(pass, schedule);
    spec_define_number(pass, "SHARE", schedule->keyed.sort_share);
}

void grouping_prepare(const struct problem *problem, struct schedule *schedule) {
    bool is_build = problem->direction == DIRECTION_GROUP;
    strew_dtype key = problem->has_groups ? problem->type.index
                      : schedule->forces_wide && !is_build
                          ? STREW_I64
                          : problem_groups_dtype(entry_count(problem), destination_count(problem));
    schedule->keyed.key_bytes = strew_dtype_size(key);
    schedule->keyed.order_room = is_build ? (uint64_t)entry_count(problem) : 0;
    /* Prepared groups have offsets anyway, so they only avoid a visit to every cell in place. */
    schedule->keyed.is_dense = (is_build ? !problem->only_sorts : is_dense(problem)) ||
                               (problem->has_groups && problem->start != START_IN_PLACE) ||
                               problem->type.offsets || problem_has_tallies(problem);
    schedule->keyed.routes_at_once = can_route_at_once(problem);
    if (schedule->keyed.routes_at_once || key != STREW_I32)
        schedule->keyed.buckets = (struct bucketing){0};
    if (problem->has_groups || schedule->keyed.routes_at_once)
        return;
    if (schedule->keyed.buckets.use) {
        schedule->keyed.is_dense = true;
        buckets_prepare(problem, schedule);
        return;
    }
    if (problem->type.offsets) {
        spec_define_key(schedule_add(schedule, "grouped/offsets", problem, TAKES_INDEX), schedule);
        return;
    }
    schedule->keyed.sorts_at_once = key == STREW_I32 && has_few_entries(problem);
    add_sort_kernels(problem, schedule);
    spec_define_key(schedule_add(schedule, "grouped/bounds", problem, 0), schedule);
}

/* These come first in a workspace, where a later scatter finds those of prepared groups. */
static void lay_out_lists(const struct problem *problem, size_t key_bytes, struct carver *carver,
                          struct groups_argument *groups) {
    groups->destinations = (uint64_t)destination_count(problem);
    groups->pieces_per_level = 2 * divide_up((uint64_t)entry_count(problem), RUN);
    groups->state = carve(carver, 1, sizeof *groups->state);
    uint64_t lists = may_have_long_groups(problem) ? LISTED_LEVELS : 0;
    groups->pieces = carve(carver, lists * groups->pieces_per_level, PIECE_KEYS * key_bytes);
}

static struct pairs_argument carve_pairs(const struct problem *problem, size_t key_bytes,
                                         struct carver *carver) {
    void *keys = carve(carver, (uint64_t)entry_count(problem), key_bytes);
    return (struct pairs_argument){keys, carve(carver, (uint64_t)entry_count(problem), key_bytes)};
}

static void lay_out_sort(const struct problem *problem, const struct schedule *schedule,
                         struct carver *carver, struct grouping *grouping) {
    size_t key_bytes = schedule->keyed.key_bytes;
    if (schedule->keyed.sorts_at_once) {
        grouping->groups.sorted = carve_pairs(problem, key_bytes, carver);
        return;
    }
    struct sort_argument *sort = &grouping->sort;
    *sort = (struct sort_argument){
        .state = grouping->groups.state,
        .entries = (uint64_t)entry_count(problem),
        .tiles = (unsigned)divide_up((uint64_t)entry_count(problem),
                                     (uint64_t)schedule->keyed.sort_share * SORT_THREADS),
        .passes = pass_count(problem),
        .always_sort = problem->direction == DIRECTION_GROUP,
    };
    sort->bits =
        (int)divide_up((uint64_t)bits_for(grouping->groups.destinations), (uint64_t)sort->passes);
    sort->progress = carve(carver, (uint64_t)sort->passes * sort->tiles * DIGITS, key_bytes);
    for (int i = 0; i < 2; i++)
        grouping->spares[i] = carve_pairs(problem, key_bytes, carver);
    /* Pass n writes spare n % 2, so the other is free to hold its input. */
    grouping->groups.unsorted_keys = grouping->spares[1].keys;
    grouping->groups.sorted = grouping->spares[(sort->passes - 1) % 2];
}

static void lay_out_buckets(const struct problem *problem, const struct bucketing *buckets,
                            struct carver *carver, struct grouping *grouping) {
    grouping->buckets = buckets_lay_out(problem, buckets, carver);
    if (problem->direction == DIRECTION_SCATTER && buckets->use != BUCKETS_AT_ONCE &&
        !buckets_are_runs(buckets))
        grouping->groups.sorted.order =
            carve(carver, (uint64_t)entry_count(problem), sizeof(unsigned));
}

void grouping_lay_out(const struct problem *problem, const struct schedule *schedule,
                      const struct groups *kept, struct carver *carver, struct grouping *grouping) {
    struct groups_argument *groups = &grouping->groups;
    *groups = (struct groups_argument){.order_room = schedule->keyed.order_room};
    if (problem->has_groups) {
        lay_out_lists(problem, schedule->keyed.key_bytes, &(struct carver){.base = kept->workspace},
                      groups);
    } else {
        lay_out_lists(problem, schedule->keyed.key_bytes, carver, groups);
        if (schedule->keyed.buckets.use)
            lay_out_buckets(problem, &schedule->keyed.buckets, carver, grouping);
        else if (!problem->type.offsets && !schedule->keyed.routes_at_once)
            lay_out_sort(problem, schedule, carver, grouping);
    }
    bool is_prepared = problem->has_groups || problem->direction == DIRECTION_GROUP;
    bool needs_places = !schedule->keyed.buckets.use || kept->entry_places;
    if (is_prepared)
        groups->sorted = (struct pairs_argument){needs_places ? kept->places : NULL, kept->order};
    if (problem->direction == DIRECTION_GROUP)
        groups->entry_keys = kept->entry_places;
    if (schedule->keyed.is_dense && schedule->keyed.buckets.use != BUCKETS_AT_ONCE)
        groups->offsets = is_prepared
                              ? kept->offsets
                              : carve(carver, groups->destinations + 1, schedule->keyed.key_bytes);
}

static strew_status enqueue_sort_at_once(struct run *run, struct groups_argument *groups) {
    struct walk entries;
    walk_entries(&entries, run->problem, run->units);
    unsigned count = (unsigned)entries.size;
    if (count == 0)
        return run_zero(run, groups->state, offsetof(struct sort_state, histogram));
    struct grid grid = {.blocks = divide_up(count, FEW_SHARE), .threads = FEW_THREADS};
    return LAUNCH(run, SORT_FEW, grid, &run->index, entries.axes, &count, groups);
}

static strew_status enqueue_radix_sort(struct run *run, struct grouping *grouping) {
    struct sort_argument *sort = &grouping->sort;
    struct walk entries;
    walk_entries(&entries, run->problem, run->units);
    struct pairs_argument from = {.keys = grouping->groups.entry_keys ? grouping->groups.entry_keys
                                                                      : grouping->spares[1].keys};
    struct grid grid = {
        .blocks = least(divide_up(sort->entries, (uint64_t)SORT_THREADS * KEYS_PER_THREAD),
                        run_resident_blocks(run, SORT_THREADS)),
        .threads = SORT_THREADS,
    };
    TRY(run_zero(run, sort->state,
                 offsetof(struct sort_state, histogram) +
                     sort->passes * sizeof sort->state->histogram[0]));
    TRY(LAUNCH(run, SORT_KEYS, grid, &run->index, entries.axes, sort, &from.keys));

    grid.blocks = sort->tiles;
    for (int pass = 0; pass < sort->passes; pass++) {
        struct pairs_argument to =
            pass + 1 < sort->passes ? grouping->spares[pass % 2] : grouping->groups.sorted;
        TRY(LAUNCH(run, SORT_PASS, grid, sort, &pass, &from, &to));
        from = to;
    }
    return STREW_OK;
}

static strew_status enqueue_offset_bounds(struct run *run, struct groups_argument *groups,
                                          unsigned piece_blocks) {
    struct grid grid = {.blocks = piece_blocks + divide_up(groups->destinations + 1, SORT_THREADS),
                        .threads = SORT_THREADS};
    TRY(run_zero(run, groups->state, offsetof(struct sort_state, histogram)));
    return LAUNCH(run, 0, grid, &run->index, groups, &piece_blocks);
}

static strew_status enqueue_group_bounds(struct run *run, struct groups_argument *groups,
                                         unsigned piece_blocks) {
    int kernel = grouping_kernel_count(run->problem, run->schedule) - 1;
    unsigned chunk_blocks = 0;
    uint64_t gap_blocks = 0;
    if (groups->offsets) {
        chunk_blocks =
            (unsigned)divide_up(groups->destinations + 1, (uint64_t)OFFSET_CHUNK * SORT_THREADS);
        gap_blocks = divide_up(most((uint64_t)entry_count(run->problem) + 1, groups->order_room),
                               (uint64_t)KEYS_PER_THREAD * SORT_THREADS);
    }
    unsigned none = 0;
    void *finished_offsets = NULL;
    struct grid grid = {.blocks = gap_blocks + chunk_blocks, .threads = SORT_THREADS};
    if (piece_blocks > (unsigned)run->gpu->multiprocessors) {
        TRY(LAUNCH(run, kernel, grid, groups, &none, &chunk_blocks, &finished_offsets));
        finished_offsets = groups->offsets;
        grid.blocks = 0;
    }
    grid.blocks += piece_blocks;
    return LAUNCH(run, kernel, grid, groups, &piece_blocks, &chunk_blocks, &finished_offsets);
}

static strew_status enqueue_buckets(struct run *run, struct grouping *grouping) {
    const struct bucketing *buckets = &run->schedule->keyed.buckets;
    if (buckets->use != BUCKETS_AT_ONCE)
        TRY(buckets_enqueue_split(run, &grouping->buckets, &grouping->groups));
    if (buckets->use != BUCKETS_ORDER)
        return STREW_OK;
    TRY(LAUNCH(run, BUCKET_ORDER, buckets_grid(buckets), &grouping->buckets, &grouping->groups));
    return buckets_enqueue_parts(run, &grouping->buckets, &grouping->groups);
}

strew_status grouping_enqueue(struct run *run, struct grouping *grouping) {
    if (run->problem->has_groups || run->schedule->keyed.routes_at_once)
        return STREW_OK;
    if (run->schedule->keyed.buckets.use)
        return enqueue_buckets(run, grouping);
    uint64_t piece_rows = grouping_has_pieces(run->problem) ? grouping->groups.pieces_per_level : 0;
    unsigned piece_blocks = (unsigned)divide_up(piece_rows, SORT_THREADS);
    if (run->problem->type.offsets)
        return enqueue_offset_bounds(run, &grouping->groups, piece_blocks);
    TRY(run->schedule->keyed.sorts_at_once ? enqueue_sort_at_once(run, &grouping->groups)
                                           : enqueue_radix_sort(run, grouping));
    return run->problem->only_sorts ? STREW_OK
                                    : enqueue_group_bounds(run, &grouping->groups, piece_blocks);
}
