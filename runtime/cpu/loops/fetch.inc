/* Part of loops.inc: fetching memory before it is needed. */

#define INLINE static inline __attribute__((always_inline))

enum {
    FETCH_ELEMENTS = 32, /* how far ahead single elements are fetched */
    FETCH_ROWS = 24,     /* and rows, which must cover a miss in the TLB too */
    FETCH_BYTES = 8192,  /* long rows need fewer */
    SEGMENT_BYTES = 512, /* a longer row is fetched a part at a time, between the work on another */
};

INLINE int64_t rows_ahead(int64_t row_bytes) {
    int64_t fitting = 1 + FETCH_BYTES / (row_bytes + CACHE_LINE);
    return fitting < FETCH_ROWS ? fitting : FETCH_ROWS;
}

/* More fetches can be on their way to the second-level cache at once than to the first. */
enum cache_level { FIRST_LEVEL, SECOND_LEVEL };

INLINE void line_fetch(const char *at, enum cache_level level) {
    if (level == SECOND_LEVEL)
        __builtin_prefetch(at, 0, 2);
    else
        __builtin_prefetch(at);
}

INLINE void bytes_fetch(const char *first, int64_t bytes, enum cache_level level) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        line_fetch(first + at, level);
    line_fetch(first + bytes - 1, level);
}

/* Takes a number, because a sweep fetches rows whose index values it has not checked yet. */
INLINE void short_row_fetch(uintptr_t first, int64_t bytes) {
    line_fetch((const char *)first, SECOND_LEVEL);
    if (bytes > CACHE_LINE)
        line_fetch((const char *)(first + CACHE_LINE), SECOND_LEVEL);
    line_fetch((const char *)(first + (uintptr_t)bytes - 1), SECOND_LEVEL);
}
