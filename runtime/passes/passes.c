#include "runtime/passes/passes.h"

#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/problem/backend.h"

strew_status passes_add(struct passes *passes, bool is_problem, struct pass **pass) {
    struct pass *list = realloc(passes->list, (size_t)(passes->count + 1) * sizeof *list);
    if (!list)
        return FAIL_NO_MEMORY();
    passes->list = list;
    struct problem *problem = is_problem ? malloc(sizeof *problem) : NULL;
    if (is_problem && !problem)
        return FAIL_NO_MEMORY();
    *pass = &list[passes->count++];
    **pass = (struct pass){.problem = problem};
    return STREW_OK;
}

void passes_drop_last(struct passes *passes) {
    struct pass *pass = &passes->list[--passes->count];
    if (pass->step) {
        const struct backend *backend = pass->step->device->backend;
        (pass->program ? backend->program_destroy : backend->step_destroy)(pass->step);
    }
    if (pass->program) {
        free(pass->program->terms);
        free(pass->program->steps);
    }
    free(pass->program);
    free(pass->words);
    free(pass->problem);
}

void passes_release(struct passes *passes) {
    while (passes->count > 0)
        passes_drop_last(passes);
    free(passes->list);
}
