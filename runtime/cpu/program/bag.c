#include "runtime/cpu/program/bag.h"

/* If the term is that operation with an operand that is the same along the row, this moves on to
 * the other. */
static int peel(const struct program *program, enum operation operation, const struct term **term) {
    const int *args = (*term)->args;
    if ((*term)->kind != TERM_OPERATION || (*term)->detail != operation)
        return 0;
    for (int side = 0; side < 2; side++) {
        if (!term_varies(&program->terms[args[side]])) {
            *term = &program->terms[args[!side]];
            return args[side];
        }
    }
    return 0;
}

static bool leaves_out_of_sum(const struct program *program, const struct term *term) {
    const struct term *otherwise = &program->terms[term->args[2]];
    return term->kind == TERM_SELECT && !term_varies(&program->terms[term->args[0]]) &&
           otherwise->kind == TERM_CONSTANT && otherwise->detail == INT64_MIN; /* -0 */
}

static bool is_read_with(const struct term *factor, const struct term *row) {
    return factor->kind == TERM_LOAD && factor->dtype == STREW_F32 &&
           factor->args[1] == row->args[1];
}

struct bag bag_find(const struct program *program, const struct loops *loops,
                    const struct term *total) {
    struct bag bag = {0};
    const struct term *term = &program->terms[total->args[0]];
    if (!loops->runners || total->type != STREW_F32 || !term_varies(total) ||
        program->extent[program->rank - 1] < MIN_RUN_WIDTH)
        return bag;
    if (total->reduce == STREW_SUM) {
        if (leaves_out_of_sum(program, term)) {
            bag.parts[BAG_KEPT] = term->args[0];
            term = &program->terms[term->args[1]];
        }
        bag.parts[BAG_BIAS] = peel(program, OPERATION_add, &term);
        bag.parts[BAG_SCALE] = peel(program, OPERATION_multiply, &term);
    }
    bool is_converted = term->kind == TERM_CONVERT;
    term = is_converted ? &program->terms[term->args[0]] : term;
    if (term->kind != TERM_LOAD || !term->is_along_row ||
        (is_converted ? term->type != STREW_I64 || total->reduce != STREW_SUM
                      : bag.parts[BAG_BIAS] != 0))
        return bag;
    const struct runners *runners = &loops->runners[term->dtype];
    bag.runner =
        is_converted || bag.parts[BAG_SCALE] ? runners->weighted : runners->plain[total->reduce];
    bag.load = term;
    bag.parts[BAG_OFFSET] = term->args[0];
    bag.parts[BAG_EXISTS] = term->args[1];
    const struct term *scale = &program->terms[bag.parts[BAG_SCALE]],
                      *bias = &program->terms[bag.parts[BAG_BIAS]];
    if (is_converted && is_read_with(scale, term) && is_read_with(bias, term)) {
        bag.scale = scale;
        bag.bias = bias;
        bag.parts[BAG_SCALE] = scale->args[0];
        bag.parts[BAG_BIAS] = bias->args[0];
    }
    return bag;
}
