/* Compiling ahead of time: from problems to the calls that they stand for, and their kernels. */
#include "api/deploy/compile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/deploy/variant.h"
#include "api/lower/passes.h"
#include "api/runtime/runtime.h"

struct subject {
    strew_call *call; /* holds any reducer that the catalog points to */
    char *family;     /* the line of variant 0, if its variants were gone through */
};

struct census {
    struct catalog catalog;
    strew_compile_options options;
    strew_compile_state state;
    struct subject *subjects; /* the last is the problem in hand */
    size_t count;
};

static strew_status add_checked(struct catalog *catalog, struct checked_call *call,
                                catalog_add_fn *add) {
    struct passes passes;
    call->options.deterministic |= catalog->settings->deterministic;
    strew_status status = passes_make(call, &passes);
    for (int i = 0; i < passes.count && status == STREW_OK; i++)
        status = add(catalog, &passes.list[i].problem);
    free(passes.list);
    return status;
}

/* Sorting the index, then scattering with groups that have a shape and no memory. */
static strew_status add_with_groups(struct catalog *catalog, const strew_tensor *index,
                                    struct checked_call *call, catalog_add_fn *add) {
    struct checked_call build;
    TRY(call_check_groups(index, call_places(call), &call->options.index, &build));
    TRY(add_checked(catalog, &build, add));

    struct groups_shape groups = {call->views[OPERAND_INDEX].shape, call_places(call),
                                  STREW_DTYPE_NONE};
    groups.dtype = problem_groups_dtype(shape_size(&groups.index), groups.destinations);
    call->views[OPERAND_INDEX] = (struct view){.dtype = groups.dtype, .shape = groups.index};
    call->options.index = (strew_index_rules){0};
    call->options.groups = (const strew_groups *)&groups;
    return add_checked(catalog, call, add);
}

strew_status catalog_add_call(struct catalog *catalog, const strew_call *call, unsigned flags,
                              catalog_add_fn *add) {
    struct checked_call checked;
    TRY(call_check(call, &checked));
    return flags & STREW_CALL_GROUPS ? add_with_groups(catalog, call->index, &checked, add)
                                     : add_checked(catalog, &checked, add);
}

/* A manifest has a line for each size that a program met, and they share their variants. */
static strew_status note_family(struct census *survey, const struct checked_call *original,
                                unsigned flags, bool *is_new) {
    struct variant variant;
    char *line = NULL;
    variant_make(original, 0, 0, &variant);
    strew_status status = strew_call_format(&variant.whole.call, flags, &line);
    *is_new = true;
    if (status != STREW_OK)
        return status == STREW_ERROR_MEMORY ? status : STREW_OK;
    for (size_t i = 0; i < survey->count && *is_new; i++)
        *is_new = !survey->subjects[i].family || strcmp(line, survey->subjects[i].family) != 0;
    if (*is_new)
        survey->subjects[survey->count - 1].family = line;
    else
        free(line);
    return STREW_OK;
}

static void tell_watcher(struct census *survey) {
    survey->state.kernels = survey->catalog.count;
    if (survey->options.watch)
        survey->options.watch(survey->options.user, &survey->state);
}

/* Only the strategies know where their kernels change, so they are asked about variant after
 * variant, until a long run of them has brought nothing new. */
static strew_status add_variants(struct census *survey, const strew_call *call, unsigned flags) {
    enum { PATIENCE = 16384, QUIET_VARIANTS = 256 };
    struct checked_call original;
    bool is_new = false;
    TRY(call_check(call, &original));
    TRY(note_family(survey, &original, flags, &is_new));
    for (uint64_t number = 0, latest = 0; is_new && number < 4 * latest + PATIENCE; number++) {
        struct variant variant;
        size_t known = survey->catalog.count;
        variant_make(&original, number, survey->options.max_elements, &variant);
        strew_status status =
            catalog_add_call(&survey->catalog, &variant.whole.call, flags, catalog_add_serving);
        if (status == STREW_ERROR_MEMORY)
            return status;
        if (survey->catalog.count > known)
            latest = number;
        if (number % QUIET_VARIANTS == 0)
            tell_watcher(survey);
    }
    return STREW_OK;
}

static strew_status add_problem(struct census *survey, const char *line) {
    strew_call *call = NULL;
    unsigned flags = 0;
    TRY(strew_call_parse(line, &call, &flags));
    survey->subjects[survey->count++].call = call;
    survey->catalog.problem = line;
    if (!device_is_cuda(survey->catalog.device))
        return STREW_OK;
    TRY(catalog_add_call(&survey->catalog, call, flags, catalog_add_chosen));
    return survey->options.flags & STREW_COMPILE_EXACT ? STREW_OK
                                                       : add_variants(survey, call, flags);
}

static strew_status add_problems(struct census *survey, const char *const *lines, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!lines[i])
            return REFUSE("strew_compile: problems[%zu] is NULL", i);
        survey->state.searched = i;
        tell_watcher(survey);
        strew_status status = add_problem(survey, lines[i]);
        if (status != STREW_OK)
            return FAIL(status, "%.1000s: %s", lines[i], strew_last_error());
    }
    survey->state.searched = count;
    return STREW_OK;
}

static void note_done(void *user, size_t done, size_t total) {
    struct census *survey = user;
    (void)total;
    survey->state.done = done;
    tell_watcher(survey);
}

/* Each store may have evicted an earlier kernel. */
static strew_status check_kept(const struct catalog *catalog) {
    const struct settings *settings = catalog->settings;
    size_t lost = 0;
    TRY(catalog_count_missing(catalog, &lost));
    if (lost == 0)
        return STREW_OK;
    return FAIL(STREW_ERROR_IO,
                "%s did not keep %zu of the %zu kernels; raise cache_max_entries (%" PRId64
                ") or cache_max_bytes (%" PRId64 ")",
                settings->cache_dir, lost, catalog->count, settings->cache_max_entries,
                settings->cache_max_bytes);
}

static strew_status compile_found(struct census *survey) {
    TRY(catalog_count_missing(&survey->catalog, &survey->state.missing));
    if (survey->options.flags & STREW_COMPILE_DRY_RUN) {
        tell_watcher(survey);
        return STREW_OK;
    }
    TRY(catalog_compile(&survey->catalog, note_done, survey));
    return survey->state.missing ? check_kept(&survey->catalog) : STREW_OK;
}

static strew_status read_options(const strew_compile_options *given,
                                 strew_compile_options *options) {
    if (!given)
        return STREW_OK;
    TRY(SIZED_COPY(strew_compile_options, given, options));
    if (options->flags & ~(unsigned)(STREW_COMPILE_EXACT | STREW_COMPILE_DRY_RUN))
        return REFUSE("flags = %#x holds bits that no STREW_COMPILE_* flag has", options->flags);
    if (options->max_elements < 0)
        return REFUSE("max_elements is %" PRId64 "; give 0 for no limit", options->max_elements);
    return STREW_OK;
}

strew_status strew_compile_with(strew_runtime *runtime, const char *const *problems, size_t count,
                                const strew_compile_options *options) {
    REQUIRE(runtime);
    if (count > 0)
        REQUIRE(problems);
    struct census survey = {.catalog.device = runtime->device};
    TRY(read_options(options, &survey.options));
    survey.catalog.settings = runtime_hold_settings(runtime);
    survey.subjects = calloc(count + 1, sizeof *survey.subjects);
    strew_status status =
        survey.subjects ? add_problems(&survey, problems, count) : FAIL_NO_MEMORY();
    if (status == STREW_OK && device_is_cuda(runtime->device))
        status = compile_found(&survey);
    catalog_release(&survey.catalog);
    settings_release(survey.catalog.settings);
    for (size_t i = 0; i < survey.count; i++) {
        free(survey.subjects[i].call);
        free(survey.subjects[i].family);
    }
    free(survey.subjects);
    return status;
}

struct progress_relay {
    size_t problems;
    strew_progress_fn *progress;
    void *user;
};

static void relay_progress(void *user, const strew_compile_state *state) {
    const struct progress_relay *relay = user;
    if (relay->progress && state->searched == relay->problems)
        relay->progress(relay->user, state->done, state->kernels);
}

strew_status strew_compile(strew_runtime *runtime, const char *const *problems, size_t count,
                           unsigned flags, strew_progress_fn *progress, void *user) {
    struct progress_relay relay = {count, progress, user};
    return strew_compile_with(
        runtime, problems, count,
        &STREW_COMPILE_OPTIONS(.flags = flags, .watch = relay_progress, .user = &relay));
}
