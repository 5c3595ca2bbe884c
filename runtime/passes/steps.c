#include "runtime/passes/steps.h"

#include "runtime/base/error.h"

strew_status scratch_limit_after(int64_t limit, size_t taken, int64_t *left) {
    if (limit > 0 && taken >= (size_t)limit)
        return FAIL(STREW_ERROR_MEMORY,
                    "this call needs over %zu bytes of scratch memory, but scratch_limit is %lld; "
                    "raise the limit, or split the call",
                    taken, (long long)limit);
    *left = limit ? limit - (int64_t)taken : 0;
    return STREW_OK;
}

/* Steps run one after the other, so they share what follows the arrays that last. */
static void steps_measure(struct passes *passes) {
    passes->workspace_size = passes->scratch_size;
    passes->alignment = 1;
    for (const struct pass *pass = passes->list; pass && pass < passes->list + passes->count;
         pass++) {
        if (passes->scratch_size + pass->step->workspace_size > passes->workspace_size)
            passes->workspace_size = passes->scratch_size + pass->step->workspace_size;
        if (pass->step->alignment > passes->alignment)
            passes->alignment = pass->step->alignment;
    }
}

strew_status steps_create(struct passes *passes, struct device *device, struct terms terms) {
    int64_t limit = terms.scratch_limit;
    if (device->backend->expect_passes && passes->count > 1 &&
        passes->list[passes->count - 1].program)
        device->backend->expect_passes(device, passes, terms.settings);
    for (int i = 0; i < passes->count; i++) {
        struct pass *pass = &passes->list[i];
        if (pass->step)
            continue;
        TRY(scratch_limit_after(limit, passes->scratch_size, &terms.scratch_limit));
        TRY(pass->program
                ? device->backend->program_create(device, pass->program, terms, &pass->step)
                : device->backend->step_create(device, pass->problem, terms, &pass->step));
    }
    steps_measure(passes);
    /* A program has no other way to fall back on. */
    if (passes->workspace_size > 0)
        TRY(scratch_limit_after(limit, passes->workspace_size - 1, &limit));
    counters_add(device->counters, COUNTER_PLANS, 1);
    return STREW_OK;
}

static char *address_at(const struct frame *frame, struct spot spot, char *scratch) {
    char *base = spot.home == NO_HOME      ? NULL
                 : spot.home == IN_SCRATCH ? scratch
                                           : frame->bases[spot.name];
    if (spot.home > IN_TENSOR) {
        const struct groups *groups = frame->bases[spot.name];
        base = spot.home == IN_OFFSETS  ? groups->offsets
               : spot.home == IN_ORDER  ? groups->order
               : spot.home == IN_PLACES ? groups->places
                                        : groups->entry_places;
    }
    return base ? base + spot.offset : NULL;
}

static int64_t word_value(const struct frame *frame, const struct word *word, char *scratch) {
    int name = word->spot.name;
    switch (word->kind) {
    case WORD_FIXED:
        return word->value;
    case WORD_ADDRESS:
        return (intptr_t)address_at(frame, word->spot, scratch);
    case WORD_NUMBER:
        return *(const int64_t *)frame->bases[name];
    default:
        return ((intptr_t)frame->tables[name][word->value] - (intptr_t)frame->bases[name]) /
               word->spot.offset;
    }
}

/* Not inlined, which spares every other run the room for words. */
__attribute__((noinline)) static strew_status run_program(const struct pass *pass,
                                                          struct queue *queue,
                                                          const struct frame *frame, char *scratch,
                                                          void *workspace) {
    int64_t words[MOST_WORDS];
    for (int i = 0; i < pass->program->word_count; i++)
        words[i] = word_value(frame, &pass->words[i], scratch);
    return queue->device->backend->program_run(pass->step, queue, words, workspace);
}

static strew_status run_problem(const struct pass *pass, const struct problem *problem,
                                struct queue *queue, const struct frame *frame, char *scratch,
                                void *workspace) {
    struct buffers buffers;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        buffers.addresses[operand] = address_at(frame, pass->operands[operand], scratch);
    buffers.workspace = workspace;
    buffers.groups = pass->offsets.home == IN_OFFSETS
                         ? *(const struct groups *)frame->bases[pass->offsets.name]
                         : (struct groups){.offsets = address_at(frame, pass->offsets, scratch),
                                           .order = address_at(frame, pass->order, scratch),
                                           .places = address_at(frame, pass->places, scratch),
                                           .workspace = workspace};
    return queue->device->backend->step_run(pass->step, queue, problem, &buffers);
}

static strew_status run_all(const struct passes *passes, struct queue *queue,
                            const struct frame *frame, char *scratch) {
    void *workspace = scratch ? scratch + passes->scratch_size : NULL;
    queue->call++;
    for (int i = 0; i < passes->count; i++) {
        const struct pass *pass = &passes->list[i];
        const struct problem *problem =
            frame->shorter && i + 1 == passes->count ? frame->shorter : pass->problem;
        TRY(pass->program ? run_program(pass, queue, frame, scratch, workspace)
                          : run_problem(pass, problem, queue, frame, scratch, workspace));
    }
    return STREW_OK;
}

static strew_status run_on_hosts_scratch(const struct passes *passes, struct queue *queue,
                                         const struct frame *frame, const struct hooks *hooks) {
    size_t size = passes->workspace_size;
    void *scratch = hooks->acquire(hooks->allocator_user, size, queue->native);
    if (!scratch)
        return FAIL(STREW_ERROR_MEMORY, "the host's allocator has no %zu bytes of scratch", size);
    strew_status status =
        (uintptr_t)scratch % 16
            ? FAIL(STREW_ERROR_ARGUMENT, "the host's allocator must align scratch to 16 bytes")
            : run_all(passes, queue, frame, scratch);
    if (hooks->release)
        hooks->release(hooks->allocator_user, scratch, size, queue->native);
    return status;
}

strew_status steps_run(const struct passes *passes, struct queue *queue, const struct frame *frame,
                       void *workspace, const struct hooks *hooks) {
    if (workspace || passes->workspace_size == 0 || passes->count == 0)
        return run_all(passes, queue, frame, workspace);
    if (hooks->acquire)
        return run_on_hosts_scratch(passes, queue, frame, hooks);
    /* A lone problem finds the queue's scratch on its way, which is quicker. */
    if (passes->count > 1 || passes->list->program || passes->scratch_size > 0)
        TRY(queue->device->backend->queue_scratch(queue, passes->workspace_size, &workspace));
    return run_all(passes, queue, frame, workspace);
}
