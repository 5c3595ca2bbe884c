#include "runtime/cuda/step.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/cuda/driver/kernels.h"
#include "runtime/cuda/queue/queue.h"
#include "runtime/cuda/strategies/ranking.h"
#include "runtime/cuda/tuning/catalog.h"
#include "runtime/cuda/tuning/tuning.h"
#include "runtime/passes/passes.h"

struct cuda_step {
    struct step base;
    struct ranking ranking;
    struct choice tuned; /* no strategy, unless a record applies */
    bool is_fallback;    /* the best choice's kernels could not be had */
    struct schedule schedule;
    CUfunction functions[MAX_KERNELS];
};

static strew_status adopt(struct cuda_device *device, const struct problem *problem,
                          const struct settings *settings, struct choice choice,
                          struct cuda_step *step) {
    struct schedule *schedule = &step->schedule;
    choice_prepare(choice, problem, &device->gpu, settings, schedule);
    TRY(kernels_get(device, settings, schedule->specs, schedule->kernel_count, step->functions));
    for (int i = 0; i < schedule->kernel_count; i++)
        if (schedule->wants_shared >> i & 1)
            TRY(kernels_allow_shared(device, step->functions[i]));
    return STREW_OK;
}

/* Takes the best strategy whose kernels are cached. If none is, the first failure stands. */
static strew_status fall_back(struct cuda_device *device, const struct problem *problem,
                              const struct settings *settings, strew_status failure,
                              struct cuda_step *step) {
    char message[ERROR_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", strew_last_error());
    step->is_fallback = true;
    for (int place = step->tuned.way ? 0 : 1; place < step->ranking.serving; place++) {
        struct choice choice = ranking_choice(&step->ranking, place, settings);
        strew_status status = adopt(device, problem, settings, choice, step);
        if (status == STREW_OK)
            log_line(settings, STREW_LOG_INFO, "using the strategy %s, since %s", choice.way->name,
                     message);
        if (!kernels_are_out_of_reach(device, settings, status))
            return status;
    }
    return FAIL(failure, "%s", message);
}

static strew_status choose(struct cuda_device *device, const struct problem *problem,
                           struct terms terms, struct cuda_step *step) {
    const struct settings *settings = terms.settings;
    TRY(strategies_rank(problem, &device->gpu, settings, terms.scratch_limit, &step->ranking));
    step->tuned = tuning_find(device, problem, settings, &step->ranking);
    step->is_fallback = false;
    struct choice best =
        step->tuned.way ? step->tuned : ranking_choice(&step->ranking, 0, settings);
    strew_status status = adopt(device, problem, settings, best, step);
    if (kernels_are_out_of_reach(device, settings, status))
        return fall_back(device, problem, settings, status, step);
    return status;
}

strew_status cuda_step_create(struct device *device, const struct problem *problem,
                              struct terms terms, struct step **step) {
    struct cuda_step *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    strew_status status = choose(cuda_device_of(device), problem, terms, made);
    if (status != STREW_OK) {
        free(made);
        return status;
    }
    made->base = (struct step){
        .device = device,
        .strategy = made->schedule.way->name,
        .workspace_size = made->schedule.workspace_size,
        .alignment = made->schedule.alignment,
    };
    *step = &made->base;
    return STREW_OK;
}

void cuda_step_destroy(struct step *step) {
    free(step);
}

strew_status cuda_step_explain(const struct step *base, const struct settings *settings,
                               bool with_source, struct text *text) {
    const struct cuda_step *step = (const struct cuda_step *)base;
    const struct schedule *schedule = &step->schedule;
    ranking_explain(&step->ranking, text);
    if (step->tuned.way) {
        text_append(text, "tuned: a record for this card chose ");
        choice_describe(step->tuned, text);
        text_append(text, "\n");
    }
    if (step->is_fallback)
        text_append(text, "fallback: the best choice is not cached, and cannot be compiled\n");
    for (const struct kernel_spec *spec = schedule->specs;
         spec < schedule->specs + schedule->kernel_count; spec++) {
        text_append(text, "kernel: %s %s\n", spec->name, spec->defines);
        if (with_source)
            TRY(jit_source(settings, spec, text));
    }
    return STREW_OK;
}

static strew_status enqueue(const struct cuda_step *step, struct cuda_queue *queue,
                            const struct problem *problem, const struct buffers *buffers) {
    struct cuda_device *device = cuda_device_of(step->base.device);
    bool has_workspace = buffers->workspace && step->base.workspace_size > 0;
    void *scratch = NULL;
    TRY(cuda_queue_reserve(queue, has_workspace ? 0 : step->base.workspace_size, &scratch));
    struct run run; /* too large to clear for every call */
    run.problem = problem;
    run.schedule = &step->schedule;
    run.gpu = &device->gpu;
    run.groups = &buffers->groups;
    run.workspace = has_workspace ? buffers->workspace : scratch;
    run.queue = queue;
    run.functions = step->functions;
    TRY(run_begin(&run, buffers));
    return step->schedule.way->strategy->enqueue(&run);
}

strew_status cuda_step_run(const struct step *step, struct queue *queue,
                           const struct problem *problem, const struct buffers *buffers) {
    struct context_scope scope;
    struct cuda_stream *stream = &((struct cuda_queue *)queue)->stream;
    TRY(cuda_stream_enter(stream, &scope));
    return cuda_stream_leave(
        stream, &scope,
        enqueue((const struct cuda_step *)step, (struct cuda_queue *)queue, problem, buffers));
}

/* Any failure comes again when the step is made, which reports it. */
void cuda_expect_passes(struct device *device, const struct passes *passes,
                        const struct settings *settings) {
    struct catalog catalog = {.device = device, .settings = settings};
    CUfunction unused[MAX_KERNELS];
    strew_status status = settings->cache_only ? STREW_ERROR_NOT_CACHED : STREW_OK;
    for (const struct pass *pass = passes->list;
         pass < passes->list + passes->count && status == STREW_OK; pass++)
        status = pass->program ? catalog_add_program(&catalog, pass->program, false)
                               : catalog_add_chosen(&catalog, pass->problem);
    for (size_t done = 0; done < catalog.count && status == STREW_OK; done += MAX_KERNELS)
        status = kernels_get(cuda_device_of(device), settings, catalog.specs + done,
                             (int)least(catalog.count - done, MAX_KERNELS), unused);
    catalog_release(&catalog);
}
