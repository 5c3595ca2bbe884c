/* Shapes, tensors and numbers. */
#include <inttypes.h>

#include "tests/formula/random/draw.h"
#include "tests/formula/random/elementwise.h"
#include "tests/support/require.h"

enum { MAX_ELEMENTS = 6000 };

struct name *add_name(struct trial *trial, enum role role, struct value value) {
    static const char *const STEMS[] = {"x", "i", "groups", "starts", "tables", "n", "t"};
    REQUIRE(trial->name_count < STREW_FORMULA_MAX_NAMES, "too many names in\n%s", trial->text);
    value.text = arena_print("%s_%d", STEMS[role], trial->name_count);
    value.precedence = ATOM;
    struct name *name = &trial->names[trial->name_count++];
    *name = (struct name){.role = role, .value = value};
    return name;
}

struct name *add_tensor(struct trial *trial, enum role role, strew_dtype dtype, enum layout layout,
                        struct value value) {
    struct name *name = add_name(trial, role, value);
    name->blocks[name->block_count++] = block_create(&trial->rng, dtype, layout, value);
    return name;
}

strew_dtype draw_dtype(struct trial *trial, enum type type) {
    if (type == TRUTH)
        return STREW_BOOL;
    if (type == WHOLE)
        return (strew_dtype)rng_between(&trial->rng, STREW_I8, STREW_U64);
    if (rng_one_in(&trial->rng, 2))
        return STREW_F32;
    return RNG_PICK(&trial->rng, strew_dtype, STREW_F64, STREW_F64, STREW_F64, STREW_F16, STREW_F16,
                    STREW_BF16, STREW_BF16, STREW_F8E4M3, STREW_F8E5M2);
}

static int64_t draw_whole(struct trial *trial, strew_dtype dtype) {
    struct rng *rng = &trial->rng;
    bool is_signed = number_lowest(dtype) < 0;
    if (!trial->has_special_values || !rng_one_in(rng, 8))
        return rng_between(rng, is_signed ? -6 : 0, 9);
    int64_t highest = dtype == STREW_U64 ? INT64_MAX : (int64_t)number_highest(dtype);
    return RNG_PICK(rng, int64_t, highest, (int64_t)number_lowest(dtype), highest / 3, 63, 64);
}

static double draw_real(struct trial *trial, bool in_eighths, double lowest) {
    struct rng *rng = &trial->rng;
    if (trial->has_special_values && rng_one_in(rng, 12))
        return RNG_PICK(rng, double, NAN, INFINITY, -INFINITY, 0.0, -0.0, -0.0, 1e-40, 7e4, -3e19);
    double real = lowest + (3 - lowest) * rng_fraction(rng);
    return in_eighths ? ceil(real * 8) / 8 : real;
}

/* Sums of eighths are exact in any order, and other sums show their order in their bits. */
struct value draw_contents(struct trial *trial, strew_dtype dtype, struct shape shape) {
    struct value value = value_create("", type_of(dtype), shape);
    bool in_eighths = rng_one_in(&trial->rng, trial->options.deterministic ? 4 : 2);
    double lowest = rng_one_in(&trial->rng, 3) ? 0 : -3;
    for (int64_t at = 0; at < shape_count(shape); at++) {
        if (value.type == TRUTH)
            value.cells[at].whole = !rng_one_in(&trial->rng, 3);
        else if (value.type == WHOLE)
            value.cells[at].whole = draw_whole(trial, dtype);
        else
            value.cells[at].real = draw_real(trial, in_eighths, lowest);
    }
    return value;
}

int64_t draw_extent(struct trial *trial, struct shape beside) {
    int64_t others = 1;
    for (int axis = 0; axis < beside.rank; axis++)
        others *= beside.shape[axis] ? beside.shape[axis] : 1;
    int64_t extent = rng_one_in(&trial->rng, 10) ? 1 : trial->extents[rng_below(&trial->rng, 4)];
    if (others * extent <= MAX_ELEMENTS)
        return extent;
    return others > 8 * MAX_ELEMENTS ? 1 : 2;
}

struct shape draw_shape(struct trial *trial, int rank, struct shape beside) {
    struct shape shape = {0};
    while (shape.rank < rank) {
        int64_t extent = draw_extent(trial, shape_join(shape, beside));
        shape.shape[shape.rank++] = extent;
    }
    return shape;
}

struct shape draw_narrower(struct trial *trial, struct shape shape) {
    if (rng_one_in(&trial->rng, 2))
        return shape;
    if (rng_one_in(&trial->rng, 2))
        shape = shape_part(shape, (int)rng_below(&trial->rng, shape.rank + 1), shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        if (rng_one_in(&trial->rng, 3))
            shape.shape[axis] = 1;
    return shape;
}

static bool fits(const struct name *name, struct want want) {
    bool is_value =
        name->role == ROLE_TENSOR || name->role == ROLE_TEMPORARY || name->role == ROLE_INDEX;
    return is_value && !name->is_hidden && shape_equals(name->value.shape, want.shape) &&
           (name->value.type == DOUBLE ? SINGLE : name->value.type) == want.type &&
           (!want.exact || value_is_exact(name->value));
}

struct value draw_leaf(struct trial *trial, struct want want) {
    for (int i = trial->name_count - 1; i >= 0; i--)
        if (fits(&trial->names[i], want) && rng_one_in(&trial->rng, 2))
            return trial->names[i].value;
    if (want.type == WHOLE && want.shape.rank == 1 && rng_one_in(&trial->rng, 4)) {
        const char *text = arena_print("arange(%s)", draw_constant(trial, want.shape.shape[0]));
        struct value range = value_create(text, WHOLE, want.shape);
        for (int64_t at = 0; at < want.shape.shape[0]; at++)
            range.cells[at].whole = at;
        return range;
    }
    strew_dtype dtype = draw_dtype(trial, want.type);
    struct value contents = draw_contents(trial, dtype, want.shape);
    return add_tensor(trial, ROLE_TENSOR, dtype, REPEATING, contents)->value;
}

const char *draw_constant(struct trial *trial, int64_t constant) {
    for (int i = 0; i < trial->name_count; i++) {
        const struct name *name = &trial->names[i];
        if (name->role == ROLE_TENSOR && name->value.shape.rank > 0 &&
            name->value.shape.shape[0] == constant && rng_one_in(&trial->rng, 4))
            return arena_print("len(%s)", name->value.text);
    }
    if (trial->name_count < NAMES_TO_STOP_AT && rng_one_in(&trial->rng, 6))
        return add_name(trial, ROLE_NUMBER, value_of_whole("", constant))->value.text;
    return arena_print("%" PRId64, constant);
}

static struct value draw_plain_number(struct trial *trial, enum type type) {
    struct rng *rng = &trial->rng;
    bool is_bound = rng_one_in(rng, 3);
    struct value number;
    if (type == WHOLE) {
        int64_t whole = rng_one_in(rng, 12) ? 5000000001 : rng_between(rng, 0, 5);
        number = value_of_whole(is_bound ? "" : draw_constant(trial, whole), whole);
    } else {
        const char *text =
            RNG_PICK(rng, char *const, "0.5", "2.0", "0.1", "1e-3", ".25", "3.", "1.7E1", "0.0");
        number = value_create(text, DOUBLE, (struct shape){0});
        number.is_number = true;
        number.cells[0].real = strtod(text, NULL);
    }
    if (rng_one_in(rng, 4))
        number = APPLY(NEGATE, number);
    return is_bound ? add_name(trial, ROLE_NUMBER, number)->value : number;
}

struct value draw_number(struct trial *trial, enum type type) {
    struct rng *rng = &trial->rng;
    if (trial->name_count >= NAMES_TO_STOP_AT)
        return value_of_whole("2", 2);
    if (type == WHOLE && may_use_unique(trial) && rng_one_in(rng, 12)) {
        struct value values = draw_distinct(trial, (struct shape){0}).values.value;
        return value_of_whole(arena_print("len(%s)", values.text), values.shape.shape[0]);
    }
    struct value number = draw_plain_number(trial, type);
    if (!rng_one_in(rng, 5))
        return number;
    struct value other = draw_plain_number(trial, rng_one_in(rng, 2) ? WHOLE : type);
    enum operation operation = RNG_PICK(rng, enum operation, ADD, SUBTRACT, MULTIPLY, REMAINDER,
                                        type == WHOLE ? QUOTIENT : DIVIDE);
    return APPLY(operation, number, other);
}
