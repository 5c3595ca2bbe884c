/* The gradients of gathers and scatters, as passes. The rules here serve the calls that derived.c
 * does not. */
#include "api/lower/derived.h"

struct backward {
    struct planner *planner;
    bool adds;
    bool has_self;
    struct array g, data, updates, weights;
    struct array grad_updates; /* cropped to the corner that is used */
    struct array spare;        /* grad_updates as early scratch; absent if the call adds to it */
};

static struct array count_arrivals(struct planner *planner, bool plus_one) {
    struct array counts = new_tally(planner, planner->integer);
    struct array one = new_constant(planner, planner->integer, strew_int(1));
    if (plus_one)
        fill_array(planner, counts, strew_int(1));
    scatter_into(planner, counts,
                 (struct reduction){STREW_SUM, .updates = one, .in_place = plus_one,
                                    .route = ROUTE_ARRIVALS});
    return counts;
}

static struct array find_winners(struct planner *planner) {
    struct array winners = new_tally(planner, STREW_I64);
    struct array any = new_constant(planner, STREW_U8, strew_int(0));
    scatter_into(
        planner, new_tally(planner, STREW_U8),
        (struct reduction){STREW_ASSIGN, .updates = any, .arg = winners, .route = ROUTE_ARRIVALS});
    return winners;
}

/* The sum or the product, over each cell's contributions, of a formula of them. */
static struct array reduce_formula(struct backward *backward, strew_reduce reduce,
                                   strew_dtype dtype, struct mapping mapping) {
    struct planner *planner = backward->planner;
    struct array totals = new_table(planner, dtype);
    struct array terms = take_rows(planner, dtype, backward->spare);
    mapping.x = backward->data;
    if (backward->has_self)
        map_cells(planner, totals, mapping);
    mapping.x = backward->updates;
    mapping.y = backward->weights;
    mapping.fill = strew_int(reduce == STREW_PROD);
    map_entries(planner, terms, mapping);
    scatter_into(planner, totals,
                 (struct reduction){reduce, .updates = terms, .in_place = backward->has_self});
    return totals;
}

/* The forward result, before it was rounded to out's type. */
static struct array exact_extremes(struct backward *backward) {
    struct planner *planner = backward->planner;
    struct array out = caller_array(planner, OPERAND_OUT);
    if (!backward->weights.view && out.dtype == backward->updates.dtype)
        return out;
    out = new_table(planner, planner->real);
    if (backward->has_self)
        map_cells(planner, out, (struct mapping){FORMULA_CONTRIBUTION, .x = backward->data});
    scatter_into(planner, out,
                 (struct reduction){planner->call->options.reduce, backward->updates,
                                    backward->weights, .in_place = backward->has_self});
    return out;
}

static struct array table_of(struct planner *planner, struct mapping mapping) {
    struct array table = new_table(planner, planner->real);
    map_cells(planner, table, mapping);
    return table;
}

static struct mapping slope_of_extreme(struct backward *backward) {
    struct planner *planner = backward->planner;
    struct array best = exact_extremes(backward);
    struct array ties = reduce_formula(backward, STREW_SUM, planner->integer,
                                       (struct mapping){FORMULA_IS_TIED, .b = best});
    struct array shares =
        table_of(planner, (struct mapping){FORMULA_SHARE, .a = backward->g, .b = ties});
    return (struct mapping){FORMULA_IF_TIED, .a = shares, .b = best};
}

static struct mapping slope_of_product(struct backward *backward) {
    struct planner *planner = backward->planner;
    struct array zeros = reduce_formula(backward, STREW_SUM, planner->integer,
                                        (struct mapping){.formula = FORMULA_IS_ZERO});
    struct array product = reduce_formula(backward, STREW_PROD, planner->real,
                                          (struct mapping){.formula = FORMULA_UNLESS_ZERO});
    struct array scaled =
        table_of(planner, (struct mapping){FORMULA_CONTRIBUTION, .x = product, .y = backward->g});
    return (struct mapping){FORMULA_OTHER_FACTORS, .a = scaled, .b = zeros};
}

/* The formula, and its tables, for the gradient of a contribution. */
static struct mapping find_slope(struct backward *backward) {
    struct planner *planner = backward->planner;
    switch (planner->call->options.reduce) {
    case STREW_ASSIGN:
        return (struct mapping){FORMULA_IF_WINNER, .a = backward->g, .b = find_winners(planner)};
    case STREW_SUM:
        return (struct mapping){FORMULA_PASS, .a = backward->g};
    case STREW_MEAN:
        return (struct mapping){FORMULA_SHARE, .a = backward->g,
                                .b = count_arrivals(planner, backward->has_self)};
    case STREW_PROD:
        return slope_of_product(backward);
    default:
        return slope_of_extreme(backward);
    }
}

static void write_data_gradient(struct backward *backward, struct mapping slope) {
    struct planner *planner = backward->planner;
    strew_reduce reduce = planner->call->options.reduce;
    if (!backward->has_self) {
        slope = (struct mapping){FORMULA_IF_UNREACHED, .a = backward->g,
                                 .b = count_arrivals(planner, false)};
    } else if (reduce == STREW_PROD) { /* with no division, unreached cells pass g exactly */
        struct array others = new_table(planner, planner->real);
        scatter_into(planner, others,
                     (struct reduction){STREW_PROD, backward->updates, backward->weights,
                                        .fill = strew_int(1)});
        slope = (struct mapping){FORMULA_CONTRIBUTION, .x = others, .y = backward->g};
    } else if (reduce_is_nonlinear(reduce)) {
        slope.x = backward->data;
    }
    slope.adds = backward->adds;
    map_cells(planner, caller_array(planner, GRAD_DATA), slope);
}

/* The slope at each entry, times its update or its weight. It reads no more than it must. */
static struct mapping chained(const struct backward *backward, struct mapping slope,
                              enum factor factor) {
    bool needs_both = reduce_is_nonlinear(backward->planner->call->options.reduce);
    if (needs_both || factor == FACTOR_X)
        slope.x = backward->updates;
    if (needs_both || factor == FACTOR_Y)
        slope.y = backward->weights;
    slope.factor = factor;
    return slope;
}

/* Several entries may share a source, so their gradients are scattered back to it. */
static void write_sourced_gradient(struct backward *backward, struct mapping slope) {
    struct planner *planner = backward->planner;
    struct reduction sum = {STREW_SUM, .in_place = backward->adds, .route = ROUTE_BACK};
    if (slope.formula == FORMULA_PASS || slope.formula == FORMULA_SHARE) {
        sum.updates = slope.formula == FORMULA_PASS ? slope.a : table_of(planner, slope);
        sum.updates.layout = LIKE_SOURCED;
        sum.weights = backward->weights;
    } else {
        sum.updates = take_rows(planner, planner->real, (struct array){0});
        map_entries(planner, sum.updates, chained(backward, slope, FACTOR_Y));
    }
    scatter_into(planner, backward->grad_updates, sum);
}

static void write_updates_gradient(struct backward *backward, struct mapping slope) {
    struct planner *planner = backward->planner;
    slope.adds = backward->adds;
    if (slope.formula == FORMULA_PASS && !slope.adds && !backward->weights.view)
        gather_from(planner, backward->grad_updates, slope.a);
    else
        map_entries(planner, backward->grad_updates, chained(backward, slope, FACTOR_Y));
}

/* Updates outside the index's corner get 0. */
static struct array corner_of_grad_updates(struct planner *planner) {
    struct array gradient = caller_array(planner, GRAD_UPDATES);
    const struct shape *corner = &planner->call->gathered;
    if (gradient.layout != LIKE_GATHERED || shape_equal(&gradient.view->shape, corner))
        return gradient;
    if (!planner->call->accumulates)
        fill_array(planner, gradient, strew_int(0));
    struct view *cropped = keep_view(planner, gradient.view);
    view_crop_to(cropped, corner);
    gradient.view = cropped;
    return gradient;
}

static void plan_scatter(struct backward *backward, bool derives) {
    struct planner *planner = backward->planner;
    const struct checked_call *call = planner->call;
    backward->has_self = call_includes_self(call);
    backward->data = caller_array(planner, OPERAND_DATA);
    backward->updates = caller_array(planner, OPERAND_UPDATES);
    backward->weights = caller_array(planner, OPERAND_WEIGHTS);
    backward->grad_updates = corner_of_grad_updates(planner);
    if (!backward->adds)
        backward->spare = backward->grad_updates;

    if (derives) {
        derive_gradients(planner);
        if (call_has(call, GRAD_DATA))
            write_data_gradient(backward, (struct mapping){FORMULA_PASS, .a = backward->g});
        return;
    }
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
        map_entries(planner, caller_array(planner, GRAD_WEIGHTS),
                    chained(backward, slope, FACTOR_X));
}

void plan_backward(struct planner *planner, bool derives) {
    struct backward backward = {planner, planner->call->accumulates,
                                .g = caller_array(planner, GRAD_OUT)};
    if (planner->call->direction == DIRECTION_SCATTER)
        plan_scatter(&backward, derives);
    else
        scatter_into(
            planner, caller_array(planner, GRAD_DATA),
            (struct reduction){STREW_SUM, .updates = backward.g, .in_place = backward.adds});
}
