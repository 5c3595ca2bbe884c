/* Writing a call as a line. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/text/line.h"

static bool is_packed(const struct view *view) {
    int64_t packed = 1;
    for (int axis = view->shape.rank - 1; axis >= 0 && !view_is_empty(view); axis--) {
        if (view->shape.extent[axis] > 1 && view->stride[axis] != packed)
            return false;
        packed *= view->shape.extent[axis];
    }
    return true;
}

static bool is_misaligned(const struct view *view) {
    return !view_is_empty(view) && view->alignment < 16;
}

static void append_list(struct text *text, const int64_t *values, int count) {
    text_append(text, "[");
    for (int i = 0; i < count; i++)
        text_append(text, "%s%" PRId64, i ? "," : "", values[i]);
    text_append(text, "]");
}

void tensor_append(struct text *text, const struct view *view) {
    text_append(text, "%s", strew_dtype_name(view->dtype));
    append_list(text, view->shape.extent, view->shape.rank);
    if (!is_packed(view)) {
        text_append(text, ":");
        append_list(text, view->stride, view->shape.rank);
    }
    if (is_misaligned(view))
        text_append(text, "@%zu", view->alignment);
}

static bool can_be_derived(const struct view *view, strew_dtype dtype) {
    return view->dtype == dtype && is_packed(view) && !is_misaligned(view);
}

/* Whether the line must spell out a tensor that the call has. */
static bool needs_spelling(const struct checked_call *call, int tensor) {
    const struct view *views = call->views, *view = &views[tensor];
    const strew_options *options = &call->options;
    bool hides_table = op_hides_table(call->op);
    if (word_may_stand_alone(tensor))
        return !can_be_derived(view, tensor < GRAD_OUT ? STREW_I64
                                                       : views[TENSORS[tensor].operand].dtype);
    if (tensor == OPERAND_OUT)
        return !call->in_place &&
               !can_be_derived(view, views[hides_table ? OPERAND_UPDATES : OPERAND_DATA].dtype);
    if (tensor == OPERAND_UPDATES)
        return options->offsets || options->source_index || hides_table ||
               !shape_equal(&view->shape, &call->gathered) ||
               !can_be_derived(view, views[OPERAND_OUT].dtype);
    return tensor != OPERAND_INDEX || !options->offsets;
}

struct tensor_word tensor_word(int tensor) {
    struct tensor_word word = {""};
    for (const char *name = TENSORS[tensor].name, *at = name; *at; at++)
        word.chars[at - name] = (char)(*at == '_' ? '-' : *at);
    return word;
}

static void append_operands(struct text *text, const struct checked_call *call) {
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        if (!call_has(call, tensor))
            continue;
        if (needs_spelling(call, tensor)) {
            text_append(text, " %s=", tensor_word(tensor).chars);
            tensor_append(text, &call->views[tensor]);
        } else if (word_may_stand_alone(tensor)) {
            text_append(text, " %s", tensor_word(tensor).chars);
        }
    }
}

/* Where an option has several spellings, picks the one that lines use. */
static strew_options usual_options(const struct checked_call *call) {
    strew_options options = call->options;
    if (call->addressing.form != FORM_ND)
        options.axis = call->addressing.first_axis;
    if (options.axis_count == 1)
        options.axis_count = 0;
    options.destinations = op_hides_table(call->op) && !options.offsets ? call_places(call) : 0;
    return options;
}

/* Last in the line, as a message may have to cut it short. */
static void append_reducer(struct text *text, const strew_reducer *reducer) {
    scalar_append(text, WORD_IDENTITY, &reducer->identity);
    if (reducer->source) {
        text_append(text, " " WORD_COMBINE "=");
        quoted_append(text, reducer->source);
    }
}

strew_status line_format(const struct checked_call *call, unsigned flags, char **text) {
    struct text line = {0};
    strew_options options = usual_options(call);
    options.deterministic |= (flags & AS_DETERMINISTIC) != 0;
    /* As a line, building groups is a scatter with them of rows that have no elements. */
    if (call->op == OP_GROUPS)
        text_append(&line, "scatter out=u8[%" PRId64 ",0]", call_places(call));
    else
        text_append(&line, "%s", strew_op_name(call->op));
    append_operands(&line, call);
    if (options_append(&line, &options) != STREW_OK)
        line.failed = true;
    if (call->in_place)
        text_append(&line, " " WORD_IN_PLACE);
    if (call->accumulates)
        text_append(&line, " " WORD_ACCUMULATE);
    if (flags & STREW_CALL_GROUPS || options.groups || call->op == OP_GROUPS)
        text_append(&line, " " WORD_GROUPS);
    if (options.reducer)
        append_reducer(&line, &call->reducer);
    return text_finish(&line, text);
}

strew_status strew_call_format(const strew_call *call, unsigned flags, char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(call);
    struct checked_call checked;
    TRY(call_fail(call->op, call_check(call, &checked)));
    bool can_group = op_takes_groups(call->op) && !checked.options.offsets;
    if (flags & ~(unsigned)STREW_CALL_GROUPS || (flags && !can_group))
        return REFUSE("flags is %u; it must be 0, or STREW_CALL_GROUPS for a scatter or softmax "
                      "without offsets",
                      flags);
    return line_format(&checked, flags, text);
}
