/* The loops that formulas are made of on the CPU. Each goes once over arrays that do not overlap.
 */
#ifndef STREW_RUNTIME_CPU_VECTORS_VECTORS_H
#define STREW_RUNTIME_CPU_VECTORS_VECTORS_H

#include "runtime/cpu/loops/loops.h"
#include "runtime/problem/program.h"

enum value_type { VALUE_I64, VALUE_F32, VALUE_F64, VALUE_TYPES };

static inline enum value_type value_type_of(strew_dtype type) {
    return type == STREW_F32 ? VALUE_F32 : type == STREW_F64 ? VALUE_F64 : VALUE_I64;
}

/* It reads only as many of a, b and c as it has operands. */
typedef void vector_fn(void *to, const void *a, const void *b, const void *c, int64_t count);

/* Each of `count` elements, `times` in a row. */
typedef void repeat_fn(void *to, const void *from, int64_t count, int64_t times);

/* Packs `count` pieces of `width` elements, which lie at those offsets. */
typedef void collect_fn(void *to, const void *from, const int64_t *offsets, int64_t count,
                        int64_t width, bool fetches);

struct folder {
    void (*clear)(void *totals, int64_t count);
    /* The first lengths[0] rows of `values` join the first row of `totals`, in order, and so on. */
    void (*down)(void *totals, const void *values, const int64_t *lengths, int64_t count,
                 int64_t width);
    /* Each of `count` rows joins one total, in any order. */
    void (*across)(void *totals, const void *values, int64_t count, int64_t width);
};

/* By the type of the operands. */
struct typed_vectors {
    vector_fn *operate[OPERATION_COUNT];
    vector_fn *select;
    vector_fn *convert[VALUE_TYPES];
    vector_fn *convert_to_u64;
    repeat_fn *repeat;
    collect_fn *collect;
    struct folder folders[LOOPS_REDUCTIONS];
};

struct vectors {
    struct typed_vectors of[VALUE_TYPES];
    /* Whether each value is from 0 to below its extent, and is not the padding. */
    bool (*are_plain)(const int64_t *values, const int64_t *extents, int64_t padding,
                      int64_t count);
    /* Whether each piece of every line starts where the one before it ends. */
    bool (*are_lines_whole)(const int64_t *offsets, int64_t lines, int64_t pieces, int64_t width);
    bool (*contains)(const int64_t *values, int64_t wanted, int64_t count);
    void (*count_from)(int64_t *to, int64_t first, int64_t count);
};

/* The last two only on x86-64. */
extern const struct vectors vectors_portable, vectors_avx2, vectors_avx512;

static inline const struct vectors *vectors_for(const struct loops *loops) {
#if defined(__x86_64__)
    if (loops->set != SET_PORTABLE && __builtin_cpu_supports("fma"))
        return loops->set == SET_AVX2 ? &vectors_avx2 : &vectors_avx512;
#endif
    (void)loops;
    return &vectors_portable;
}

#endif
