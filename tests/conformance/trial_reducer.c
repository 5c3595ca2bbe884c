#include "tests/conformance/trial.h"

#include "tests/support/number.h"

static void combine(void *user, void *totals, const void *values, size_t count) {
    const struct trial *trial = user;
    bool adds = trial->options.reduce == STREW_SUM;
    strew_dtype dtype =
        trial->dtype == STREW_F16 || trial->dtype == STREW_BF16 ? STREW_F32 : trial->dtype;
    size_t size = number_type(dtype)->size;
    for (size_t at = 0; at < count * size; at += size) {
        struct number a = number_load(dtype, (char *)totals + at);
        struct number b = number_load(dtype, (const char *)values + at);
        uint64_t x = (uint64_t)a.integer, y = (uint64_t)b.integer;
        number_store(
            dtype, (char *)totals + at,
            (struct number){adds ? x + y : x * y, adds ? a.real + b.real : a.real * b.real, 0});
    }
}

bool trial_reducer(const struct trial *trial, strew_reducer *reducer) {
    static const char *const SOURCES[2][2] = {
        {"__device__ T combine(T a, T b) { return a * b; }",
         "__device__ T combine(T a, T b) { return a + b; }"},
        {"__device__ T combine(T a, T b) { return T(1ull * a * b); }",
         "__device__ T combine(T a, T b) { return T(0ull + a + b); }"},
    };
    bool adds = trial->options.reduce == STREW_SUM, is_whole = number_is_whole(trial->dtype);
    *reducer = STREW_REDUCER(.source = SOURCES[is_whole][adds],
                             .identity = is_whole ? strew_int(!adds) : strew_float(adds ? -0.0 : 1),
                             .combine = combine, .user = (void *)trial);
    /* A built-in reduction would then accumulate in f64, and a custom one does not. */
    return trial->dtype == STREW_F64 || (trial->arrays[TRIAL_UPDATES].dtype != STREW_F64 &&
                                         trial->arrays[TRIAL_WEIGHTS].dtype != STREW_F64);
}
