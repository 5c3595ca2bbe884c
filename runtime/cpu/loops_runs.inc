/* Part of loops.inc: reducing runs of rows in AVX2 registers, where the other loops would load and
 * store an accumulator for every value. Each column still sees its values from first to last. */

#ifdef LOOPS_AVX2

enum {
    LANES = 8,
    PASS_BYTES = 256, /* of each row, in one pass over a run */
    MAX_VECTORS = 16, /* so many bytes of 16-bit values; spilling one beats a second pass */
    BUNDLE = 8,       /* the long rows read side by side: the hardware follows no more streams */
};

/* What is known when such a loop is compiled. */
struct runner {
    strew_dtype dtype;
    strew_reduce reduce;
    bool weighs;
    int64_t size; /* of an element */
};

INLINE __m256 vector_load(struct runner runner, const char *from) {
    if (runner.dtype == STREW_F32)
        return _mm256_loadu_ps((const f32 *)from);
    __m128i halves = _mm_loadu_si128((const __m128i *)from);
    if (runner.dtype == STREW_F16)
        return _mm256_cvtph_ps(halves);
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

/* A maximum is the negated minimum of negated values. */
INLINE __m256 vector_orient(struct runner runner, __m256 values) {
    return runner.reduce == STREW_MAX ? _mm256_xor_ps(values, _mm256_set1_ps(-0.0f)) : values;
}

INLINE __m256 vector_combine(struct runner runner, __m256 sum, __m256 values) {
    if (runner.reduce == STREW_SUM)
        return _mm256_add_ps(sum, values);
    return _mm256_or_ps(_mm256_min_ps(sum, values), _mm256_min_ps(values, sum));
}

/* The rows from `begin` up to `end`, which all go to `to`. */
struct bundle {
    f32 *to;
    int64_t begin;
    int64_t end;
    int64_t ahead; /* to the row that is fetched meanwhile */
    /* Intel's cores lose by fetching a whole row twice. One line of it already fills the TLB. */
    bool spares_fetches;
};

/* Where that column lies in row i, or in the last row that is listed. */
INLINE const char *column_locate(struct runner runner, const struct run_rows *rows, int64_t i,
                                 int64_t column) {
    int64_t offset = rows->from_offsets[i < rows->listed - 1 ? i : rows->listed - 1];
    return (const char *)rows->from + (column + offset) * runner.size;
}

/* Fetches `vectors` of the columns in the rows that follow row i. */
INLINE void columns_fetch(struct runner runner, const struct run_rows *rows, struct bundle bundle,
                          int64_t i, int64_t column, int64_t vectors) {
    int64_t bytes = vectors * LANES * runner.size;
    /* The loads of a long loop do not run far enough ahead to hide the way from the second level,
     * or to make up for fetches that the processor dropped after a miss in its TLB. */
    bool fetches_again = vectors >= MAX_VECTORS / 2;
    const char *far = column_locate(runner, rows, i + bundle.ahead, column);
    if (fetches_again && bundle.spares_fetches)
        line_fetch(far, SECOND_LEVEL);
    else
        bytes_fetch(far, bytes, SECOND_LEVEL);
    if (fetches_again)
        bytes_fetch(column_locate(runner, rows, i + bundle.ahead / 2 - 1, column), bytes,
                    FIRST_LEVEL);
}

/* Reduces `vectors` of the bundle's columns into `result`. */
INLINE void columns_reduce(struct runner runner, const struct run_rows *rows, struct bundle bundle,
                           int64_t column, int64_t vectors, f32 *result) {
    const char *from = (const char *)rows->from + column * runner.size;
    const int64_t *offsets = rows->from_offsets;
    int64_t step = LANES * runner.size;
    __m256 sums[MAX_VECTORS];
#pragma GCC unroll 16
    for (int64_t v = 0; v < vectors; v++)
        sums[v] = vector_orient(runner, _mm256_loadu_ps(bundle.to + column + v * LANES));
    for (int64_t i = bundle.begin; i < bundle.end; i++) {
        columns_fetch(runner, rows, bundle, i, column, vectors);
        const char *row = from + offsets[i] * runner.size;
#pragma GCC unroll 16
        for (int64_t v = 0; v < vectors; v++) {
            __m256 values = vector_orient(runner, vector_load(runner, row + v * step));
            if (runner.weighs)
                values = _mm256_mul_ps(values, _mm256_set1_ps(rows->weights[i]));
            sums[v] = vector_combine(runner, sums[v], values);
        }
    }
#pragma GCC unroll 16
    for (int64_t v = 0; v < vectors; v++)
        _mm256_storeu_ps(result + v * LANES, vector_orient(runner, sums[v]));
}

/* Reduces `vectors` of the columns if so many are left, and returns the next column. */
INLINE int64_t columns_take(struct runner runner, const struct run_rows *rows, struct bundle bundle,
                            int64_t column, int64_t vectors) {
    if (rows->width - column < vectors * LANES)
        return column;
    columns_reduce(runner, rows, bundle, column, vectors, bundle.to + column);
    return column + vectors * LANES;
}

INLINE int64_t pass_width(struct runner runner) {
    return PASS_BYTES / runner.size;
}

INLINE void bundle_reduce(struct runner runner, const struct run_rows *rows, struct bundle bundle) {
    int64_t width = rows->width, column = 0;
    /* A last vector overlaps the one before it, so it goes first and is stored afterwards. */
    f32 tail[LANES];
    if (width % LANES)
        columns_reduce(runner, rows, bundle, width - LANES, 1, tail);
    while (width - column >= pass_width(runner))
        column = columns_take(runner, rows, bundle, column, pass_width(runner) / LANES);
    if (pass_width(runner) / LANES > 8)
        column = columns_take(runner, rows, bundle, column, 8);
    column = columns_take(runner, rows, bundle, column, 4);
    column = columns_take(runner, rows, bundle, column, 2);
    column = columns_take(runner, rows, bundle, column, 1);
    if (column < width)
        memcpy(bundle.to + width - LANES, tail, sizeof tail);
}

INLINE f32 element_load(struct runner runner, const void *from, int64_t offset) {
    if (runner.dtype == STREW_F32)
        return ((const f32 *)from)[offset];
    u16 half = ((const u16 *)from)[offset];
    return runner.dtype == STREW_F16 ? f16_to_f32(half) : bf16_to_f32(half);
}

INLINE f32 element_combine(struct runner runner, f32 sum, f32 value) {
    if (runner.reduce == STREW_SUM)
        return sum + value;
    return runner.reduce == STREW_MIN ? f32_min(sum, value) : f32_max(sum, value);
}

INLINE void element_runs_apply(struct runner runner, struct run_rows rows) {
    for (int64_t i = 0; i < rows.count; rows.to++) {
        f32 sum = *rows.to;
        for (int64_t end = i + *rows.lengths++; i < end; i++) {
            if (i + FETCH_ELEMENTS < rows.listed)
                __builtin_prefetch((const char *)rows.from +
                                   rows.from_offsets[i + FETCH_ELEMENTS] * runner.size);
            f32 value = element_load(runner, rows.from, rows.from_offsets[i]);
            sum = element_combine(runner, sum, runner.weighs ? value * rows.weights[i] : value);
        }
        *rows.to = sum;
    }
}

INLINE void runs_apply(struct runner runner, struct run_rows rows) {
    if (rows.width == 1) {
        element_runs_apply(runner, rows);
        return;
    }
    int64_t bytes = rows.width * runner.size;
    int64_t longest = bytes > PASS_BYTES ? BUNDLE : rows.count;
    struct bundle bundle = {.to = rows.to,
                            .ahead = BUNDLE + rows_ahead(bytes),
                            .spares_fetches = __builtin_cpu_is("intel")};
    for (const int64_t *length = rows.lengths; bundle.end < rows.count; bundle.to += rows.width) {
        for (int64_t end = bundle.end + *length++; bundle.end < end;) {
            bundle.begin = bundle.end;
            bundle.end = end - bundle.begin < longest ? end : bundle.begin + longest;
            bundle_reduce(runner, &rows, bundle);
        }
    }
}

#define RUNNER_DEFINE(name, ...)                                                                   \
    static void name(const struct run_rows *rows) {                                                \
        runs_apply((struct runner){__VA_ARGS__}, *rows);                                           \
    }

#define X(dtype, type)                                                                             \
    RUNNER_DEFINE(type##_sum_runs, STREW_##dtype, STREW_SUM, false, sizeof(type))                  \
    RUNNER_DEFINE(type##_min_runs, STREW_##dtype, STREW_MIN, false, sizeof(type))                  \
    RUNNER_DEFINE(type##_max_runs, STREW_##dtype, STREW_MAX, false, sizeof(type))                  \
    RUNNER_DEFINE(type##_weigh_runs, STREW_##dtype, STREW_SUM, true, sizeof(type))
WEIGHERS(X)
#undef X

#define RUNNER_ENTRY(dtype, type)                                                                  \
    [STREW_##dtype] = {.plain = {[STREW_SUM] = type##_sum_runs,                                    \
                                 [STREW_MEAN] = type##_sum_runs,                                   \
                                 [STREW_MIN] = type##_min_runs,                                    \
                                 [STREW_MAX] = type##_max_runs},                                   \
                       .weighted = type##_weigh_runs},

#else

#define RUNNER_ENTRY(dtype, type) [STREW_##dtype] = {.weighted = NULL},

#endif
