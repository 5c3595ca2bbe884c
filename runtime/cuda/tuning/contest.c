#include "runtime/cuda/tuning/contest.h"

#include <math.h>
#include <stdio.h>

#include "runtime/base/error.h"
#include "runtime/cuda/driver/kernels.h"
#include "runtime/cuda/queue/queue.h"
#include "runtime/cuda/tuning/tuning.h"

/* Ratios to the best: of estimates, which are rough; of times that a block size could make up for;
 * and of times that noise does not explain. */
#define HOPELESS 10.0
#define WITHIN_REACH 1.5
#define CLEARLY_FASTER 0.97

struct standings {
    const struct contest *contest;
    struct cuda_device *device;
    struct choice leader;
    double best_time;
    strew_status failure; /* of the latest entrant that could not run */
};

/* A way that lacks its kernels or its memory loses, and the others go on. */
static strew_status enter(struct standings *standings, struct choice choice, double *time) {
    const struct contest *contest = standings->contest;
    struct settings *settings = contest->settings;
    snprintf(settings->strategy, sizeof settings->strategy, "%s", choice.way->name);
    settings->block_threads = choice.block_threads;
    strew_status status = contest->time(contest->user, time);
    text_append(contest->report, "  ");
    choice_describe(choice, contest->report);
    if (status == STREW_ERROR_NOT_CACHED || status == STREW_ERROR_COMPILER ||
        status == STREW_ERROR_MEMORY) {
        text_append(contest->report, ": %s\n", strew_last_error());
        standings->failure = status;
        *time = INFINITY;
        return STREW_OK;
    }
    TRY(status);
    text_append(contest->report, ": %.1f us\n", *time);
    if (*time < CLEARLY_FASTER * standings->best_time) {
        standings->leader = choice;
        standings->best_time = *time;
    }
    return STREW_OK;
}

static bool changes_kernels(const struct standings *standings, struct choice choice) {
    const struct contest *contest = standings->contest;
    const struct gpu *gpu = &standings->device->gpu;
    struct schedule usual, forced;
    choice_prepare((struct choice){choice.way, 0}, contest->problem, gpu, contest->settings,
                   &usual);
    choice_prepare(choice, contest->problem, gpu, contest->settings, &forced);
    /* The start kernel is a plain copy, which is not worth a compile for each size. */
    for (int i = 0; i < usual.kernel_count - usual.has_start; i++)
        if (!spec_equal(&usual.specs[i], &forced.specs[i]))
            return true;
    return false;
}

static strew_status enter_block_sizes(struct standings *standings, const struct way *way) {
    for (unsigned threads = 64; threads <= MOST_BLOCK_THREADS; threads *= 2) {
        struct choice choice = {way, threads};
        double time = 0;
        if (changes_kernels(standings, choice))
            TRY(enter(standings, choice, &time));
    }
    return STREW_OK;
}

/* In the order of the estimates, so that a tie keeps the usual choice. */
static strew_status enter_all(struct standings *standings, const struct ranking *ranking) {
    const struct candidate *candidates = ranking->candidates;
    double times[WAY_COUNT];
    int entered = 0;
    for (int i = 0; i < ranking->serving; i++) {
        if (candidates[i].bid.time <= HOPELESS * candidates[0].bid.time)
            TRY(enter(standings, (struct choice){candidates[i].way, 0}, &times[entered++]));
        else
            text_append(standings->contest->report, "  %s: skipped, as its estimate is hopeless\n",
                        candidates[i].way->name);
    }
    if (!standings->leader.way)
        return standings->failure;
    for (int i = 0; i < entered; i++)
        if (times[i] <= WITHIN_REACH * standings->best_time)
            TRY(enter_block_sizes(standings, candidates[i].way));
    return STREW_OK;
}

strew_status contest_run(const struct contest *contest) {
    struct cuda_device *device = cuda_device_of(contest->queue->device);
    struct standings standings = {contest, device, .best_time = INFINITY};
    struct settings *settings = contest->settings;
    struct ranking ranking;
    settings->strategy[0] = '\0';
    settings->block_threads = 0;
    TRY(cuda_queue_wait(contest->queue));
    TRY(strategies_rank(contest->problem, &device->gpu, settings, settings->scratch_limit,
                        &ranking));

    if (!contest->replaces_record)
        standings.leader = tuning_find(device, contest->problem, settings, &ranking);
    bool is_known = standings.leader.way != NULL;
    if (!is_known) {
        TRY(enter_all(&standings, &ranking));
        TRY(tuning_record(device, contest->problem, settings, standings.leader, contest->line));
    }
    text_append(contest->report, is_known ? "already tuned: " : "tuned: ");
    choice_describe(standings.leader, contest->report);
    text_append(contest->report, "\n");
    return STREW_OK;
}
