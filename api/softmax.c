#include "api/softmax.h"

#include <inttypes.h>

#include "api/check_fused.h"
#include "api/composer.h"
#include "api/handles.h"
#include "runtime/error.h"

static strew_status check_options(const strew_call *call, strew_options *options) {
    *options = *call->options;
    if (call->data || options->reduce || options->exclude_self || options->source_index ||
        options->weights || options->arg || options->count)
        return REFUSE(
            "it takes no data, reduce, exclude_self, source_index, weights, arg or count");
    if (op_hides_table(call->op) && options->fill.kind)
        return REFUSE("it takes no fill: a skipped entry gets 0");
    return check_destination_count(options->destinations);
}

/* The index's rank and the number of groups, from whatever names the destinations. */
static strew_status find_destinations(const strew_call *call, const strew_options *options,
                                      int *index_rank, int64_t *places) {
    struct view view;
    if (options->groups) {
        *index_rank = options->groups->index_shape.rank;
        *places = options->groups->destinations;
    } else if (options->offsets) {
        TRY(view_check("offsets", options->offsets, &view));
        *index_rank = 1;
        *places = view.shape.extent[0] > 0 ? view.shape.extent[0] - 1 : 0;
    } else {
        TRY(view_check("index", call->index, &view));
        if (options->destinations == 0 && !view_is_empty(&view))
            return REFUSE("destinations is not set; it is the number of groups that index names");
        *index_rank = view.shape.rank;
        *places = options->destinations;
    }
    return STREW_OK;
}

/* The shape that a scatter of the updates would have. */
static strew_status find_table(const strew_call *call, const strew_options *options,
                               struct shape *table) {
    struct view updates;
    int index_rank = 0;
    int64_t places = 0;
    TRY(view_check("updates", call->updates, &updates));
    TRY(find_destinations(call, options, &index_rank, &places));
    table->rank = updates.shape.rank - index_rank + 1;
    int axis = options->axis < 0 ? options->axis + table->rank : options->axis;
    if (axis < 0 || axis >= table->rank || table->rank > STREW_MAX_RANK)
        return REFUSE("updates %s has no room at axis %d for an index of rank %d",
                      shape_format(&updates.shape).chars, options->axis, index_rank);
    for (int i = 0; i < table->rank; i++)
        table->extent[i] =
            i == axis ? places : updates.shape.extent[i < axis ? i : i + index_rank - 1];
    return STREW_OK;
}

/* Moves the table out of the way of the real out. */
static strew_status check_out(const strew_call *call, struct checked_call *checked) {
    struct view *out = &checked->views[OPERAND_OUT];
    checked->views[OPERAND_DATA] = (struct view){.shape = out->shape};
    checked->table = OPERAND_DATA;
    return check_output("out", call->out, &checked->gathered_shape, out);
}

strew_status softmax_check(const strew_call *call, struct checked_call *checked) {
    strew_options options;
    TRY(check_options(call, &options));
    strew_call scatter = {STREW_SCATTER, call->out, NULL, call->index, call->updates, &options};
    struct shape shape;
    strew_tensor table = {.dtype = STREW_F32, .shape = shape.extent};
    if (op_hides_table(call->op)) {
        TRY(find_table(call, &options, &shape));
        table.rank = shape.rank;
        scatter.out = &table;
    }
    struct view updates;
    TRY(view_check("updates", call->updates, &updates));
    TRY(check_computable(&updates));

    int64_t destinations = options.destinations;
    options.destinations = 0;
    TRY(call_check_plain(&scatter, checked));
    checked->op = call->op;
    checked->options.destinations = destinations;
    int64_t places = call_places(checked);
    if (destinations && destinations != places)
        return REFUSE("destinations is %" PRId64 ", and the other operands have %" PRId64,
                      destinations, places);
    if (op_hides_table(call->op))
        TRY(check_out(call, checked));
    return check_computable(&checked->views[OPERAND_OUT]);
}

static void compose_result(struct composer *composer, strew_op op, struct array out) {
    struct array x = caller_array(composer, OPERAND_UPDATES);
    struct array maxima = new_table(composer, composer->real);
    struct array sums = new_table(composer, composer->real);
    struct array terms = take_rows(composer, composer->real, out);

    share_groups(composer);
    scatter_into(composer, maxima, (struct reduction){STREW_MAX, .updates = x});
    map_entries(composer, terms, (struct mapping){FORMULA_EXPONENTIAL, .x = x, .a = maxima});
    scatter_into(composer, sums,
                 (struct reduction){STREW_SUM, .updates = terms, .fill = strew_int(-1)});
    if (op == STREW_LOGSUMEXP)
        map_cells(composer, out,
                  (struct mapping){FORMULA_LOGSUMEXP, .a = maxima, .b = sums,
                                   .fill = composer->call->options.fill});
    else
        map_entries(composer, out,
                    (struct mapping){op == STREW_SOFTMAX ? FORMULA_SOFTMAX : FORMULA_LOG_SOFTMAX,
                                     .x = x, .a = maxima, .b = sums});
}

static void compose_backward(struct composer *composer) {
    strew_op op = composer->call->op;
    bool adds = composer->call->accumulates;
    struct array out = caller_array(composer, OPERAND_OUT);
    struct array g = caller_array(composer, GRAD_OUT);
    struct array gradient = caller_array(composer, GRAD_UPDATES);
    struct array spare = adds ? (struct array){0} : gradient;
    if (op == STREW_LOGSUMEXP) { /* exp(x - out) would be spoilt by the rounding of a large out */
        struct array shares = take_rows(composer, composer->real, spare);
        compose_result(composer, STREW_SOFTMAX, shares);
        map_entries(
            composer, gradient,
            (struct mapping){FORMULA_PASS, .x = shares, .a = g, .factor = FACTOR_X, .adds = adds});
        return;
    }
    struct array terms = g;
    if (op == STREW_SOFTMAX) {
        terms = take_rows(composer, composer->real, spare);
        map_entries(composer, terms, (struct mapping){FORMULA_CONTRIBUTION, .x = out, .y = g});
    }
    struct array sums = new_table(composer, composer->real);
    scatter_into(composer, sums, (struct reduction){STREW_SUM, .updates = terms});
    map_entries(
        composer, gradient,
        (struct mapping){op == STREW_SOFTMAX ? FORMULA_SOFTMAX_SLOPE : FORMULA_LOG_SOFTMAX_SLOPE,
                         .x = out, .y = g, .a = sums, .adds = adds});
}

strew_status softmax_compose(const struct checked_call *call, struct sequence *sequence) {
    struct composer composer;
    composer_start(&composer, call, sequence);
    composer.scatter.options.deterministic = true;
    if (call_has(call, GRAD_OUT))
        compose_backward(&composer);
    else
        compose_result(&composer, call->op, caller_array(&composer, OPERAND_OUT));
    return composer.status;
}
