#include "runtime/formula/derive/grouping.h"

#include <string.h>

static int axis_of(const struct expressions *all, const struct grouping *grouping) {
    return (int)all->at[grouping->keywords[KEYWORD_axis]].integer;
}

static bool is_groups(const struct expressions *all, int index) {
    const struct expression *name = &all->at[index];
    return name->kind == PHRASE_NAME && all->task->bound[name->code].kind == BOUND_GROUPS;
}

/* The outline of `rows`, with that of `leading` in place of its first `count` axes. */
static struct outline with_leading(struct outline leading, struct outline rows, int count) {
    int rest = rows.rank - count;
    return (struct outline){leading.rank + rest,
                            leading.wide << rest | (rows.wide & ((1U << rest) - 1))};
}

int aligned_to_entries(struct expressions *all, const struct grouping *grouping, int value) {
    return with_trailing_axes(all, value, grouping->entry_rank);
}

/* The least that an index adds to a shape. */
static int index_shape(struct expressions *all, int index, int rank) {
    if (is_call(&all->at[index], FUNCTION_optional))
        index = all->at[index].parts[0];
    return with_trailing_axes(all, zeros_like(all, index), rank);
}

struct grouping grouping_of_reduction(struct expressions *all, int call) {
    const struct expression *reduction = &all->at[call];
    struct grouping grouping = {0};
    int *keywords = memcpy(grouping.keywords, reduction->parts, sizeof grouping.keywords);
    int index = keywords[KEYWORD_by], kept = keywords[KEYWORD_where];
    grouping.entry_rank = index ? outline_of(all, index).rank : keywords[KEYWORD_offsets] != 0;
    grouping.entries = aligned_to_entries(all, &grouping, keywords[POSITIONAL]);
    if (kept)
        grouping.entries = widened(all, grouping.entries, kept, ALL_AXES);
    if (index)
        grouping.entries =
            widened(all, grouping.entries,
                    index_shape(all, index, outline_of(all, grouping.entries).rank), ALL_AXES);
    if (keywords[KEYWORD_axis])
        keywords[KEYWORD_keepdims] =
            add_expression(all, (struct expression){PHRASE_TRUTH, .code = true});
    if (!normalises(reduction->code))
        grouping.groups = keywords[KEYWORD_axis]
                              ? reduce_over(all, &grouping, reduction->code, grouping.entries)
                              : call;
    return grouping;
}

static bool is_index(const struct expression *key) {
    return key->kind != PHRASE_NONE && key->kind != PHRASE_ELLIPSIS && key->kind != PHRASE_SLICE;
}

struct grouping grouping_of_read(struct expressions *all, int read) {
    const int *parts = all->at[read].parts, *keys = all->at[parts[1]].parts;
    struct grouping grouping = {.entries = read, .groups = parts[0]};
    if (is_call(&all->at[read], FUNCTION_per_entry)) {
        grouping.keywords[KEYWORD_offsets] = parts[1];
        grouping.entry_rank = 1;
        return grouping;
    }
    for (int key = parts[1]; key && is_index(&all->at[all->at[key].parts[0]]);
         key = all->at[key].parts[1])
        if (outline_of(all, all->at[key].parts[0]).rank > grouping.entry_rank)
            grouping.entry_rank = outline_of(all, all->at[key].parts[0]).rank;
    /* `sorted` is a promise about each by=, and was not made of this index. */
    if (keys[1] || grouping.entry_rank == 0 || all->at[parts[0]].has_length ||
        all->task->options.sorted) {
        grouping.keys = parts[1];
        return grouping;
    }
    grouping.keywords[KEYWORD_by] = keys[0];
    grouping.keywords[KEYWORD_size] = is_groups(all, keys[0]) ? 0 : extent_of(all, parts[0], 0);
    return grouping;
}

static int reduce_at_keys(struct expressions *all, const struct grouping *grouping, bool multiplies,
                          int value) {
    int start = zeros_like(all, grouping->groups);
    return update_of(all, multiplies ? OPERATION(all, add, start, integer(all, 1)) : start,
                     grouping->keys, multiplies ? OPERATION_multiply : OPERATION_add, value,
                     grouping->entries);
}

static int reduce_by_keywords(struct expressions *all, const struct grouping *grouping,
                              enum function function, int value) {
    struct expression call = {PHRASE_CALL, function, .outline = outline_of(all, value),
                              .is_real = true};
    int *parts = memcpy(call.parts, grouping->keywords, sizeof call.parts);
    parts[POSITIONAL] = value;
    parts[KEYWORD_ddof] =
        function == FUNCTION_var || function == FUNCTION_std ? parts[KEYWORD_ddof] : 0;
    parts[KEYWORD_keepdims] = normalises(function) ? 0 : parts[KEYWORD_keepdims];
    call.outline.wide |= outline_of(all, parts[KEYWORD_where]).wide;
    if (normalises(function))
        return add_expression(all, call);
    if (parts[KEYWORD_axis]) {
        call.outline.wide &= ~axis_bit(call.outline.rank, axis_of(all, grouping));
        return add_expression(all, call);
    }
    /* A softmax has no result to tell how many groups there are, and only spreads its sums. */
    struct outline groups = outline_of(all, grouping->groups),
                   leading = {1, !grouping->groups || groups.wide & leading_bit(groups.rank)};
    call.outline = value ? with_leading(leading, call.outline, grouping->entry_rank) : leading;
    return add_expression(all, call);
}

int reduce_over(struct expressions *all, const struct grouping *grouping, enum function function,
                int value) {
    const int *keywords = grouping->keywords;
    int rank = outline_of(all, grouping->entries).rank;
    if (function == FUNCTION_count && !keywords[KEYWORD_where] && !grouping->keys)
        return keywords[KEYWORD_axis]
                   ? extent_of(all, grouping->entries, axis_of(all, grouping))
                   : with_trailing_axes(all, reduce_by_keywords(all, grouping, function, 0),
                                        rank - grouping->entry_rank + 1);
    if (function == FUNCTION_count) {
        function = FUNCTION_sum;
        value = integer(all, 1);
    }
    if (grouping->keys)
        return reduce_at_keys(all, grouping, function == FUNCTION_prod, value);
    /* by= broadcasts its value by itself. */
    unsigned reduced = keywords[KEYWORD_axis]      ? axis_bit(rank, axis_of(all, grouping))
                       : keywords[KEYWORD_offsets] ? leading_bit(rank)
                                                   : 0;
    return reduce_by_keywords(all, grouping, function,
                              widened(all, value, grouping->entries, reduced));
}

int spread_over(struct expressions *all, const struct grouping *grouping, int value) {
    const int *keywords = grouping->keywords;
    struct outline entries = outline_of(all, grouping->entries);
    if (keywords[KEYWORD_axis] || !value)
        return value;
    if (grouping->keys)
        return subscript_of(all, widened(all, value, grouping->groups, ALL_AXES), grouping->keys,
                            entries);
    if (grouping->groups)
        value = widened(all, value, grouping->groups,
                        leading_bit(outline_of(all, grouping->groups).rank));
    struct outline leading = {grouping->entry_rank,
                              entries.wide >> (entries.rank - grouping->entry_rank)},
                   outline = with_leading(leading, outline_of(all, value), 1);
    if (keywords[KEYWORD_by])
        return subscript_of(all, value, keys_of(all, keywords[KEYWORD_by], 0), outline);
    return add_expression(all, (struct expression){PHRASE_CALL, FUNCTION_per_entry,
                                                   .parts = {value, keywords[KEYWORD_offsets],
                                                             extent_of(all, grouping->entries, 0)},
                                                   .outline = outline});
}

static bool may_skip(const struct expressions *all, const struct grouping *grouping) {
    const strew_index_rules *rules = &all->task->options.index;
    int index = grouping->keywords[KEYWORD_by];
    return grouping->keywords[KEYWORD_offsets] || is_groups(all, index) ||
           (!grouping->keywords[KEYWORD_axis] &&
            (rules->bounds == STREW_BOUNDS_SKIP || rules->padding.kind));
}

int only_arrivals(struct expressions *all, const struct grouping *grouping, int value) {
    if (may_skip(all, grouping)) { /* a skipped read of ones gives 0 */
        struct grouping unmasked = *grouping;
        unmasked.keywords[KEYWORD_where] = 0;
        int like =
            grouping->keys ? grouping->groups : reduce_over(all, &unmasked, FUNCTION_count, 0);
        value = masked(all,
                       spread_over(all, grouping,
                                   OPERATION(all, equal, zeros_like(all, like), integer(all, 0))),
                       value);
    }
    return masked(all, grouping->keywords[KEYWORD_where], value);
}

int last_arrivals(struct expressions *all, const struct grouping *grouping) {
    struct outline entries = outline_of(all, grouping->entries);
    int number = 0;
    for (int axis = 0; axis < grouping->entry_rank && !all->task->options.unique; axis++) {
        if (!(entries.wide & axis_bit(entries.rank, axis)))
            continue;
        int extent = extent_of(all, grouping->entries, axis);
        int along =
            with_trailing_axes(all, call_of(all, FUNCTION_arange, extent, (struct outline){1, 1}),
                               entries.rank - axis);
        number = plus(all, number ? OPERATION(all, multiply, number, extent) : 0, along);
    }
    if (!number)
        return 0;
    int zeros = elementwise(all, PHRASE_CAST, STREW_I64, zeros_like(all, grouping->groups), 0, 0);
    int keys = all->at[grouping->entries].parts[1];
    return OPERATION(all, equal,
                     subscript_of(all,
                                  update_of(all, zeros, keys, ASSIGNS, number, grouping->entries),
                                  keys, entries),
                     number);
}
