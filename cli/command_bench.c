/* strew bench: times problems on random inputs, against the floor that memory sets. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/formula_workload.h"
#include "cli/timing.h"
#include "cli/workload.h"

enum { MAX_VARIANTS = 32 };

/* --vary NAME=A,B: each problem runs once for each value of one setting. */
struct variants {
    char *setting; /* owns the values too; NULL if there is just one plain run */
    const char *values[MAX_VARIANTS];
    int count;
};

struct bench {
    struct problems problems;
    struct variants variants;
    const struct distribution *distribution;
    struct device device;
    struct device cpu; /* open only with --check */
    double bytes_per_microsecond;
    int failures;
};

/* One problem's inputs. */
struct trial {
    const struct problem *problem;
    const struct distribution *distribution;
    struct random_index index;
    struct workload workload;
    struct workload on_cpu;
    struct bound formula; /* for a formula, these two replace the three above */
    struct bound formula_on_cpu;
};

static enum outcome read_variants(const char *text, struct variants *variants) {
    if (!text) {
        variants->count = 1;
        return DONE;
    }
    char *rest = variants->setting = strdup(text);
    if (!rest)
        return FAIL_NO_MEMORY();
    strsep(&rest, "=");
    while (rest && variants->count < MAX_VARIANTS)
        variants->values[variants->count++] = strsep(&rest, ",");
    if (rest || variants->count == 0)
        return MISUSE("--vary takes a setting and up to %d values, as in cpu_threads=1,2,4",
                      MAX_VARIANTS);
    return DONE;
}

static enum outcome apply_variant(const struct bench *bench, int i) {
    const struct variants *variants = &bench->variants;
    if (variants->setting &&
        strew_runtime_set(bench->device.runtime, variants->setting, variants->values[i]))
        return MISUSE("--vary: %s", strew_last_error());
    return DONE;
}

static void end_row(const struct bench *bench, const struct trial *trial, int variant) {
    printf("  %s distribution=%s", trial->problem->text, trial->distribution->name);
    if (variant >= 0 && bench->variants.setting)
        printf("  # %s=%s", bench->variants.setting, bench->variants.values[variant]);
    putchar('\n');
    fflush(stdout);
}

static void report_failure(struct bench *bench, const struct trial *trial, int variant) {
    printf("%-44s", "FAILED");
    end_row(bench, trial, variant);
    printf("    %s\n", message_get());
    bench->failures++;
}

static void report_time(const struct bench *bench, const struct trial *trial, int variant,
                        const char *strategy, double time, int64_t bytes) {
    double floor = (double)bytes / bench->bytes_per_microsecond;
    printf("%-14s %10.1f %10.1f %7.2f", strategy, time, floor, time / floor);
    end_row(bench, trial, variant);
}

static enum outcome measure_formula(const struct bench *bench, const struct trial *trial,
                                    int variant) {
    const strew_formula_call *call = trial->problem->formula;
    if (bench->cpu.runtime) {
        TRY(formula_workload_run_afresh(&trial->formula, call, trial->distribution));
        TRY(formula_workload_compare(&trial->formula, &trial->formula_on_cpu));
    }
    double time = 0;
    TRY(time_formula(&trial->formula, &time));
    report_time(bench, trial, variant, "formula", time, formula_bytes(call));
    return DONE;
}

static enum outcome measure(const struct bench *bench, const struct trial *trial, int variant,
                            const strew_plan *plan) {
    if (bench->cpu.runtime) {
        TRY(workload_run_afresh(&trial->workload));
        TRY(workload_compare(&trial->workload, &trial->on_cpu));
    }
    double time = 0;
    TRY(time_call(&bench->device, &trial->workload.call, &time));
    report_time(bench, trial, variant, strew_plan_strategy(plan), time,
                compulsory_bytes(trial->problem->call, &trial->index));
    return DONE;
}

static enum outcome run_variant(const struct bench *bench, const struct trial *trial, int variant) {
    strew_plan *plan = NULL;
    TRY(apply_variant(bench, variant));
    if (trial->problem->formula)
        return measure_formula(bench, trial, variant);
    strew_status status = strew_plan_create(bench->device.runtime, &trial->workload.call, &plan);
    if (status == STREW_ERROR_UNSUPPORTED && bench->variants.setting) {
        printf("%-44s", "unsupported");
        end_row(bench, trial, variant);
        return DONE;
    }
    TRY_STREW(status);
    enum outcome outcome = measure(bench, trial, variant, plan);
    strew_plan_destroy(plan);
    return outcome;
}

static enum outcome prepare_formula(const struct bench *bench, struct trial *trial) {
    const strew_formula_call *call = trial->problem->formula;
    TRY(formula_workload_create(&bench->device, call, trial->distribution, &trial->formula));
    if (!bench->cpu.runtime)
        return DONE;
    TRY(formula_workload_create(&bench->cpu, call, trial->distribution, &trial->formula_on_cpu));
    trial->formula_on_cpu.options.unique = trial->formula_on_cpu.options.sorted = false;
    return bound_run(&trial->formula_on_cpu);
}

static enum outcome prepare_trial(const struct bench *bench, struct trial *trial) {
    if (trial->problem->formula)
        return prepare_formula(bench, trial);
    TRY(random_index_create(trial->problem->call, trial->distribution, &trial->index));
    TRY(workload_create(&bench->device, trial->problem, &trial->index, &trial->workload));
    if (!bench->cpu.runtime)
        return DONE;
    /* Without groups or promises, so that on the CPU too the check takes another way. */
    struct problem plain = *trial->problem;
    plain.groups = false;
    TRY(workload_create(&bench->cpu, &plain, &trial->index, &trial->on_cpu));
    trial->on_cpu.options.unique = trial->on_cpu.options.sorted = false;
    return workload_run_afresh(&trial->on_cpu);
}

static void run_problem(struct bench *bench, const struct problem *problem) {
    struct trial trial = {problem,
                          .distribution = problem_distribution(problem, bench->distribution)};
    if (prepare_trial(bench, &trial) != DONE)
        report_failure(bench, &trial, -1);
    else
        for (int variant = 0; variant < bench->variants.count; variant++)
            if (run_variant(bench, &trial, variant) != DONE)
                report_failure(bench, &trial, variant);
    bound_destroy(&trial.formula_on_cpu);
    bound_destroy(&trial.formula);
    workload_destroy(&trial.on_cpu);
    workload_destroy(&trial.workload);
    random_index_release(&trial.index);
}

static enum outcome set_up(const struct arguments *arguments, struct bench *bench) {
    const char *distribution = flag_value(arguments, "distribution");
    TRY(problems_read(arguments, &bench->problems));
    TRY(read_variants(flag_value(arguments, "vary"), &bench->variants));
    if (distribution)
        TRY(distribution_find(distribution, &bench->distribution));
    TRY(device_open(&bench->device, flag_value(arguments, "device"), arguments->config));
    for (int variant = 0; variant < bench->variants.count; variant++)
        TRY(apply_variant(bench, variant));
    if (flag_value(arguments, "check"))
        TRY(device_open(&bench->cpu, "cpu", NULL));
    return time_copy(&bench->device, &bench->bytes_per_microsecond);
}

static enum outcome run_all(const struct arguments *arguments, struct bench *bench) {
    TRY(set_up(arguments, bench));
    printf("%s: %s; copies %.1f GB/s\n", strew_runtime_device(bench->device.runtime),
           strew_runtime_description(bench->device.runtime), bench->bytes_per_microsecond / 1e3);
    printf("%-14s %10s %10s %7s  %s\n", "strategy", "time us", "floor us", "ratio", "problem");
    for (size_t i = 0; i < bench->problems.count; i++)
        run_problem(bench, &bench->problems.items[i]);
    if (bench->failures > 0)
        return FAIL("%d of the runs failed", bench->failures);
    if (bench->cpu.runtime)
        puts("Every result equals that of a separate run on the CPU.");
    return DONE;
}

static enum outcome bench(const struct arguments *arguments) {
    struct bench state = {0};
    enum outcome outcome = run_all(arguments, &state);
    device_close(&state.cpu);
    device_close(&state.device);
    free(state.variants.setting);
    problems_release(&state.problems);
    return outcome;
}

const struct command bench_command = {
    .name = "bench",
    .synopsis = "PROBLEM...",
    .summary = "Time problems on random inputs, against the floor that memory sets.",
    .details = PROBLEM_HELP
    "\nDistributions: uniform (default), sorted, zipf, sorted-zipf, permutation,\n"
    "sorted-permutation and all-to-one. The word distribution=NAME picks one for one problem.",
    .flags =
        {
            FILE_FLAG,
            DEVICE_FLAG,
            {"distribution", "NAME", "of the index's values"},
            {"check", NULL, "compare each result with the CPU's"},
            {"vary", "NAME=A,B", "time each problem with each of a setting's values"},
        },
    .run = bench,
};
