#include "cli/distribution.h"

#include <math.h>

#include "cli/random.h"
#include "runtime/spelling/nearest.h"

static double unit_interval(uint64_t bits) {
    return (double)(bits >> 11) * 0x1p-53;
}

/* A random one-to-one map of [0, count) that needs no table: a Feistel network on the next power of
 * two, repeated until it lands in range. */
static uint64_t shuffle(uint64_t seed, uint64_t count, uint64_t value) {
    int bits = 64 - __builtin_clzll((count - 1) | 2);
    uint64_t low = (UINT64_C(1) << bits / 2) - 1;
    uint64_t high = (UINT64_MAX >> (64 - bits)) & ~low;
    do {
        for (uint64_t round = 0; round < 4; round += 2) {
            value ^= random_at(seed + round, value & low) & high;
            value ^= random_at(seed + round + 1, value & high) & low;
        }
    } while (value >= count);
    return value;
}

static uint64_t draw_uniform(const struct line *line, uint64_t entry) {
    return (uint64_t)((unsigned __int128)random_at(line->seed, entry) * line->places >> 64);
}

/* Rank r has weight 1/r, and ranks are shuffled over the places. Rounding a draw from the density
 * 1/x overweights the first ranks a little, which the rejection step corrects. */
static uint64_t draw_zipf(const struct line *line, uint64_t entry) {
    uint64_t seed = random_at(line->seed, entry);
    double range = log(2 * (double)line->places + 1);
    for (uint64_t attempt = 0;; attempt += 2) {
        double rank = floor(0.5 + 0.5 * exp(range * unit_interval(random_at(seed, attempt))));
        double excess = rank < 1024 ? rank * log((rank + 0.5) / (rank - 0.5)) : 1;
        if ((uint64_t)rank <= line->places &&
            excess * unit_interval(random_at(seed, attempt + 1)) < 1)
            return shuffle(line->seed, line->places, (uint64_t)rank - 1);
    }
}

/* No place is drawn twice unless the entries outnumber them, and then all equally often. */
static uint64_t draw_permutation(const struct line *line, uint64_t entry) {
    uint64_t count = line->entries > line->places ? line->entries : line->places;
    uint64_t place = shuffle(line->seed, count, entry);
    return place < line->places ? place : place % line->places;
}

static uint64_t draw_one(const struct line *line, uint64_t entry) {
    (void)entry;
    return draw_uniform(line, 0);
}

static const struct distribution distributions[] = {
    {"uniform", draw_uniform, false},
    {"sorted", draw_uniform, true},
    {"zipf", draw_zipf, false},
    {"sorted-zipf", draw_zipf, true},
    {"permutation", draw_permutation, false},
    {"sorted-permutation", draw_permutation, true},
    {"all-to-one", draw_one, true},
};

enum { DISTRIBUTION_COUNT = sizeof distributions / sizeof *distributions };

enum outcome distribution_find(const char *name, const struct distribution **distribution) {
    struct nearest nearest = {.word = name};
    message_set("\"%s\" is not a distribution; choose from", name);
    for (int i = 0; i < DISTRIBUTION_COUNT; i++) {
        if (nearest_matches(&nearest, distributions[i].name)) {
            *distribution = &distributions[i];
            return DONE;
        }
        message_set("%s%s %s", message_get(), i ? "," : "", distributions[i].name);
    }
    return MISUSE("%s%s", message_get(), nearest_hint(&nearest));
}

const struct distribution *distribution_keeping(const struct distribution *wanted,
                                                const strew_options *options) {
    wanted = wanted ? wanted : &distributions[0];
    for (const struct distribution *nearest = distributions;; nearest++)
        if (nearest->place == (options->unique ? draw_permutation : wanted->place) &&
            nearest->sorted >= (wanted->sorted || options->sorted))
            return nearest;
}
