/* Part of loops.inc: the loops that move elements without reading them as numbers. They assume no
 * alignment, because complex numbers have only that of their parts. */

/* Covers `size` to 2 * `size` bytes with two moves that may overlap. */
INLINE void bytes_move_ends(char *to, const char *from, int64_t bytes, size_t size) {
    memcpy(to, from, size);
    memcpy(to + bytes - size, from + bytes - size, size);
}

#define SHORT_ROWS(X) X(2) X(4) X(8) X(16) X(32) X(64)

#define X(size)                                                                                    \
    INLINE void row_move_##size(void *restrict to, const void *restrict from, int64_t bytes) {     \
        bytes_move_ends(to, from, bytes, size);                                                    \
    }
SHORT_ROWS(X)
#undef X

INLINE void row_move(void *restrict to, const void *restrict from, int64_t bytes) {
    memcpy(to, from, (size_t)bytes);
}

#ifdef LOOPS_AVX2
/* Writes whole cache lines past the cache, which saves reading them first. */
INLINE void row_stream(void *restrict to_row, const void *restrict from_row, int64_t bytes) {
    char *to = to_row;
    const char *from = from_row;
    int64_t at = (int64_t)((uintptr_t)to % 32);
    if (at)
        _mm_stream_si128((__m128i *)to, _mm_loadu_si128((const __m128i *)from));
    for (; at + 32 <= bytes; at += 32)
        _mm256_stream_si256((__m256i *)(to + at), _mm256_loadu_si256((const __m256i *)(from + at)));
    if (at < bytes)
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
}

static bool rows_can_stream(const struct rows *rows, int64_t size) {
    uintptr_t bits = (uintptr_t)rows->to | (uintptr_t)(rows->width * size);
    for (int64_t i = 0; i < rows->count; i++)
        bits |= (uintptr_t)(rows->to_offsets[i] * size);
    return bits % 16 == 0;
}
#endif

static void rows_move(const struct rows *rows, int64_t size) {
    int64_t bytes = rows->width * size;
#ifdef LOOPS_AVX2
    if ((rows->hints & STREAM_TO) && rows_can_stream(rows, size)) {
        struct rows streamed = *rows;
        streamed.hints &= ~(unsigned)FETCH_TO;
        rows_apply(streamed, size, size, row_stream, size);
        _mm_sfence();
        return;
    }
#endif
#define X(half)                                                                                    \
    if (bytes <= 2 * (int64_t)(half)) {                                                            \
        rows_apply(*rows, size, size, row_move_##half, size);                                      \
        return;                                                                                    \
    }
    SHORT_ROWS(X)
#undef X
    rows_apply(*rows, size, size, row_move, size);
}

INLINE int64_t rows_sweep(const struct sweep *sweep, enum sweep_kind kind, int64_t size) {
    int64_t bytes = sweep->width * size;
#define X(half)                                                                                    \
    if (bytes <= 2 * (int64_t)(half))                                                              \
        return sweep_apply(                                                                        \
            sweep, (struct sweeper){kind, size, size, sweep->width, row_move_##half, bytes});
    SHORT_ROWS(X)
#undef X
    return 0;
}

static int64_t rows_gather(const struct sweep *sweep, int64_t size) {
    return rows_sweep(sweep, SWEEP_GATHER, size);
}

static int64_t rows_scatter(const struct sweep *sweep, int64_t size) {
    return rows_sweep(sweep, SWEEP_ASSIGN, size);
}

INLINE void elements_fill(char *restrict to, const void *restrict element, int64_t count,
                          int64_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, element, (size_t)size);
}

INLINE void cells_fill(struct rows rows, int64_t size) {
    char element[16]; /* a copy, which no cell can alias */
    memcpy(element, rows.from, (size_t)size);
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows.count; i++)
        memcpy((char *)rows.to + rows.to_offsets[i] * size, element, (size_t)size);
}

INLINE void elements_copy(char *restrict to, int64_t to_stride, const char *restrict from,
                          int64_t from_stride, int64_t count, int64_t size) {
    if (to_stride == 1 && from_stride == 1) {
        memcpy(to, from, (size_t)(count * size));
    } else if (to_stride == 1 && from_stride == 0) {
        if (memcmp(from, from + 1, (size_t)size - 1) == 0)
            memset(to, from[0], (size_t)(count * size));
        else
            elements_fill(to, from, count, size);
    } else {
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * to_stride * size, from + i * from_stride * size, (size_t)size);
    }
}

/* An element is one or two of the unsigned type `word`. Selecting by masks never branches. */
#define MOVER_DEFINE(size, word)                                                                   \
    INLINE void element_move_##size(void *restrict to, const void *restrict from, int64_t one) {   \
        memcpy(to, from, (size_t)one *(size));                                                     \
    }                                                                                              \
    static void move_##size(const struct rows *rows) {                                             \
        if (rows->width == 1)                                                                      \
            elements_apply(*rows, size, size, element_move_##size);                                \
        else                                                                                       \
            rows_move(rows, size);                                                                 \
    }                                                                                              \
    static int64_t gather_##size(const struct sweep *sweep) {                                      \
        return sweep->width > 1 ? rows_gather(sweep, size)                                         \
                                : sweep_apply(sweep, (struct sweeper){SWEEP_GATHER, size, size, 1, \
                                                                      element_move_##size, 1});    \
    }                                                                                              \
    static int64_t scatter_##size(const struct sweep *sweep) {                                     \
        return sweep->width > 1 ? rows_scatter(sweep, size)                                        \
                                : sweep_apply(sweep, (struct sweeper){SWEEP_ASSIGN, size, size, 1, \
                                                                      element_move_##size, 1});    \
    }                                                                                              \
    static void fill_##size(const struct rows *list) {                                             \
        struct rows rows = *list;                                                                  \
        if (rows.width == 1)                                                                       \
            cells_fill(rows, size);                                                                \
        for (int64_t i = 0; rows.width > 1 && i < rows.count; i++)                                 \
            elements_fill((char *)rows.to + rows.to_offsets[i] * (size), rows.from, rows.width,    \
                          size);                                                                   \
    }                                                                                              \
    static void copy_##size(void *to, int64_t to_stride, const void *from, int64_t from_stride,    \
                            int64_t count) {                                                       \
        elements_copy(to, to_stride, from, from_stride, count, size);                              \
    }                                                                                              \
    INLINE void blend_##size(char *to, const char *from, const char *other, uint8_t flag) {        \
        for (size_t at = 0; at < (size); at += sizeof(word)) {                                     \
            word yes, no, mask = (word)(0 - (word)flag);                                           \
            memcpy(&yes, from + at, sizeof yes);                                                   \
            memcpy(&no, other + at, sizeof no);                                                    \
            yes = (word)((yes & mask) | (no & ~mask));                                             \
            memcpy(to + at, &yes, sizeof yes);                                                     \
        }                                                                                          \
    }                                                                                              \
    static void select_##size(void *restrict to, const void *restrict from,                        \
                              const uint8_t *restrict flags, const void *restrict otherwise,       \
                              int64_t count) {                                                     \
        char *cell = to;                                                                           \
        const char *value = from;                                                                  \
        for (int64_t i = 0; otherwise && i < count; i++)                                           \
            blend_##size(cell + i * (size), value + i * (size), otherwise, flags[i]);              \
        for (int64_t i = 0; !otherwise && i < count; i++)                                          \
            blend_##size(cell + i * (size), value + i * (size), cell + i * (size), flags[i]);      \
    }

#define MOVERS(X) X(1, uint8_t) X(2, uint16_t) X(4, uint32_t) X(8, uint64_t) X(16, uint64_t)
#define MOVER_ENTRY(size, word)                                                                    \
    {move_##size, gather_##size, scatter_##size, fill_##size, copy_##size, select_##size},

MOVERS(MOVER_DEFINE)
