/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef STREW_TESTS_SUPPORT_RNG_H
#define STREW_TESTS_SUPPORT_RNG_H

#include <stdbool.h>
#include <stdint.h>

struct rng {
    uint64_t state;
};

static inline uint64_t rng_next(struct rng *rng) {
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* An independent sequence for each `branch`. Draws nothing from `rng`. */
static inline struct rng rng_fork(struct rng rng, uint64_t branch) {
    struct rng fork = {rng_next(&rng) ^ branch};
    return (struct rng){rng_next(&fork)};
}

/* In [0, count), or 0 if that is empty. */
static inline int64_t rng_below(struct rng *rng, int64_t count) {
    return (int64_t)((unsigned __int128)rng_next(rng) * (uint64_t)count >> 64);
}

/* In [low, high]. */
static inline int64_t rng_between(struct rng *rng, int64_t low, int64_t high) {
    return low + rng_below(rng, high - low + 1);
}

/* In [0, 1). */
static inline double rng_fraction(struct rng *rng) {
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

static inline bool rng_one_in(struct rng *rng, int64_t count) {
    return rng_below(rng, count) == 0;
}

#define RNG_PICK(rng, type, ...)                                                                   \
    ((const type[]){                                                                               \
        __VA_ARGS__}[rng_below(rng, sizeof((const type[]){__VA_ARGS__}) / sizeof(type))])

#endif
