/* A direct call of a formula finds its plan in the stream's table, and runs it. */
#include <stdlib.h>
#include <xxhash.h>

#include "api/formula/plan.h"
#include "api/run/labelled.h"

struct direct_call {
    strew_stream *stream;
    strew_formula_call call;
    strew_formula_options options;
    const strew_binding *bindings[MOST_NAMES]; /* by position; NULL if the name has none */
};

/* A key that has no room for one more tensor goes on from its hash. */
static void key_make_room(struct plan_key *key) {
    if (key->length + 4 * (size_t)STREW_MAX_RANK < sizeof key->words / sizeof *key->words)
        return;
    XXH128_hash_t hash = XXH3_128bits(key->words, key->length * sizeof *key->words);
    key->length = 1;
    key_add(key, hash.high64);
    key_add(key, hash.low64);
}

static bool key_add_binding(struct plan_key *key, const strew_binding *binding, bool is_shaping) {
    key_make_room(key);
    key_add(key, binding ? 1 | !binding->tensor << 1 | !binding->groups << 2 |
                               (uint64_t)binding->number.kind << 3
                         : 0);
    if (!binding)
        return true;
    key_add(key, binding->tensor ? binding->table_count : is_shaping ? binding->number.integer : 0);
    if (binding->groups)
        key_add_groups(key, &binding->groups->shape);
    for (size_t i = 0; binding->tensor && (i == 0 || i < binding->table_count); i++) {
        key_make_room(key);
        if (binding->table_count > STREW_FORMULA_MAX_TABLES ||
            !key_add_tensor(key, &binding->tensor[i]))
            return false;
    }
    return true;
}

static bool key_build(struct plan_key *key, const struct direct_call *direct, size_t room) {
    const strew_formula *formula = direct->call.formula;
    const strew_formula_options *options = &direct->options;
    uint64_t shaping = formula->shaping;
    key->length = 0;
    key_add(key,
            ~direct->stream->runtime->generation); /* the key of an operation has it as it is */
    key_add(key, room);
    key_add(key, formula->serial << 3 | options->deterministic << 2 | options->unique << 1 |
                     options->sorted);
    key_add(key, shaping);
    key_add_rules(key, &options->index);
    for (int name = 0; name < formula->syntax.name_count; name++)
        if (!key_add_binding(key, direct->bindings[name], shaping >> name & 1))
            return false;
    return true;
}

static void destroy_plan(void *plan) {
    strew_formula_plan_destroy(plan);
}

static strew_status find_plan(const struct direct_call *direct, size_t room,
                              const strew_formula_plan **plan) {
    struct plan_key key;
    *plan = key_build(&key, direct, room) ? plan_table_find(&direct->stream->plans, &key) : NULL;
    if (*plan)
        return STREW_OK;
    strew_formula_plan *made = NULL;
    TRY(formula_plan_create(direct->stream->runtime, &direct->call, room, &made));
    ((strew_formula *)direct->call.formula)->shaping |= made->passes.shaping;
    key_build(&key, direct, room);
    *plan = made;
    return plan_table_add(&direct->stream->plans, &key, made, destroy_plan);
}

strew_status formula_plan_run_bound(const strew_formula_plan *plan, strew_stream *stream,
                                    const strew_binding *const *bindings,
                                    const strew_formula_options *options) {
    strew_argument arguments[MOST_NAMES];
    size_t table_count = 0;
    for (int name = 0; name < plan->call->count; name++)
        table_count +=
            plan->call->bound[name].kind == BOUND_TABLES ? bindings[name]->table_count : 0;
    void **tables = table_count ? malloc(table_count * sizeof *tables) : NULL, **next = tables;
    if (table_count && !tables)
        return FAIL_NO_MEMORY();
    for (int name = 0; name < plan->call->count; name++) {
        const strew_binding *binding = bindings[name];
        if (binding)
            arguments[name] = (strew_argument){binding->tensor ? binding->tensor->data : NULL, next,
                                               binding->groups, binding->number};
        for (size_t i = 0; binding && binding->tensor && next && i < binding->table_count; i++)
            *next++ = binding->tensor[i].data;
    }
    strew_status status = strew_formula_plan_run(plan, stream, arguments, options->workspace,
                                                 options->workspace_size);
    free(tables);
    return status;
}

static strew_status find_and_run(struct direct_call *direct) {
    const strew_formula *formula = direct->call.formula;
    const strew_binding *bindings = direct->call.bindings;
    for (int name = 0; name < formula->syntax.name_count; name++) {
        const strew_binding *binding =
            &bindings[binding_position(bindings, formula->syntax.names[name])];
        direct->bindings[name] = binding->name ? binding : NULL;
        if (binding->name && binding[1 + binding_position(binding + 1, binding->name)].name)
            return formula_call_check(&direct->call);
    }
    const strew_formula_plan *plan = NULL;
    TRY(find_plan(direct, ANY_ROOM, &plan));
    if (direct->options.workspace && direct->options.workspace_size < plan->passes.workspace_size)
        TRY(find_plan(direct, direct->options.workspace_size, &plan));
    return formula_plan_run_bound(plan, direct->stream, direct->bindings, &direct->options);
}

strew_status strew_formula_run(strew_stream *stream, const strew_formula *formula,
                               const strew_binding *bindings,
                               const strew_formula_options *options) {
    REQUIRE(stream);
    REQUIRE(formula);
    REQUIRE(bindings);
    struct direct_call direct; /* too large to clear for every call */
    direct.stream = stream;
    direct.call = (strew_formula_call){formula, bindings, options, NULL};
    TRY(formula_call_fail(formula_options_read(options, &direct.options)));
    struct labelled span = labelled_begin(stream, direct.options.label);
    return labelled_end(span, find_and_run(&direct));
}
