/* Which names take part, and the three steps: import, chain, print. */
#include "runtime/formula/derive/derive.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/formula/derive/chain.h"
#include "runtime/formula/derive/import.h"
#include "runtime/formula/derive/print.h"

#define REFUSE_TO_DERIVE(...) FAIL(STREW_ERROR_ARGUMENT, __VA_ARGS__)

struct derivation {
    struct expressions all;
    int first[MOST_NAMES], last[MOST_NAMES]; /* the value of each name */
    uint64_t inputs, outputs;
    int derivatives[MOST_EXPRESSIONS];
    bool is_input[MOST_EXPRESSIONS];
    struct result results[MOST_NAMES];
    int result_count;
};

static strew_status choose_ends(struct derivation *derivation, const strew_derivative *wanted) {
    const struct expressions *all = &derivation->all;
    const struct syntax *syntax = all->task->syntax;
    uint64_t real_at_first = 0, real_at_last = 0;
    for (int name = 0; name < syntax->name_count; name++) {
        enum bound_kind kind = all->task->bound[name].kind;
        unsigned uses = syntax->uses[name];
        uint64_t bit = UINT64_C(1) << name;
        real_at_first |= all->at[derivation->first[name]].is_real ? bit : 0;
        real_at_last |=
            uses & STREW_NAME_WRITTEN && all->at[derivation->last[name]].is_real ? bit : 0;
        if (!wanted->inputs && uses & STREW_NAME_INPUT && kind != BOUND_NUMBER)
            derivation->inputs |= real_at_first & bit;
        if (!wanted->outputs && (kind != UNBOUND || uses & STREW_NAME_UNREAD))
            derivation->outputs |= real_at_last & bit;
    }
    TRY(choose_names(syntax, wanted->inputs, real_at_first, "bound to floats",
                     &derivation->inputs));
    TRY(choose_names(syntax, wanted->outputs, real_at_last, "assigned floats",
                     &derivation->outputs));
    return derivation->inputs && derivation->outputs
               ? STREW_OK
               : REFUSE_TO_DERIVE("it needs an %s of floats",
                                  derivation->inputs ? "output" : "input");
}

static strew_status name_derivatives(struct derivation *derivation, const char *prefix) {
    const struct syntax *syntax = derivation->all.task->syntax;
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (!*prefix || prefix[strspn(prefix, letters)] || (*prefix >= '0' && *prefix <= '9'))
        return REFUSE_TO_DERIVE("no name can start with the prefix \"%.64s\"", prefix);
    for (uint64_t rest = derivation->inputs | derivation->outputs; rest; rest &= rest - 1) {
        const char *own = syntax->names[__builtin_ctzll(rest)];
        char *derived = derivation->all.names[DERIVED_NAMES + __builtin_ctzll(rest)];
        if (snprintf(derived, NAME_SIZE, "%s%s", prefix, own) >= NAME_SIZE)
            return REFUSE_TO_DERIVE("%.64s%s has over %d characters", prefix, own, NAME_SIZE - 1);
        for (int name = 0; name < syntax->name_count; name++)
            if (strcmp(syntax->names[name], derived) == 0)
                return REFUSE_TO_DERIVE(
                    "the text has the name \"%s\" already; choose another prefix", derived);
    }
    return STREW_OK;
}

/* What the caller binds for the derivative of a name's value. */
static int seed(struct expressions *all, int name, int value) {
    int given = name_of(all, DERIVED_NAMES + name, outline_of(all, value));
    return all->at[value].has_length ? leading_rows(all, given, value) : given;
}

static void add_result(struct derivation *derivation, int name, int value) {
    struct expressions *all = &derivation->all;
    const struct bound *bound = &all->task->bound[name];
    bool has_f64 = false;
    for (int number = 1; number < all->count; number++)
        has_f64 |= all->at[number].width == IN_F64;
    derivation->results[derivation->result_count++] = (struct result){
        DERIVED_NAMES + name, widened(all, derivation->derivatives[value], value, ALL_AXES),
        bound->kind == BOUND_TENSOR && bound->storage.dtype == (has_f64 ? STREW_F64 : STREW_F32)};
}

static void chain(struct derivation *derivation, bool is_forward) {
    struct expressions *all = &derivation->all;
    const int *given = is_forward ? derivation->first : derivation->last,
              *sought = is_forward ? derivation->last : derivation->first;
    uint64_t seeds = is_forward ? derivation->inputs : derivation->outputs,
             results = is_forward ? derivation->outputs : derivation->inputs;
    int count = all->count, *derivatives = derivation->derivatives;
    for (int name = 0; name < MOST_NAMES; name++) {
        if (seeds >> name & 1)
            derivatives[given[name]] =
                plus(all, derivatives[given[name]], seed(all, name, given[name]));
        if (derivation->inputs >> name & 1)
            derivation->is_input[derivation->first[name]] = true;
    }
    if (is_forward)
        chain_forward(all, count, derivatives);
    else
        chain_in_reverse(all, count, derivation->is_input, derivatives);
    for (int name = 0; name < MOST_NAMES; name++)
        if (results >> name & 1)
            add_result(derivation, name, sought[name]);
}

static strew_status derive(struct derivation *derivation, const strew_derivative *wanted,
                           char **text) {
    struct expressions *all = &derivation->all;
    TRY(all->status);
    TRY(choose_ends(derivation, wanted));
    TRY(name_derivatives(derivation, wanted->prefix    ? wanted->prefix
                                     : wanted->forward ? "tangent_"
                                                       : "grad_"));
    chain(derivation, wanted->forward);
    TRY(all->status);
    /* The caller may bind the formula's outputs, and the derivative must not write them. */
    uint64_t reserved = derivation->outputs;
    for (int name = 0; name < all->task->syntax->name_count; name++)
        reserved |= all->task->syntax->uses[name] & STREW_NAME_UNREAD ? UINT64_C(1) << name : 0;
    return print_results(all, derivation->results, derivation->result_count, reserved, text);
}

strew_status formula_derive(const struct formula_task *task, const strew_derivative *wanted,
                            char **text) {
    struct derivation *derivation = calloc(1, sizeof *derivation);
    if (!derivation)
        return FAIL_NO_MEMORY();
    strew_status status =
        import_formula(task, &derivation->all, derivation->first, derivation->last);
    if (status == STREW_OK && (status = derive(derivation, wanted, text)) != STREW_OK)
        error_set("formula: no derivative: %s", strew_last_error());
    free(derivation);
    return status;
}
