#include "python/core/xla_plans.h"

#include <stdlib.h>
#include <string.h>

/* A process that goes through more shapes than this plans afresh. */
enum { MOST_PLANS = 4096, NO_BUFFER = -1 };

#define OPERAND(name, field)                                                                       \
    { name, offsetof(strew_buffers, field) }

static const struct {
    const char *name;
    size_t offset;
} operands[] = {
    OPERAND("out", out),
    OPERAND("data", data),
    OPERAND("index", index),
    OPERAND("updates", updates),
    OPERAND("offsets", offsets),
    OPERAND("source-index", source_index),
    OPERAND("weights", weights),
    OPERAND("grad-out", grad_out),
    OPERAND("grad-data", grad_data),
    OPERAND("grad-updates", grad_updates),
    OPERAND("grad-weights", grad_weights),
};

struct xla_plan {
    struct xla_plan *next;
    strew_plan *operation; /* or else a formula */
    strew_formula_plan *formula;
    size_t name_count, buffer_count;
    int buffers[STREW_FORMULA_MAX_NAMES]; /* by the position of a name, or in `operands` */
    strew_scalar numbers[STREW_FORMULA_MAX_NAMES];
    size_t length;
    char text[];
};

bool xla_is_formula(const char *line) {
    return strncmp(line, "formula ", strlen("formula ")) == 0;
}

static int position_among(const char *words, const char *name) {
    for (int position = 0; *words; position++) {
        size_t length = strcspn(words, " ");
        if (length == strlen(name) && strncmp(words, name, length) == 0)
            return position;
        words += length + (words[length] == ' ');
    }
    return NO_BUFFER;
}

static strew_status plan_operation(struct xla_plan *plan, strew_runtime *runtime, const char *line,
                                   const char *names, const char *label) {
    strew_call *parsed = NULL;
    strew_status status = strew_call_parse(line, &parsed, NULL);
    if (status != STREW_OK)
        return status;
    plan->name_count = sizeof operands / sizeof *operands;
    for (size_t i = 0; i < plan->name_count; i++)
        plan->buffers[i] = position_among(names, operands[i].name);
    strew_options options = *parsed->options;
    options.label = label;
    parsed->options = &options;
    status = strew_plan_create(runtime, parsed, &plan->operation);
    free(parsed);
    return status;
}

static strew_status plan_formula(struct xla_plan *plan, strew_runtime *runtime, const char *line,
                                 const char *names, const char *label) {
    strew_formula_call *call = NULL;
    strew_status status = strew_formula_call_parse(line, &call);
    if (status != STREW_OK)
        return status;
    for (const char *name; (name = strew_formula_name(call->formula, plan->name_count, NULL));
         plan->name_count++) {
        plan->buffers[plan->name_count] = position_among(names, name);
        for (const strew_binding *binding = call->bindings; binding->name; binding++)
            if (strcmp(binding->name, name) == 0)
                plan->numbers[plan->name_count] = binding->number;
    }
    strew_formula_options options = *call->options;
    options.label = label;
    status =
        strew_formula_plan_create(runtime, call->formula, call->bindings, &options, &plan->formula);
    strew_formula_call_destroy(call);
    return status;
}

/* It cuts `rest` into its lines. */
static strew_status plan_text(struct xla_plan *plan, strew_runtime *runtime, char *rest) {
    const char *line = strsep(&rest, "\n"), *names = rest ? strsep(&rest, "\n") : "";
    for (const char *at = names; *at; at++)
        plan->buffer_count += at == names || *at == ' ';
    return (xla_is_formula(line) ? plan_formula : plan_operation)(plan, runtime, line, names,
                                                                  rest && *rest ? rest : NULL);
}

static strew_status plan_create(strew_runtime *runtime, struct xla_text text,
                                struct xla_plan **plan) {
    char *lines = strndup(text.bytes, text.length);
    struct xla_plan *made = lines ? calloc(1, sizeof *made + text.length) : NULL;
    strew_status status = made ? plan_text(made, runtime, lines) : STREW_OK;
    free(lines);
    if (!made || status != STREW_OK) {
        free(made);
        return status;
    }
    made->length = text.length;
    memcpy(made->text, text.bytes, text.length);
    *plan = made;
    return STREW_OK;
}

static struct xla_plan **bucket_of(struct xla_plans *plans, struct xla_text text) {
    size_t hash = 0;
    for (size_t i = 0; i < text.length; i++)
        hash = hash * 31 + (unsigned char)text.bytes[i];
    return &plans->buckets[hash % (sizeof plans->buckets / sizeof *plans->buckets)];
}

strew_status xla_plans_find(struct xla_plans *plans, strew_runtime *runtime, struct xla_text text,
                            const struct xla_plan **plan) {
    struct xla_plan **bucket = bucket_of(plans, text), *made = NULL;
    for (*plan = *bucket; *plan; *plan = (*plan)->next)
        if ((*plan)->length == text.length && memcmp((*plan)->text, text.bytes, text.length) == 0)
            return STREW_OK;
    if (plans->count == MOST_PLANS)
        xla_plans_clear(plans);
    strew_status status = plan_create(runtime, text, &made);
    if (made) {
        made->next = *bucket;
        *plan = *bucket = made;
        plans->count++;
    }
    return status;
}

void xla_plans_clear(struct xla_plans *plans) {
    for (size_t i = 0; i < sizeof plans->buckets / sizeof *plans->buckets; i++)
        for (struct xla_plan *plan; (plan = plans->buckets[i]); free(plan)) {
            plans->buckets[i] = plan->next;
            strew_plan_destroy(plan->operation);
            strew_formula_plan_destroy(plan->formula);
        }
    plans->count = 0;
}

size_t xla_plan_buffer_count(const struct xla_plan *plan) {
    return plan->buffer_count;
}

size_t xla_plan_workspace_size(const struct xla_plan *plan) {
    return plan->formula ? strew_formula_plan_workspace_size(plan->formula)
                         : strew_plan_workspace_size(plan->operation);
}

strew_status xla_plan_run(const struct xla_plan *plan, strew_stream *stream, void *const *addresses,
                          void *workspace) {
    size_t workspace_size = workspace ? xla_plan_workspace_size(plan) : 0;
    if (plan->operation) {
        strew_buffers buffers =
            STREW_BUFFERS(.workspace = workspace, .workspace_size = workspace_size);
        for (size_t i = 0; i < plan->name_count; i++)
            if (plan->buffers[i] != NO_BUFFER)
                memcpy((char *)&buffers + operands[i].offset, &addresses[plan->buffers[i]],
                       sizeof *addresses);
        return strew_plan_run(plan->operation, stream, &buffers);
    }
    strew_argument arguments[STREW_FORMULA_MAX_NAMES];
    for (size_t i = 0; i < plan->name_count; i++)
        arguments[i] = plan->buffers[i] == NO_BUFFER
                           ? (strew_argument){.number = plan->numbers[i]}
                           : (strew_argument){.data = addresses[plan->buffers[i]],
                                              .tables = &addresses[plan->buffers[i]]};
    return strew_formula_plan_run(plan->formula, stream, arguments, workspace, workspace_size);
}
