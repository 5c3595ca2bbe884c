/* strew compile: fills the cache ahead of time, with or without a GPU. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/problems.h"
#include "cli/progress.h"
#include "cli/targets.h"

struct order {
    struct problems problems;
    const char **lines;
    struct targets targets;
    unsigned flags;
    int64_t max_elements;
};

/* The work for one target. */
struct watcher {
    strew_runtime *runtime;
    const struct order *order;
    struct progress progress;
    strew_compile_state latest;
};

static uint64_t counter(const strew_runtime *runtime, const char *name) {
    uint64_t value = 0;
    strew_runtime_counter(runtime, name, &value);
    return value;
}

static void show_state(void *user, const strew_compile_state *state) {
    struct watcher *watcher = user;
    const char *target = strew_runtime_device(watcher->runtime);
    size_t problems = watcher->order->problems.count;
    watcher->latest = *state;
    if (state->searched < problems) {
        progress_show(&watcher->progress, "%s: searching problem %zu of %zu, %zu kernels so far",
                      target, state->searched + 1, problems, state->kernels);
        return;
    }
    if (!state->missing || state->done == state->kernels ||
        watcher->order->flags & STREW_COMPILE_DRY_RUN)
        return;
    if (state->done == 0)
        progress_hasten(&watcher->progress);
    progress_show(&watcher->progress, "%s: compiled %" PRIu64 " of %zu missing kernels", target,
                  counter(watcher->runtime, "compiles"), state->missing);
}

static enum outcome compile_watched(strew_runtime *runtime, const struct order *order,
                                    strew_compile_state *last) {
    struct watcher watcher = {.runtime = runtime, .order = order, .progress = progress_start()};
    strew_status status = strew_compile_with(
        runtime, order->lines, order->problems.count,
        &STREW_COMPILE_OPTIONS(.flags = order->flags, .max_elements = order->max_elements,
                               .watch = show_state, .user = &watcher));
    progress_end(&watcher.progress);
    *last = watcher.latest;
    return outcome_of(status);
}

static enum outcome compile_for(strew_runtime *runtime, const struct order *order) {
    const char *target = strew_runtime_device(runtime);
    strew_compile_state state;
    TRY(compile_watched(runtime, order, &state));
    if (order->flags & STREW_COMPILE_DRY_RUN)
        printf("%s: %zu to compile, %zu found in the cache\n", target, state.missing,
               state.kernels - state.missing);
    else
        printf("%s: %" PRIu64 " compiled, %" PRIu64 " found in the cache\n", target,
               counter(runtime, "compiles"), counter(runtime, "cache_hits"));
    fflush(stdout);
    return DONE;
}

/* The library vouches for each target's kernels, but a later target's may have evicted them. */
static enum outcome check_earlier_targets(struct order order) {
    bool has_evicted = false;
    order.flags |= STREW_COMPILE_DRY_RUN;
    for (int i = order.targets.count - 1; i >= 0; i--) {
        strew_runtime *runtime = order.targets.runtimes[i];
        strew_compile_state state = {0};
        if (has_evicted)
            TRY(compile_watched(runtime, &order, &state));
        if (state.missing)
            return FAIL("the cache did not keep %zu of the %zu kernels for %s; raise "
                        "cache_max_entries or cache_max_bytes, or give --out",
                        state.missing, state.kernels, strew_runtime_device(runtime));
        has_evicted |= counter(runtime, "cache_evictions") > 0;
    }
    return DONE;
}

/* A folder to be shipped must hold every kernel itself, however many there are. */
static enum outcome direct_to_folder(strew_config *config, const char *folder) {
    const char *const settings[][2] = {{"cache_dir", folder},
                                       {"cache", "on"},
                                       {"cache_read_dirs", ""},
                                       {"cache_max_bytes", "0"},
                                       {"cache_max_entries", "0"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (!*folder || strew_config_set(config, settings[i][0], settings[i][1]) != STREW_OK)
            return MISUSE("--out: %s", *folder ? strew_last_error() : "name a folder");
    return DONE;
}

static enum outcome read_max_elements(const char *text, int64_t *max_elements) {
    strew_scalar scalar;
    if (strew_scalar_parse(text, &scalar) != STREW_OK ||
        strew_scalar_store(scalar, STREW_I64, max_elements) != STREW_OK || *max_elements < 1)
        return MISUSE("--max-elements is \"%s\"; give a count such as 250000 or 1e8", text);
    return DONE;
}

static enum outcome read_flags(const struct arguments *arguments, struct order *order) {
    const char *jobs = flag_value(arguments, "jobs");
    const char *folder = flag_value(arguments, "out");
    const char *max_elements = flag_value(arguments, "max-elements");
    order->flags = (flag_value(arguments, "exact") ? STREW_COMPILE_EXACT : 0) |
                   (flag_value(arguments, "dry-run") ? STREW_COMPILE_DRY_RUN : 0);
    if (jobs && strew_config_set(arguments->config, "compile_threads", jobs) != STREW_OK)
        return MISUSE("--jobs: %s", strew_last_error());
    if (folder)
        TRY(direct_to_folder(arguments->config, folder));
    return max_elements ? read_max_elements(max_elements, &order->max_elements) : DONE;
}

static enum outcome compile_all(const struct arguments *arguments, struct order *order) {
    TRY(read_flags(arguments, order));
    TRY(problems_read(arguments, &order->problems));
    order->lines = calloc(order->problems.count, sizeof *order->lines);
    if (!order->lines)
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < order->problems.count; i++)
        order->lines[i] = order->problems.items[i].text;
    TRY(targets_open(arguments, "cuda", &order->targets));
    for (int i = 0; i < order->targets.count; i++)
        TRY(compile_for(order->targets.runtimes[i], order));
    return check_earlier_targets(*order);
}

static enum outcome compile(const struct arguments *arguments) {
    struct order order = {0};
    enum outcome outcome = compile_all(arguments, &order);
    targets_close(&order.targets);
    free(order.lines);
    problems_release(&order.problems);
    return outcome;
}

const struct command compile_command = {
    .name = "compile",
    .synopsis = "PROBLEM... [--arch sm_80,sm_90] [--out FOLDER]",
    .summary = "Compile the kernels of problems, at any size, into the cache.",
    .details = PROBLEM_HELP "\nWith STREW_MANIFEST_FILE set, a program records its problems for "
                            "--file.",
    .letters = "j:",
    .flags =
        {
            FILE_FLAG,
            {"device", "DEVICE", "cuda (default), cuda:N, auto, or without a GPU sm_90"},
            ARCH_FLAG,
            {"out", "FOLDER", "fill this folder, which has no bounds, instead of the cache"},
            {"exact", NULL, "only the kernels for the sizes and alignments given"},
            {"max-elements", "N", "leave out the kernels that only larger tensors need"},
            {"dry-run", NULL, "count the kernels, and compile none"},
            {"jobs", "N", "or -j N: kernels compiled at once (default: one on each processor)"},
        },
    .run = compile,
};
