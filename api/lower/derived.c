#include "api/lower/derived.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/formula/derive/derive.h"
#include "runtime/formula/plan/plan.h"

/* A formula would give a tie with `data` one half, and round a product's gradient in other places.
 * Its sums are in another order, which `deterministic` and `accumulate` would show. */
static bool has_same_results(const struct checked_call *call) {
    strew_reduce reduce = call->options.reduce;
    bool has_rule = reduce == STREW_SUM ||
                    (!call_includes_self(call) && reduce != STREW_ASSIGN && reduce != STREW_PROD);
    return has_rule && !call->options.deterministic && !call->accumulates;
}

/* Narrower rows would pass through scratch, beyond what a backward call may take. */
static bool moves_rows(const struct checked_call *call) {
    enum { NARROWEST_ROW = 8 };
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    return call->addressing.form == FORM_SLICES && index->rank > 0 && shape_size(index) > 0 &&
           call->gathered.rank <= MOST_AXES && call_places(call) > 0 &&
           !view_is_empty(&call->views[OPERAND_UPDATES]) &&
           shape_size(&call->gathered) / shape_size(index) >= NARROWEST_ROW;
}

/* The gradient of a bare sum is one gather or one scatter already. Fusing saves a minimum or a
 * maximum its passes over scratch, but takes more launches. */
static bool gains(const struct checked_call *call, const struct backend *backend) {
    enum { FEWEST_ELEMENTS = 1 << 23 };
    bool is_bare = call->options.reduce == STREW_SUM &&
                   (call_has(call, OPERAND_SOURCE) || !call_has(call, OPERAND_WEIGHTS));
    bool saves_passes =
        reduce_is_nonlinear(call->options.reduce) && shape_size(&call->gathered) >= FEWEST_ELEMENTS;
    return (call_has(call, GRAD_WEIGHTS) || (call_has(call, GRAD_UPDATES) && !is_bare)) &&
           (saves_passes || !backend->has_fast_maps);
}

bool is_derived(const struct checked_call *call, const struct backend *backend) {
    return gains(call, backend) && has_same_results(call) && moves_rows(call);
}

/* A formula indexes leading axes, so those ahead of the call's axis go last. */
static struct bound bound_of(const struct checked_call *call, struct array array) {
    const struct view *view = array.view;
    if (!view)
        return (struct bound){.kind = UNBOUND};
    bool has_slices = array.layout != LIKE_INDEX && array.layout != LIKE_WEIGHTS;
    int rank = array.layout == LIKE_WEIGHTS ? call->gathered.rank : view->shape.rank;
    struct bound bound = {BOUND_TENSOR, .shape.rank = rank,
                          .storage = {array.at, array.dtype, (int)view->alignment, {0}}};
    for (int axis = 0; axis < rank; axis++) {
        int own = has_slices ? (axis + call->addressing.first_axis) % rank : axis;
        bound.shape.of[axis] = axis < view->shape.rank ? view->shape.extent[own] : 1;
        bound.storage.stride[axis] = axis < view->shape.rank ? view->stride[own] : 0;
    }
    return bound;
}

static struct bound bound_by_name(const struct planner *planner, const char *name) {
    const struct checked_call *call = planner->call;
    if (strcmp(name, "sources") == 0)
        return bound_of(call, planner->sources);
    if (strcmp(name, "places") == 0) {
        struct bound places = bound_of(call, planner->places);
        if (planner->places.at.home == IN_ENTRY_PLACES) {
            places.kind = BOUND_GROUPS;
            places.count = call_places(call);
        }
        return places;
    }
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (strcmp(name, TENSORS[tensor].name) == 0)
            return bound_of(call, caller_array(planner, tensor == OPERAND_OUT ? GRAD_OUT : tensor));
    return (struct bound){.kind = UNBOUND};
}

struct bound_text {
    struct syntax syntax;
    struct bound bound[MOST_NAMES];
    struct formula_task task;
};

/* Takes over `*text`. What was bound before is released. */
static strew_status bind_text(const struct planner *planner, char **text, struct bound_text *made) {
    static const char *const no_names[] = {NULL};
    free(made->syntax.phrases);
    strew_status status = syntax_parse(*text, &made->syntax);
    free(*text);
    for (int name = 0; name < made->syntax.name_count; name++)
        made->bound[name] = bound_by_name(planner, made->syntax.names[name]);
    made->task = (struct formula_task){&made->syntax, made->bound, no_names,
                                       .options.index = RESOLVED_RULES};
    return status;
}

static strew_status spell_scatter(const struct planner *planner, char **chars) {
    const struct checked_call *call = planner->call;
    struct text text = {0};
    text_append(&text, "out = %s(%s(updates%s)%s, by=places)",
                strew_reduce_name(call->options.reduce), strew_dtype_name(planner->real),
                call_has(call, OPERAND_SOURCE) ? "[sources]" : "",
                call_has(call, OPERAND_WEIGHTS) ? " * weights" : "");
    return text_finish(&text, chars);
}

static strew_status plan_derivative(const struct planner *planner, struct bound_text *formula) {
    const char *inputs[3] = {NULL}, **next = inputs;
    for (int gradient = GRAD_UPDATES; gradient <= GRAD_WEIGHTS; gradient++)
        if (call_has(planner->call, gradient))
            *next++ = TENSORS[TENSORS[gradient].operand].name;
    char *text = NULL;
    TRY(spell_scatter(planner, &text));
    TRY(bind_text(planner, &text, formula));
    TRY(formula_derive(&formula->task, &(strew_derivative){.inputs = inputs}, &text));
    TRY(bind_text(planner, &text, formula));
    return formula_plan(&formula->task, planner->passes);
}

void derive_gradients(struct planner *planner) {
    need_places(planner);
    struct bound_text *formula = calloc(1, sizeof *formula);
    if (planner->status == STREW_OK)
        planner->status = formula ? plan_derivative(planner, formula) : FAIL_NO_MEMORY();
    free(formula ? formula->syntax.phrases : NULL);
    free(formula);
}
