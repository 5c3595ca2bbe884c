/* strew explain: how a device would run each problem, and why. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/targets.h"
#include "cli/workload.h"

static enum outcome explain_call(strew_runtime *runtime, const strew_call *call, unsigned flags) {
    strew_plan *plan = NULL;
    char *text = NULL;
    TRY_STREW(strew_plan_create(runtime, call, &plan));
    enum outcome outcome = outcome_of(strew_plan_explain(plan, flags, &text));
    if (outcome == DONE)
        printf("%s%s", text, *text && text[strlen(text) - 1] == '\n' ? "" : "\n");
    free(text);
    strew_plan_destroy(plan);
    return outcome;
}

/* Only real groups can be planned with, so this one case needs a device that runs. */
static enum outcome explain_with_groups(strew_runtime *runtime, const struct problem *problem,
                                        unsigned flags) {
    struct device device = {.runtime = runtime};
    struct random_index index = {0};
    struct workload workload = {0};
    const struct distribution *distribution = distribution_keeping(NULL, problem->call->options);
    enum outcome outcome = outcome_of(strew_stream_create(runtime, &device.stream));
    if (outcome == DONE)
        outcome = random_index_create(problem->call, distribution, &index);
    if (outcome == DONE)
        outcome = workload_create(&device, problem, &index, &workload);
    if (outcome == DONE)
        outcome = explain_call(runtime, &workload.call, flags);
    workload_destroy(&workload);
    random_index_release(&index);
    strew_stream_destroy(device.stream);
    return outcome;
}

static enum outcome explain_on(strew_runtime *runtime, const struct problems *problems,
                               unsigned flags) {
    printf("%s: %s\n", strew_runtime_device(runtime), strew_runtime_description(runtime));
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->items[i];
        printf("\n%s\n", problem->text);
        TRY(problem->groups ? explain_with_groups(runtime, problem, flags)
                            : explain_call(runtime, problem->call, flags));
    }
    return DONE;
}

static enum outcome explain_all(const struct arguments *arguments, struct problems *problems,
                                struct targets *targets) {
    unsigned flags = flag_value(arguments, "source") ? STREW_EXPLAIN_SOURCE : 0;
    TRY(problems_read(arguments, problems));
    TRY(targets_open(arguments, "auto", targets));
    for (int i = 0; i < targets->count; i++) {
        if (i > 0)
            putchar('\n');
        TRY(explain_on(targets->runtimes[i], problems, flags));
    }
    return DONE;
}

static enum outcome explain(const struct arguments *arguments) {
    struct problems problems = {0};
    struct targets targets = {0};
    enum outcome outcome = explain_all(arguments, &problems, &targets);
    targets_close(&targets);
    problems_release(&problems);
    return outcome;
}

const struct command explain_command = {
    .name = "explain",
    .synopsis = "PROBLEM...",
    .summary = "Show the strategy that a problem gets, and why.",
    .details = PROBLEM_HELP,
    .flags =
        {
            FILE_FLAG,
            {"device", "DEVICE", "auto (default), cpu, cuda, cuda:N, or without a GPU sm_90"},
            ARCH_FLAG,
            {"source", NULL, "add each kernel's generated source"},
        },
    .run = explain,
};
