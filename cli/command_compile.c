/* strew compile: fills the cache ahead of time, with or without a GPU. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/device.h"
#include "cli/problems.h"

struct tally {
    uint64_t compiled;
    uint64_t cached;
};

static enum outcome read_tally(const strew_runtime *runtime, struct tally *tally) {
    TRY_STREW(strew_runtime_counter(runtime, "compiles", &tally->compiled));
    return outcome_of(strew_runtime_counter(runtime, "cache_hits", &tally->cached));
}

static enum outcome compile_problem(strew_runtime *runtime, const struct problem *problem) {
    if (problem->groups)
        return FAIL("%s: groups need a device that runs; use `strew bench` there", problem->text);
    struct tally before, after;
    strew_plan *plan = NULL;
    TRY(read_tally(runtime, &before));
    TRY_STREW(strew_plan_create(runtime, problem->call, &plan));
    enum outcome outcome = read_tally(runtime, &after);
    if (outcome == DONE)
        printf("%s: %" PRIu64 " compiled, %" PRIu64 " found in the cache (%s): %s\n",
               strew_runtime_device(runtime), after.compiled - before.compiled,
               after.cached - before.cached, strew_plan_strategy(plan), problem->text);
    strew_plan_destroy(plan);
    return outcome;
}

static enum outcome compile_for(const char *target, const strew_config *config,
                                const struct problems *problems) {
    strew_runtime *runtime = NULL;
    enum outcome outcome = runtime_open(target, config, &runtime);
    for (size_t i = 0; outcome == DONE && i < problems->count; i++)
        outcome = compile_problem(runtime, &problems->items[i]);
    strew_runtime_destroy(runtime);
    return outcome;
}

static enum outcome compile_for_each(const char *list, const strew_config *config,
                                     const struct problems *problems) {
    char *copy = strdup(list);
    enum outcome outcome = copy ? DONE : FAIL_NO_MEMORY();
    for (char *rest = copy; outcome == DONE && rest;) {
        const char *target = strsep(&rest, ",");
        outcome = strncmp(target, "sm_", 3) == 0
                      ? compile_for(target, config, problems)
                      : MISUSE("--arch takes names such as sm_80,sm_90, not \"%s\"", target);
    }
    free(copy);
    return outcome;
}

static enum outcome compile(const struct arguments *arguments) {
    const char *list = flag_value(arguments, "arch");
    struct problems problems = {0};
    enum outcome outcome = problems_read(arguments, &problems);
    if (outcome == DONE)
        outcome = list ? compile_for_each(list, arguments->config, &problems)
                       : compile_for("cuda", arguments->config, &problems);
    problems_release(&problems);
    return outcome;
}

const struct command compile_command = {
    .name = "compile",
    .synopsis = "PROBLEM... [--arch sm_80,sm_90]",
    .summary = "Compile the kernels of problems into the cache.",
    .details = PROBLEM_HELP,
    .flags =
        {
            FILE_FLAG,
            {"arch", "sm_NN,...", "the targets, which need no GPU (default: this machine's GPU)"},
        },
    .run = compile,
};
