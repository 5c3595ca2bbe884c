/* What a runtime has done so far. */
#ifndef STREW_RUNTIME_BASE_COUNTERS_H
#define STREW_RUNTIME_BASE_COUNTERS_H

#include <stdatomic.h>
#include <stdint.h>

#define COUNTERS(X)                                                                                \
    X(COUNTER_PLANS, "plans")                                                                      \
    X(COUNTER_LAUNCHES, "launches")                                                                \
    X(COUNTER_KERNELS_LOADED, "kernels_loaded")                                                    \
    X(COUNTER_SCRATCH_ALLOCATIONS, "scratch_allocations")                                          \
    X(COUNTER_COMPILES, "compiles")                                                                \
    X(COUNTER_CACHE_HITS, "cache_hits")                                                            \
    X(COUNTER_CACHE_MISSES, "cache_misses")                                                        \
    X(COUNTER_CACHE_STORES, "cache_stores")                                                        \
    X(COUNTER_CACHE_EVICTIONS, "cache_evictions")                                                  \
    X(COUNTER_CACHE_DAMAGED, "cache_damaged")                                                      \
    X(COUNTER_CACHE_ERRORS, "cache_errors")                                                        \
    X(COUNTER_CACHE_TIMEOUTS, "cache_timeouts")

enum counter {
#define X(constant, name) constant,
    COUNTERS(X)
#undef X
        COUNTER_COUNT
};

struct counters {
    _Atomic uint64_t values[COUNTER_COUNT];
};

static inline void counters_add(struct counters *counters, enum counter which, uint64_t amount) {
    atomic_fetch_add_explicit(&counters->values[which], amount, memory_order_relaxed);
}

#endif
