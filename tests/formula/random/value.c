#include "tests/formula/random/value.h"

#include <float.h>
#include <string.h>

#include "tests/support/require.h"

bool shape_equals(struct shape a, struct shape b) {
    return a.rank == b.rank && memcmp(a.shape, b.shape, a.rank * sizeof *a.shape) == 0;
}

struct shape shape_part(struct shape shape, int first, int end) {
    struct shape part = {.rank = end - first};
    memcpy(part.shape, shape.shape + first, part.rank * sizeof *part.shape);
    return part;
}

struct shape shape_join(struct shape a, struct shape b) {
    REQUIRE(a.rank + b.rank <= STREW_FORMULA_MAX_RANK, "ranks %d and %d", a.rank, b.rank);
    for (int axis = 0; axis < b.rank; axis++)
        a.shape[a.rank++] = b.shape[axis];
    return a;
}

struct shape shape_broadcast(struct shape a, struct shape b) {
    struct shape longer = a.rank < b.rank ? b : a, shorter = a.rank < b.rank ? a : b;
    int64_t *shared = longer.shape + longer.rank - shorter.rank;
    for (int axis = 0; axis < shorter.rank; axis++)
        if (shared[axis] == 1)
            shared[axis] = shorter.shape[axis];
    return longer;
}

enum type type_of(strew_dtype dtype) {
    if (number_is_whole(dtype))
        return dtype == STREW_BOOL ? TRUTH : WHOLE;
    return dtype == STREW_F64 ? DOUBLE : SINGLE;
}

double type_rounding(enum type type) {
    return (type == DOUBLE ? DBL_EPSILON : FLT_EPSILON) / 2;
}

double type_tiny(enum type type) {
    return type == DOUBLE ? DBL_MIN : FLT_MIN;
}

double type_round(enum type type, double real) {
    return type == DOUBLE ? real : (float)real;
}

bool reals_are_same(double a, double b) {
    return (isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b));
}

struct cell cell_load(strew_dtype dtype, const void *element) {
    struct number number = number_load(dtype, element);
    return (struct cell){.whole = (int64_t)number.integer, .real = number.real};
}

void cell_store(strew_dtype dtype, void *element, struct cell cell) {
    number_store(dtype, element, (struct number){cell.whole, cell.real, 0});
}

static struct cell read_back(strew_dtype dtype, struct cell cell) {
    uint64_t element = 0;
    cell_store(dtype, &element, cell);
    return cell_load(dtype, &element);
}

static double round_real(strew_dtype dtype, double real) {
    return read_back(dtype, (struct cell){.real = real}).real;
}

/* Rounding keeps order, so the ends of the slack bound the result. */
static struct cell narrow_real(struct cell cell, strew_dtype to) {
    struct cell result = {.real = round_real(to, cell.real), .slack = cell.slack};
    if (cell.slack == 0 || isinf(cell.slack))
        return result;
    double low = round_real(to, cell.real - cell.slack);
    double high = round_real(to, cell.real + cell.slack);
    if (!isfinite(low) || !isfinite(high))
        return UNKNOWN;
    result.slack = fmax(high - result.real, result.real - low) + DBL_MIN;
    return result;
}

static int64_t saturate(double real, strew_dtype to) {
    if (isnan(real))
        return 0;
    if (real >= (double)number_highest(to))
        return (int64_t)number_highest(to);
    return (int64_t)(real <= (double)number_lowest(to) ? number_lowest(to) : (int128)real);
}

struct cell cell_narrow(struct cell cell, enum type from, strew_dtype to) {
    struct cell result = {0};
    REQUIRE(cell.slack == 0 || !number_is_whole(to), "an inexact value becomes an integer");
    if (to == STREW_BOOL)
        result.whole = from <= WHOLE ? cell.whole != 0 : cell.real != 0;
    else if (number_is_whole(to) && from <= WHOLE)
        result = read_back(to, cell);
    else if (number_is_whole(to))
        result.whole = saturate(cell.real, to);
    else if (from <= WHOLE)
        result.real = to == STREW_F32 ? (float)cell.whole : round_real(to, (double)cell.whole);
    else
        result = narrow_real(cell, to);
    result.tainted = cell.tainted;
    return result;
}

struct cell cell_convert(struct cell cell, enum type from, enum type to) {
    if (from == to || to <= WHOLE)
        return cell;
    return cell_narrow(cell, from, to == DOUBLE ? STREW_F64 : STREW_F32);
}

struct value value_create(const char *text, enum type type, struct shape shape) {
    return (struct value){.text = text,
                          .precedence = ATOM,
                          .type = type,
                          .shape = shape,
                          .cells = arena_take(shape_count(shape), sizeof(struct cell))};
}

struct value value_of_whole(const char *text, int64_t whole) {
    struct value value = value_create(text, WHOLE, (struct shape){0});
    value.is_number = true;
    value.cells[0].whole = whole;
    return value;
}

struct value value_broadcast(struct value value, struct shape shape) {
    if (shape_equals(value.shape, shape))
        return value;
    struct value wide = value_create(value.text, value.type, shape);
    int added = shape.rank - value.shape.rank;
    FOR_EACH_POINT(point, &shape) {
        int64_t from = 0;
        for (int axis = 0; axis < value.shape.rank; axis++)
            if (value.shape.shape[axis] != 1)
                from = from * value.shape.shape[axis] + point.at[added + axis];
        wide.cells[point.number] = value.cells[from];
    }
    return wide;
}

bool value_is_exact(struct value value) {
    for (int64_t i = 0; i < shape_count(value.shape); i++)
        if (value.cells[i].slack != 0)
            return false;
    return true;
}

const char *value_text(struct value value, enum precedence least) {
    return value.precedence < least ? arena_print("(%s)", value.text) : value.text;
}
