/* Elementwise arithmetic, and the choice among all forms of expression. */
#include "tests/formula/random/draw.h"
#include "tests/formula/random/elementwise.h"

struct value draw_operand(struct trial *trial, struct want want) {
    struct rng *rng = &trial->rng;
    if (want.type != TRUTH && rng_one_in(rng, 5))
        want.type = rng_one_in(rng, 3) ? TRUTH : WHOLE;
    if (want.type != TRUTH && rng_one_in(rng, 3))
        return draw_number(trial, want.type);
    struct shape narrower = draw_narrower(trial, want.shape);
    want.reaches_output = want.reaches_output && shape_equals(narrower, want.shape);
    want.shape = narrower;
    return draw(trial, want);
}

static struct want want_of_operand(struct want want, enum type type, bool exact) {
    want.type = type;
    want.depth--;
    want.exact = want.exact || exact;
    return want;
}

static bool gives(const struct operation_facts *facts, struct want want) {
    if (facts->precedence == COMPARISON)
        return want.type == TRUTH;
    return facts->least <= want.type && want.type <= facts->greatest &&
           !(want.exact && want.type == SINGLE && facts->accuracy == APPROXIMATE);
}

static struct value draw_operation(struct trial *trial, struct want want) {
    struct rng *rng = &trial->rng;
    enum operation operation;
    do
        operation = (enum operation)rng_below(rng, rng_one_in(rng, 3) ? DIVIDE : OPERATION_COUNT);
    while (!gives(&FACTS[operation], want));
    const struct operation_facts *facts = &FACTS[operation];
    enum type type = want.type;
    if (facts->precedence == COMPARISON)
        type = RNG_PICK(rng, enum type, TRUTH, WHOLE, WHOLE, SINGLE, SINGLE);
    else if (facts->least == SINGLE && rng_one_in(rng, 6))
        type = WHOLE;

    struct want below = want_of_operand(want, type, facts->accuracy == STEPPED);
    struct value operands[3] = {0};
    int64_t full = rng_one_in(rng, 2) ? 0 : rng_below(rng, facts->arity);
    for (int i = 0; i < facts->arity; i++)
        operands[i] = i == full ? draw(trial, below) : draw_operand(trial, below);
    bool needs_a_positive = operation == SQRT || operation == RSQRT || operation == LOG ||
                            operation == LOG1P || (operation == RAISE && type == SINGLE);
    if (needs_a_positive && full == 0 && !rng_one_in(rng, 4))
        operands[0] = APPLY(ABS, operands[0]);
    return apply(operation, operands);
}

static struct value draw_where(struct trial *trial, struct want want) {
    struct value condition = draw_operand(trial, want_of_operand(want, TRUTH, true));
    struct value full = draw(trial, want_of_operand(want, want.type, false));
    struct value other = draw_operand(trial, want_of_operand(want, want.type, false));
    return rng_one_in(&trial->rng, 2) ? apply_where(condition, full, other)
                                      : apply_where(condition, other, full);
}

static struct value draw_cast(struct trial *trial, struct want want) {
    strew_dtype dtype = draw_dtype(trial, want.type);
    enum type from = RNG_PICK(&trial->rng, enum type, TRUTH, WHOLE, WHOLE, SINGLE, SINGLE, SINGLE);
    return apply_cast(dtype, draw(trial, want_of_operand(want, from, want.type != SINGLE)));
}

static struct value draw_arithmetic(struct trial *trial, struct want want) {
    if (rng_one_in(&trial->rng, 10))
        return draw_where(trial, want);
    if (want.type != TRUTH && rng_one_in(&trial->rng, 7))
        return draw_cast(trial, want);
    return draw_operation(trial, want);
}

struct value draw_themed(struct trial *trial, struct want want, enum theme theme) {
    bool may_reduce = want.type != TRUTH && want.shape.rank < RANK_TO_STOP_AT;
    if (theme == ALONG_AXES && may_reduce)
        return draw_along_axis(trial, want);
    if (theme == BY_GROUPS && may_reduce && want.shape.rank > 0)
        return draw_by_groups(trial, want);
    if (theme == SUBSCRIPTS && want.shape.rank > 0 && rng_one_in(&trial->rng, 6))
        return draw_list_read(trial, want);
    return theme == SUBSCRIPTS ? draw_read(trial, want) : draw_arithmetic(trial, want);
}

static struct value draw_temporary(struct trial *trial, struct want want) {
    want.reaches_output = false;
    struct value temporary = add_temporary(trial, draw(trial, want));
    struct name *name = &trial->names[trial->name_count - 1];
    if (want.type == TRUTH || !rng_one_in(&trial->rng, 4))
        return temporary;
    /* Until its second statement is whole, nothing else may read it. */
    name->is_hidden = true;
    struct value factor = draw_operand(trial, want_of_operand(want, want.type, false));
    add_statement(trial, temporary.text, "*=", factor);
    name->value = APPLY(MULTIPLY, temporary, factor);
    name->value.text = temporary.text;
    name->value.precedence = ATOM;
    name->is_hidden = false;
    return name->value;
}

struct value draw(struct trial *trial, struct want want) {
    struct rng *rng = &trial->rng;
    if (want.depth <= 0 || trial->name_count >= NAMES_TO_STOP_AT || rng_one_in(rng, 8))
        return draw_leaf(trial, want);
    if (rng_one_in(rng, 10))
        return draw_temporary(trial, want);
    if (trial->profile->theme == ARITHMETIC)
        return draw_arithmetic(trial, want);
    return draw_themed(trial, want,
                       RNG_PICK(rng, enum theme, ARITHMETIC, ARITHMETIC, ARITHMETIC, SUBSCRIPTS,
                                SUBSCRIPTS, ALONG_AXES, BY_GROUPS, BY_GROUPS));
}
