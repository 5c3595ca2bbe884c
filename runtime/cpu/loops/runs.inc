/* Defines `RUNNERS`, which reduce runs of rows in vector registers, where the other loops would
 * load and store an accumulator for every value. Each column still sees its values from first to
 * last. */

#ifdef LOOPS_AVX512
typedef __m512 vector;
typedef __m256i half_vector;
#define VECTOR(operation) _mm512_##operation
enum { MIN_WIDTH = 64 }; /* shorter loops gain nothing from wider vectors */
#else
typedef __m256 vector;
typedef __m128i half_vector;
#define VECTOR(operation) _mm256_##operation
enum { MIN_WIDTH = MIN_RUN_WIDTH };
#endif

enum {
    LANES = sizeof(vector) / sizeof(float),
    PASS_BYTES = 256,  /* of each row, in one pass over a run */
    MAX_COLUMNS = 128, /* so many bytes of 16-bit values; spilling a vector beats a second pass */
    BUNDLE = 8,        /* the long rows read side by side: the hardware follows no more streams */
    BURST = 16,        /* rows whose pages are asked for together */
};

/* What is known when such a loop is compiled. */
struct runner {
    strew_dtype dtype;
    strew_reduce reduce;
    bool weighs;
    int64_t size;    /* of an element */
    bool has_halves; /* each byte holds two values, the first in its low bits */
};

INLINE int64_t bytes_of(struct runner runner, int64_t values) {
    return values * runner.size >> runner.has_halves;
}

INLINE vector vector_load(struct runner runner, const char *from) {
#ifndef LOOPS_AVX512
    if (runner.has_halves) {
        int32_t word;
        memcpy(&word, from, sizeof word);
        __m256i shifted = _mm256_srlv_epi32(_mm256_set1_epi32(word),
                                            _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
        return _mm256_cvtepi32_ps(_mm256_and_si256(shifted, _mm256_set1_epi32(15)));
    }
#endif
    if (runner.dtype == STREW_F32)
        return VECTOR(loadu_ps)((const float *)from);
    if (runner.size == 1) {
        __m128i bytes = LANES == 16 ? _mm_loadu_si128((const __m128i *)from)
                                    : _mm_loadl_epi64((const __m128i *)from);
        return VECTOR(cvtepi32_ps)(runner.dtype == STREW_U8 ? VECTOR(cvtepu8_epi32)(bytes)
                                                            : VECTOR(cvtepi8_epi32)(bytes));
    }
    half_vector halves;
    memcpy(&halves, from, sizeof halves);
    if (runner.dtype == STREW_F16)
        return VECTOR(cvtph_ps)(halves);
    return (vector)VECTOR(slli_epi32)(VECTOR(cvtepu16_epi32)(halves), 16);
}

/* A maximum is the negated minimum of negated values. */
INLINE vector vector_orient(struct runner runner, vector values) {
    return runner.reduce == STREW_MAX ? VECTOR(xor_ps)(values, VECTOR(set1_ps)(-0.0f)) : values;
}

INLINE vector vector_combine(struct runner runner, vector sum, vector values) {
    if (runner.reduce == STREW_SUM)
        return VECTOR(add_ps)(sum, values);
    return VECTOR(or_ps)(VECTOR(min_ps)(sum, values), VECTOR(min_ps)(values, sum));
}

/* The rows from `begin` up to `end`, which all go to `to`. */
struct bundle {
    float *to;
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
    return (const char *)rows->from + offset * runner.size + bytes_of(runner, column);
}

/* Misses in the TLB overlap if their fetches come close together, and not between rows' work. */
INLINE void burst_fetch(struct runner runner, const struct run_rows *rows, int64_t first) {
    for (int64_t i = first; i < first + BURST && i < rows->listed; i++)
        line_fetch(column_locate(runner, rows, i, 0), SECOND_LEVEL);
}

/* Fetches `vectors` of the columns in the rows that follow row i. */
INLINE void columns_fetch(struct runner runner, const struct run_rows *rows, struct bundle bundle,
                          int64_t i, int64_t column, int64_t vectors) {
    int64_t bytes = bytes_of(runner, vectors * LANES);
    /* The loads of a long loop do not run far enough ahead to hide the way from the second level,
     * or to make up for fetches that the processor dropped after a miss in its TLB. */
    bool fetches_again = vectors * LANES >= MAX_COLUMNS / 2 && runner.size > 1;
    if (fetches_again && !bundle.spares_fetches && column == 0 && i % BURST == 0)
        burst_fetch(runner, rows, i + bundle.ahead + BURST);
    const char *far = column_locate(runner, rows, i + bundle.ahead, column);
    if (fetches_again && bundle.spares_fetches)
        line_fetch(far, SECOND_LEVEL);
    else
        bytes_fetch(far, bytes, SECOND_LEVEL);
    if (fetches_again)
        bytes_fetch(column_locate(runner, rows, i + bundle.ahead / 2 - 1, column), bytes,
                    FIRST_LEVEL);
}

INLINE void decoding_read(const struct run_rows *rows, int64_t i, int64_t ahead, float *scale,
                          float *bias) {
    const struct decoding *decoding = rows->decoding;
    int64_t later = i + ahead < rows->listed ? i + ahead : i;
    line_fetch((const char *)(decoding->scales + decoding->scale_offsets[later]), SECOND_LEVEL);
    line_fetch((const char *)(decoding->biases + decoding->bias_offsets[later]), SECOND_LEVEL);
    *scale = decoding->scales[decoding->scale_offsets[i]];
    *bias = decoding->biases[decoding->bias_offsets[i]];
}

/* Reduces `vectors` of the bundle's columns into `result`. */
INLINE void columns_reduce(struct runner runner, const struct run_rows *rows, struct bundle bundle,
                           int64_t column, int64_t vectors, float *result) {
    const char *from = (const char *)rows->from + bytes_of(runner, column);
    const int64_t *offsets = rows->from_offsets;
    int64_t step = bytes_of(runner, LANES);
    vector sums[MAX_COLUMNS / LANES];
#pragma GCC unroll 16
    for (int64_t v = 0; v < vectors; v++)
        sums[v] = vector_orient(runner, VECTOR(loadu_ps)(bundle.to + column + v * LANES));
    for (int64_t i = bundle.begin; i < bundle.end; i++) {
        columns_fetch(runner, rows, bundle, i, column, vectors);
        const char *row = from + offsets[i] * runner.size;
        float weight = runner.weighs && runner.size > 1 ? rows->weights[i] : 1, bias = 0;
        if (runner.size == 1)
            decoding_read(rows, i, bundle.ahead, &weight, &bias);
#pragma GCC unroll 16
        for (int64_t v = 0; v < vectors; v++) {
            vector values = vector_orient(runner, vector_load(runner, row + v * step));
            if (runner.weighs)
                values = VECTOR(mul_ps)(values, VECTOR(set1_ps)(weight));
            if (runner.size == 1)
                values = VECTOR(add_ps)(values, VECTOR(set1_ps)(bias));
            sums[v] = vector_combine(runner, sums[v], values);
        }
    }
#pragma GCC unroll 16
    for (int64_t v = 0; v < vectors; v++)
        VECTOR(storeu_ps)(result + v * LANES, vector_orient(runner, sums[v]));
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
    return runner.size == 1 ? MAX_COLUMNS : PASS_BYTES / runner.size;
}

INLINE void bundle_reduce(struct runner runner, const struct run_rows *rows, struct bundle bundle) {
    int64_t width = rows->width, column = 0;
    /* A last vector overlaps the one before it, so it goes first and is stored afterwards. */
    float tail[LANES] = {0};
    if (width % LANES)
        columns_reduce(runner, rows, bundle, width - LANES, 1, tail);
    while (width - column >= pass_width(runner))
        column = columns_take(runner, rows, bundle, column, pass_width(runner) / LANES);
    if (pass_width(runner) / LANES > 8)
        column = columns_take(runner, rows, bundle, column, 8);
    if (pass_width(runner) / LANES > 4)
        column = columns_take(runner, rows, bundle, column, 4);
    column = columns_take(runner, rows, bundle, column, 2);
    column = columns_take(runner, rows, bundle, column, 1);
    if (column < width)
        memcpy(bundle.to + width - LANES, tail, sizeof tail);
}

/* For rows below MIN_WIDTH. The includer defines it. */
INLINE void narrow_runs_apply(struct runner runner, struct run_rows rows);

INLINE void runs_apply(struct runner runner, struct run_rows rows) {
    if (rows.width < MIN_WIDTH) {
        narrow_runs_apply(runner, rows);
        return;
    }
    int64_t bytes = bytes_of(runner, rows.width);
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

#define RUNNER_TYPES(X) X(F16, f16, 2) X(BF16, bf16, 2) X(F32, f32, 4)

#define X(dtype, type, size)                                                                       \
    RUNNER_DEFINE(type##_sum_runs, STREW_##dtype, STREW_SUM, false, size, false)                   \
    RUNNER_DEFINE(type##_min_runs, STREW_##dtype, STREW_MIN, false, size, false)                   \
    RUNNER_DEFINE(type##_max_runs, STREW_##dtype, STREW_MAX, false, size, false)                   \
    RUNNER_DEFINE(type##_weigh_runs, STREW_##dtype, STREW_SUM, true, size, false)
RUNNER_TYPES(X)
#undef X
RUNNER_DEFINE(u8_weigh_runs, STREW_U8, STREW_SUM, true, 1, false)
RUNNER_DEFINE(i8_weigh_runs, STREW_I8, STREW_SUM, true, 1, false)
#ifdef LOOPS_AVX512
static void halves_weigh_runs(const struct run_rows *rows) {
    runners_avx2[STREW_U8].halves(rows);
}
#else
RUNNER_DEFINE(halves_weigh_runs, STREW_U8, STREW_SUM, true, 1, true)
#endif

#define X(dtype, type, size)                                                                       \
    [STREW_##dtype] = {.plain = {[STREW_SUM] = type##_sum_runs,                                    \
                                 [STREW_MEAN] = type##_sum_runs,                                   \
                                 [STREW_MIN] = type##_min_runs,                                    \
                                 [STREW_MAX] = type##_max_runs},                                   \
                       .weighted = type##_weigh_runs},
const struct runners RUNNERS[LOOPS_DTYPES] = {
    [STREW_U8] = {.weighted = u8_weigh_runs, .halves = halves_weigh_runs},
    [STREW_I8].weighted = i8_weigh_runs,
    RUNNER_TYPES(X)};
#undef X
