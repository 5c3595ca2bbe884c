#include "tests/formula/derivatives/differences.h"

#include <stdio.h>
#include <string.h>

static const double STEP = 1e-6;

/* The float tensors and lists that the text uses in that way. */
struct side {
    int count;
    const struct variable *variables[STREW_FORMULA_MAX_NAMES];
};

static struct side side_of(const strew_formula *formula, const struct state *state, unsigned use) {
    struct side side = {0};
    unsigned uses = 0;
    const char *name = NULL;
    for (size_t i = 0; (name = strew_formula_name(formula, i, &uses)); i++) {
        const struct variable *variable = state_find(state, name);
        if (uses & use && variable && variable->dtype == STREW_F64)
            side.variables[side.count++] = variable;
    }
    return side;
}

static double *values_of(const struct state *state, const char *prefix,
                         const struct variable *like) {
    return state_find(state, arena_print("%s%s", prefix, like->name))->elements;
}

struct deriving {
    const strew_formula *formula;
    const strew_formula_options *options;
    const strew_derivative *wanted; /* or else it batches these: */
    const char *const *names;
    strew_formula *made;
    strew_status status;
};

static strew_status derive(const strew_binding *bindings, void *context) {
    struct deriving *it = context;
    return it->status =
               it->wanted
                   ? strew_formula_derive(it->formula, bindings, it->options, it->wanted, &it->made)
                   : strew_formula_batch(it->formula, bindings, it->options, it->names, &it->made);
}

static void fail(struct examiner *examiner, const strew_formula *derived, const char *reason) {
    if (!examiner->failure)
        examiner->failure =
            arena_print("%s, in\n%s", reason, derived ? strew_formula_text(derived) : "deriving");
}

/* A derivative with its seeds, and what it gave. */
struct outcome {
    const char *prefix;
    strew_formula *formula;
    struct state *before, *after;
};

static struct outcome run_derivative(struct examiner *examiner, const strew_formula *formula,
                                     const struct state *state, int order, bool forward) {
    struct outcome outcome = {arena_print("%s%d_", forward ? "tangent" : "grad", order),
                              .before = state_copy(state)};
    struct deriving deriving = {
        formula, &state->options,
        .wanted = &STREW_DERIVATIVE(.forward = forward, .prefix = outcome.prefix)};
    if (!state_on_device(state, examiner->cpu, derive, &deriving)) {
        if (!strstr(strew_last_error(), "past a limit"))
            fail(examiner, NULL, strew_last_error());
        return outcome;
    }
    struct side both = side_of(formula, state, STREW_NAME_INPUT | STREW_NAME_WRITTEN);
    for (int i = 0; i < both.count; i++)
        state_add_noise(outcome.before,
                        arena_print("%s%s", outcome.prefix, both.variables[i]->name),
                        both.variables[i]->shape, &examiner->rng);
    outcome.formula = deriving.made;
    outcome.after = state_after(outcome.before, examiner->rig, outcome.formula);
    /* An index that no output depends on may be reported by one and not by the other. */
    if (!outcome.after && !strstr(strew_last_error(), "on this stream"))
        fail(examiner, outcome.formula, strew_last_error());
    return outcome;
}

static struct state *moved(const struct state *state, struct side inputs,
                           const struct outcome *tangents, double step) {
    struct state *copy = state_copy(state);
    for (int i = 0; i < inputs.count; i++) {
        double *values = values_of(copy, "", inputs.variables[i]);
        const double *direction =
            values_of(tangents->before, tangents->prefix, inputs.variables[i]);
        for (int64_t at = 0; at < shape_count(inputs.variables[i]->shape); at++)
            values[at] += step * direction[at];
    }
    return copy;
}

/* Returns whether any slope that it compared was not 0. */
static bool compare_slopes(struct examiner *examiner, struct side outputs,
                           struct state *const near[3], const struct outcome *tangents) {
    bool is_telling = false;
    for (int i = 0; i < outputs.count; i++) {
        const struct variable *output = outputs.variables[i];
        const double *low = values_of(near[0], "", output),
                     *middle = values_of(near[1], "", output),
                     *high = values_of(near[2], "", output),
                     *derived = values_of(tangents->after, tangents->prefix, output);
        for (int64_t at = 0; at < shape_count(output->shape); at++) {
            double left = (middle[at] - low[at]) / STEP, right = (high[at] - middle[at]) / STEP,
                   slope = (left + right) / 2;
            bool is_smooth = fabs(left - right) < 1e-3 * (1 + fabs(slope)) &&
                             fabs(middle[at]) + fabs(slope) < 1e3;
            /* An infinite slope on the way, as of sqrt at 0, leaves a NaN that differences cannot
             * see. */
            if (!is_smooth || !isfinite(derived[at]))
                continue;
            is_telling |= fabs(slope) > 1e-3;
            if (fabs(derived[at] - slope) > 1e-4 * (1 + fabs(slope)) + fabs(left - right))
                fail(examiner, tangents->formula,
                     arena_print("element %d of %s has the slope %g, not %g", (int)at, output->name,
                                 slope, derived[at]));
        }
    }
    return is_telling;
}

/* The sum of seeds times results, and in `*size` that of its terms' sizes. */
static double dot(struct side side, const struct outcome *seeds, const struct outcome *results,
                  double *size) {
    double sum = 0;
    for (int i = 0; i < side.count; i++) {
        const double *a = values_of(seeds->before, seeds->prefix, side.variables[i]),
                     *b = values_of(results->after, results->prefix, side.variables[i]);
        for (int64_t at = 0; at < shape_count(side.variables[i]->shape); at++) {
            sum += a[at] * b[at];
            *size += fabs(a[at] * b[at]);
        }
    }
    return sum;
}

static bool is_finite(struct side side, const struct state *state) {
    for (int i = 0; i < side.count; i++)
        for (int64_t at = 0; at < shape_count(side.variables[i]->shape); at++)
            if (!(fabs(values_of(state, "", side.variables[i])[at]) < 1e6))
                return false;
    return true;
}

void examine_derivatives(struct examiner *examiner, const strew_formula *formula,
                         const struct state *state, int order) {
    struct side inputs = side_of(formula, state, STREW_NAME_INPUT),
                outputs = side_of(formula, state, STREW_NAME_WRITTEN);
    struct state *near[3] = {[1] = state_after(state, examiner->cpu, formula)};
    if (!inputs.count || !outputs.count || !near[1])
        return;
    struct outcome tangents = run_derivative(examiner, formula, state, order, true),
                   gradients = run_derivative(examiner, formula, state, order, false);
    for (int i = 0; i < 3 && tangents.after; i += 2)
        near[i] =
            state_after(moved(state, inputs, &tangents, (i - 1) * STEP), examiner->cpu, formula);
    if (near[0] && near[2] && gradients.after) {
        bool is_telling = compare_slopes(examiner, outputs, near, &tangents);
        double size = 1, forward = dot(outputs, &gradients, &tangents, &size),
               reverse = dot(inputs, &tangents, &gradients, &size);
        if (isfinite(size) && is_finite(outputs, near[1]) && fabs(forward - reverse) > 1e-7 * size)
            fail(examiner, gradients.formula,
                 arena_print("forward mode gives %g, and reverse mode %g", forward, reverse));
        examiner->compared[order] += is_telling && isfinite(size);
        if (order == 1 && !examiner->failure)
            examine_derivatives(examiner, gradients.formula, gradients.before, 2);
    }
    strew_formula_destroy(tangents.formula);
    strew_formula_destroy(gradients.formula);
}

/* Gives the variable a last axis, with its values in the two states. */
static void stack_samples(struct variable *variable, struct state *const samples[2]) {
    size_t size = strew_dtype_size(variable->dtype);
    int64_t count = shape_count(variable->shape);
    char *stacked = variable->elements = arena_take(2 * (size_t)count, size);
    for (int64_t i = 0; i < 2 * count; i++)
        memcpy(stacked + i * size,
               (char *)state_find(samples[i % 2], variable->name)->elements + i / 2 * size, size);
    variable->shape.shape[variable->shape.rank++] = 2;
}

static void compare_samples(struct examiner *examiner, const strew_formula *batched,
                            struct side outputs, const struct state *together,
                            struct state *const alone[2]) {
    for (int i = 0; i < outputs.count; i++) {
        const struct variable *output = outputs.variables[i];
        for (int64_t at = 0; at < 2 * shape_count(output->shape); at++) {
            double own = values_of(together, "", output)[at],
                   wanted = values_of(alone[at % 2], "", output)[at / 2];
            if (fabs(wanted) < 1e6 && !(fabs(own - wanted) <= 1e-6 * (1 + fabs(wanted))))
                fail(examiner, batched,
                     arena_print("element %d of %s is %g, not %g", (int)at, output->name, own,
                                 wanted));
        }
    }
}

void examine_batch(struct examiner *examiner, const strew_formula *formula,
                   const struct state *state) {
    struct side inputs = side_of(formula, state, STREW_NAME_INPUT);
    struct state *samples[2] = {state_copy(state), state_copy(state)}, *both = state_copy(state);
    const char *names[STREW_FORMULA_MAX_NAMES + 1] = {0}, *name = NULL;
    unsigned uses = 0;
    for (size_t i = 0, count = 0; (name = strew_formula_name(formula, i, &uses)); i++) {
        struct variable *variable = state_find(both, name);
        bool varies = variable && variable->dtype == STREW_F64 && !rng_one_in(&examiner->rng, 3);
        for (int64_t at = 0; varies && at < shape_count(variable->shape); at++)
            values_of(samples[1], "", variable)[at] *= 1 + rng_fraction(&examiner->rng) / 8;
        if (!varies && !(variable && uses & STREW_NAME_WRITTEN))
            continue;
        if (variable->shape.rank == STREW_FORMULA_MAX_RANK)
            return;
        names[count++] = name;
        stack_samples(variable, samples);
    }
    struct deriving deriving = {formula, &state->options, .names = names};
    struct state *alone[2] = {state_after(samples[0], examiner->cpu, formula),
                              state_after(samples[1], examiner->cpu, formula)};
    if (!inputs.count || !alone[0] || !alone[1])
        return;
    if (state_on_device(state, examiner->cpu, derive, &deriving)) {
        const struct state *together = state_after(both, examiner->rig, deriving.made);
        if (together)
            compare_samples(examiner, deriving.made, side_of(formula, state, STREW_NAME_WRITTEN),
                            together, alone);
        else if (!strstr(strew_last_error(), "on this stream") &&
                 !strstr(strew_last_error(), "8 axes"))
            fail(examiner, deriving.made, strew_last_error());
        examiner->batched += together != NULL;
    } else if (deriving.status != STREW_ERROR_UNSUPPORTED) {
        fail(examiner, NULL, strew_last_error());
    }
    strew_formula_destroy(deriving.made);
}
