#include "runtime/cuda/strategies/ranking.h"

#include <string.h>

#include "runtime/base/dtype.h"
#include "runtime/base/error.h"
#include "runtime/cuda/schedule/reducer.h"
#include "runtime/problem/backend.h"
#include "runtime/spelling/nearest.h"

static const struct way ways[] = {
    {"vector", &flat_strategy, false, EITHER},    {"small", &small_strategy, false, EITHER},
    {"tile", &tile_strategy, false, EITHER},      {"private", &tile_strategy, true, EITHER},
    {"marked", &winner_strategy, false, EITHER},  {"winner", &winner_strategy, true, EITHER},
    {"atomic", &atomic_strategy, false, EITHER},  {"staged", &atomic_strategy, true, WITHOUT_ARG},
    {"ranked", &atomic_strategy, true, WITH_ARG}, {"grouped", &grouped_strategy, true, EITHER},
};

static const struct way resolving = {"resolve", &resolve_strategy, false, EITHER},
                        mapping = {"map", &map_strategy, false, EITHER};

_Static_assert(sizeof ways / sizeof *ways == WAY_COUNT, "count them all");

const char *refuse_unless_indexed_scatter(const struct problem *problem) {
    if (problem->direction != DIRECTION_SCATTER)
        return "it only scatters";
    if (problem_is_grouped(problem))
        return "it reads an index, not groups or offsets";
    return problem->entry.size == 0 ? "there are no entries" : NULL;
}

const char *refuse_unless_free_order(const struct problem *problem) {
    if (problem->deterministic)
        return "its order is not the deterministic one";
    if (problem->reduce == STREW_ASSIGN)
        return "it does not assign";
    if (dtype_kind_of(problem->type.out) == KIND_COMPLEX)
        return "it has no atomics for complex numbers";
    if (problem->reduce == STREW_CUSTOM)
        return "it has no atomics for a custom reduction";
    if (problem->type.arg && (accumulator_bytes(problem) > 4 || needs_wide_offsets(problem, 1)))
        return "a value and its arg must each fit in 32 bits";
    return refuse_unless_indexed_scatter(problem);
}

void choice_prepare(struct choice choice, const struct problem *problem, const struct gpu *gpu,
                    const struct settings *settings, struct schedule *schedule) {
    *schedule = (struct schedule){
        .way = choice.way,
        .in_scratch = choice.way->in_scratch,
        .forces_wide = settings->wide_offsets,
        .may_cooperate = settings->cooperative_launch,
        .forces_threads = choice.block_threads != 0,
        .threads = choice.block_threads ? choice.block_threads : 128,
        .units.lanes = 1,
    };
    choice.way->strategy->prepare(
        &(struct task){problem, gpu, traffic_of(problem), schedule->in_scratch}, schedule);
}

void choice_describe(struct choice choice, struct text *text) {
    text_append(text, "%s", choice.way->name);
    if (choice.block_threads)
        text_append(text, " with block_threads=%u", choice.block_threads);
}

const struct way *way_named(const char *name) {
    for (int i = 0; i < WAY_COUNT; i++)
        if (strcmp(name, ways[i].name) == 0)
            return &ways[i];
    return NULL;
}

strew_status cuda_strategy_check(const char *name) {
    if (!name[0] || way_named(name))
        return STREW_OK;
    error_set("strategy \"%s\" is unknown; leave it empty, or use one of:", name);
    struct nearest nearest = {.word = name};
    for (int i = 0; i < WAY_COUNT; i++) {
        nearest_matches(&nearest, ways[i].name);
        error_set("%s %s", strew_last_error(), ways[i].name);
    }
    return FAIL(STREW_ERROR_SETTING, "%s%s", strew_last_error(), nearest_hint(&nearest));
}

static struct bid bid_of(const struct way *way, struct task task, const struct settings *settings,
                         int64_t scratch_limit) {
    REFUSE_IF(way->serves == WITHOUT_ARG && task.problem->type.arg,
              "it gives no arg; ranked is its form that does");
    REFUSE_IF(way->serves == WITH_ARG && !task.problem->type.arg,
              "it only serves calls with an arg; staged is its form for the others");
    task.in_scratch = way->in_scratch;
    struct bid bid = way->strategy->bid(&task);
    if (bid.refusal || scratch_limit == 0)
        return bid;
    struct schedule schedule;
    choice_prepare((struct choice){way, (unsigned)settings->block_threads}, task.problem, task.gpu,
                   settings, &schedule);
    REFUSE_IF(schedule.workspace_size > (size_t)scratch_limit, "it needs more than scratch_limit");
    return bid;
}

static void insert(struct ranking *ranking, int count, struct candidate candidate) {
    struct candidate *at = ranking->candidates + count;
    for (; at > ranking->candidates && !candidate.bid.refusal &&
           (at[-1].bid.refusal || at[-1].bid.time > candidate.bid.time);
         at--)
        *at = at[-1];
    *at = candidate;
    ranking->serving += !candidate.bid.refusal;
}

strew_status strategies_rank(const struct problem *problem, const struct gpu *gpu,
                             const struct settings *settings, int64_t scratch_limit,
                             struct ranking *ranking) {
    TRY(cuda_strategy_check(settings->strategy));
    TRY(reducer_check(problem));
    /* Larger calls would overflow grids and workspace sizes. Only broadcast inputs reach that. */
    if (entry_count(problem) > INT64_C(1) << 35 ||
        entry_count(problem) * problem->slice.size > INT64_C(1) << 38)
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "a GPU call takes at most 2^35 index entries and 2^38 elements; split it");
    if (problem_has_one_way(problem)) {
        *ranking = (struct ranking){
            {{.way = problem->direction == DIRECTION_MAP ? &mapping : &resolving}}, 1};
        return STREW_OK;
    }
    /* Building groups, and a plain copy or fill, have one strategy each. */
    bool has_choice = problem->direction != DIRECTION_GROUP && problem->entry.size > 0;
    const struct way *forced =
        has_choice && settings->strategy[0] ? way_named(settings->strategy) : NULL;
    struct task task = {problem, gpu, traffic_of(problem), false};
    ranking->serving = 0;
    for (const struct way *way = ways; way < ways + WAY_COUNT; way++) {
        struct bid bid = {.refusal = "the settings force another"};
        if (!forced || way == forced)
            bid = bid_of(way, task, settings, scratch_limit);
        if (way == forced && bid.refusal)
            return FAIL(STREW_ERROR_UNSUPPORTED,
                        "the forced strategy, %s, does not serve this call: %s", way->name,
                        bid.refusal);
        insert(ranking, (int)(way - ways), (struct candidate){way, bid});
    }
    if (ranking->serving == 0)
        return FAIL(STREW_ERROR_MEMORY,
                    "no strategy fits the %lld bytes that scratch_limit leaves; raise it",
                    (long long)scratch_limit);
    return STREW_OK;
}

struct choice ranking_choice(const struct ranking *ranking, int place,
                             const struct settings *settings) {
    return (struct choice){ranking->candidates[place].way, (unsigned)settings->block_threads};
}

void ranking_explain(const struct ranking *ranking, struct text *text) {
    if (!ranking->candidates[1].way)
        return;
    text_append(text, "candidates:\n");
    for (int i = 0; i < WAY_COUNT; i++) {
        const struct candidate *candidate = &ranking->candidates[i];
        if (candidate->bid.refusal)
            text_append(text, "  %-8s no: %s\n", candidate->way->name, candidate->bid.refusal);
        else
            text_append(text, "  %-8s about %.0f us\n", candidate->way->name, candidate->bid.time);
    }
}
