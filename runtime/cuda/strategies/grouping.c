#include "runtime/cuda/strategies/grouping.h"

#include "runtime/error.h"

static int pass_count(const struct problem *problem) {
    return (int)most(
        divide_up((uint64_t)bits_for((uint64_t)destination_count(problem)), DIGIT_BITS), 1);
}

int grouping_levels(const struct problem *problem) {
    int levels = (int)divide_up((uint64_t)bits_for((uint64_t)problem->entry.size), RUN_BITS);
    return levels > 1 ? levels : 0;
}

double grouping_time(const struct problem *problem, const struct gpu *gpu) {
    double entries = (double)entry_count(problem);
    double pass = problem->sorted ? LAUNCH_TIME : 2.5 * LAUNCH_TIME + gpu_time(gpu, entries, 8);
    return 4 * LAUNCH_TIME + gpu_stream_time(gpu, traffic_of(problem).index + 14 * entries) +
           pass_count(problem) * pass;
}

void spec_define_key(struct kernel_spec *spec, const struct schedule *schedule) {
    spec_define(spec, "KEY", schedule->keyed.key_bytes == 8 ? "u64" : "u32");
}

void grouping_prepare(const struct problem *problem, struct schedule *schedule) {
    bool is_build = problem->direction == DIRECTION_GROUP;
    strew_dtype key = problem->has_groups ? problem->index_dtype
                      : schedule->forces_wide && !is_build
                          ? STREW_I64
                          : problem_groups_dtype(entry_count(problem), destination_count(problem));
    schedule->keyed.key_bytes = strew_dtype_size(key);
    /* Prepared groups have offsets anyway, so they only avoid a visit to every cell in place. */
    schedule->keyed.is_dense =
        is_build || is_dense(problem) || (problem->has_groups && problem->start != START_IN_PLACE);
    if (problem->has_groups)
        return;
    struct kernel_spec *keys = schedule_add(schedule, "sort_keys", problem, TAKES_INDEX);
    spec_define_ranks(keys, problem, RANK_ENTRY);
    spec_define_key(keys, schedule);
    /* Few entries are a matter of latency, which small tiles cut. Many need long runs to write. */
    schedule->keyed.sort_share =
        entry_count(problem) <= 1 << 19 ? 4 : 64 / (int)schedule->keyed.key_bytes;
    struct kernel_spec *pass = schedule_add(schedule, "sort_pass", problem, 0);
    spec_define_key(pass, schedule);
    spec_define_number(pass, "SHARE", schedule->keyed.sort_share);
    spec_define_key(schedule_add(schedule, "group_bounds", problem, 0), schedule);
}

/* These come first in a workspace, where a later scatter finds those of prepared groups. */
static void lay_out_lists(const struct problem *problem, size_t key_bytes, struct carver *carver,
                          struct groups_argument *groups) {
    groups->destinations = (uint64_t)destination_count(problem);
    groups->pieces_per_level = 2 * divide_up((uint64_t)entry_count(problem), RUN);
    groups->state = carve(carver, 1, sizeof *groups->state);
    groups->pieces = carve(carver, groups->pieces_per_level * (uint64_t)grouping_levels(problem),
                           PIECE_KEYS * key_bytes);
}

static void lay_out_sort(const struct problem *problem, const struct schedule *schedule,
                         struct carver *carver, struct grouping *grouping) {
    size_t key_bytes = schedule->keyed.key_bytes;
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
    for (int i = 0; i < 2; i++) {
        grouping->spares[i].keys = carve(carver, sort->entries, key_bytes);
        grouping->spares[i].order = carve(carver, sort->entries, key_bytes);
    }
    /* Pass n writes spare n % 2, so the other is free to hold its input. */
    grouping->groups.unsorted_keys = grouping->spares[1].keys;
    grouping->groups.sorted = grouping->spares[(sort->passes - 1) % 2];
}

void grouping_lay_out(const struct problem *problem, const struct schedule *schedule,
                      const struct groups *kept, struct carver *carver, struct grouping *grouping) {
    struct groups_argument *groups = &grouping->groups;
    *groups = (struct groups_argument){0};
    if (problem->has_groups) {
        lay_out_lists(problem, schedule->keyed.key_bytes, &(struct carver){.base = kept->workspace},
                      groups);
    } else {
        lay_out_lists(problem, schedule->keyed.key_bytes, carver, groups);
        lay_out_sort(problem, schedule, carver, grouping);
    }
    bool is_prepared = problem->has_groups || problem->direction == DIRECTION_GROUP;
    if (is_prepared)
        groups->sorted = (struct pairs_argument){kept->places, kept->order};
    if (schedule->keyed.is_dense)
        groups->offsets = is_prepared
                              ? kept->offsets
                              : carve(carver, groups->destinations + 1, schedule->keyed.key_bytes);
}

static strew_status enqueue_sort(const struct run *run, struct grouping *grouping) {
    struct sort_argument *sort = &grouping->sort;
    struct index_values index;
    struct walk entries;
    run_index(run, &index);
    walk_entries(&entries, run->problem, run->schedule->units);
    uint64_t key_step = keys_per_place(run->problem);
    struct pairs_argument from = {.keys = grouping->spares[1].keys};
    struct grid grid = {
        .blocks = least(divide_up(sort->entries, (uint64_t)SORT_THREADS * KEYS_PER_THREAD),
                        run_resident_blocks(run, SORT_THREADS)),
        .threads = SORT_THREADS,
    };
    TRY(run_zero(run, sort->state,
                 offsetof(struct sort_state, histogram) +
                     sort->passes * sizeof sort->state->histogram[0]));
    TRY(LAUNCH(run, SORT_KEYS, grid, &index, entries.axes, &key_step, sort, &from.keys));

    grid.blocks = sort->tiles;
    for (int pass = 0; pass < sort->passes; pass++) {
        struct pairs_argument to =
            pass + 1 < sort->passes ? grouping->spares[pass % 2] : grouping->groups.sorted;
        TRY(LAUNCH(run, SORT_PASS, grid, sort, &pass, &from, &to));
        from = to;
    }
    return STREW_OK;
}

strew_status grouping_enqueue(const struct run *run, struct grouping *grouping) {
    TRY(enqueue_sort(run, grouping));
    struct groups_argument *groups = &grouping->groups;
    bool has_pieces =
        grouping_levels(run->problem) > 0 &&
        (run->problem->direction == DIRECTION_GROUP || run->problem->reduce != STREW_ASSIGN);
    unsigned piece_blocks =
        has_pieces ? (unsigned)divide_up(groups->pieces_per_level, SORT_THREADS) : 0;
    unsigned chunk_blocks = 0;
    uint64_t gap_blocks = 0;
    if (groups->offsets) {
        chunk_blocks =
            (unsigned)divide_up(groups->destinations + 1, (uint64_t)OFFSET_CHUNK * SORT_THREADS);
        gap_blocks =
            divide_up(grouping->sort.entries + 1, (uint64_t)KEYS_PER_THREAD * SORT_THREADS);
    }
    unsigned none = 0;
    void *finished_offsets = NULL;
    struct grid grid = {.blocks = gap_blocks + chunk_blocks, .threads = SORT_THREADS};
    if (piece_blocks > (unsigned)run->gpu->multiprocessors) {
        TRY(LAUNCH(run, GROUP_BOUNDS, grid, groups, &none, &chunk_blocks, &finished_offsets));
        finished_offsets = groups->offsets;
        grid.blocks = 0;
    }
    grid.blocks += piece_blocks;
    return LAUNCH(run, GROUP_BOUNDS, grid, groups, &piece_blocks, &chunk_blocks, &finished_offsets);
}
