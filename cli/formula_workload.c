#include "cli/formula_workload.h"

#include "cli/compare.h"
#include "cli/layout.h"
#include "cli/workload.h"

/* The values are drawn for an ordinary call that has the same range. */
static enum outcome fill_index(const struct bound *bound, const struct device_tensor *tensor,
                               strew_index_role role, int64_t count,
                               const struct distribution *distribution, uint64_t seed) {
    strew_options options = STREW_OPTIONS(.index.base = bound->options.index.base);
    strew_tensor table = {.dtype = STREW_U8, .rank = 1, .shape = &count};
    strew_call call = {STREW_GATHER, &table, &table, &tensor->tensor, NULL, &options};
    if (role == STREW_INDEX_OFFSETS) {
        call = (strew_call){STREW_SCATTER, &table, NULL, NULL, &table, &options};
        options.offsets = &tensor->tensor;
    }
    if (role == STREW_INDEX_SOURCE)
        distribution = distribution_keeping(NULL, &options);
    struct random_index index = {.seed = seed};
    enum outcome outcome = random_index_create(&call, distribution, &index);
    if (outcome == DONE)
        outcome = device_copy(bound->device, tensor->lowest, index.span, tensor->bytes);
    random_index_release(&index);
    return outcome;
}

static enum outcome fill_binding(const struct bound *bound, const strew_formula_call *call,
                                 size_t at, const struct distribution *distribution) {
    strew_index_role role = STREW_INDEX_NONE;
    int64_t count = 0;
    TRY_STREW(strew_formula_call_range(call, call->bindings[at].name, &role, &count));
    if (role != STREW_INDEX_NONE)
        return fill_index(bound, bound->memory[at], role, count, distribution, at);
    for (size_t i = 0; i < bound->counts[at]; i++)
        TRY(fill_randomly(bound->device, &bound->memory[at][i], STREW_SUM,
                          at + i * STREW_FORMULA_MAX_NAMES));
    return DONE;
}

static enum outcome fill_all(const struct bound *bound, const strew_formula_call *call,
                             const struct distribution *distribution) {
    for (size_t at = 0; call->bindings[at].name; at++)
        if (bound->counts[at] && fill_binding(bound, call, at, distribution) != DONE)
            return FAIL("%s: %s", call->bindings[at].name, message_get());
    return DONE;
}

enum outcome formula_workload_create(const struct device *device, const strew_formula_call *call,
                                     const struct distribution *distribution, struct bound *bound) {
    TRY(bound_create(device, call, bound));
    TRY(fill_all(bound, call, distribution));
    if (bound->options.index.bounds == STREW_BOUNDS_ERROR)
        bound->options.index.bounds = STREW_BOUNDS_WRAP;
    for (size_t at = 0; call->bindings[at].name; at++) {
        if (call->destinations[at] < 0)
            continue;
        TRY_STREW(strew_groups_create(device->stream, bound->tensors[at], call->destinations[at],
                                      &bound->options.index, &bound->groups[at]));
        bound->bindings[at] = (strew_binding){call->bindings[at].name, .groups = bound->groups[at]};
    }
    return outcome_of(strew_stream_sync(device->stream));
}

enum outcome formula_workload_run_afresh(const struct bound *bound, const strew_formula_call *call,
                                         const struct distribution *distribution) {
    TRY(fill_all(bound, call, distribution));
    return bound_run(bound);
}

enum outcome formula_workload_compare(const struct bound *bound, const struct bound *on_cpu) {
    for (size_t at = 0; bound->bindings[at].name; at++) {
        const char *name = bound->bindings[at].name;
        for (size_t i = 0; i < bound->counts[at]; i++)
            if (formula_uses(bound->formula, name) & STREW_NAME_WRITTEN)
                TRY(compare_output(bound->device, name, &bound->memory[at][i],
                                   &on_cpu->memory[at][i], on_cpu->device));
    }
    return DONE;
}

int64_t formula_bytes(const strew_formula_call *call) {
    int64_t bytes = 0;
    for (const strew_binding *binding = call->bindings; binding->name; binding++) {
        unsigned uses = formula_uses(call->formula, binding->name);
        int64_t times = uses & STREW_NAME_INPUT && uses & STREW_NAME_WRITTEN ? 2 : 1;
        for (size_t i = 0; binding->tensor && (i == 0 || i < binding->table_count); i++)
            bytes += times * layout_stored_bytes(&binding->tensor[i]);
    }
    return bytes;
}
