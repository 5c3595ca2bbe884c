#include "api/deploy/kernels.h"

#include "api/call/routing.h"
#include "api/formula/plan.h"
#include "api/lower/passes.h"

/* Takes the outcome of making the passes, and releases them. */
static strew_status add_passes(struct catalog *catalog, strew_status status, struct passes *passes,
                               catalog_add_fn *add) {
    for (int i = 0; i < passes->count && status == STREW_OK; i++)
        status = passes->list[i].program ? catalog_add_program(catalog, passes->list[i].program,
                                                               add == catalog_add_serving)
                                         : add(catalog, passes->list[i].problem);
    passes_release(passes);
    return status;
}

static strew_status add_checked(struct catalog *catalog, struct checked_call *call,
                                catalog_add_fn *add) {
    struct passes passes;
    call->options.deterministic |= catalog->settings->deterministic;
    return add_passes(catalog, passes_make(call, catalog->device->backend, &passes), &passes, add);
}

/* A line does not say whether its groups have a block size, so both kinds are built. */
static strew_status add_sorting(struct catalog *catalog, const strew_tensor *index,
                                int64_t destinations, const strew_index_rules *rules,
                                catalog_add_fn *add) {
    struct checked_call build;
    TRY(call_check_groups(index, destinations, rules, &build));
    TRY(add_checked(catalog, &build, add));
    TRY(call_add_routing(&build, 1, 0));
    return add_checked(catalog, &build, add);
}

/* Sorting the index, then scattering with groups that have a shape and no memory. */
static strew_status add_with_groups(struct catalog *catalog, const strew_tensor *index,
                                    struct checked_call *call, catalog_add_fn *add) {
    TRY(add_sorting(catalog, index, call_places(call), &call->options.index, add));
    struct groups_shape groups = {call->views[OPERAND_INDEX].shape, call_places(call),
                                  STREW_DTYPE_NONE};
    groups.dtype = problem_groups_dtype(shape_size(&groups.index), groups.destinations);
    call->views[OPERAND_INDEX] = (struct view){.dtype = groups.dtype, .shape = groups.index};
    call->options.index = (strew_index_rules){0};
    call->options.groups = (const strew_groups *)&groups;
    strew_status status = add_checked(catalog, call, add);
    call->options.groups = NULL;
    return status;
}

strew_status catalog_add_call(struct catalog *catalog, const strew_call *call, unsigned flags,
                              catalog_add_fn *add) {
    struct checked_call checked;
    TRY(call_check(call, &checked));
    return flags & STREW_CALL_GROUPS ? add_with_groups(catalog, call->index, &checked, add)
                                     : add_checked(catalog, &checked, add);
}

strew_status catalog_add_formula(struct catalog *catalog, const strew_formula_call *call,
                                 catalog_add_fn *add) {
    struct checked_formula *checked = NULL;
    TRY(checked_formula_create(call, &checked));
    strew_index_rules rules = checked->task.options.index;
    struct passes passes;
    strew_status status = add_passes(
        catalog, formula_passes_make(checked, catalog->device, catalog->settings, &passes), &passes,
        add);
    checked_formula_destroy(checked);
    for (size_t at = 0; call->bindings[at].name && status == STREW_OK; at++)
        if (call_destinations(call, at) >= 0)
            status = add_sorting(catalog, call->bindings[at].tensor, call_destinations(call, at),
                                 &rules, add);
    return status;
}
