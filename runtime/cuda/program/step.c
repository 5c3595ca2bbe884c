#include "runtime/cuda/program/step.h"

#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/cuda/driver/kernels.h"
#include "runtime/cuda/program/generate.h"
#include "runtime/cuda/queue/queue.h"
#include "runtime/cuda/schedule/launch.h"

_Static_assert(sizeof(struct program_argument) + MOST_WORDS * sizeof(int64_t) <= 4096,
               "a kernel's parameters have 4 KB");

struct cuda_program {
    struct step base;
    struct program program; /* a shallow copy */
    struct kernel_spec specs[2];
    CUfunction functions[2];
    struct program_argument argument; /* of the first launch, but for addresses */
    bool is_fallback;
    size_t totals_bytes;
    uint64_t slots; /* for runs; 0 if no group can need them */
};

static void divide_domain(const struct program *program, struct program_argument *argument) {
    enum { PACKS_FOR_EACH = 4, ADDED_IN_TURN = 8, MANY_ITEMS = 1 << 21 };
    uint64_t packs = divide_up((uint64_t)program->extent[program->rank - 1],
                               (uint64_t)program_pack(program)),
             line_items = 1;
    for (int axis = 1; axis < program->rank; axis++) {
        struct axis_argument divisor = {.extent = axis < program->rank - 1
                                                      ? (uint64_t)program->extent[axis]
                                                  : program->reduces == REDUCES_ROWS ? 1
                                                                                     : packs};
        prepare_division(&divisor, program->is_wide);
        argument->multipliers[axis - 1] = divisor.multiplier;
        argument->shifts[axis - 1] = (unsigned char)divisor.shift;
        line_items *= divisor.extent;
    }
    uint64_t lines = program->rank > 1 ? (uint64_t)program->extent[0] : packs;
    argument->items = lines * line_items;
    argument->slot_items = program->reduces == REDUCES_GROUPS ? line_items : argument->items;
    argument->share = 1;
    if (program_has_groups(program)) {
        argument->parts = (unsigned)divide_up(argument->slot_items, WARP);
        argument->share = (unsigned)divide_up(argument->slot_items, argument->parts);
        argument->share_multiplier = (unsigned)divide_up(1 << 16, argument->share);
        argument->slots_are_inner = program->has_inner_entries;
        argument->teams = WARP / argument->share;
        argument->items = (program->reduces == REDUCES_GROUPS ? lines : 1) * argument->parts;
    } else if (program->reduces == REDUCES_ROWS) {
        argument->share =
            (unsigned)least(UINT64_C(1) << bits_for(divide_up(packs, PACKS_FOR_EACH)), WARP);
    } else if (!program->reduces && program->rank > 1 && program_adds(program) &&
               argument->items >= MANY_ITEMS) {
        argument->share = ADDED_IN_TURN;
        argument->items = divide_up(lines, ADDED_IN_TURN) * line_items;
    }
}

static size_t carve_runs(const struct cuda_program *step, void *workspace,
                         struct program_argument *argument) {
    struct carver carver = {workspace, 0};
    argument->longest = carve(&carver, step->slots > 0, sizeof *argument->longest);
    argument->runs = carve(&carver, step->slots, sizeof *argument->runs);
    argument->partials = carve(&carver, step->slots * argument->slot_items, step->totals_bytes);
    return carver.size;
}

static void release_sources(struct cuda_program *step) {
    for (size_t i = 0; i < sizeof step->specs / sizeof *step->specs; i++)
        free((char *)step->specs[i].formula);
}

static strew_status adopt(struct device *device, struct program chosen,
                          const struct settings *settings, struct cuda_program *step) {
    const struct program *program = &step->program;
    release_sources(step);
    *step = (struct cuda_program){.program = chosen, .argument.rules = chosen.rules};
    step->totals_bytes = program_totals_bytes(program);
    step->slots = program->entries > RUN ? 2 * divide_up((uint64_t)program->entries, RUN) : 0;
    divide_domain(program, &step->argument);
    step->base = (struct step){device, "fused", carve_runs(step, NULL, &step->argument),
                               program->lanes > 1 ? WIDEST_PACK : 1};
    for (int i = 0; i < program_kernel_count(program); i++)
        TRY(program_spec(program, i, &step->specs[i]));
    return kernels_get(cuda_device_of(device), settings, step->specs, program_kernel_count(program),
                       step->functions);
}

strew_status cuda_program_create(struct device *device, const struct program *program,
                                 struct terms terms, struct step **step) {
    struct cuda_program *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    strew_status status = adopt(device, *program, terms.settings, made);
    if (kernels_are_out_of_reach(cuda_device_of(device), terms.settings, status)) {
        status = adopt(device, program_made_general(*program), terms.settings, made);
        made->is_fallback = true;
    }
    if (status == STREW_OK)
        *step = &made->base;
    else
        cuda_program_destroy(&made->base);
    return status;
}

void cuda_program_destroy(struct step *step) {
    release_sources((struct cuda_program *)step);
    free(step);
}

strew_status cuda_program_explain(const struct step *base, const struct settings *settings,
                                  bool with_source, struct text *text) {
    (void)settings;
    const struct cuda_program *step = (const struct cuda_program *)base;
    if (step->is_fallback)
        text_append(text, "fallback: the best kernel is not cached, and cannot be compiled\n");
    for (int i = 0; i < program_kernel_count(&step->program); i++)
        text_append(text, "kernel: %s %s\n", step->specs[i].name, step->specs[i].defines);
    text_append(text, "%s", with_source ? step->specs->formula : "");
    return STREW_OK;
}

static struct grid grid_for(const struct program *program,
                            const struct program_argument *argument) {
    uint64_t threads = program_has_groups(program)
                           ? divide_up(argument->items, argument->teams) * WARP
                           : argument->items * (program->reduces ? argument->share : 1);
    return (struct grid){.blocks = divide_up(threads, FORMULA_THREADS), .threads = FORMULA_THREADS};
}

/* Only the device knows whether a group is long. If none is, these launches end at once. */
static strew_status enqueue_long_groups(const struct cuda_program *step, const struct run *run,
                                        struct program_argument *argument, const int64_t *words) {
    argument->items = step->slots * argument->parts;
    struct grid grid = grid_for(&step->program, argument);
    uint64_t resident = (uint64_t)run->gpu->multiprocessors *
                        program_resident_threads(&step->program) / FORMULA_THREADS;
    /* An odd number, or the same few warps would meet every 64th slot, which is where a level has
     * its nodes. */
    grid.blocks = least(grid.blocks, resident - 1 + resident % 2);
    for (argument->level = 0; INT64_C(1) << RUN_BITS * argument->level < step->program.entries;
         argument->level++)
        TRY(LAUNCH(run, 1, grid, argument, (void *)words));
    return STREW_OK;
}

static strew_status enqueue(const struct cuda_program *step, struct cuda_queue *queue,
                            const int64_t *words, void *workspace) {
    enum { FEW_ROUNDS = 4 };
    struct program_argument argument = step->argument;
    struct run run; /* too large to clear for every call */
    void *no_scratch = NULL;
    TRY(cuda_queue_reserve(queue, 0, &no_scratch));
    run.gpu = &cuda_device_of(step->base.device)->gpu;
    run.queue = queue;
    run.functions = step->functions;
    argument.call = queue->base.call;
    argument.claim = queue->faults->claim;
    argument.report = queue->faults->report;
    if (step->slots) {
        carve_runs(step, workspace, &argument);
        TRY(run_zero(&run, argument.longest, sizeof *argument.longest));
    }
    struct grid grid = grid_for(&step->program, &argument);
    if (step->program.length.dtype && !step->program.reduces)
        grid.blocks = least(grid.blocks, FEW_ROUNDS * run_resident_blocks(&run, grid.threads));
    TRY(LAUNCH(&run, 0, grid, &argument, (void *)words));
    return step->slots ? enqueue_long_groups(step, &run, &argument, words) : STREW_OK;
}

strew_status cuda_program_run(const struct step *step, struct queue *queue, const int64_t *words,
                              void *workspace) {
    struct context_scope scope;
    struct cuda_stream *stream = &((struct cuda_queue *)queue)->stream;
    TRY(cuda_stream_enter(stream, &scope));
    return cuda_stream_leave(
        stream, &scope,
        enqueue((const struct cuda_program *)step, (struct cuda_queue *)queue, words, workspace));
}
