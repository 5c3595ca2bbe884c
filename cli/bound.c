#include "cli/bound.h"

#include <stdlib.h>
#include <string.h>

static enum outcome allocate(struct bound *bound, size_t at) {
    strew_binding *binding = &bound->bindings[at];
    size_t count = binding->table_count ? binding->table_count : 1;
    bound->memory[at] = calloc(count, sizeof **bound->memory);
    bound->tensors[at] = calloc(count, sizeof **bound->tensors);
    if (!bound->memory[at] || !bound->tensors[at])
        return FAIL_NO_MEMORY();
    bound->counts[at] = count;
    for (size_t i = 0; i < count; i++) {
        TRY(device_tensor_create(bound->device, &binding->tensor[i], &bound->memory[at][i]));
        bound->tensors[at][i] = bound->memory[at][i].tensor;
    }
    binding->tensor = bound->tensors[at];
    return DONE;
}

enum outcome bound_create(const struct device *device, const strew_formula_call *call,
                          struct bound *bound) {
    *bound = (struct bound){device, call->formula, .options = *call->options};
    for (size_t at = 0; call->bindings[at].name; at++) {
        bound->bindings[at] = call->bindings[at];
        if (call->bindings[at].tensor)
            TRY(allocate(bound, at));
    }
    return DONE;
}

void bound_destroy(struct bound *bound) {
    for (size_t at = 0; bound->bindings[at].name; at++) {
        strew_groups_destroy(bound->groups[at]);
        for (size_t i = 0; i < bound->counts[at]; i++)
            device_tensor_destroy(bound->device, &bound->memory[at][i]);
        free(bound->memory[at]);
        free(bound->tensors[at]);
    }
    *bound = (struct bound){0};
}

strew_status bound_queue(strew_stream *stream, const void *bound) {
    const struct bound *self = bound;
    return strew_formula_run(stream, self->formula, self->bindings, &self->options);
}

enum outcome bound_run(const struct bound *bound) {
    TRY_STREW(bound_queue(bound->device->stream, bound));
    return outcome_of(strew_stream_sync(bound->device->stream));
}

unsigned formula_uses(const strew_formula *formula, const char *name) {
    unsigned uses = 0;
    const char *known = NULL;
    for (size_t i = 0; (known = strew_formula_name(formula, i, &uses)); i++)
        if (strcmp(known, name) == 0)
            return uses;
    return 0;
}
