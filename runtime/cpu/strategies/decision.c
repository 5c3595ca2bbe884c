#include "runtime/cpu/strategies/decision.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/cpu/partition/spill.h"
#include "runtime/cpu/reduce/tally.h"
#include "runtime/problem/backend.h"
#include "runtime/spelling/nearest.h"

/* In order of preference. */
static const struct cpu_way ways[CPU_WAY_COUNT] = {
    {"ordered", &cpu_gather, true}, {"gather", &cpu_gather, false},
    {"hashed", &cpu_hashed, false}, {"tile", &cpu_tile, false},
    {"private", &cpu_tile, true},   {"direct", &cpu_direct, false},
    {"striped", &cpu_direct, true}, {"grouped", &cpu_grouped, false},
};

static void start_run(struct job *job) {
    if (job->problem->place.size == 0) {
        job->met_bad_index = true; /* any value may be: the search for the lowest will tell */
        return;
    }
    job_start_out(job);
    tallies_start(job);
}

/* These leave nothing to choose or to force. */
static const struct cpu_strategy cpu_start = {{"out gets its data or its fill"}, .run = start_run};
static const struct cpu_way starting = {"start", &cpu_start, false},
                            resolving = {"resolve", &cpu_resolve, false},
                            mapping = {"map", &cpu_map, false};

const char *obstacle_to_index_order(const struct problem *problem, const struct recipe *recipe) {
    if (problem->direction != DIRECTION_SCATTER)
        return "it only scatters";
    if (problem_is_grouped(problem))
        return "it needs an index, not groups or offsets";
    if (problem->reduce == STREW_CUSTOM)
        return "it takes no custom reduction";
    if (problem->deterministic && !problem->unique && problem->entry.size > RUN_LENGTH)
        return "it cannot keep the deterministic order beyond 64 entries";
    if (recipe->is_fed && recipe->width > STAGE_BYTES / recipe->arithmetic.size)
        return "with this load or store it takes rows of up to 8 KB";
    return problem_has_tallies(problem) && recipe->lines.size > 1
               ? "it keeps an arg or a count for only one line"
               : NULL;
}

const char *obstacle_to_out(const struct problem *problem, const struct recipe *recipe) {
    if (recipe->reducer && (recipe->arithmetic.size != recipe->element_size ||
                            recipe->reducer->divide || problem->type.arg))
        return "out cannot hold this reduction's partial results";
    return obstacle_to_index_order(problem, recipe);
}

static struct verdict judge(struct decision *decision, const struct problem *problem,
                            const struct cpu_way *way) {
    decision->recipe.shares_lines = way->shares_lines;
    return way->strategy->judge(problem, &decision->recipe);
}

/* Returns whether it stays within the scratch limit. */
static bool take(struct decision *decision, const struct problem *problem,
                 const struct allowance *allowance, const struct cpu_way *way) {
    const struct cpu_strategy *strategy = way->strategy;
    struct recipe *recipe = &decision->recipe;
    int64_t size = strategy->workspace ? strategy->workspace(problem, recipe) : 0;
    recipe->spill_bytes =
        strategy->spills && decision->may_spill ? spill_bytes(problem, recipe) : 0;
    workspace_add(&size, recipe->workers, recipe->spill_bytes);
    /* A workspace arrives aligned to less than a cache line. */
    if (size > 0)
        workspace_add(&size, 1, CACHE_LINE);
    decision->way = way;
    decision->workspace_size = size;
    return allowance->scratch_limit == 0 || size <= allowance->scratch_limit;
}

/* Most scratch is per worker, so fewer may fit where all do not. */
static bool squeeze(struct decision *decision, const struct problem *problem,
                    const struct allowance *allowance, const struct cpu_way *way) {
    struct recipe *recipe = &decision->recipe;
    recipe->workers = recipe_workers_for_entries(recipe, recipe->entries);
    while (!take(decision, problem, allowance, way)) {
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

/* Finds none for an empty name. */
static strew_status way_find(const char *name, const struct cpu_way **way) {
    struct nearest nearest = {.word = name};
    *way = NULL;
    for (int i = 0; i < CPU_WAY_COUNT && *name; i++)
        if (nearest_matches(&nearest, ways[i].name))
            *way = &ways[i];
    if (*way || !*name)
        return STREW_OK;
    error_set("cpu_strategy = %s is unknown; clear it, or use one of:", name);
    for (int i = 0; i < CPU_WAY_COUNT; i++)
        error_set("%s %s", strew_last_error(), ways[i].name);
    return FAIL(STREW_ERROR_SETTING, "%s%s", strew_last_error(), nearest_hint(&nearest));
}

strew_status cpu_strategy_check(const char *name) {
    const struct cpu_way *way;
    return way_find(name, &way);
}

static strew_status force(struct decision *decision, const struct problem *problem,
                          const struct allowance *allowance, const struct cpu_way *way) {
    struct verdict verdict = judge(decision, problem, way);
    if (verdict.fit == CANNOT)
        return FAIL(
            STREW_ERROR_UNSUPPORTED,
            "cpu_strategy = %s cannot run this call: %s; clear the setting to have one chosen",
            way->name, verdict.reason);
    decision->reason = "the cpu_strategy setting asks for it";
    return squeeze(decision, problem, allowance, way)
               ? STREW_OK
               : scratch_refuse(allowance, decision->workspace_size);
}

static strew_status choose(struct decision *decision, const struct problem *problem,
                           const struct allowance *allowance) {
    decision->recipe.workers = recipe_workers_for_entries(&decision->recipe, problem->entry.size);
    for (int i = 0; i < CPU_WAY_COUNT; i++) {
        struct verdict verdict = judge(decision, problem, &ways[i]);
        decision->reason = verdict.reason;
        if (verdict.fit == SUITS && take(decision, problem, allowance, &ways[i]))
            return STREW_OK;
        decision->objections[i] =
            verdict.fit == SUITS ? "it needs more than scratch_limit" : verdict.reason;
    }
    /* Then any that fits, from the end of the table, where those that serve most problems are. */
    int64_t needed = INT64_MAX;
    decision->reason = "faster ways need more scratch memory than scratch_limit allows";
    for (int i = CPU_WAY_COUNT - 1; i >= 0; i--) {
        if (judge(decision, problem, &ways[i]).fit == CANNOT)
            continue;
        if (squeeze(decision, problem, allowance, &ways[i]))
            return STREW_OK;
        needed = least(needed, decision->workspace_size);
    }
    return scratch_refuse(allowance, needed);
}

strew_status decision_make(const struct problem *problem, const struct allowance *allowance,
                           struct decision *decision) {
    if (problem->reduce == STREW_CUSTOM && !problem->custom.combine)
        return FAIL(STREW_ERROR_UNSUPPORTED, "the reducer has no combine function, which the CPU "
                                             "needs; give one from C, or use a GPU");
    const struct cpu_way *forced = NULL;
    TRY(way_find(allowance->strategy, &forced));
    recipe_init(&decision->recipe, problem, allowance);
    memset(decision->objections, 0, sizeof decision->objections);
    bool only_starts = problem->direction == DIRECTION_SCATTER &&
                       (problem->entry.size == 0 || problem->place.size == 0);
    if (only_starts || problem_has_one_way(problem)) {
        decision->reason = only_starts ? "no update can reach a cell" : "there is one way";
        take(decision, problem, allowance,
             only_starts                           ? &starting
             : problem->direction == DIRECTION_MAP ? &mapping
                                                   : &resolving);
        return STREW_OK;
    }
    /* Where a spill has no room, a plain serial sum is better than none. */
    for (decision->may_spill = true;; decision->may_spill = false) {
        strew_status status = forced ? force(decision, problem, allowance, forced)
                                     : choose(decision, problem, allowance);
        if (status != STREW_ERROR_MEMORY || !decision->may_spill)
            return status;
    }
}

void decision_explain(const struct decision *decision, struct text *text) {
    text_append(text, "why: %s\n", decision->reason);
    for (int i = 0; i < CPU_WAY_COUNT; i++)
        if (decision->objections[i] && &ways[i] != decision->way)
            text_append(text, "  not %s: %s\n", ways[i].name, decision->objections[i]);
    text_append(text, "how: %s\n", decision->way->strategy->summaries[decision->way->shares_lines]);
}
