#include "runtime/formula/derive/chain.h"

#include "runtime/formula/derive/rules.h"

enum link { CONSTANT, ELEMENTWISE, READ, UPDATE, REDUCTION };

static enum link link_of(const struct expression *own) {
    if (!own->is_real)
        return CONSTANT;
    if (is_elementwise(own))
        return ELEMENTWISE;
    if (own->kind == EXPRESSION_SUBSCRIPT || is_call(own, FUNCTION_per_entry))
        return READ;
    return own->kind == EXPRESSION_UPDATE ? UPDATE : is_reducing(own) ? REDUCTION : CONSTANT;
}

/* A read of a list has the derivative of the same read of its stacked rows. */
static int plain_read(const struct expressions *all, int read) {
    return all->at[read].cells ? all->at[read].cells : read;
}

/* The axes that a subscript adds, if that is all that it does. */
static bool only_adds_axes(const struct expressions *all, int keys, int rank, unsigned *new_axes) {
    int before = 0, after = 0;
    unsigned ahead = 0, behind = 0;
    for (bool has_ellipsis = false; keys; keys = all->at[keys].parts[1]) {
        const struct expression *key = &all->at[all->at[keys].parts[0]];
        bool is_new = key->kind == PHRASE_NONE;
        bool is_whole = key->kind == PHRASE_SLICE && all->at[key->parts[0]].kind == PHRASE_NONE &&
                        key->parts[0] == key->parts[1];
        if (key->kind == PHRASE_ELLIPSIS)
            has_ellipsis = true;
        else if (!is_new && !is_whole)
            return false;
        else if (has_ellipsis)
            behind = behind << 1 | is_new, after++;
        else
            ahead = ahead << 1 | is_new, before++;
    }
    *new_axes = ahead << (rank - before) | behind;
    return true;
}

static int pull_through_read(struct expressions *all, int read, int g) {
    const struct expression *own = &all->at[read];
    unsigned new_axes = 0;
    if (own->kind == EXPRESSION_SUBSCRIPT) {
        const int *keys = all->at[own->parts[1]].parts;
        if (only_adds_axes(all, own->parts[1], own->outline.rank, &new_axes))
            return without_axes(all, g, new_axes);
        /* x[i, None] is a gather that by= can undo, and then a view. */
        struct outline index = outline_of(all, keys[0]);
        if (index.rank > 0 && keys[1] &&
            only_adds_axes(all, keys[1], own->outline.rank - index.rank, &new_axes)) {
            g = without_axes(all, g, new_axes);
            read = subscript_of(all, own->parts[0], keys_of(all, keys[0], 0),
                                outline_of(all, without_axes(all, read, new_axes)));
        }
    }
    struct grouping grouping = grouping_of_read(all, read);
    return reduce_over(all, &grouping, FUNCTION_sum, g);
}

static int push_through_read(struct expressions *all, int read, int t) {
    const struct expression *own = &all->at[read];
    unsigned new_axes = 0;
    if (own->kind == EXPRESSION_SUBSCRIPT &&
        only_adds_axes(all, own->parts[1], own->outline.rank, &new_axes))
        return with_axes(all, t, own->outline.rank, new_axes);
    struct grouping grouping = grouping_of_read(all, read);
    return spread_over(all, &grouping, t);
}

static struct reduction reduction_of(struct expressions *all, int call) {
    struct reduction reduction = {all->at[call].code, grouping_of_reduction(all, call), 0, 0};
    reduction.value = reduction.grouping.entries;
    reduction.result = reduction.grouping.groups ? reduction.grouping.groups : call;
    return reduction;
}

/* The axis that a reduction drops, as a bit of the result that keeps it. */
static unsigned dropped_axis(const struct expressions *all, int call,
                             const struct reduction *reduction) {
    int rank = outline_of(all, reduction->result).rank;
    return rank == outline_of(all, call).rank
               ? 0
               : axis_bit(rank, (int)all->at[all->at[call].parts[KEYWORD_axis]].integer);
}

static int pull_through_call(struct expressions *all, int call, int g) {
    struct reduction reduction = reduction_of(all, call);
    int value = all->at[call].parts[POSITIONAL],
        aligned = aligned_to_entries(all, &reduction.grouping, value);
    g = with_axes(all, g, outline_of(all, reduction.result).rank,
                  dropped_axis(all, call, &reduction));
    g = narrowed(all, pull_through_reduction(all, &reduction, g), reduction.value, aligned);
    return without_axes(all, g,
                        (1U << (outline_of(all, aligned).rank - outline_of(all, value).rank)) - 1);
}

static int push_through_call(struct expressions *all, int call, int t) {
    struct reduction reduction = reduction_of(all, call);
    t = widened(all, aligned_to_entries(all, &reduction.grouping, t), reduction.value, 0);
    return without_axes(all, push_through_reduction(all, &reduction, t),
                        dropped_axis(all, call, &reduction));
}

/* table[keys] *= value is the table times this. */
static struct reduction product_of(struct expressions *all, const struct expression *update) {
    struct reduction product = {
        FUNCTION_prod,
        {.keys = update->parts[1], .entries = update->cells, .groups = update->parts[0]},
        widened(all, update->parts[2], update->cells, ALL_AXES),
        0};
    product.result = reduce_over(all, &product.grouping, FUNCTION_prod, product.value);
    return product;
}

static int pull_through_update(struct expressions *all, int number, int part, int g) {
    const struct expression *update = &all->at[number];
    int table = update->parts[0], keys = update->parts[1], cells = update->cells;
    struct grouping grouping = grouping_of_read(all, cells);
    if (update->code == OPERATION_multiply) {
        struct reduction product = product_of(all, update);
        if (part == 0)
            return OPERATION(all, multiply, g, product.result);
        g = pull_through_reduction(all, &product, OPERATION(all, multiply, g, table));
    } else if (part == 0) {
        return update->code == ASSIGNS ? update_of(all, widened(all, g, table, ALL_AXES), keys,
                                                   ASSIGNS, integer(all, 0), cells)
                                       : g;
    } else {
        g = spread_over(all, &grouping, g);
        g = update->code == ASSIGNS              ? masked(all, last_arrivals(all, &grouping), g)
            : update->code == OPERATION_subtract ? OPERATION(all, negate, g, 0)
                                                 : g;
        g = only_arrivals(all, &grouping, g);
    }
    return narrowed(all, g, cells, update->parts[2]);
}

static int push_through_update(struct expressions *all, int number, int of_table, int of_value) {
    const struct expression *update = &all->at[number];
    int table = update->parts[0];
    if (update->code == OPERATION_multiply) {
        struct reduction product = product_of(all, update);
        return plus(all, of_table ? OPERATION(all, multiply, of_table, product.result) : 0,
                    of_value ? OPERATION(all, multiply, table,
                                         push_through_reduction(all, &product, of_value))
                             : 0);
    }
    if (!of_value && update->code != ASSIGNS)
        return of_table;
    return update_of(all, widened(all, of_table, table, ALL_AXES), update->parts[1], update->code,
                     of_value ? of_value : integer(all, 0), update->cells);
}

/* The parts that a derivative can pass through, with 0 for the others. */
static void list_operands(const struct expressions *all, int number, int operands[3]) {
    enum link link = link_of(&all->at[number]);
    const int *parts = all->at[link == READ ? plain_read(all, number) : number].parts;
    operands[0] = link != CONSTANT ? parts[0] : 0;
    operands[1] = link == ELEMENTWISE ? parts[1] : 0;
    operands[2] = link == ELEMENTWISE || link == UPDATE ? parts[2] : 0;
}

static int push(struct expressions *all, int number, const int tangents[3]) {
    int sum = 0;
    switch (link_of(&all->at[number])) {
    case READ:
        return push_through_read(all, plain_read(all, number), tangents[0]);
    case REDUCTION:
        return push_through_call(all, number, tangents[0]);
    case UPDATE:
        return push_through_update(all, number, tangents[0], tangents[2]);
    default:
        for (int part = 0; part < 3; part++)
            sum = plus(all, sum,
                       tangents[part] ? times_slope(all, number, part,
                                                    as_wide_as(all, tangents[part],
                                                               all->at[number].parts[part], number))
                                      : 0);
        return sum ? widened(all, sum, number, 0) : 0;
    }
}

static int pull(struct expressions *all, int number, int part, int g) {
    switch (link_of(&all->at[number])) {
    case READ:
        return pull_through_read(all, plain_read(all, number), g);
    case REDUCTION:
        return pull_through_call(all, number, g);
    case UPDATE:
        return pull_through_update(all, number, part, g);
    default:
        return narrowed(all, times_slope(all, number, part, g), number,
                        all->at[number].parts[part]);
    }
}

void chain_forward(struct expressions *all, int count, int *derivatives) {
    int operands[3];
    for (int number = 1; number < count; number++) {
        list_operands(all, number, operands);
        const int tangents[3] = {derivatives[operands[0]], derivatives[operands[1]],
                                 derivatives[operands[2]]};
        if (tangents[0] || tangents[1] || tangents[2])
            derivatives[number] = push(all, number, tangents);
    }
}

void chain_in_reverse(struct expressions *all, int count, bool *is_input, int *derivatives) {
    int operands[3];
    for (int number = 1; number < count; number++) {
        list_operands(all, number, operands);
        is_input[number] |= is_input[operands[0]] || is_input[operands[1]] || is_input[operands[2]];
    }
    for (int number = count - 1; number > 0; number--) {
        list_operands(all, number, operands);
        for (int part = 0; part < 3 && derivatives[number]; part++) {
            int operand = operands[part];
            if (is_input[operand])
                derivatives[operand] = (is_elementwise(&all->at[operand]) ? plus_masked : plus)(
                    all, derivatives[operand], pull(all, number, part, derivatives[number]));
        }
    }
}
