/* Softmax, its relatives and their gradients, as passes. */
#include "api/lower/planner.h"

static void plan_result(struct planner *planner, strew_op op, struct array out) {
    struct array x = caller_array(planner, OPERAND_UPDATES);
    struct array maxima = new_table(planner, planner->real);
    struct array sums = new_table(planner, planner->real);
    struct array terms = take_rows(planner, planner->real, out);

    share_groups(planner);
    scatter_into(planner, maxima, (struct reduction){STREW_MAX, .updates = x});
    map_entries(planner, terms, (struct mapping){FORMULA_EXPONENTIAL, .x = x, .a = maxima});
    scatter_into(planner, sums,
                 (struct reduction){STREW_SUM, .updates = terms, .fill = strew_int(-1)});
    if (op == STREW_LOGSUMEXP)
        map_cells(planner, out,
                  (struct mapping){FORMULA_LOGSUMEXP, .a = maxima, .b = sums,
                                   .fill = planner->call->options.fill});
    else
        map_entries(planner, out,
                    (struct mapping){op == STREW_SOFTMAX ? FORMULA_SOFTMAX : FORMULA_LOG_SOFTMAX,
                                     .x = x, .a = maxima, .b = sums});
}

static void plan_gradient(struct planner *planner) {
    strew_op op = planner->call->op;
    bool adds = planner->call->accumulates;
    struct array out = caller_array(planner, OPERAND_OUT);
    struct array g = caller_array(planner, GRAD_OUT);
    struct array gradient = caller_array(planner, GRAD_UPDATES);
    struct array spare = adds ? (struct array){0} : gradient;
    if (op == STREW_LOGSUMEXP) { /* exp(x - out) would be spoilt by the rounding of a large out */
        struct array shares = take_rows(planner, planner->real, spare);
        plan_result(planner, STREW_SOFTMAX, shares);
        map_entries(
            planner, gradient,
            (struct mapping){FORMULA_PASS, .x = shares, .a = g, .factor = FACTOR_X, .adds = adds});
        return;
    }
    struct array terms = g;
    if (op == STREW_SOFTMAX) {
        terms = take_rows(planner, planner->real, spare);
        map_entries(planner, terms, (struct mapping){FORMULA_CONTRIBUTION, .x = out, .y = g});
    }
    struct array sums = new_table(planner, planner->real);
    scatter_into(planner, sums, (struct reduction){STREW_SUM, .updates = terms});
    map_entries(
        planner, gradient,
        (struct mapping){op == STREW_SOFTMAX ? FORMULA_SOFTMAX_SLOPE : FORMULA_LOG_SOFTMAX_SLOPE,
                         .x = out, .y = g, .a = sums, .adds = adds});
}

void plan_softmax(struct planner *planner) {
    planner->route.options.deterministic = true;
    if (call_has(planner->call, GRAD_OUT))
        plan_gradient(planner);
    else
        plan_result(planner, planner->call->op, caller_array(planner, OPERAND_OUT));
}
