/* Strategies: each turns a problem into a few launches. Choosing and preparing one calls no driver.
 */
#ifndef STREW_RUNTIME_CUDA_STRATEGY_H
#define STREW_RUNTIME_CUDA_STRATEGY_H

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/launch.h"
#include "runtime/cuda/schedule.h"
#include "runtime/problem.h"
#include "runtime/settings.h"
#include "runtime/text.h"

struct strategy {
    const char *name;

    /* Why it cannot serve the problem, or NULL. */
    const char *(*refusal)(const struct problem *problem, const struct gpu *gpu);

    /* Microseconds, as gpu.h reckons them, for an index that it never sees. */
    double (*estimate)(const struct problem *problem, const struct gpu *gpu);

    /* Lists the kernels and sizes the workspace. */
    void (*prepare)(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule);

    /* Launches them, for as many entries as were prepared or fewer. */
    strew_status (*enqueue)(const struct run *run);
};

/* Refusals that strategies share. The second adds that atomics must be able to serve, and the third
 * that it is an assign whose entries and destinations count in 32 bits. */
const char *refuse_unless_indexed_scatter(const struct problem *problem);
const char *refuse_unless_free_order(const struct problem *problem);
const char *refuse_unless_narrow_assign(const struct problem *problem);

extern const struct strategy vector_strategy;
extern const struct strategy small_strategy;
extern const struct strategy tile_strategy;
extern const struct strategy private_strategy;
extern const struct strategy marked_strategy;
extern const struct strategy winner_strategy;
extern const struct strategy atomic_strategy;
extern const struct strategy staged_strategy;
extern const struct strategy ranked_strategy;
extern const struct strategy grouped_strategy;

enum { STRATEGY_COUNT = 10 };

/* Each is the only one for its direction, and so is never ranked, forced or tuned. */
extern const struct strategy resolve_strategy;
extern const struct strategy map_strategy;

struct candidate {
    const struct strategy *strategy;
    const char *refusal;
    double estimate;
};

/* Every strategy: those that serve the problem first, and the fastest of them first. */
struct ranking {
    struct candidate candidates[STRATEGY_COUNT];
    int serving;
};

/* Fails if none serves the problem, or not the one that the settings force. */
strew_status strategies_rank(const struct problem *problem, const struct gpu *gpu,
                             const struct settings *settings, int64_t scratch_limit,
                             struct ranking *ranking);

void ranking_explain(const struct ranking *ranking, struct text *text);

/* NULL if there is none. */
const struct strategy *strategy_named(const char *name);

enum { MOST_BLOCK_THREADS = 1024 };

/* One way to run a problem. */
struct choice {
    const struct strategy *strategy;
    unsigned block_threads; /* 0 leaves them to the strategy */
};

struct choice ranking_choice(const struct ranking *ranking, int place,
                             const struct settings *settings);

/* Appends "grouped", or "grouped with block_threads=256". */
void choice_describe(struct choice choice, struct text *text);

void choice_prepare(struct choice choice, const struct problem *problem, const struct gpu *gpu,
                    const struct settings *settings, struct schedule *schedule);

#endif
