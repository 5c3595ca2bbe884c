#include "runtime/cuda/strategy.h"

#include <string.h>

#include "runtime/backend.h"
#include "runtime/cuda/reducer.h"
#include "runtime/dtype.h"
#include "runtime/error.h"
#include "runtime/nearest.h"

static const struct strategy *const strategies[] = {
    &vector_strategy, &small_strategy,  &tile_strategy,   &private_strategy, &marked_strategy,
    &winner_strategy, &atomic_strategy, &staged_strategy, &ranked_strategy,  &grouped_strategy,
};

_Static_assert(sizeof strategies / sizeof strategies[0] == STRATEGY_COUNT, "count them all");

const char *refuse_unless_indexed_scatter(const struct problem *problem) {
    if (problem->direction != DIRECTION_SCATTER)
        return "it only scatters";
    if (problem->has_groups)
        return "it reads an index, not groups";
    if (problem_is_fused(problem))
        return "it takes no fused operands, and does not convert";
    return problem->entry.size == 0 ? "there are no entries" : NULL;
}

const char *refuse_unless_free_order(const struct problem *problem) {
    if (problem->deterministic)
        return "its order is not the deterministic one";
    if (dtype_kind_of(problem->dtype) == KIND_COMPLEX)
        return "it has no atomics for complex numbers";
    if (problem->reduce == STREW_CUSTOM)
        return "it has no atomics for a custom reduction";
    return refuse_unless_indexed_scatter(problem);
}

const char *refuse_unless_narrow_assign(const struct problem *problem) {
    const char *reason = refuse_unless_indexed_scatter(problem);
    if (reason)
        return reason;
    if (problem->reduce != STREW_ASSIGN)
        return "it only assigns";
    bool fits = problem_groups_dtype(entry_count(problem), destination_count(problem)) == STREW_I32;
    return fits ? NULL : "its table counts in 32 bits";
}

void choice_prepare(struct choice choice, const struct problem *problem, const struct gpu *gpu,
                    const struct settings *settings, struct schedule *schedule) {
    *schedule = (struct schedule){
        .strategy = choice.strategy,
        .forces_wide = settings->wide_offsets,
        .may_cooperate = settings->cooperative_launch,
        .forces_threads = choice.block_threads != 0,
        .threads = choice.block_threads ? choice.block_threads : 128,
    };
    choice.strategy->prepare(problem, gpu, schedule);
}

void choice_describe(struct choice choice, struct text *text) {
    text_append(text, "%s", choice.strategy->name);
    if (choice.block_threads)
        text_append(text, " with block_threads=%u", choice.block_threads);
}

const struct strategy *strategy_named(const char *name) {
    for (int i = 0; i < STRATEGY_COUNT; i++)
        if (strcmp(name, strategies[i]->name) == 0)
            return strategies[i];
    return NULL;
}

strew_status cuda_strategy_check(const char *name) {
    if (!name[0] || strategy_named(name))
        return STREW_OK;
    error_set("strategy \"%s\" is unknown; leave it empty, or use one of:", name);
    struct nearest nearest = {.word = name};
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        nearest_matches(&nearest, strategies[i]->name);
        error_set("%s %s", strew_last_error(), strategies[i]->name);
    }
    return FAIL(STREW_ERROR_SETTING, "%s%s", strew_last_error(), nearest_hint(&nearest));
}

static const char *refusal_of(const struct strategy *strategy, const struct problem *problem,
                              const struct gpu *gpu, const struct settings *settings,
                              int64_t scratch_limit) {
    const char *refusal = strategy->refusal(problem, gpu);
    if (refusal || scratch_limit == 0)
        return refusal;
    struct schedule schedule;
    choice_prepare((struct choice){strategy, (unsigned)settings->block_threads}, problem, gpu,
                   settings, &schedule);
    return schedule.workspace_size > (size_t)scratch_limit ? "it needs more than scratch_limit"
                                                           : NULL;
}

static void insert(struct ranking *ranking, int count, struct candidate candidate) {
    struct candidate *at = ranking->candidates + count;
    for (; at > ranking->candidates && !candidate.refusal &&
           (at[-1].refusal || at[-1].estimate > candidate.estimate);
         at--)
        *at = at[-1];
    *at = candidate;
    ranking->serving += !candidate.refusal;
}

strew_status strategies_rank(const struct problem *problem, const struct gpu *gpu,
                             const struct settings *settings, int64_t scratch_limit,
                             struct ranking *ranking) {
    TRY(cuda_strategy_check(settings->strategy));
    TRY(reducer_check(problem));
    /* Only broadcast inputs get so far. Beyond it, grids and workspace sizes would overflow. */
    if (entry_count(problem) > INT64_C(1) << 35 ||
        entry_count(problem) * problem->slice.size > INT64_C(1) << 38)
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "a GPU call takes at most 2^35 index entries and 2^38 elements; split it");
    if (problem_has_one_way(problem)) {
        bool is_map = problem->direction == DIRECTION_MAP;
        *ranking = (struct ranking){{{.strategy = is_map ? &map_strategy : &resolve_strategy}}, 1};
        return STREW_OK;
    }
    /* Building groups, and a plain copy or fill, have one strategy each. */
    bool is_forced =
        settings->strategy[0] && problem->direction != DIRECTION_GROUP && problem->entry.size > 0;

    ranking->serving = 0;
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        struct candidate candidate = {.strategy = strategies[i]};
        bool is_excluded = is_forced && strcmp(settings->strategy, strategies[i]->name) != 0;
        candidate.refusal = is_excluded
                                ? "the settings force another"
                                : refusal_of(strategies[i], problem, gpu, settings, scratch_limit);
        if (is_forced && !is_excluded && candidate.refusal)
            return FAIL(STREW_ERROR_UNSUPPORTED,
                        "the forced strategy, %s, does not serve this call: %s", settings->strategy,
                        candidate.refusal);
        if (!candidate.refusal)
            candidate.estimate = strategies[i]->estimate(problem, gpu);
        insert(ranking, i, candidate);
    }
    if (ranking->serving == 0)
        return FAIL(STREW_ERROR_MEMORY,
                    "no strategy fits the %lld bytes that scratch_limit leaves; raise it",
                    (long long)scratch_limit);
    return STREW_OK;
}

struct choice ranking_choice(const struct ranking *ranking, int place,
                             const struct settings *settings) {
    return (struct choice){ranking->candidates[place].strategy, (unsigned)settings->block_threads};
}

void ranking_explain(const struct ranking *ranking, struct text *text) {
    if (!ranking->candidates[1].strategy)
        return;
    text_append(text, "candidates:\n");
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        const struct candidate *candidate = &ranking->candidates[i];
        if (candidate->refusal)
            text_append(text, "  %-8s no: %s\n", candidate->strategy->name, candidate->refusal);
        else
            text_append(text, "  %-8s about %.0f us\n", candidate->strategy->name,
                        candidate->estimate);
    }
}
