#include "api/lower/derived.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/formula/derive/derive.h"
#include "runtime/formula/plan/plan.h"

enum { NARROWEST_ROW = 8 };

/* A formula would give a tie with `data` one half, and round a product's gradient in other places.
 * Its sums are in another order, which `deterministic` and `accumulate` would show. */
static bool has_same_results(const struct checked_call *call) {
    strew_reduce reduce = call->options.reduce;
    bool has_rule = reduce == STREW_SUM || (!call_includes_self(call) && reduce != STREW_PROD);
    return has_rule && !call->options.deterministic && !call->accumulates;
}

/* A call as a formula sees it: entries, each of which sends a row to one of the places. */
struct rows {
    struct geometry geometry;
    int entry_rank, rank;
    struct link links[MAX_LINKS]; /* those of the entries, and then those of a row */
    int64_t width, places;
    int64_t place_stride; /* in the gradient of out */
};

/* An index that differs along a shared axis has no such rows. Nor has one whose coordinates name
 * places that lie unevenly. */
static bool find_rows(const struct checked_call *call, struct rows *rows) {
    const struct geometry geometry = call_geometry(call);
    struct link links[MAX_LINKS];
    int count = geometry_links(&geometry, links);
    *rows = (struct rows){geometry, .width = 1};
    for (int i = 0; i < count; i++)
        if (links[i].table == NO_AXIS)
            rows->links[rows->entry_rank++] = links[i];
    rows->rank = rows->entry_rank;
    struct dim_set places = {0};
    for (int i = 0; i < count; i++) {
        int64_t extent = link_extent(&geometry, links[i]);
        if (links[i].gathered == NO_AXIS) {
            dim_set_add(&places,
                        (struct dim){extent, {call->views[GRAD_OUT].stride[links[i].table]}});
        } else if (links[i].table != NO_AXIS) {
            if (extent > 1 && !link_is_slice(&geometry, links[i]))
                return false;
            rows->links[rows->rank++] = links[i];
            rows->width *= extent;
        }
    }
    dim_set_merge(&places);
    rows->places = places.size;
    rows->place_stride = places.dims[0].stride[0];
    return places.rank <= 1 && places.size > 0 && rows->entry_rank > 0 && rows->rank <= MOST_AXES &&
           shape_size(&call->gathered) > 0 && !view_is_empty(&call->views[OPERAND_UPDATES]);
}

/* Fusing takes more launches than maps do. It saves a minimum, a maximum and an assign of wide rows
 * through a source index their passes over scratch. And where the written rules count or rank each
 * column of an index that is only broadcast along its rows, it does so once. */
static bool beats_fast_maps(const struct checked_call *call, const struct rows *rows) {
    enum { FEWEST_ELEMENTS = 1 << 23, WIDE_ROW = 32 };
    strew_reduce reduce = call->options.reduce;
    bool saves_passes =
        reduce_is_nonlinear(reduce) ||
        (reduce == STREW_ASSIGN && call_has(call, OPERAND_SOURCE) && rows->width >= WIDE_ROW);
    bool saves_columns =
        call->addressing.form == FORM_ELEMENTS && (reduce == STREW_MEAN || reduce == STREW_ASSIGN);
    return (saves_passes || saves_columns) && rows->width >= NARROWEST_ROW &&
           shape_size(&call->gathered) >= FEWEST_ELEMENTS;
}

/* A sort visits every place, at a cost that an assign or narrow rows must have the elements to
 * repay. */
static bool beats_slow_maps(const struct checked_call *call, const struct rows *rows) {
    enum { ELEMENTS_PER_PLACE = 4 };
    return (rows->width >= NARROWEST_ROW && call->options.reduce != STREW_ASSIGN) ||
           shape_size(&call->gathered) / ELEMENTS_PER_PLACE >= rows->places;
}

/* The gradient of a bare sum is one gather or one scatter already. */
static bool has_work_to_fuse(const struct checked_call *call) {
    bool is_bare = call->options.reduce == STREW_SUM &&
                   (call_has(call, OPERAND_SOURCE) || !call_has(call, OPERAND_WEIGHTS));
    return call_has(call, GRAD_WEIGHTS) || (call_has(call, GRAD_UPDATES) && !is_bare);
}

/* On their way back to their sources, narrow rows would pass through more scratch than a backward
 * call may take. */
static bool keeps_to_scratch(const struct checked_call *call, const struct rows *rows) {
    return rows->width >= NARROWEST_ROW || !call_has(call, OPERAND_SOURCE);
}

bool is_derived(const struct checked_call *call, const struct backend *backend) {
    struct rows rows;
    return has_work_to_fuse(call) && has_same_results(call) && find_rows(call, &rows) &&
           keeps_to_scratch(call, &rows) &&
           (backend->has_fast_maps ? beats_fast_maps : beats_slow_maps)(call, &rows);
}

static void add_axis(struct bound *bound, int64_t extent, int64_t stride) {
    bound->storage.stride[bound->shape.rank] = extent > 1 ? stride : 0;
    bound->shape.of[bound->shape.rank++] = extent;
}

/* A formula indexes leading axes, so those of a row go last. */
static struct bound bound_of(const struct rows *rows, struct array array) {
    const struct view *view = array.view;
    if (!view)
        return (struct bound){.kind = UNBOUND};
    struct bound bound = {BOUND_TENSOR,
                          .storage = {array.at, array.dtype, (int)view->alignment, {0}}};
    int axis = rows->geometry.addressing.first_axis;
    if (array.layout == LIKE_TABLE)
        add_axis(&bound, rows->places, rows->place_stride);
    if (array.layout == LIKE_SOURCED)
        add_axis(&bound, view->shape.extent[axis], view->stride[axis]);
    int end = array.layout == LIKE_INDEX ? rows->entry_rank : rows->rank;
    for (int i = bound.shape.rank ? rows->entry_rank : 0; i < end; i++) {
        struct link link = rows->links[i];
        int64_t extent = link_extent(&rows->geometry, link);
        if (array.layout == LIKE_WEIGHTS) /* which may lack any axis of a row */
            extent = link.gathered >= axis && link.gathered - axis < view->shape.rank
                         ? view->shape.extent[link.gathered - axis]
                         : 1;
        add_axis(&bound, extent, link_stride(&rows->geometry, link, view, array.layout));
    }
    return bound;
}

static struct bound bound_by_name(const struct planner *planner, const struct rows *rows,
                                  const char *name) {
    if (strcmp(name, "sources") == 0)
        return bound_of(rows, planner->sources);
    if (strcmp(name, "places") == 0) {
        struct bound places = bound_of(rows, planner->places);
        if (planner->places.at.home == IN_ENTRY_PLACES) {
            places.kind = BOUND_GROUPS;
            places.count = rows->places;
        }
        return places;
    }
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (strcmp(name, TENSORS[tensor].name) == 0)
            return bound_of(rows, caller_array(planner, tensor == OPERAND_OUT ? GRAD_OUT : tensor));
    return (struct bound){.kind = UNBOUND};
}

struct bound_text {
    struct rows rows;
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
        made->bound[name] = bound_by_name(planner, &made->rows, made->syntax.names[name]);
    made->task = (struct formula_task){
        &made->syntax, made->bound, no_names,
        .options = {.index = RESOLVED_RULES, .unique = planner->call->options.unique}};
    return status;
}

static strew_status spell_scatter(const struct planner *planner, char **chars) {
    const struct checked_call *call = planner->call;
    bool assigns = call->options.reduce == STREW_ASSIGN;
    struct text text = {0};
    text_append(&text, "out%s = %s(%s(updates%s)%s%s)", assigns ? "[places]" : "",
                assigns ? "" : strew_reduce_name(call->options.reduce),
                strew_dtype_name(planner->real), call_has(call, OPERAND_SOURCE) ? "[sources]" : "",
                call_has(call, OPERAND_WEIGHTS) ? " * weights" : "", assigns ? "" : ", by=places");
    return text_finish(&text, chars);
}

static strew_status plan_derivative(const struct planner *planner, struct bound_text *formula) {
    const char *inputs[3] = {NULL}, **next = inputs;
    for (int gradient = GRAD_UPDATES; gradient <= GRAD_WEIGHTS; gradient++)
        if (call_has(planner->call, gradient))
            *next++ = TENSORS[TENSORS[gradient].operand].name;
    char *text = NULL;
    find_rows(planner->call, &formula->rows);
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
