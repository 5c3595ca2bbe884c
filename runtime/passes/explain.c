/* Describing passes to people. */
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/passes/steps.h"

/* The least that a formula's pass must read and write. */
static int64_t bytes_moved(const struct pass *pass) {
    const struct problem *problem = pass->problem;
    if (pass->program) {
        const struct program *program = pass->program;
        return program->bytes + program->entries * (int64_t)strew_dtype_size(program->order.dtype);
    }
    int64_t entries = problem->entry.size, places = problem->place.size,
            element = (int64_t)strew_dtype_size(problem->type.out);
    int64_t index = entries * (int64_t)strew_dtype_size(problem->type.index);
    if (problem->direction == DIRECTION_GROUP)
        return index + (2 * entries + (problem->only_sorts ? 0 : places)) *
                           (int64_t)strew_dtype_size(problem_groups_dtype(entries, places));
    if (problem->direction == DIRECTION_RESOLVE)
        return entries * element;
    int64_t rows =
        problem->start == START_IN_PLACE ? 2 * (entries < places ? entries : places) : places;
    return index +
           problem->slice.size *
               (entries * (int64_t)strew_dtype_size(problem->type.updates) + rows * element);
}

static void explain_purpose(const struct pass *pass, int number, const char *const *names,
                            struct text *text) {
    uint64_t touched = 0;
    for (int i = 0; i < (pass->program ? pass->program->word_count : OPERAND_COUNT); i++) {
        struct spot spot = pass->program ? pass->words[i].spot : pass->operands[i];
        touched |= (uint64_t)(spot.home > IN_SCRATCH) << spot.name;
    }
    text_append(text, "pass %d %s", number, pass->purpose);
    for (const char *separator = ", with "; touched; touched &= touched - 1, separator = ", ")
        text_append(text, "%s%s", separator, names[__builtin_ctzll(touched)]);
    text_append(text, "\nmoves: %" PRId64 " bytes\n", bytes_moved(pass));
}

static void explain_dims(const char *name, const struct dim_set *set, struct text *text) {
    text_append(text, " %s [", name);
    for (int i = 0; i < set->rank; i++)
        text_append(text, "%s%" PRId64, i ? ", " : "", set->dims[i].extent);
    text_append(text, "]");
}

static void explain_problem(const struct problem *problem, struct text *text) {
    text_append(text, "problem:");
    explain_dims("batch", &problem->batch, text);
    explain_dims("entry", &problem->entry, text);
    explain_dims("slice", &problem->slice, text);
    explain_dims("place", &problem->place, text);
}

static void explain_domain(const struct program *program, struct text *text) {
    static const char *const reductions[] = {"", ", reducing rows", ", reducing groups",
                                             ", reducing a long axis"};
    for (int axis = 0; axis < program->rank; axis++)
        text_append(text, "%s%" PRId64, axis ? ", " : "domain: [", program->extent[axis]);
    text_append(text, "]%s", reductions[program->reduces]);
}

strew_status steps_explain(const struct passes *passes, const struct settings *settings,
                           const char *const *names, bool with_source, char **text) {
    struct text lines = {0};
    strew_status status = STREW_OK;
    if (passes->count == 0)
        text_append(&lines, "There is nothing to do: no element moves.\n");
    if (passes->scratch_size > 0)
        text_append(&lines, "temporary arrays: %zu bytes\n", passes->scratch_size);
    for (int i = 0; i < passes->count && status == STREW_OK; i++) {
        const struct pass *pass = &passes->list[i];
        const struct backend *backend = pass->step->device->backend;
        if (pass->purpose)
            explain_purpose(pass, i + 1, names, &lines);
        if (pass->program)
            explain_domain(pass->program, &lines);
        else
            explain_problem(pass->problem, &lines);
        text_append(&lines, "\nstrategy: %s\nworkspace: %zu bytes\n", pass->step->strategy,
                    pass->step->workspace_size);
        status = (pass->program ? backend->program_explain
                                : backend->step_explain)(pass->step, settings, with_source, &lines);
    }
    if (status == STREW_OK)
        return text_finish(&lines, text);
    free(lines.chars);
    return status;
}
