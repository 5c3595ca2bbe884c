/* The ways that a benchmark's index can spread over the places of an axis. */
#ifndef STREW_CLI_DISTRIBUTION_H
#define STREW_CLI_DISTRIBUTION_H

#include "cli/outcome.h"

/* A line is a run of index entries that compete for the same places. */
struct line {
    uint64_t seed;
    uint64_t entries;
    uint64_t places;
};

struct distribution {
    const char *name;
    uint64_t (*place)(const struct line *line, uint64_t entry);
    bool sorted; /* each line is sorted once it is drawn */
};

enum outcome distribution_find(const char *name, const struct distribution **distribution);

/* `wanted`, which NULL makes uniform, or the nearest one that keeps the options' promises. */
const struct distribution *distribution_keeping(const struct distribution *wanted,
                                                const strew_options *options);

#endif
