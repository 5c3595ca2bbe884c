/* The choice among the strategies. It needs no driver and no index values. */
#ifndef STREW_RUNTIME_CUDA_STRATEGIES_RANKING_H
#define STREW_RUNTIME_CUDA_STRATEGIES_RANKING_H

#include "runtime/base/text.h"
#include "runtime/cuda/strategies/strategy.h"
#include "runtime/settings/settings.h"

/* A strategy with a home for its state. Settings, tuning records and `explain` know it by its name.
 */
struct way {
    const char *name;
    const struct gpu_strategy *strategy;
    bool in_scratch;
    enum { EITHER, WITHOUT_ARG, WITH_ARG } serves;
};

enum { WAY_COUNT = 10 };

struct candidate {
    const struct way *way;
    struct bid bid;
};

/* Every way: those that serve the problem first, and the fastest of them first. */
struct ranking {
    struct candidate candidates[WAY_COUNT];
    int serving;
};

/* Fails if none serves the problem, or not the one that the settings force. */
strew_status strategies_rank(const struct problem *problem, const struct gpu *gpu,
                             const struct settings *settings, int64_t scratch_limit,
                             struct ranking *ranking);

void ranking_explain(const struct ranking *ranking, struct text *text);

/* NULL if there is none. */
const struct way *way_named(const char *name);

struct choice {
    const struct way *way;
    unsigned block_threads; /* 0 leaves them to the strategy */
};

struct choice ranking_choice(const struct ranking *ranking, int place,
                             const struct settings *settings);

/* Appends "grouped", or "grouped with block_threads=256". */
void choice_describe(struct choice choice, struct text *text);

void choice_prepare(struct choice choice, const struct problem *problem, const struct gpu *gpu,
                    const struct settings *settings, struct schedule *schedule);

#endif
