/* A formula's bindings and options, checked. */
#ifndef STREW_API_FORMULA_CALL_H
#define STREW_API_FORMULA_CALL_H

#include "api/call/check.h"
#include "api/formula/formula.h"
#include "runtime/formula/check/check.h"
#include "strew/formula_text.h"

/* What a run needs of a name. */
struct parameter {
    char name[NAME_SIZE];
    struct view *views; /* of the tensor, or of each table */
    int view_count;
    int anchor; /* the first of those that has elements, from which the others are addressed; or -1
                 */
};

/* It points into itself, and keeps nothing of the caller's but the formula in its task. */
struct checked_formula {
    struct formula_task task;
    int count;
    struct parameter parameters[MOST_NAMES];
    struct bound bound[MOST_NAMES];
    const char *other_names[MOST_NAMES + 1];
};

/* The first binding of that name, or the one that ends the list. */
size_t binding_position(const strew_binding *bindings, const char *name);

static inline int64_t call_destinations(const strew_formula_call *call, size_t binding) {
    return call->destinations ? call->destinations[binding] : -1;
}

strew_status formula_options_read(const strew_formula_options *given,
                                  strew_formula_options *options);

/* Each binding by itself; formula_check does the rest. */
strew_status checked_formula_create(const strew_formula_call *call,
                                    struct checked_formula **checked);
void checked_formula_destroy(struct checked_formula *checked);

/* All that needs no device and no address. */
strew_status formula_call_check(const strew_formula_call *call);

/* Puts "formula: " ahead of the message of a failure. */
strew_status formula_call_fail(strew_status status);

#endif
