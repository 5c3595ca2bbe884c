/* strew compile: fills the cache ahead of time, with or without a GPU. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/device.h"
#include "cli/problems.h"

struct order {
    const strew_config *config;
    const char **lines;
    size_t count;
    unsigned flags;
};

/* A terminal gets one line that changes, and a log a line for each step. */
static void show_progress(void *runtime, size_t done, size_t total) {
    bool is_terminal = isatty(STDERR_FILENO);
    if (done < total)
        fprintf(stderr, "%s: %zu of %zu kernels%c", strew_runtime_device(runtime), done, total,
                is_terminal ? '\r' : '\n');
    else if (is_terminal)
        fputs("\033[K", stderr);
}

static enum outcome compile_with(strew_runtime *runtime, const struct order *order) {
    uint64_t compiled = 0, cached = 0;
    TRY_STREW(
        strew_compile(runtime, order->lines, order->count, order->flags, show_progress, runtime));
    TRY_STREW(strew_runtime_counter(runtime, "compiles", &compiled));
    TRY_STREW(strew_runtime_counter(runtime, "cache_hits", &cached));
    printf("%s: %" PRIu64 " compiled, %" PRIu64 " found in the cache\n",
           strew_runtime_device(runtime), compiled, cached);
    fflush(stdout);
    return DONE;
}

static enum outcome compile_for(const char *target, const struct order *order) {
    strew_runtime *runtime = NULL;
    TRY(runtime_open(target, order->config, &runtime));
    enum outcome outcome = compile_with(runtime, order);
    strew_runtime_destroy(runtime);
    return outcome;
}

static enum outcome compile_for_each(const char *list, const struct order *order) {
    char *copy = strdup(list);
    enum outcome outcome = copy ? DONE : FAIL_NO_MEMORY();
    for (char *rest = copy; outcome == DONE && rest;) {
        const char *target = strsep(&rest, ",");
        outcome = strncmp(target, "sm_", 3) == 0
                      ? compile_for(target, order)
                      : MISUSE("--arch takes names such as sm_80,sm_90, not \"%s\"", target);
    }
    free(copy);
    return outcome;
}

static enum outcome compile_problems(const struct arguments *arguments,
                                     const struct problems *problems) {
    const char *list = flag_value(arguments, "arch");
    struct order order = {
        .config = arguments->config,
        .lines = calloc(problems->count, sizeof *order.lines),
        .count = problems->count,
        .flags = flag_value(arguments, "exact") ? STREW_COMPILE_EXACT : 0,
    };
    if (!order.lines)
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < problems->count; i++)
        order.lines[i] = problems->items[i].text;
    enum outcome outcome = list ? compile_for_each(list, &order) : compile_for("cuda", &order);
    free(order.lines);
    return outcome;
}

static enum outcome compile(const struct arguments *arguments) {
    struct problems problems = {0};
    enum outcome outcome = problems_read(arguments, &problems);
    if (outcome == DONE)
        outcome = compile_problems(arguments, &problems);
    problems_release(&problems);
    return outcome;
}

const struct command compile_command = {
    .name = "compile",
    .synopsis = "PROBLEM... [--arch sm_80,sm_90]",
    .summary = "Compile the kernels of problems, at any size, into the cache.",
    .details = PROBLEM_HELP "\nWith STREW_MANIFEST_FILE set, a program records its problems for "
                            "--file.",
    .flags =
        {
            FILE_FLAG,
            {"arch", "sm_NN,...", "the targets, which need no GPU (default: this machine's GPU)"},
            {"exact", NULL, "only the kernels for the sizes and alignments given"},
        },
    .run = compile,
};
