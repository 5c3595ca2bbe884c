#include <inttypes.h>
#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/cpu/device.h"
#include "runtime/cpu/job/pages.h"
#include "runtime/cpu/partition/index.h"
#include "runtime/cpu/partition/offsets.h"
#include "runtime/cpu/strategies/decision.h"
#include "runtime/cpu/threads/float_mode.h"
#include "runtime/cpu/threads/pool.h"

struct cpu_step {
    struct step base;
    struct decision decision;
    bool prepares_pages;
};

/* The most threads that any phase of a run uses. */
static int recipe_peak_workers(const struct recipe *recipe) {
    int64_t start_bytes = product_capped(recipe->cells.size, recipe->cell_bytes);
    return (int)most(recipe->workers, recipe_workers_for_bytes(recipe, start_bytes));
}

strew_status cpu_step_create(struct device *device, const struct problem *problem,
                             struct terms terms, struct step **step) {
    const struct cpu_device *cpu = (const struct cpu_device *)device;
    const struct settings *settings = terms.settings;
    struct allowance allowance = {cpu->loops, cpu_threads(settings), terms.scratch_limit,
                                  settings->cpu_strategy, settings->cpu_always_split};
    struct cpu_step *created = malloc(sizeof *created);
    if (!created)
        return FAIL_NO_MEMORY();
    strew_status status = decision_make(problem, &allowance, &created->decision);
    if (status != STREW_OK) {
        free(created);
        return status;
    }
    created->base = (struct step){
        .device = device,
        .strategy = created->decision.way->name,
        .workspace_size = (size_t)created->decision.workspace_size,
        .alignment = 1, /* the loops ask no more of an address than its elements do */
    };
    created->prepares_pages =
        settings->cpu_huge_pages &&
        pages_written(problem, &created->decision.recipe) / HUGE_PAGE_BYTES >= 2;
    /* Starting a thread allocates, which a run must not. */
    if (cpu->pool)
        pool_reserve(cpu->pool, recipe_peak_workers(&created->decision.recipe));
    *step = &created->base;
    return STREW_OK;
}

void cpu_step_destroy(struct step *step) {
    free(step);
}

strew_status cpu_step_explain(const struct step *step, const struct settings *settings,
                              bool with_source, struct text *text) {
    (void)settings, (void)with_source;
    const struct decision *decision = &((const struct cpu_step *)step)->decision;
    const struct recipe *recipe = &decision->recipe;
    decision_explain(decision, text);
    text_append(text, "threads: %d of %d\n", recipe_peak_workers(recipe), recipe->threads);
    text_append(text,
                "loops: %s, width %" PRId64 ", lines %" PRId64 " (%" PRId64 " side by side)\n",
                recipe->loops->name, recipe->width, recipe->lines.size, recipe->lanes);
    return STREW_OK;
}

static bool job_find_bad(const struct job *job, struct bad_index *bad) {
    const struct problem *problem = job->problem;
    const struct buffers *buffers = job->buffers;
    if (job->met_bad_index && !problem->has_groups &&
        (problem->type.offsets ? offsets_find_bad(problem, buffers->offsets, bad)
                               : index_find_bad(problem, buffers->index, bad)))
        return true;
    if (job->bad_source == INT64_MAX)
        return false;
    *bad = source_describe(problem, buffers->source_index, job->bad_source);
    return true;
}

static void queue_note_bad_index(struct cpu_queue *queue, const struct job *job) {
    struct bad_index bad;
    if (!job_find_bad(job, &bad))
        return;
    bad.operand = job->problem->site ? job->problem->site : bad.operand;
    cpu_queue_note_bad(queue, bad);
}

static strew_status run_recipe(const struct step *step, const struct recipe *recipe,
                               struct queue *queue, const struct problem *problem,
                               const struct buffers *buffers) {
    const struct decision *decision = &((const struct cpu_step *)step)->decision;
    struct job job = {.recipe = recipe,
                      .problem = problem,
                      .buffers = buffers,
                      .team = ((const struct cpu_device *)step->device)->team,
                      .workspace = (char *)&job, /* an empty one has an address too */
                      .workers = recipe->workers,
                      .bad_source = INT64_MAX};
    if (problem->entry.size < recipe->entries)
        job.workers =
            (int)least(job.workers, recipe_workers_for_entries(recipe, problem->entry.size));
    if (step->workspace_size > 0) {
        void *workspace = buffers->workspace;
        if (!workspace)
            TRY(cpu_queue_scratch(queue, step->workspace_size, &workspace));
        job.workspace = (char *)workspace + -(uintptr_t)workspace % CACHE_LINE;
        job.spills = recipe->spill_bytes ? job.workspace : NULL;
        job.workspace += recipe->workers * recipe->spill_bytes;
    }
    if (((const struct cpu_step *)step)->prepares_pages)
        pages_prepare(&job, problem->direction == DIRECTION_GATHER && !recipe->shares_lines);
    uint64_t mode = float_mode_enter();
    decision->way->strategy->run(&job);
    float_mode_leave(mode);

    queue_note_bad_index((struct cpu_queue *)queue, &job);
    return STREW_OK;
}

/* Not inlined, which spares every other run the room for a recipe. */
__attribute__((noinline)) static strew_status run_fewer_places(const struct cpu_step *step,
                                                               struct queue *queue,
                                                               const struct problem *problem,
                                                               const struct buffers *buffers) {
    struct recipe recipe = step->decision.recipe;
    recipe_set_places(&recipe, problem);
    return run_recipe(&step->base, &recipe, queue, problem, buffers);
}

strew_status cpu_step_run(const struct step *base, struct queue *queue,
                          const struct problem *problem, const struct buffers *buffers) {
    const struct cpu_step *step = (const struct cpu_step *)base;
    return problem->place.size < step->decision.recipe.places
               ? run_fewer_places(step, queue, problem, buffers)
               : run_recipe(base, &step->decision.recipe, queue, problem, buffers);
}
