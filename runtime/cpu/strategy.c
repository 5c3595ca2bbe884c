#include "runtime/cpu/strategy.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/backend.h"
#include "runtime/cpu/spill.h"
#include "runtime/cpu/tally.h"
#include "runtime/error.h"
#include "runtime/nearest.h"

static const struct strategy *const strategies[] = {
#define X(name) &strategy_##name,
    STRATEGIES(X)
#undef X
};

enum { STRATEGY_COUNT = sizeof strategies / sizeof strategies[0] };

static void start_run(struct job *job) {
    if (job->problem->place.size == 0) {
        job->met_bad_index = true; /* any value may be: the search for the lowest will tell */
        return;
    }
    job_start_out(job);
    tallies_start(job);
}

/* Not in the table, because it leaves nothing to choose or to force. */
static const struct strategy strategy_start = {
    .name = "start",
    .summary = "out gets its data or its fill",
    .run = start_run,
};

const char *obstacle_to_index_order(const struct problem *problem) {
    if (problem->direction != DIRECTION_SCATTER)
        return "it only scatters";
    if (problem->has_groups)
        return "it needs an index, not groups";
    if (problem_is_fused(problem))
        return "it takes no offsets, source_index, weights, arg, count or change of type";
    if (problem->reduce == STREW_CUSTOM)
        return "it takes no custom reduction";
    if (problem->deterministic && !problem->unique && problem->entry.size > RUN_LENGTH)
        return "it cannot keep the deterministic order beyond 64 entries";
    return NULL;
}

/* Returns whether it stays within the scratch limit. */
static bool choice_take(struct choice *choice, const struct problem *problem,
                        const struct allowance *allowance, const struct strategy *strategy) {
    struct recipe *recipe = &choice->recipe;
    int64_t size = strategy->workspace ? strategy->workspace(problem, recipe) : 0;
    recipe->spill_bytes = strategy->spills && choice->may_spill ? spill_bytes(problem, recipe) : 0;
    workspace_add(&size, recipe->workers, recipe->spill_bytes);
    /* A workspace arrives aligned to less than a cache line. */
    if (size > 0)
        workspace_add(&size, 1, CACHE_LINE);
    choice->strategy = strategy;
    choice->workspace_size = size;
    return allowance->scratch_limit == 0 || size <= allowance->scratch_limit;
}

/* Most scratch is per worker, so fewer may fit where all do not. */
static bool choice_squeeze(struct choice *choice, const struct problem *problem,
                           const struct allowance *allowance, const struct strategy *strategy) {
    struct recipe *recipe = &choice->recipe;
    recipe->workers = recipe_workers_for_entries(recipe, recipe->entries);
    while (!choice_take(choice, problem, allowance, strategy)) {
        if (recipe->workers == 1)
            return false;
        recipe->workers /= 2;
    }
    return true;
}

static strew_status scratch_refuse(const struct allowance *allowance, int64_t needed) {
    return FAIL(STREW_ERROR_MEMORY,
                "a step needs %" PRId64
                " bytes of scratch memory, but scratch_limit leaves it %" PRId64
                "; raise the limit, or split the call",
                needed, allowance->scratch_limit);
}

static strew_status strategy_find(const char *wanted, const struct strategy **strategy) {
    struct nearest nearest = {.word = wanted};
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        *strategy = strategies[i];
        if (nearest_matches(&nearest, strategies[i]->name))
            return STREW_OK;
    }
#define X(name) " " #name
    return FAIL(STREW_ERROR_SETTING, "cpu_strategy = %s is unknown; clear it, or use one of:%s%s",
                wanted, STRATEGIES(X), nearest_hint(&nearest));
#undef X
}

strew_status cpu_strategy_check(const char *name) {
    const struct strategy *strategy;
    return *name ? strategy_find(name, &strategy) : STREW_OK;
}

static strew_status choice_force(struct choice *choice, const struct problem *problem,
                                 const struct allowance *allowance,
                                 const struct strategy *strategy) {
    const char *obstacle = strategy->obstacle(problem, &choice->recipe);
    if (obstacle)
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "cpu_strategy = %s cannot run this call: %s; clear the setting to have one "
                    "chosen",
                    strategy->name, obstacle);
    choice->reason = "the cpu_strategy setting asks for it";
    if (!choice_squeeze(choice, problem, allowance, strategy))
        return scratch_refuse(allowance, choice->workspace_size);
    return STREW_OK;
}

static bool choice_by_merit(struct choice *choice, const struct problem *problem,
                            const struct allowance *allowance) {
    for (int i = 0; i < STRATEGY_COUNT; i++) {
        if (strategies[i]->obstacle(problem, &choice->recipe))
            continue;
        choice->reason = strategies[i]->merit(problem, &choice->recipe);
        if (choice->reason && choice_take(choice, problem, allowance, strategies[i]))
            return true;
    }
    return false;
}

/* Searches from the end of the table, where the strategies that suit any problem are. */
static strew_status choice_by_fit(struct choice *choice, const struct problem *problem,
                                  const struct allowance *allowance) {
    int64_t needed = INT64_MAX;
    choice->reason = "faster ways need more scratch memory than scratch_limit allows";
    for (int i = STRATEGY_COUNT - 1; i >= 0; i--) {
        if (strategies[i]->obstacle(problem, &choice->recipe))
            continue;
        if (choice_squeeze(choice, problem, allowance, strategies[i]))
            return STREW_OK;
        needed = least(needed, choice->workspace_size);
    }
    return scratch_refuse(allowance, needed);
}

static strew_status choice_make(struct choice *choice, const struct problem *problem,
                                const struct allowance *allowance, const struct strategy *forced) {
    if (forced)
        return choice_force(choice, problem, allowance, forced);
    return choice_by_merit(choice, problem, allowance) ? STREW_OK
                                                       : choice_by_fit(choice, problem, allowance);
}

strew_status strategy_choose(const struct problem *problem, const struct allowance *allowance,
                             struct choice *choice) {
    if (problem->reduce == STREW_CUSTOM && !problem->custom.combine)
        return FAIL(STREW_ERROR_UNSUPPORTED, "the reducer has no combine function, which the CPU "
                                             "needs; give one from C, or use a GPU");
    const struct strategy *forced = NULL;
    if (allowance->strategy[0] != '\0')
        TRY(strategy_find(allowance->strategy, &forced));
    recipe_init(&choice->recipe, problem, allowance);
    if (problem->direction == DIRECTION_SCATTER &&
        (problem->entry.size == 0 || problem->place.size == 0)) {
        choice->reason = "no update can reach a cell";
        choice_take(choice, problem, allowance, &strategy_start);
        return STREW_OK;
    }
    if (problem_has_one_way(problem)) {
        choice->reason = "there is one way";
        choice_take(choice, problem, allowance,
                    problem->direction == DIRECTION_MAP ? &strategy_map : &strategy_resolve);
        return STREW_OK;
    }
    choice->may_spill = true;
    strew_status status = choice_make(choice, problem, allowance, forced);
    if (status != STREW_ERROR_MEMORY)
        return status;
    choice->may_spill = false; /* a plain serial sum is better than none */
    choice->recipe.workers = recipe_workers_for_entries(&choice->recipe, problem->entry.size);
    return choice_make(choice, problem, allowance, forced);
}
