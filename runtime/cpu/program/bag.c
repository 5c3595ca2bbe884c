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

/* The other operand of that operation, if one is of that kind and detail. Or NULL. */
static const struct term *beside(const struct program *program, const struct term *term,
                                 enum operation operation, enum term_kind kind, int64_t detail) {
    for (int side = 0;
         term && side < 2 && term->kind == TERM_OPERATION && term->detail == operation; side++)
        if (program->terms[term->args[side]].kind == kind &&
            program->terms[term->args[side]].detail == detail)
            return &program->terms[term->args[!side]];
    return NULL;
}

/* For bytes[row + middle] >> 4 * column & 15, with two columns. */
static struct bag bag_of_halves(const struct program *program, const struct loops *loops,
                                const struct term *term, struct bag bag) {
    const struct term *shifted = beside(program, term, OPERATION_both, TERM_CONSTANT, 15);
    if (!shifted || shifted->kind != TERM_OPERATION || shifted->detail != OPERATION_shift_right)
        return (struct bag){0};
    const struct term *load = &program->terms[shifted->args[0]],
                      *column = beside(program, &program->terms[shifted->args[1]],
                                       OPERATION_multiply, TERM_CONSTANT, 4),
                      *row = beside(program, &program->terms[load->args[0]], OPERATION_add,
                                    TERM_COORDINATE, 1);
    if (load->kind != TERM_LOAD || load->dtype != STREW_U8 || term_varies(load) || !row ||
        !column || column->kind != TERM_COORDINATE || column->detail != 2)
        return (struct bag){0};
    bag.runner = loops->runners[STREW_U8].halves;
    bag.load = load;
    bag.has_halves = true;
    bag.parts[BAG_OFFSET] = (int)(row - program->terms);
    bag.parts[BAG_EXISTS] = load->args[1];
    return bag;
}

struct bag bag_find(const struct program *program, const struct loops *loops,
                    const struct term *total) {
    struct bag bag = {0};
    const struct term *term = &program->terms[total->args[0]];
    int64_t width = program->extent[program->rank - 1];
    bool may_halve = program->rank == 3 && width == 2 && program->reduces != REDUCES_ROWS &&
                     program->reduces != REDUCES_ONE_GROUP;
    if (!loops->runners || total->type != STREW_F32 || !term_varies(total) ||
        (may_halve ? 2 * program->extent[1] : width) < MIN_RUN_WIDTH)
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
    if (may_halve)
        return is_converted && total->reduce == STREW_SUM ? bag_of_halves(program, loops, term, bag)
                                                          : (struct bag){0};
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
