#include "runtime/formula/derive/expression.h"

#include <stddef.h>
#include <string.h>

#include "runtime/base/error.h"

struct outline outline_from(const struct extents *shape) {
    struct outline outline = {shape->rank, shape->length ? leading_bit(shape->rank) : 0};
    for (int axis = 0; axis < shape->rank; axis++)
        outline.wide |= shape->of[axis] != 1 ? axis_bit(shape->rank, axis) : 0;
    return outline;
}

int add_expression(struct expressions *all, struct expression expression) {
    for (int i = all->count - 1; i > 0 && all->status == STREW_OK; i--)
        if (memcmp(&all->at[i], &expression, offsetof(struct expression, outline)) == 0)
            return i;
    if (all->status == STREW_OK && all->count == MOST_EXPRESSIONS)
        all->status = FAIL(STREW_ERROR_ARGUMENT, "it has over %d operations", MOST_EXPRESSIONS);
    if (all->status != STREW_OK)
        return 0;
    all->at[all->count] = expression;
    return all->count++;
}

int elementwise(struct expressions *all, enum phrase_kind kind, int code, int a, int b, int c) {
    struct expression made = {(int)kind, code, .parts = {a, b, c}};
    for (int i = 0; i < 3; i++) {
        const struct expression *part = &all->at[made.parts[i]];
        if (part->outline.rank > made.outline.rank)
            made.outline.rank = part->outline.rank;
        made.outline.wide |= part->outline.wide;
        made.is_real |= part->is_real;
        made.has_length |= part->has_length;
        made.width = part->width > made.width ? part->width : made.width;
    }
    return add_expression(all, made);
}

int as_wide_as(struct expressions *all, int value, int operand, int operation) {
    return all->at[operand].width == NARROW && all->at[operation].width == IN_F64
               ? elementwise(all, PHRASE_CAST, STREW_F64, value, 0, 0)
               : value;
}

int integer(struct expressions *all, int64_t value) {
    return add_expression(all, (struct expression){PHRASE_INTEGER, .integer = value});
}

int name_of(struct expressions *all, int name, struct outline outline) {
    return add_expression(
        all, (struct expression){PHRASE_NAME, name, .outline = outline, .is_real = true});
}

int call_of(struct expressions *all, enum function function, int argument, struct outline outline) {
    return add_expression(
        all, (struct expression){PHRASE_CALL, function, .parts = {argument}, .outline = outline});
}

int keys_of(struct expressions *all, int first, int others) {
    return add_expression(all, (struct expression){EXPRESSION_KEYS, .parts = {first, others}});
}

static int none(struct expressions *all) {
    return add_expression(all, (struct expression){.kind = PHRASE_NONE});
}

int whole_axis(struct expressions *all) {
    return add_expression(all, (struct expression){PHRASE_SLICE, .parts = {none(all), none(all)}});
}

int subscript_of(struct expressions *all, int table, int keys, struct outline outline) {
    return add_expression(all, (struct expression){EXPRESSION_SUBSCRIPT, .parts = {table, keys},
                                                   .outline = outline,
                                                   .is_real = all->at[table].is_real});
}

int update_of(struct expressions *all, int table, int keys, int operation, int value, int cells) {
    return add_expression(
        all, (struct expression){EXPRESSION_UPDATE, operation, .parts = {table, keys, value},
                                 .outline = outline_of(all, table),
                                 .is_real = all->at[table].is_real || all->at[value].is_real,
                                 .has_length = all->at[table].has_length,
                                 .width = all->at[table].width > all->at[value].width
                                              ? all->at[table].width
                                              : all->at[value].width,
                                 .cells = cells});
}

/* A part that has the same extents on those axes, and so is a shorter way to say them. Or 0. */
static int part_as_long(const struct expressions *all, int value, unsigned axes) {
    const struct expression *own = &all->at[value];
    if (own->kind == EXPRESSION_UPDATE || is_call(own, FUNCTION_zeros_like) ||
        is_call(own, FUNCTION_optional))
        return own->parts[0];
    for (int i = 0; i < 3 && is_elementwise(own); i++) {
        struct outline part = outline_of(all, own->parts[i]);
        if (own->parts[i] && part.rank == own->outline.rank &&
            !(own->outline.wide & axes & ~part.wide))
            return own->parts[i];
    }
    return 0;
}

int zeros_like(struct expressions *all, int like) {
    while (all->at[like].kind == EXPRESSION_UPDATE || is_call(&all->at[like], FUNCTION_zeros_like))
        like = all->at[like].parts[0];
    return add_expression(all,
                          (struct expression){PHRASE_CALL, FUNCTION_zeros_like, .parts = {like},
                                              .outline = outline_of(all, like),
                                              .is_real = all->at[like].is_real});
}

static int summed_along(struct expressions *all, int value, int axis, bool keeps_axis) {
    struct outline outline = outline_of(all, value);
    unsigned bit = axis_bit(outline.rank, axis), later = outline.wide & (bit - 1),
             earlier = outline.wide & ~(2 * bit - 1);
    struct expression sum = {
        PHRASE_CALL, FUNCTION_sum, .parts = {value, [KEYWORD_axis] = integer(all, axis)},
        .outline = {outline.rank - !keeps_axis, earlier >> !keeps_axis | later}};
    if (keeps_axis)
        sum.parts[KEYWORD_keepdims] =
            add_expression(all, (struct expression){PHRASE_TRUTH, .code = true});
    return add_expression(all, sum);
}

/* A sum only drops an axis here: nothing that len() is given is computed. */
int extent_of(struct expressions *all, int value, int axis) {
    unsigned bit = axis_bit(outline_of(all, value).rank, axis);
    while (part_as_long(all, value, bit))
        value = part_as_long(all, value, bit);
    const struct expression *own = &all->at[value];
    if (axis == 0 && is_reducing(own) && own->parts[KEYWORD_size] && !normalises(own->code))
        return own->parts[KEYWORD_size];
    for (; axis > 0; axis--)
        value = summed_along(all, value, 0, false);
    return call_of(all, FUNCTION_len, value, (struct outline){0});
}

int leading_rows(struct expressions *all, int table, int like) {
    struct expression slice = all->at[whole_axis(all)];
    struct outline outline = outline_of(all, table);
    outline.wide |= leading_bit(outline.rank);
    slice.parts[1] = extent_of(all, like, 0);
    return subscript_of(all, table, keys_of(all, add_expression(all, slice), 0), outline);
}

int masked(struct expressions *all, int truth, int value) {
    return truth && value
               ? elementwise(all, PHRASE_CALL, FUNCTION_where, truth, value, integer(all, 0))
               : value;
}

bool is_masked(const struct expressions *all, int value) {
    const struct expression *otherwise = &all->at[all->at[value].parts[2]];
    return is_call(&all->at[value], FUNCTION_where) && otherwise->kind == PHRASE_INTEGER &&
           otherwise->integer == 0;
}

static int sum_of(struct expressions *all, int a, int b) {
    return is_operation(&all->at[b], OPERATION_negate)
               ? OPERATION(all, subtract, a, all->at[b].parts[0])
               : OPERATION(all, add, a, b);
}

static int mask_of(struct expressions *all, int value) {
    int mask = all->at[value].parts[0];
    bool compares = all->at[mask].kind == PHRASE_OPERATION &&
                    OPERATION_FACTS[all->at[mask].code].typing & COMPARES;
    return compares ? mask : OPERATION(all, unequal, mask, integer(all, 0));
}

static int sum_in_masks(struct expressions *all, int a, int b, bool joins_masks, int masks_left) {
    const int *left = all->at[a].parts, *right = all->at[b].parts;
    if (!a || !b)
        return a + b;
    bool are_masked = masks_left > 0 && is_masked(all, a) && is_masked(all, b);
    if (are_masked && left[0] == right[0])
        return masked(all, left[0],
                      sum_in_masks(all, left[1], right[1], joins_masks, masks_left - 1));
    return masked(
        all,
        are_masked && joins_masks ? OPERATION(all, either, mask_of(all, a), mask_of(all, b)) : 0,
        sum_of(all, a, b));
}

int plus(struct expressions *all, int a, int b) {
    return sum_in_masks(all, a, b, false, MOST_MASKS);
}

int plus_masked(struct expressions *all, int a, int b) {
    return sum_in_masks(all, a, b, true, MOST_MASKS);
}

/* A subscript with `key` on those of `rank` axes, and `:` on the others. */
static int marked_keys(struct expressions *all, int rank, unsigned axes, int key) {
    int keys = 0;
    for (int bit = __builtin_ctz(axes); bit < rank; bit++)
        keys = keys_of(all, axes >> bit & 1 ? key : whole_axis(all), keys);
    return keys;
}

int with_axes(struct expressions *all, int value, int rank, unsigned new_axes) {
    if (!value || !new_axes)
        return value;
    struct outline outline = {.rank = rank};
    for (int bit = 0, own = 0; bit < rank; bit++)
        outline.wide |= new_axes >> bit & 1 ? 0 : (outline_of(all, value).wide >> own++ & 1) << bit;
    return subscript_of(all, value, marked_keys(all, rank, new_axes, none(all)), outline);
}

static int dropping(struct expressions *all, int value, unsigned axes) {
    if (!axes)
        return value;
    struct expression own = all->at[value];
    struct outline outline = {0};
    for (int bit = 0; bit < own.outline.rank; bit++)
        outline.wide |= axes >> bit & 1 ? 0 : (own.outline.wide >> bit & 1) << outline.rank++;
    if (is_reducing(&own) && own.parts[KEYWORD_keepdims] &&
        axes == axis_bit(own.outline.rank, (int)all->at[own.parts[KEYWORD_axis]].integer)) {
        own.parts[KEYWORD_keepdims] = own.name = 0;
        own.outline = outline;
        return add_expression(all, own);
    }
    return subscript_of(all, value, marked_keys(all, own.outline.rank, axes, integer(all, 0)),
                        outline);
}

static int dropping_in_masks(struct expressions *all, int value, unsigned axes, int masks_left) {
    const int *parts = all->at[value].parts;
    if (masks_left == 0 || !is_masked(all, value))
        return dropping(all, value, axes & ((1U << outline_of(all, value).rank) - 1));
    return masked(all, dropping_in_masks(all, parts[0], axes, 0),
                  dropping_in_masks(all, parts[1], axes, masks_left - 1));
}

int without_axes(struct expressions *all, int value, unsigned axes) {
    return value && axes ? dropping_in_masks(all, value, axes, MOST_MASKS) : value;
}

int with_trailing_axes(struct expressions *all, int value, int rank) {
    int missing = rank - outline_of(all, value).rank;
    return missing > 0 ? with_axes(all, value, rank, (1U << missing) - 1) : value;
}

int widened(struct expressions *all, int value, int like, unsigned axes) {
    struct outline own = outline_of(all, value), wanted = outline_of(all, like);
    if (!value)
        return zeros_like(all, like);
    if (own.rank >= wanted.rank && !(wanted.wide & axes & ~own.wide))
        return value;
    return OPERATION(all, add, value, zeros_like(all, like));
}

/* A mask that is the same along those axes stays outside the sum. */
static int summed_in_masks(struct expressions *all, int value, int like, unsigned axes,
                           int masks_left) {
    const int *parts = all->at[value].parts;
    if (masks_left > 0 && is_masked(all, value) && !(outline_of(all, parts[0]).wide & axes))
        return masked(all, parts[0], summed_in_masks(all, parts[1], like, axes, masks_left - 1));
    value = widened(all, value, like, axes);
    for (int axis = 0, rank = outline_of(all, like).rank; axis < rank; axis++)
        if (axes & axis_bit(rank, axis))
            value = summed_along(all, value, axis, true);
    return value;
}

int narrowed(struct expressions *all, int derivative, int wide, int narrow) {
    struct outline from = outline_of(all, wide), to = outline_of(all, narrow);
    unsigned extra = (1U << from.rank) - (1U << to.rank), summed = from.wide & ~to.wide;
    if (!derivative || !(extra | summed))
        return derivative;
    return without_axes(all, summed_in_masks(all, derivative, wide, summed, MOST_MASKS), extra);
}
