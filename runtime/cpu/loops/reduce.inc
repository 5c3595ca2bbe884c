/* Part of loops.inc: the reducers, put together from a few small tables. */

/* A row function that computes t[j] from itself and f[j]. */
#define ROW_DEFINE(name, to_type, from_type, expression)                                           \
    INLINE void name(void *restrict to, const void *restrict from, int64_t width) {                \
        to_type *t = to; /* NOLINT(bugprone-macro-parentheses) */                                  \
        const from_type *f = from;                                                                 \
        for (int64_t j = 0; j < width; j++)                                                        \
            t[j] = (expression);                                                                   \
    }

/* Points and vectors of 2 to 4 real numbers, for which starting a loop costs more than its work. */
INLINE void vectors_apply(struct rows rows, int64_t to_size, int64_t from_size, row_fn *row) {
#pragma GCC unroll 3
    for (int64_t width = 2; width <= 4; width++)
        if (rows.width == width)
            rows_apply((struct rows){rows.to, rows.to_offsets, rows.from, rows.from_offsets,
                                     rows.count, width, rows.hints},
                       to_size, from_size, row, 1);
}

#define LIST_DEFINE(name, to_type, from_type, row)                                                 \
    static void name(const struct rows *rows) {                                                    \
        if (rows->width == 1)                                                                      \
            elements_apply(*rows, sizeof(to_type), sizeof(from_type), row);                        \
        else if (rows->width <= 4 && _Generic((from_type){0}, f32                                  \
                                              : true, f64                                          \
                                              : true, default                                      \
                                              : false))                                            \
            vectors_apply(*rows, sizeof(to_type), sizeof(from_type), row);                         \
        else                                                                                       \
            rows_apply(*rows, sizeof(to_type), sizeof(from_type), row, 1);                         \
    }

/* Operations on accumulators: type, name and identity. */

#define INTEGER_OPERATIONS(X, bits)                                                                \
    X(u##bits, sum, 0)                                                                             \
    X(u##bits, prod, 1)                                                                            \
    X(u##bits, min, UINT##bits##_MAX)                                                              \
    X(u##bits, max, 0)                                                                             \
    X(i##bits, min, INT##bits##_MAX)                                                               \
    X(i##bits, max, INT##bits##_MIN)

#define FLOAT_OPERATIONS(X, type)                                                                  \
    X(type, sum, -0.0f) X(type, prod, 1) X(type, min, INFINITY) X(type, max, -INFINITY)

#define OPERATION_DEFINE(type, operation, ...)                                                     \
    ROW_DEFINE(type##_##operation##_row, type, type, type##_##operation(t[j], f[j]))               \
    static void type##_##operation##_merge(void *to, const void *from, int64_t count) {            \
        type##_##operation##_row(to, from, count);                                                 \
    }                                                                                              \
    static void type##_##operation##_clear(void *accumulators, int64_t count) {                    \
        for (int64_t j = 0; j < count; j++)                                                        \
            ((type *)accumulators)[j] = (type){__VA_ARGS__};                                       \
    }

INTEGER_OPERATIONS(OPERATION_DEFINE, 8)
INTEGER_OPERATIONS(OPERATION_DEFINE, 16)
INTEGER_OPERATIONS(OPERATION_DEFINE, 32)
INTEGER_OPERATIONS(OPERATION_DEFINE, 64)
FLOAT_OPERATIONS(OPERATION_DEFINE, f32)
FLOAT_OPERATIONS(OPERATION_DEFINE, f64)
OPERATION_DEFINE(i64, sum, 0)
OPERATION_DEFINE(c64, sum, -0.0f, -0.0f)
OPERATION_DEFINE(c128, sum, -0.0, -0.0)
OPERATION_DEFINE(c64_maybe, prod, .is_empty = true)
OPERATION_DEFINE(c128_maybe, prod, .is_empty = true)

#define DIVISION_DEFINE(type)                                                                      \
    INLINE void type##_divide_row(void *row, int64_t width, int64_t count) {                       \
        for (int64_t j = 0; j < width; j++)                                                        \
            ((type *)row)[j] = type##_quotient(((type *)row)[j], count);                           \
    }                                                                                              \
    static void type##_divide(const struct rows *list) {                                           \
        struct rows rows = *list;                                                                  \
        if (!rows.to_offsets && rows.width == 1) {                                                 \
            for (int64_t i = 0; i < rows.count; i++)                                               \
                ((type *)rows.to)[i] =                                                             \
                    type##_quotient(((type *)rows.to)[i], rows.from_offsets[i]);                   \
            return;                                                                                \
        }                                                                                          \
        for (int64_t i = 0; rows.width == 1 && i < rows.count; i++) {                              \
            int64_t at = rows.to_offsets[i];                                                       \
            ((type *)rows.to)[at] = type##_quotient(((type *)rows.to)[at], rows.from_offsets[i]);  \
        }                                                                                          \
        for (int64_t i = 0; rows.width > 1 && i < rows.count; i++) {                               \
            int64_t count = rows.from_offsets[i],                                                  \
                    at = rows.to_offsets ? rows.to_offsets[i] : i * rows.width;                    \
            if (count == 2) /* as in most sparse means in place; a constant needs no division */   \
                type##_divide_row((type *)rows.to + at, rows.width, 2);                            \
            else if (count != 1)                                                                   \
                type##_divide_row((type *)rows.to + at, rows.width, count);                        \
        }                                                                                          \
    }

DIVISION_DEFINE(i64)
DIVISION_DEFINE(u64)
DIVISION_DEFINE(f32)
DIVISION_DEFINE(f64)
DIVISION_DEFINE(c64)
DIVISION_DEFINE(c128)

/* Conversions between elements and the wider accumulators that some need. */

#define CONVERSION_ROWS_DEFINE(type, wide, widen, narrow)                                          \
    ROW_DEFINE(type##_widen_row, wide, type, widen(f[j]))                                          \
    ROW_DEFINE(type##_narrow_row, type, wide, narrow(f[j]))

#define CONVERSION_LISTS_DEFINE(type, wide)                                                        \
    LIST_DEFINE(type##_widen, wide, type, type##_widen_row)                                        \
    LIST_DEFINE(type##_narrow, type, wide, type##_narrow_row)

#define CONVERSION_DEFINE(type, wide, widen, narrow)                                               \
    CONVERSION_ROWS_DEFINE(type, wide, widen, narrow)                                              \
    CONVERSION_LISTS_DEFINE(type, wide)

CONVERSION_DEFINE(i8, i64, (i64), (i8))
CONVERSION_DEFINE(i16, i64, (i64), (i16))
CONVERSION_DEFINE(i32, i64, (i64), (i32))
CONVERSION_DEFINE(u8, u64, (u64), (u8))
CONVERSION_DEFINE(u16, u64, (u64), (u16))
CONVERSION_DEFINE(u32, u64, (u64), (u32))
CONVERSION_DEFINE(bf16, f32, bf16_to_f32, bf16_from_f32)
CONVERSION_DEFINE(c64, c64_maybe, c64_to_maybe, c64_from_maybe)
CONVERSION_DEFINE(c128, c128_maybe, c128_to_maybe, c128_from_maybe)

#ifdef LOOPS_AVX2
/* Compilers do not find F16C's vector forms by themselves. */
INLINE void f16_widen_row(void *restrict to, const void *restrict from, int64_t width) {
    f32 *t = to;
    const f16 *f = from;
    int64_t j = 0;
    for (; j + 8 <= width; j += 8)
        _mm256_storeu_ps(t + j, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(f + j))));
    for (; j < width; j++)
        t[j] = f16_to_f32(f[j]);
}

INLINE void f16_narrow_row(void *restrict to, const void *restrict from, int64_t width) {
    f16 *t = to;
    const f32 *f = from;
    int64_t j = 0;
    for (; j + 8 <= width; j += 8)
        _mm_storeu_si128((__m128i *)(t + j),
                         _mm256_cvtps_ph(_mm256_loadu_ps(f + j), _MM_FROUND_TO_NEAREST_INT));
    for (; j < width; j++)
        t[j] = f16_from_f32(f[j]);
}
#else
CONVERSION_ROWS_DEFINE(f16, f32, f16_to_f32, f16_from_f32)
#endif
CONVERSION_LISTS_DEFINE(f16, f32)

/* The reducers: those whose accumulators are the elements, and those that widen them.
 * The columns are dtype, reduction, element, accumulator, operation and division. */

#define INTEGER_REDUCERS(NATIVE, MEAN_KIND, bits)                                                  \
    NATIVE(U##bits, SUM, u##bits, u##bits, sum, NULL)                                              \
    NATIVE(U##bits, PROD, u##bits, u##bits, prod, NULL)                                            \
    NATIVE(U##bits, MIN, u##bits, u##bits, min, NULL)                                              \
    NATIVE(U##bits, MAX, u##bits, u##bits, max, NULL)                                              \
    NATIVE(I##bits, MIN, i##bits, i##bits, min, NULL)                                              \
    NATIVE(I##bits, MAX, i##bits, i##bits, max, NULL)                                              \
    MEAN_KIND(U##bits, MEAN, u##bits, u64, sum, u64_divide)                                        \
    MEAN_KIND(I##bits, MEAN, i##bits, i64, sum, i64_divide)

#define FLOAT_REDUCERS(KIND, dtype, type, wide)                                                    \
    KIND(dtype, SUM, type, wide, sum, NULL)                                                        \
    KIND(dtype, PROD, type, wide, prod, NULL)                                                      \
    KIND(dtype, MEAN, type, wide, sum, wide##_divide)                                              \
    KIND(dtype, MIN, type, wide, min, NULL)                                                        \
    KIND(dtype, MAX, type, wide, max, NULL)

#define COMPLEX_REDUCERS(NATIVE, WIDENED, dtype, type)                                             \
    NATIVE(dtype, SUM, type, type, sum, NULL)                                                      \
    NATIVE(dtype, MEAN, type, type, sum, type##_divide)                                            \
    WIDENED(dtype, PROD, type, type##_maybe, prod, NULL)

#define REDUCERS(NATIVE, WIDENED)                                                                  \
    INTEGER_REDUCERS(NATIVE, WIDENED, 8)                                                           \
    INTEGER_REDUCERS(NATIVE, WIDENED, 16)                                                          \
    INTEGER_REDUCERS(NATIVE, WIDENED, 32)                                                          \
    INTEGER_REDUCERS(NATIVE, NATIVE, 64)                                                           \
    FLOAT_REDUCERS(WIDENED, F16, f16, f32)                                                         \
    FLOAT_REDUCERS(WIDENED, BF16, bf16, f32)                                                       \
    FLOAT_REDUCERS(NATIVE, F32, f32, f32)                                                          \
    FLOAT_REDUCERS(NATIVE, F64, f64, f64)                                                          \
    COMPLEX_REDUCERS(NATIVE, WIDENED, C64, c64)                                                    \
    COMPLEX_REDUCERS(NATIVE, WIDENED, C128, c128)

#define MOVE_OF(type)                                                                              \
    (sizeof(type) == 1   ? move_1                                                                  \
     : sizeof(type) == 2 ? move_2                                                                  \
     : sizeof(type) == 4 ? move_4                                                                  \
     : sizeof(type) == 8 ? move_8                                                                  \
                         : move_16)

#define REDUCER_DEFINE(name, reduce, type, wide, operation, row, ...)                              \
    LIST_DEFINE(name##_accumulate, wide, type, row)                                                \
    static int64_t name##_sweep(const struct sweep *sweep) {                                       \
        enum sweep_kind kind = STREW_##reduce == STREW_MEAN ? SWEEP_COUNT : SWEEP_FLAG;            \
        return sweep_apply(sweep, (struct sweeper){kind, sizeof(wide), sizeof(type), 1, row, 1});  \
    }                                                                                              \
    static const struct reducer name##_reducer = {.size = sizeof(wide),                            \
                                                  .clear = wide##_##operation##_clear,             \
                                                  .merge = wide##_##operation##_merge,             \
                                                  .accumulate = name##_accumulate,                 \
                                                  .sweep = name##_sweep,                           \
                                                  __VA_ARGS__};

#define NATIVE_DEFINE(dtype, reduce, type, wide, operation, division)                              \
    REDUCER_DEFINE(dtype##_##reduce, reduce, type, wide, operation, wide##_##operation##_row,      \
                   .is_native = true, .widen = MOVE_OF(type), .narrow = MOVE_OF(type),             \
                   .divide = (division))

/* Widens a block that fits in registers, then combines it. */
#define WIDENED_DEFINE(dtype, reduce, type, wide, operation, division)                             \
    INLINE void dtype##_##reduce##_block(void *to, const void *from, int64_t at, int64_t count) {  \
        wide block[16];                                                                            \
        type##_widen_row(block, (const type *)from + at, count);                                   \
        wide##_##operation##_row((wide *)to + at, block, count);                                   \
    }                                                                                              \
    INLINE void dtype##_##reduce##_row(void *restrict to, const void *restrict from,               \
                                       int64_t width) {                                            \
        int64_t j = 0;                                                                             \
        for (; j + 16 <= width; j += 16)                                                           \
            dtype##_##reduce##_block(to, from, j, 16);                                             \
        for (; j < width; j++)                                                                     \
            dtype##_##reduce##_block(to, from, j, 1);                                              \
    }                                                                                              \
    REDUCER_DEFINE(dtype##_##reduce, reduce, type, wide, operation, dtype##_##reduce##_row,        \
                   .widen = type##_widen, .narrow = type##_narrow, .divide = (division))

#define REDUCER_ENTRY(dtype, reduce, ...)                                                          \
    [STREW_##dtype][STREW_##reduce] = &dtype##_##reduce##_reducer,

REDUCERS(NATIVE_DEFINE, WIDENED_DEFINE)
