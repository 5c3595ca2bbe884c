/* Defines `const struct vectors VECTORS`, in plain loops that the compiler turns into vectors. */
#include "kernel_templates/abi/wide_functions.h"
#include "runtime/cpu/vectors/vectors.h"

#include "runtime/cpu/loops/fetch.inc"

#define VECTOR_DEFINE(name, To, First, Rest, arity, expression)                                    \
    static void name(void *restrict to, const void *restrict first, const void *restrict second,   \
                     const void *restrict third, int64_t count) {                                  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            First a = ((const First *)first)[i];                                                   \
            Rest b = (arity) > 1 ? ((const Rest *)second)[i] : 0,                                  \
                 c = (arity) > 2 ? ((const Rest *)third)[i] : 0;                                   \
            (void)a, (void)b, (void)c;                                                             \
            ((To *)to)[i] = (To)(expression);                                                      \
        }                                                                                          \
    }

/* A comparison gives an i64. */
#define OPERATION_DEFINE(name, T, arity, typing, expression)                                       \
    VECTOR_DEFINE(name##_##T##_values, T, T, T, arity, expression)                                 \
    VECTOR_DEFINE(name##_##T##_truths, i64, T, T, arity, expression)

#define OPERATION_ENTRY(name, T, typing)                                                           \
    [OPERATION_##name] = (typing)&COMPARES ? name##_##T##_truths : name##_##T##_values,

#define X(name, arity, typing, on_floats, on_integers)                                             \
    OPERATION_DEFINE(name, i64, arity, typing, on_integers)
OPERATIONS(X)
#undef X
#define F(function) function##_f32
#define X(name, arity, typing, on_floats, on_integers)                                             \
    OPERATION_DEFINE(name, f32, arity, typing, on_floats)
OPERATIONS(X)
#undef X
#undef F
#define F(function) function##_f64
#define X(name, arity, typing, on_floats, on_integers)                                             \
    OPERATION_DEFINE(name, f64, arity, typing, on_floats)
OPERATIONS(X)
#undef X
#undef F

#define ON_I64(name, arity, typing, ...) OPERATION_ENTRY(name, i64, typing)
#define ON_F32(name, arity, typing, ...) OPERATION_ENTRY(name, f32, typing)
#define ON_F64(name, arity, typing, ...) OPERATION_ENTRY(name, f64, typing)

/* Short repeats have loops of their own, since starting one costs more than they do. */
#define REPEAT_DEFINE(T)                                                                           \
    FUNCTION void repeat_##T##_as(T *restrict to, const T *restrict from, int64_t count,           \
                                  int64_t times) {                                                 \
        for (int64_t i = 0; i < count; i++)                                                        \
            for (int64_t j = 0; j < times; j++)                                                    \
                to[i * times + j] = from[i];                                                       \
    }                                                                                              \
    static void repeat_##T(void *to, const void *from, int64_t count, int64_t times) {             \
        switch (times) {                                                                           \
        case 2:                                                                                    \
            repeat_##T##_as(to, from, count, 2);                                                   \
            break;                                                                                 \
        case 3:                                                                                    \
            repeat_##T##_as(to, from, count, 3);                                                   \
            break;                                                                                 \
        case 4:                                                                                    \
            repeat_##T##_as(to, from, count, 4);                                                   \
            break;                                                                                 \
        case 8:                                                                                    \
            repeat_##T##_as(to, from, count, 8);                                                   \
            break;                                                                                 \
        case 16:                                                                                   \
            repeat_##T##_as(to, from, count, 16);                                                  \
            break;                                                                                 \
        default:                                                                                   \
            repeat_##T##_as(to, from, count, times);                                               \
        }                                                                                          \
    }

/* A copy of a fixed size needs no call, so a piece goes in blocks, of which the last may overlap.
 */
FUNCTION void collect_as(char *restrict to, const char *restrict from, const int64_t *offsets,
                         int64_t count, int64_t size, int64_t bytes, int64_t block, bool fetches) {
    int64_t ahead = !fetches ? count : bytes <= CACHE_LINE ? FETCH_ELEMENTS : rows_ahead(bytes);
    for (int64_t i = 0; i < ahead && i < count && fetches; i++)
        bytes_fetch(from + offsets[i] * size, bytes < FETCH_BYTES ? bytes : FETCH_BYTES,
                    SECOND_LEVEL);
    for (int64_t i = 0; i < count; i++, to += bytes) {
        const char *piece = from + offsets[i] * size,
                   *later = from + offsets[i + ahead < count ? i + ahead : i] * size;
        for (int64_t at = 0; at < bytes - block; at += block) {
            if (block == CACHE_LINE)
                line_fetch(later + at, SECOND_LEVEL);
            memcpy(to + at, piece + at, (size_t)block);
        }
        memcpy(to + bytes - block, piece + bytes - block, (size_t)block);
        line_fetch(later + bytes - block, SECOND_LEVEL);
        if (bytes > size)
            line_fetch(later + bytes - 1, SECOND_LEVEL);
    }
}

#define COLLECT_DEFINE(T)                                                                          \
    static void collect_##T(void *to, const void *from, const int64_t *offsets, int64_t count,     \
                            int64_t width, bool fetches) {                                         \
        int64_t bytes = width * (int64_t)sizeof(T);                                                \
        if (width == 1 && !fetches)                                                                \
            for (int64_t i = 0; i < count; i++)                                                    \
                ((T *)to)[i] = ((const T *)from)[offsets[i]];                                      \
        else if (width == 1)                                                                       \
            collect_as(to, from, offsets, count, sizeof(T), sizeof(T), sizeof(T), true);           \
        else if (bytes < 16)                                                                       \
            collect_as(to, from, offsets, count, sizeof(T), bytes, 8, fetches);                    \
        else if (bytes < CACHE_LINE)                                                               \
            collect_as(to, from, offsets, count, sizeof(T), bytes, 16, fetches);                   \
        else                                                                                       \
            collect_as(to, from, offsets, count, sizeof(T), bytes, CACHE_LINE, fetches);           \
    }

enum { WIDE_BLOCK = 32, BLOCK = 8 };

/* A block of totals stays in registers while its rows go by. */
#define FOLDER_DEFINE(name, T, identity, expression)                                               \
    FUNCTION T name##_join(T a, T b) {                                                             \
        return (T)(expression);                                                                    \
    }                                                                                              \
    static void name##_clear(void *totals, int64_t count) {                                        \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((T *)totals)[i] = (identity);                                                         \
    }                                                                                              \
    FUNCTION int64_t name##_blocks(T *restrict totals, const T *restrict values, int64_t rows,     \
                                   int64_t width, int64_t column, int block) {                     \
        for (T held[WIDE_BLOCK]; column + block <= width; column += block) {                       \
            memcpy(held, totals + column, block * sizeof *held);                                   \
            for (int64_t row = 0; row < rows; row++)                                               \
                for (int j = 0; j < block; j++)                                                    \
                    held[j] = name##_join(held[j], values[row * width + column + j]);              \
            memcpy(totals + column, held, block * sizeof *held);                                   \
        }                                                                                          \
        return column;                                                                             \
    }                                                                                              \
    static void name##_down(void *totals, const void *values, const int64_t *lengths,              \
                            int64_t count, int64_t width) {                                        \
        const T *rows = values;                                                                    \
        for (int64_t i = 0; i < count; rows += lengths[i++] * width) {                             \
            T *own = (T *)totals + i * width;                                                      \
            int64_t column = name##_blocks(own, rows, lengths[i], width, 0, WIDE_BLOCK);           \
            column = name##_blocks(own, rows, lengths[i], width, column, BLOCK);                   \
            name##_blocks(own, rows, lengths[i], width, column, 1);                                \
        }                                                                                          \
    }                                                                                              \
    static void name##_across(void *totals, const void *values, int64_t count, int64_t width) {    \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const T *row = (const T *)values + i * width;                                          \
            T held[BLOCK];                                                                         \
            name##_clear(held, BLOCK);                                                             \
            name##_blocks(held, row, width / BLOCK, BLOCK, 0, BLOCK);                              \
            name##_blocks(held, row + width - width % BLOCK, width % BLOCK, 1, 0, 1);              \
            name##_blocks((T *)totals + i, held, BLOCK, 1, 0, 1);                                  \
        }                                                                                          \
    }

#define FLOAT_FOLDERS_DEFINE(T)                                                                    \
    FOLDER_DEFINE(sum_of_##T, T, -0.0F, a + b)                                                     \
    FOLDER_DEFINE(prod_of_##T, T, 1, a *b)                                                         \
    FOLDER_DEFINE(min_of_##T, T, INFINITE, min_##T(a, b))                                          \
    FOLDER_DEFINE(max_of_##T, T, -INFINITE, max_##T(a, b))

FLOAT_FOLDERS_DEFINE(f32)
FLOAT_FOLDERS_DEFINE(f64)
FOLDER_DEFINE(sum_of_i64, i64, 0, (u64)a + (u64)b)
FOLDER_DEFINE(prod_of_i64, i64, 1, (u64)a *(u64)b)
FOLDER_DEFINE(min_of_i64, i64, INT64_MAX, b < a ? b : a)
FOLDER_DEFINE(max_of_i64, i64, INT64_MIN, a < b ? b : a)

#define TYPE_DEFINE(T)                                                                             \
    REPEAT_DEFINE(T)                                                                               \
    COLLECT_DEFINE(T)                                                                              \
    VECTOR_DEFINE(select_##T, T, i64, T, 3, a ? b : c)                                             \
    VECTOR_DEFINE(T##_to_i64, i64, T, T, 1, truncate_f64((f64)a, false))                           \
    VECTOR_DEFINE(T##_to_u64, i64, T, T, 1, truncate_f64((f64)a, true))                            \
    VECTOR_DEFINE(T##_to_f32, f32, T, T, 1, a)                                                     \
    VECTOR_DEFINE(T##_to_f64, f64, T, T, 1, a)

TYPE_DEFINE(i64)
TYPE_DEFINE(f32)
TYPE_DEFINE(f64)

#define FOLDER_ENTRY(name)                                                                         \
    { name##_clear, name##_down, name##_across }

#define TYPE_ENTRY(T, ON_T)                                                                        \
    {                                                                                              \
        {OPERATIONS(ON_T)}, select_##T, {T##_to_i64, T##_to_f32, T##_to_f64}, T##_to_u64,          \
            repeat_##T, collect_##T, {                                                             \
            [STREW_SUM] = FOLDER_ENTRY(sum_of_##T), [STREW_PROD] = FOLDER_ENTRY(prod_of_##T),      \
            [STREW_MIN] = FOLDER_ENTRY(min_of_##T), [STREW_MAX] = FOLDER_ENTRY(max_of_##T)         \
        }                                                                                          \
    }

static bool are_plain(const int64_t *values, const int64_t *extents, int64_t padding,
                      int64_t count) {
    u64 signs = 0;
    for (int64_t i = 0; i < count; i++)
        signs |=
            (u64)values[i] | ((u64)extents[i] - 1 - (u64)values[i]) | -(u64)(values[i] == padding);
    return signs >> 63 == 0;
}

/* In one long loop, all the breaks that there are must be those between lines. */
static bool are_lines_whole(const int64_t *offsets, int64_t lines, int64_t pieces, int64_t width) {
    int64_t breaks = 0;
    if (offsets[1] - offsets[0] != width)
        return false;
    for (int64_t i = 1; i < lines * pieces; i++)
        breaks += offsets[i] - offsets[i - 1] != width;
    for (int64_t i = pieces; i < lines * pieces; i += pieces)
        breaks -= offsets[i] - offsets[i - 1] != width;
    return breaks == 0;
}

static bool contains(const int64_t *values, int64_t wanted, int64_t count) {
    u64 found = 0;
    for (int64_t i = 0; i < count; i++)
        found |= -(u64)(values[i] == wanted);
    return found != 0;
}

static void count_from(int64_t *to, int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = first + i;
}

const struct vectors VECTORS = {
    {TYPE_ENTRY(i64, ON_I64), TYPE_ENTRY(f32, ON_F32), TYPE_ENTRY(f64, ON_F64)},
    are_plain,
    are_lines_whole,
    contains,
    count_from};
