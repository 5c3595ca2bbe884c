/* The elementwise operations of formulas. The parser, the CPU's loops and the GPU's kernels all
 * read this table, so a new function is a new row.
 *
 *   name       as formulas and generated kernels spell it, if it is `CALLED`
 *   typing     see enum typing
 *   on floats  an expression in a, b and c, of type T. F(exp) is exp_f32 or exp_f64 of functions.h
 *   on i64     the same for integers, which wrap */
#ifndef STREW_KERNEL_ABI_OPERATIONS_H
#define STREW_KERNEL_ABI_OPERATIONS_H

enum typing {
    KEEPS_TRUTH = 0,  /* of truth values alone it gives one */
    COUNTS_TRUTH = 1, /* a truth value is 0 or 1 */
    NEEDS_FLOATS = 2, /* integers become f32 */
    NEEDS_INTEGERS = 4,
    COMPARES = 8, /* it gives a truth value, which the back ends hold as an i64 */
    CALLED = 16,
};

/* clang-format off */
#define OPERATIONS(X)                                                                                   \
    /* name       arity  typing                   on floats               on i64 */                     \
    X(add,           2, COUNTS_TRUTH,             a + b,                  (u64)a + (u64)b)              \
    X(subtract,      2, COUNTS_TRUTH,             a - b,                  (u64)a - (u64)b)              \
    X(multiply,      2, COUNTS_TRUTH,             a * b,                  (u64)a * (u64)b)              \
    X(divide,        2, NEEDS_FLOATS,             a / b,                  0)                            \
    X(floor_divide,  2, COUNTS_TRUTH,             F(floor_divide)(a, b),  floor_divide_i64(a, b))       \
    X(modulo,        2, COUNTS_TRUTH,             F(modulo)(a, b),        modulo_i64(a, b))             \
    X(power,         2, COUNTS_TRUTH,             F(power)(a, b),         power_i64(a, b))              \
    X(negate,        1, COUNTS_TRUTH,             -a,                     0 - (u64)a)                   \
    X(both,          2, NEEDS_INTEGERS,           0,                      a & b)                        \
    X(either,        2, NEEDS_INTEGERS,           0,                      a | b)                        \
    X(differ,        2, NEEDS_INTEGERS,           0,                      a ^ b)                        \
    X(shift_left,    2, NEEDS_INTEGERS | COUNTS_TRUTH, 0,                 (u64)b < 64 ? (u64)a << b : 0) \
    X(shift_right,   2, NEEDS_INTEGERS | COUNTS_TRUTH, 0,                 a >> ((u64)b < 64 ? b : 63))  \
    X(equal,         2, COMPARES,                 a == b,                 a == b)                       \
    X(unequal,       2, COMPARES,                 a != b,                 a != b)                       \
    X(below,         2, COMPARES,                 a < b,                  a < b)                        \
    X(at_most,       2, COMPARES,                 a <= b,                 a <= b)                       \
    X(above,         2, COMPARES,                 a > b,                  a > b)                        \
    X(at_least,      2, COMPARES,                 a >= b,                 a >= b)                       \
    X(ties,          2, CALLED | COMPARES,        F(ties)(a, b),          a == b)                       \
    X(abs,           1, CALLED,                   F(abs)(a),              a < 0 ? 0 - (u64)a : (u64)a)  \
    X(floor,         1, CALLED,                   F(floor)(a),            a)                            \
    X(round,         1, CALLED,                   F(round)(a),            a)                            \
    X(minimum,       2, CALLED,                   F(min)(a, b),           b < a ? b : a)                \
    X(maximum,       2, CALLED,                   F(max)(a, b),           a < b ? b : a)                \
    X(clip,          3, CALLED,                   F(min)(F(max)(a, b), c), clip_i64(a, b, c))           \
    X(relu,          1, CALLED | COUNTS_TRUTH,    a <= 0 ? 0 : a,         a < 0 ? 0 : a)                \
    X(leaky_relu,    2, CALLED | NEEDS_FLOATS,    a > 0 ? a : a * b,      0)                            \
    X(sqrt,          1, CALLED | NEEDS_FLOATS,    F(sqrt)(a),             0)                            \
    X(rsqrt,         1, CALLED | NEEDS_FLOATS,    1 / F(sqrt)(a),         0)                            \
    X(exp,           1, CALLED | NEEDS_FLOATS,    F(exp)(a),              0)                            \
    X(log,           1, CALLED | NEEDS_FLOATS,    F(log)(a),              0)                            \
    X(log1p,         1, CALLED | NEEDS_FLOATS,    F(log1p)(a),            0)                            \
    X(tanh,          1, CALLED | NEEDS_FLOATS,    F(tanh)(a),             0)                            \
    X(sigmoid,       1, CALLED | NEEDS_FLOATS,    F(sigmoid)(a),          0)                            \
    X(erf,           1, CALLED | NEEDS_FLOATS,    F(erf)(a),              0)                            \
    X(sin,           1, CALLED | NEEDS_FLOATS,    sine_f64(a, 0),         0)                            \
    X(cos,           1, CALLED | NEEDS_FLOATS,    sine_f64(a, 1),         0)

/* Those that generated kernels write as C does. */
#define INFIX_OPERATIONS(X) \
    X(add, +) X(subtract, -) X(multiply, *) X(divide, /) X(both, &) X(either, |) X(differ, ^) \
    X(equal, ==) X(unequal, !=) X(below, <) X(at_most, <=) X(above, >) X(at_least, >=)
/* clang-format on */

#define OPERATION_CONSTANT(name, ...) OPERATION_##name,
enum operation { OPERATIONS(OPERATION_CONSTANT) OPERATION_COUNT };

#endif
