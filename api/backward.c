#include "api/backward.h"

#include <string.h>

#include "api/check_fused.h"
#include "api/composer.h"
#include "runtime/dtype.h"
#include "runtime/error.h"
#include "strew/backward.h"

/* Whether `data` is among a cell's contributions. */
static bool includes_self(const struct checked_call *call) {
    return call_has(call, OPERAND_DATA) && !call->options.exclude_self &&
           call->options.reduce != STREW_ASSIGN;
}

/* Whether the gradients depend on the contributions' values. */
static bool is_nonlinear(strew_reduce reduce) {
    return reduce == STREW_PROD || reduce == STREW_MIN || reduce == STREW_MAX;
}

static strew_status check_gradient(struct checked_call *call, int tensor,
                                   const strew_tensor *gradient, const strew_tensor *operand) {
    const char *name = tensor_name(tensor);
    if (!gradient)
        return STREW_OK;
    if (!operand)
        return REFUSE("%s is given, and the forward call has no %s", name, strchr(name, '_') + 1);
    struct view whole; /* the checked updates may be cropped */
    TRY(view_check(name, operand, &whole));
    TRY((tensor == GRAD_OUT ? check_shape : check_output)(name, gradient, &whole.shape,
                                                          &call->views[tensor]));
    return check_computable(&call->views[tensor]);
}

strew_status backward_check(const strew_call *call, struct checked_call *checked) {
    const strew_gradients *gradients = checked->options.gradients;
    strew_reduce reduce = checked->options.reduce;
    if (!dtype_is_real_float(checked->views[OPERAND_OUT].dtype))
        return REFUSE("out has type %s, and only real floats have gradients",
                      strew_dtype_name(checked->views[OPERAND_OUT].dtype));
    if (reduce == STREW_CUSTOM)
        return REFUSE("a custom reduction has no gradient");
    if (checked->in_place && includes_self(checked) && is_nonlinear(reduce))
        return REFUSE("the gradient of %s needs data as it was, and the forward call was in place; "
                      "pass a copy of the old values as data",
                      strew_reduce_name(reduce));
    if (!gradients->out)
        return REFUSE("grad_out is NULL");
    if (!gradients->data && !gradients->updates && !gradients->weights)
        return REFUSE("no gradient is asked for; give grad_data, grad_updates or grad_weights");
    checked->accumulates = gradients->accumulate;
    TRY(check_gradient(checked, GRAD_OUT, gradients->out, call->out));
    TRY(check_gradient(checked, GRAD_DATA, gradients->data, call->data));
    TRY(check_gradient(checked, GRAD_UPDATES, gradients->updates, call->updates));
    return check_gradient(checked, GRAD_WEIGHTS, gradients->weights, checked->options.weights);
}

struct backward {
    struct composer composer;
    bool adds;
    bool has_self;
    struct array g, data, updates, weights;
    struct array grad_updates; /* cropped like the updates */
    struct array spare;        /* that, if it may hold other things until it is written */
};

static struct array count_arrivals(struct composer *composer, bool plus_one) {
    struct array counts = new_tally(composer, composer->integer);
    struct array one = new_constant(composer, composer->integer, strew_int(1));
    if (plus_one)
        fill_array(composer, counts, strew_int(1));
    scatter_into(composer, counts,
                 (struct reduction){STREW_SUM, .updates = one, .in_place = plus_one,
                                    .route = ROUTE_ARRIVALS});
    return counts;
}

static struct array find_winners(struct composer *composer) {
    struct array winners = new_tally(composer, STREW_I64);
    struct array any = new_constant(composer, STREW_U8, strew_int(0));
    scatter_into(
        composer, new_tally(composer, STREW_U8),
        (struct reduction){STREW_ASSIGN, .updates = any, .arg = winners, .route = ROUTE_ARRIVALS});
    return winners;
}

/* The sum or the product, over each cell's contributions, of a formula of them. */
static struct array reduce_formula(struct backward *backward, strew_reduce reduce,
                                   strew_dtype dtype, struct mapping mapping) {
    struct composer *composer = &backward->composer;
    struct array totals = new_table(composer, dtype);
    struct array terms = take_rows(composer, dtype, backward->spare);
    mapping.x = backward->data;
    if (backward->has_self)
        map_cells(composer, totals, mapping);
    mapping.x = backward->updates;
    mapping.y = backward->weights;
    mapping.fill = strew_int(reduce == STREW_PROD);
    map_entries(composer, terms, mapping);
    scatter_into(composer, totals,
                 (struct reduction){reduce, .updates = terms, .in_place = backward->has_self});
    return totals;
}

/* The forward result, before it was rounded to out's type. */
static struct array exact_extremes(struct backward *backward) {
    struct composer *composer = &backward->composer;
    struct array out = caller_array(composer, OPERAND_OUT);
    if (!array_exists(&backward->weights) && out.view.dtype == backward->updates.view.dtype)
        return out;
    out = new_table(composer, composer->real);
    if (backward->has_self)
        map_cells(composer, out, (struct mapping){FORMULA_CONTRIBUTION, .x = backward->data});
    scatter_into(composer, out,
                 (struct reduction){composer->call->options.reduce, backward->updates,
                                    backward->weights, .in_place = backward->has_self});
    return out;
}

static struct array table_of(struct composer *composer, struct mapping mapping) {
    struct array table = new_table(composer, composer->real);
    map_cells(composer, table, mapping);
    return table;
}

static struct mapping slope_of_extreme(struct backward *backward) {
    struct composer *composer = &backward->composer;
    struct array best = exact_extremes(backward);
    struct array ties = reduce_formula(backward, STREW_SUM, composer->integer,
                                       (struct mapping){FORMULA_IS_TIED, .b = best});
    struct array shares =
        table_of(composer, (struct mapping){FORMULA_SHARE, .a = backward->g, .b = ties});
    return (struct mapping){FORMULA_IF_TIED, .a = shares, .b = best};
}

static struct mapping slope_of_product(struct backward *backward) {
    struct composer *composer = &backward->composer;
    struct array zeros = reduce_formula(backward, STREW_SUM, composer->integer,
                                        (struct mapping){.formula = FORMULA_IS_ZERO});
    struct array product = reduce_formula(backward, STREW_PROD, composer->real,
                                          (struct mapping){.formula = FORMULA_UNLESS_ZERO});
    struct array scaled =
        table_of(composer, (struct mapping){FORMULA_CONTRIBUTION, .x = product, .y = backward->g});
    return (struct mapping){FORMULA_OTHER_FACTORS, .a = scaled, .b = zeros};
}

/* The formula, and its tables, for the gradient of a contribution. */
static struct mapping find_slope(struct backward *backward) {
    struct composer *composer = &backward->composer;
    switch (composer->call->options.reduce) {
    case STREW_ASSIGN:
        return (struct mapping){FORMULA_IF_WINNER, .a = backward->g, .b = find_winners(composer)};
    case STREW_SUM:
        return (struct mapping){FORMULA_PASS, .a = backward->g};
    case STREW_MEAN:
        return (struct mapping){FORMULA_SHARE, .a = backward->g,
                                .b = count_arrivals(composer, backward->has_self)};
    case STREW_PROD:
        return slope_of_product(backward);
    default:
        return slope_of_extreme(backward);
    }
}

static void write_data_gradient(struct backward *backward, struct mapping slope) {
    struct composer *composer = &backward->composer;
    strew_reduce reduce = composer->call->options.reduce;
    if (!backward->has_self) {
        slope = (struct mapping){FORMULA_IF_UNREACHED, .a = backward->g,
                                 .b = count_arrivals(composer, false)};
    } else if (reduce == STREW_PROD) { /* with no division, unreached cells pass g exactly */
        struct array others = new_table(composer, composer->real);
        scatter_into(composer, others,
                     (struct reduction){STREW_PROD, backward->updates, backward->weights,
                                        .fill = strew_int(1)});
        slope = (struct mapping){FORMULA_CONTRIBUTION, .x = others, .y = backward->g};
    } else if (is_nonlinear(reduce)) {
        slope.x = backward->data;
    }
    slope.adds = backward->adds;
    map_cells(composer, caller_array(composer, GRAD_DATA), slope);
}

/* The slope at each entry, times its update or its weight. It reads no more than it must. */
static struct mapping chained(const struct backward *backward, struct mapping slope,
                              enum factor factor) {
    bool needs_both = is_nonlinear(backward->composer.call->options.reduce);
    if (needs_both || factor == FACTOR_X)
        slope.x = backward->updates;
    if (needs_both || factor == FACTOR_Y)
        slope.y = backward->weights;
    slope.factor = factor;
    return slope;
}

/* Several entries may share a source, so their gradients are scattered back to it. */
static void write_sourced_gradient(struct backward *backward, struct mapping slope) {
    struct composer *composer = &backward->composer;
    struct reduction sum = {STREW_SUM, .in_place = backward->adds, .route = ROUTE_BACK};
    if (slope.formula == FORMULA_PASS || slope.formula == FORMULA_SHARE) {
        sum.updates = slope.formula == FORMULA_PASS ? slope.a : table_of(composer, slope);
        sum.updates.layout = LIKE_SOURCED;
        sum.weights = backward->weights;
    } else {
        sum.updates = take_rows(composer, composer->real, (struct array){0});
        map_entries(composer, sum.updates, chained(backward, slope, FACTOR_Y));
    }
    scatter_into(composer, backward->grad_updates, sum);
}

static void write_updates_gradient(struct backward *backward, struct mapping slope) {
    struct composer *composer = &backward->composer;
    slope.adds = backward->adds;
    if (slope.formula == FORMULA_PASS && !slope.adds && !array_exists(&backward->weights))
        gather_from(composer, backward->grad_updates, slope.a);
    else
        map_entries(composer, backward->grad_updates, chained(backward, slope, FACTOR_Y));
}

/* Updates outside the index's corner get 0. */
static struct array corner_of_grad_updates(struct composer *composer) {
    struct array gradient = caller_array(composer, GRAD_UPDATES);
    const struct shape *corner = &composer->call->views[OPERAND_UPDATES].shape;
    if (!array_exists(&gradient) || shape_equal(&gradient.view.shape, corner))
        return gradient;
    if (!composer->call->accumulates)
        fill_array(composer, gradient, strew_int(0));
    for (int axis = 0; axis < corner->rank; axis++)
        view_crop(&gradient.view, axis, corner->extent[axis]);
    return gradient;
}

static void compose_scatter(struct backward *backward) {
    struct composer *composer = &backward->composer;
    const struct checked_call *call = composer->call;
    backward->has_self = includes_self(call);
    backward->data = caller_array(composer, OPERAND_DATA);
    backward->updates = caller_array(composer, OPERAND_UPDATES);
    backward->weights = caller_array(composer, OPERAND_WEIGHTS);
    backward->grad_updates = corner_of_grad_updates(composer);
    if (!backward->adds)
        backward->spare = backward->grad_updates;

    struct mapping slope = {0};
    if (call_has(call, GRAD_UPDATES) || call_has(call, GRAD_WEIGHTS) ||
        (backward->has_self && call->options.reduce != STREW_PROD))
        slope = find_slope(backward);
    if (call_has(call, GRAD_DATA))
        write_data_gradient(backward, slope);
    if (call_has(call, GRAD_UPDATES))
        (call_has(call, OPERAND_SOURCE) ? write_sourced_gradient : write_updates_gradient)(backward,
                                                                                           slope);
    slope.adds = backward->adds;
    if (call_has(call, GRAD_WEIGHTS))
        map_entries(composer, caller_array(composer, GRAD_WEIGHTS),
                    chained(backward, slope, FACTOR_X));
}

strew_status backward_compose(const struct checked_call *call, struct sequence *sequence) {
    struct backward backward = {.adds = call->accumulates};
    struct composer *composer = &backward.composer;
    composer_start(composer, call, sequence);
    backward.g = caller_array(composer, GRAD_OUT);
    if (call->direction == DIRECTION_SCATTER)
        compose_scatter(&backward);
    else
        scatter_into(
            composer, caller_array(composer, GRAD_DATA),
            (struct reduction){STREW_SUM, .updates = backward.g, .in_place = backward.adds});
    return composer->status;
}
