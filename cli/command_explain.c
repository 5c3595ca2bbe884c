/* strew explain: how a device would run each problem, and why. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/formula_workload.h"
#include "cli/targets.h"
#include "cli/workload.h"

static void print_and_free(char *text) {
    if (text)
        printf("%s%s", text, *text && text[strlen(text) - 1] == '\n' ? "" : "\n");
    free(text);
}

static enum outcome explain_call(strew_runtime *runtime, const strew_call *call, unsigned flags) {
    strew_plan *plan = NULL;
    char *text = NULL;
    TRY_STREW(strew_plan_create(runtime, call, &plan));
    enum outcome outcome = outcome_of(strew_plan_explain(plan, flags, &text));
    print_and_free(text);
    strew_plan_destroy(plan);
    return outcome;
}

static enum outcome explain_formula(strew_runtime *runtime, const strew_formula_call *call,
                                    const strew_binding *bindings, unsigned flags) {
    strew_formula_plan *plan = NULL;
    char *text = NULL;
    TRY_STREW(strew_formula_plan_create(runtime, call->formula, bindings, call->options, &plan));
    enum outcome outcome = outcome_of(strew_formula_plan_explain(plan, flags, &text));
    print_and_free(text);
    strew_formula_plan_destroy(plan);
    return outcome;
}

static enum outcome explain_made_call(const struct device *device, const struct problem *problem,
                                      unsigned flags) {
    struct random_index index = {0};
    struct workload workload = {0};
    enum outcome outcome =
        random_index_create(problem->call, problem_distribution(problem, NULL), &index);
    if (outcome == DONE)
        outcome = workload_create(device, problem, &index, &workload);
    if (outcome == DONE)
        outcome = explain_call(device->runtime, &workload.call, flags);
    workload_destroy(&workload);
    random_index_release(&index);
    return outcome;
}

static enum outcome explain_made_formula(const struct device *device, const struct problem *problem,
                                         unsigned flags) {
    struct bound bound = {0};
    enum outcome outcome = formula_workload_create(device, problem->formula,
                                                   problem_distribution(problem, NULL), &bound);
    if (outcome == DONE)
        outcome = explain_formula(device->runtime, problem->formula, bound.bindings, flags);
    bound_destroy(&bound);
    return outcome;
}

static enum outcome explain_problem(strew_runtime *runtime, const struct problem *problem,
                                    unsigned flags) {
    if (!problem->groups)
        return problem->formula
                   ? explain_formula(runtime, problem->formula, problem->formula->bindings, flags)
                   : explain_call(runtime, problem->call, flags);
    /* Only real groups can be planned with, so this one case needs a device that runs. */
    struct device device = {.runtime = runtime};
    TRY_STREW(strew_stream_create(runtime, &device.stream));
    enum outcome outcome =
        (problem->formula ? explain_made_formula : explain_made_call)(&device, problem, flags);
    strew_stream_destroy(device.stream);
    return outcome;
}

static enum outcome explain_on(strew_runtime *runtime, const struct problems *problems,
                               unsigned flags) {
    printf("%s: %s\n", strew_runtime_device(runtime), strew_runtime_description(runtime));
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->items[i];
        printf("\n%s\n", problem->text);
        TRY(explain_problem(runtime, problem, flags));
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
