#include "tests/formula/random/elementwise.h"

#include "tests/support/require.h"

enum { MAX_ARITY = 3, FUNCTION_ROUNDINGS = 16 };

const struct operation_facts FACTS[OPERATION_COUNT] = {
#define X(name, ...) {__VA_ARGS__},
    OPERATIONS(X)
#undef X
};

static int64_t whole_quotient(int64_t a, int64_t b) {
    int128 wide = a;
    return b == 0 ? 0 : (int64_t)(wide / b - (wide % b != 0 && (a < 0) != (b < 0)));
}

static int64_t whole_power(uint64_t base, int64_t exponent) {
    uint64_t power = exponent >= 0;
    for (; exponent > 0; exponent /= 2, base *= base)
        power *= exponent % 2 ? base : 1;
    return (int64_t)power;
}

static int64_t on_wholes(enum operation operation, enum type type, const struct cell *cells) {
    int64_t a = cells[0].whole, b = cells[1].whole, c = cells[2].whole;
    uint64_t wrapping = a;
    switch (operation) {
    case ADD:
        return (int64_t)(wrapping + b);
    case SUBTRACT:
        return (int64_t)(wrapping - b);
    case MULTIPLY:
        return (int64_t)(wrapping * b);
    case QUOTIENT:
        return whole_quotient(a, b);
    case REMAINDER:
        return b == 0 ? 0 : (int64_t)(wrapping - (uint64_t)whole_quotient(a, b) * b);
    case RAISE:
        return whole_power(a, b);
    case NEGATE:
        return (int64_t)-wrapping;
    case INVERT:
        return type == TRUTH ? !a : ~a;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case SHIFT_LEFT:
        return b < 0 || b > 63 ? 0 : (int64_t)(wrapping << b);
    case SHIFT_RIGHT:
        return a >> (b < 0 || b > 63 ? 63 : b);
    case ABS:
        return a < 0 ? (int64_t)-wrapping : a;
    case RELU:
        return a < 0 ? 0 : a;
    case MINIMUM:
        return a < b ? a : b;
    case MAXIMUM:
        return a > b ? a : b;
    case CLIP:
        return (a > b ? a : b) < c ? (a > b ? a : b) : c;
    default:
        return a; /* floor and round */
    }
}

bool real_precedes(double a, double b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static double real_minimum(double a, double b) {
    return isnan(a) || real_precedes(a, b) ? a : b;
}

static double real_maximum(double a, double b) {
    return isnan(a) || real_precedes(b, a) ? a : b;
}

/* The remainder has the divisor's sign, and the quotient is the one that goes with it. */
static double real_remainder(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static double real_quotient(enum type type, double a, double b) {
    if (b == 0)
        return a / b;
    double rest = fmod(a, b);
    double near = type_round(type, type_round(type, a - rest) / b);
    near = type_round(type, near - (rest != 0 && (rest < 0) != (b < 0)));
    return near == 0 ? copysign(0, a / b) : floor(near) + (near - floor(near) > 0.5);
}

static double on_reals(enum operation operation, enum type type, const double *reals) {
    double a = reals[0], b = reals[1];
    switch (operation) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return a / b;
    case QUOTIENT:
        return real_quotient(type, a, b);
    case REMAINDER:
        return real_remainder(a, b);
    case RAISE:
        return pow(a, b);
    case NEGATE:
        return -a;
    case ABS:
        return fabs(a);
    case SQRT:
        return sqrt(a);
    case RSQRT:
        return 1 / sqrt(a);
    case EXP:
        return exp(a);
    case LOG:
        return log(a);
    case LOG1P:
        return log1p(a);
    case TANH:
        return tanh(a);
    case SIGMOID:
        return 1 / (1 + exp(-a));
    case ERF:
        return erf(a);
    case SIN:
        return sin(a);
    case COS:
        return cos(a);
    case FLOOR:
        return floor(a);
    case ROUND:
        return nearbyint(a);
    case RELU:
        return real_maximum(a, 0);
    case LEAKY_RELU:
        return a > 0 ? a : a * b;
    case MINIMUM:
        return real_minimum(a, b);
    case MAXIMUM:
        return real_maximum(a, b);
    default:
        return real_minimum(real_maximum(a, b), reals[2]); /* clip */
    }
}

static bool compare(enum operation operation, enum type type, const struct cell *cells) {
    bool less = type <= WHOLE ? cells[0].whole < cells[1].whole : cells[0].real < cells[1].real;
    bool more = type <= WHOLE ? cells[0].whole > cells[1].whole : cells[0].real > cells[1].real;
    bool same = type <= WHOLE ? cells[0].whole == cells[1].whole : cells[0].real == cells[1].real;
    switch (operation) {
    case EQUAL:
        return same;
    case UNEQUAL:
        return !same;
    case LESS:
        return less;
    case AT_MOST:
        return less || same;
    case GREATER:
        return more;
    default:
        return more || same;
    }
}

static bool may_be_zero(struct cell cell) {
    return cell.slack > 0 && fabs(cell.real) <= cell.slack;
}

/* Whether the result can lie beyond those at the ends of the operands' slack. */
static bool has_a_pole_within(enum operation operation, const struct cell *cells) {
    if (operation == RAISE)
        return may_be_zero(cells[0]) || (cells[1].slack > 0 && !(cells[0].real > 0));
    return operation == DIVIDE && may_be_zero(cells[1]);
}

static struct cell bound_reals(enum operation operation, enum type type, const struct cell *cells) {
    double reals[MAX_ARITY] = {cells[0].real, cells[1].real, cells[2].real};
    double given = cells[0].slack + cells[1].slack + cells[2].slack;
    if (isinf(given) || has_a_pole_within(operation, cells))
        return UNKNOWN;
    struct cell result = {.real = type_round(type, on_reals(operation, type, reals))};
    for (int corner = 0; given > 0 && corner < 1 << FACTS[operation].arity; corner++) {
        for (int i = 0; i < MAX_ARITY; i++)
            if (cells[i].slack > 0)
                reals[i] = cells[i].real + (corner >> i & 1 ? cells[i].slack : -cells[i].slack);
        double other = type_round(type, on_reals(operation, type, reals));
        if (isfinite(other) && isfinite(result.real))
            result.slack = fmax(result.slack, fabs(other - result.real));
        else if (!reals_are_same(other, result.real))
            return UNKNOWN;
    }
    int roundings = FACTS[operation].accuracy == APPROXIMATE ? FUNCTION_ROUNDINGS : 2 * (given > 0);
    if (roundings == 0 || !isfinite(result.real))
        return result;
    if (operation == SIN || operation == COS)
        result.slack = given;
    result.slack += (fabs(result.real) + result.slack) * type_rounding(type) * roundings;
    result.slack += type_tiny(type);
    return result;
}

static struct cell on_cells(enum operation operation, enum type type, const struct cell *cells) {
    struct cell result = {0};
    REQUIRE(FACTS[operation].accuracy != STEPPED || cells[0].slack + cells[1].slack == 0,
            "%s has an inexact operand", FACTS[operation].text);
    if (FACTS[operation].precedence == COMPARISON)
        result.whole = compare(operation, type, cells);
    else if (type <= WHOLE)
        result.whole = on_wholes(operation, type, cells);
    else
        result = bound_reals(operation, type, cells);
    result.tainted = cells[0].tainted || cells[1].tainted || cells[2].tainted;
    return result;
}

static enum type common_type(enum type least, const struct value *operands, int count) {
    for (int i = 0; i < count; i++) {
        bool yields = operands[i].is_number && operands[i].type == DOUBLE;
        enum type type = yields ? SINGLE : operands[i].type;
        least = type > least ? type : least;
    }
    return least;
}

static const char *spell(const struct operation_facts *facts, const struct value *operands) {
    enum precedence own = facts->precedence;
    if (own == PREFIX)
        return arena_print("%s%s", facts->text, value_text(operands[0], PREFIX));
    if (own != ATOM)
        return arena_print("%s %s %s",
                           value_text(operands[0], own + (own == POWER || own == COMPARISON)),
                           facts->text, value_text(operands[1], own == POWER ? PREFIX : own + 1));
    const char *list = operands[0].text;
    for (int i = 1; i < facts->arity; i++)
        list = arena_print("%s, %s", list, operands[i].text);
    return arena_print("%s(%s)", facts->text, list);
}

struct value apply(enum operation operation, const struct value *operands) {
    const struct operation_facts *facts = &FACTS[operation];
    struct shape shape = {0};
    bool all_numbers = true;
    for (int i = 0; i < facts->arity; i++) {
        shape = shape_broadcast(shape, operands[i].shape);
        all_numbers = all_numbers && operands[i].is_number;
    }
    enum type type = common_type(facts->least, operands, facts->arity);
    type = all_numbers && type == SINGLE ? DOUBLE : type;
    struct value result =
        value_create(spell(facts, operands), facts->precedence == COMPARISON ? TRUTH : type, shape);
    result.precedence = facts->precedence;
    result.is_number = all_numbers;

    struct value wide[MAX_ARITY] = {0};
    for (int i = 0; i < facts->arity; i++)
        wide[i] = value_broadcast(operands[i], shape);
    for (int64_t at = 0; at < shape_count(shape); at++) {
        struct cell cells[MAX_ARITY] = {0};
        for (int i = 0; i < MAX_ARITY && wide[i].cells; i++)
            cells[i] = cell_convert(wide[i].cells[at], wide[i].type, type);
        result.cells[at] = on_cells(operation, type, cells);
    }
    return result;
}

struct value apply_where(struct value condition, struct value a, struct value b) {
    struct shape shape = shape_broadcast(condition.shape, shape_broadcast(a.shape, b.shape));
    struct value result =
        value_create(arena_print("where(%s, %s, %s)", condition.text, a.text, b.text),
                     common_type(TRUTH, (struct value[]){a, b}, 2), shape);
    condition = value_broadcast(condition, shape);
    a = value_broadcast(a, shape);
    b = value_broadcast(b, shape);
    for (int64_t at = 0; at < shape_count(shape); at++) {
        const struct value *chosen = condition.cells[at].whole ? &a : &b;
        result.cells[at] = cell_convert(chosen->cells[at], chosen->type, result.type);
        result.cells[at].tainted =
            condition.cells[at].tainted || a.cells[at].tainted || b.cells[at].tainted;
    }
    return result;
}

struct value apply_cast(strew_dtype dtype, struct value value) {
    struct value result = value_create(arena_print("%s(%s)", number_type(dtype)->name, value.text),
                                       type_of(dtype), value.shape);
    for (int64_t at = 0; at < shape_count(value.shape); at++)
        result.cells[at] = cell_narrow(value.cells[at], value.type, dtype);
    return result;
}
