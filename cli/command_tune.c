/* strew tune: times the ways to run problems on random inputs, and records the fastest. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/formula_workload.h"
#include "cli/workload.h"

static enum outcome tune_call(const struct device *device, const struct problem *problem,
                              const struct distribution *distribution, unsigned flags,
                              char **report) {
    struct random_index index = {0};
    struct workload workload = {0};
    enum outcome outcome = random_index_create(problem->call, distribution, &index);
    if (outcome == DONE)
        outcome = workload_create(device, problem, &index, &workload);
    if (outcome == DONE)
        outcome = outcome_of(strew_tune(device->stream, &workload.call, flags, report));
    workload_destroy(&workload);
    random_index_release(&index);
    return outcome;
}

static enum outcome tune_formula(const struct device *device, const struct problem *problem,
                                 const struct distribution *distribution, unsigned flags,
                                 char **report) {
    struct bound bound = {0};
    enum outcome outcome = formula_workload_create(device, problem->formula, distribution, &bound);
    if (outcome == DONE)
        outcome = outcome_of(strew_formula_tune(device->stream, bound.formula, bound.bindings,
                                                &bound.options, flags, report));
    bound_destroy(&bound);
    return outcome;
}

static enum outcome tune_problem(const struct device *device, const struct problem *problem,
                                 const struct distribution *usual, unsigned flags) {
    const struct distribution *distribution = problem_distribution(problem, usual);
    char *report = NULL;
    printf("\n%s distribution=%s\n", problem->text, distribution->name);
    fflush(stdout);
    TRY((problem->formula ? tune_formula : tune_call)(device, problem, distribution, flags,
                                                      &report));
    fputs(report, stdout);
    free(report);
    return DONE;
}

static enum outcome tune_all(const struct arguments *arguments, struct problems *problems,
                             struct device *device) {
    const char *device_name = flag_value(arguments, "device");
    const char *distribution_name = flag_value(arguments, "distribution");
    const struct distribution *distribution = NULL;
    unsigned flags = flag_value(arguments, "again") ? STREW_TUNE_AGAIN : 0;
    TRY(problems_read(arguments, problems));
    if (distribution_name)
        TRY(distribution_find(distribution_name, &distribution));
    TRY(device_open(device, device_name ? device_name : "cuda", arguments->config));
    printf("%s: %s\n", strew_runtime_device(device->runtime),
           strew_runtime_description(device->runtime));
    size_t failures = 0;
    for (size_t i = 0; i < problems->count; i++)
        if (tune_problem(device, &problems->items[i], distribution, flags) != DONE) {
            printf("FAILED: %s\n", message_get());
            failures++;
        }
    return failures ? FAIL("%zu of the problems were not tuned", failures) : DONE;
}

static enum outcome tune(const struct arguments *arguments) {
    struct problems problems = {0};
    struct device device = {0};
    enum outcome outcome = tune_all(arguments, &problems, &device);
    device_close(&device);
    problems_release(&problems);
    return outcome;
}

const struct command tune_command = {
    .name = "tune",
    .synopsis = "PROBLEM...",
    .summary = "Time the ways to run problems on this GPU, and record the fastest.",
    .details = PROBLEM_HELP "\n`strew bench --help` lists the distributions.",
    .flags =
        {
            FILE_FLAG,
            {"device", "DEVICE", "cuda (default) or cuda:N"},
            {"distribution", "NAME", "of the index's values"},
            {"again", NULL, "measure even where there is a record, and replace it"},
        },
    .run = tune,
};
