#include "runtime/cuda/partition/routing.h"

/* Of route/many.cu, where a thread reads the sum of each. */
enum { MOST_RANGES = FEW_THREADS };
enum { PHASE_SUM_RANGES, PHASE_FIND_FIRST_SLOTS, PHASE_PLACE };

void routing_prepare(const struct problem *problem, struct schedule *schedule) {
    if (!problem_has_routes(problem))
        return;
    spec_define_key(schedule->keyed.routes_at_once
                        ? schedule_add(schedule, "route/few", problem, TAKES_INDEX | ENTRY_RANK)
                        : schedule_add(schedule, "route/many", problem, 0),
                    schedule);
}

void *routing_lay_out(const struct problem *problem, const struct schedule *schedule,
                      struct carver *carver) {
    bool has_ranges = problem_has_routes(problem) && !schedule->keyed.routes_at_once;
    return carve(carver, has_ranges ? MOST_RANGES : 0, schedule->keyed.key_bytes);
}

static strew_status enqueue_few(struct run *run, struct groups_argument *groups,
                                struct routes_argument *routes) {
    struct walk entries;
    walk_entries(&entries, run->problem, run->units);
    unsigned count = (unsigned)entries.size;
    struct grid grid = {.blocks = most(divide_up(count, FEW_THREADS), 1), .threads = FEW_THREADS};
    return LAUNCH(run, 0, grid, &run->index, entries.axes, &count, groups, routes);
}

static strew_status enqueue_many(struct run *run, struct groups_argument *groups,
                                 struct routes_argument *routes, void *range_slots) {
    uint64_t most_blocks = least(run_resident_blocks(run, FEW_THREADS), MOST_RANGES);
    /* Two rounds of a block cost less than the launch that sums ranges. */
    uint64_t rounds = divide_up(groups->destinations + 1, FEW_THREADS);
    uint64_t range_size = most(divide_up(rounds, most_blocks), 2) * FEW_THREADS;
    unsigned ranges = (unsigned)divide_up(groups->destinations + 1, range_size);
    uint64_t items = most(groups->order_room, routes->blocks * routes->block_size);
    struct grid grid = {.blocks = most(least(divide_up(items, FEW_THREADS), most_blocks), ranges),
                        .threads = FEW_THREADS};
    struct phases_argument phases = {ranges > 1 ? PHASE_SUM_RANGES : PHASE_FIND_FIRST_SLOTS,
                                     PHASE_PLACE};
    return LAUNCH_PHASES(run, grouping_kernel_count(run->problem, run->schedule), grid, &phases,
                         groups, routes, &range_slots, &ranges, &range_size);
}

strew_status routing_enqueue(struct run *run, struct groups_argument *groups, void *scratch) {
    if (!problem_has_routes(run->problem))
        return STREW_OK;
    const struct routing *routing = &run->problem->routing;
    const struct routes *arrays = &run->groups->routes;
    struct routes_argument routes = {
        .inverse = arrays->inverse,
        .offsets = arrays->offsets,
        .order = arrays->order,
        .block_places = arrays->block_places,
        .block_size = (uint64_t)routing->block_size,
        .capacity = (uint64_t)routing->capacity,
        .blocks = (uint64_t)routing->blocks,
    };
    return run->schedule->keyed.routes_at_once ? enqueue_few(run, groups, &routes)
                                               : enqueue_many(run, groups, &routes, scratch);
}
