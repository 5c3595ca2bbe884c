/* Compiling ahead of time: from problems to the calls that they stand for, and their kernels. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/deploy/formula_variant.h"
#include "api/deploy/kernels.h"
#include "api/deploy/variant.h"
#include "api/formula/line.h"
#include "api/runtime/runtime.h"

struct subject {
    strew_call *call; /* holds any reducer that the catalog points to; NULL for a formula */
    char *family;     /* the line of variant 0, if its variants were gone through */
};

struct census {
    struct catalog catalog;
    strew_compile_options options;
    strew_compile_state state;
    struct subject *subjects; /* the last is the problem in hand */
    size_t count;
};

static void tell_watcher(struct census *survey) {
    survey->state.kernels = survey->catalog.count;
    if (survey->options.watch)
        survey->options.watch(survey->options.user, &survey->state);
}

/* A manifest has a line for each size that a program met, and they share their variants. This takes
 * over `family`, which is NULL if it is not known. */
static bool note_family(struct census *survey, char *family) {
    for (size_t i = 0; i < survey->count && family; i++)
        if (survey->subjects[i].family && strcmp(family, survey->subjects[i].family) == 0) {
            free(family);
            return false;
        }
    survey->subjects[survey->count - 1].family = family;
    return true;
}

typedef strew_status add_variant_fn(struct census *survey, void *original, uint64_t number);

/* Only the planners and the strategies know where their kernels change, so they are asked about
 * variant after variant, until a long run of them has brought nothing new. The run is
 * longer by `persistence` times the variants that came before it. */
static strew_status search(struct census *survey, add_variant_fn *add_variant, void *original,
                           uint64_t persistence) {
    enum { PATIENCE = 16384, QUIET_VARIANTS = 256 };
    for (uint64_t number = 0, latest = 0; number < (1 + persistence) * latest + PATIENCE;
         number++) {
        size_t known = survey->catalog.count;
        if (add_variant(survey, original, number) == STREW_ERROR_MEMORY)
            return STREW_ERROR_MEMORY;
        if (survey->catalog.count > known)
            latest = number;
        if (number % QUIET_VARIANTS == 0)
            tell_watcher(survey);
    }
    return STREW_OK;
}

struct original_call {
    struct checked_call checked;
    unsigned flags;
};

static strew_status add_call_variant(struct census *survey, void *original, uint64_t number) {
    const struct original_call *call = original;
    struct variant variant;
    variant_make(&call->checked, number, survey->options.max_elements, &variant);
    return catalog_add_call(&survey->catalog, &variant.whole.call, call->flags,
                            catalog_add_serving);
}

static strew_status add_call_variants(struct census *survey, const strew_call *call,
                                      unsigned flags) {
    struct original_call original = {.flags = flags};
    struct variant first;
    char *family = NULL;
    TRY(call_check(call, &original.checked));
    variant_make(&original.checked, 0, 0, &first);
    if (strew_call_format(&first.whole.call, flags, &family) == STREW_ERROR_MEMORY)
        return STREW_ERROR_MEMORY;
    return note_family(survey, family) ? search(survey, add_call_variant, &original, 3) : STREW_OK;
}

static strew_status add_formula_variant(struct census *survey, void *original, uint64_t number) {
    struct formula_variant *variant = original;
    formula_variant_make(number, survey->options.max_elements, variant);
    return catalog_add_formula(&survey->catalog, &variant->call, catalog_add_serving);
}

static strew_status add_formula_variants(struct census *survey, const strew_formula_call *call) {
    struct formula_variant variant;
    char *family = NULL;
    strew_status status = formula_variant_start(call, &variant);
    if (status == STREW_OK) {
        formula_variant_make(0, 0, &variant);
        status = formula_line_format(&variant.call, false, &family);
    }
    if (status == STREW_OK && note_family(survey, family)) /* each takes far longer than a call's */
        status = search(survey, add_formula_variant, &variant, 0);
    formula_variant_release(&variant);
    return status;
}

static bool is_exact(const struct census *survey) {
    return survey->options.flags & STREW_COMPILE_EXACT;
}

static strew_status add_call(struct census *survey, const char *line) {
    strew_call **call = &survey->subjects[survey->count - 1].call;
    unsigned flags = 0;
    TRY(strew_call_parse(line, call, &flags));
    if (!device_is_cuda(survey->catalog.device))
        return STREW_OK;
    TRY(catalog_add_call(&survey->catalog, *call, flags, catalog_add_chosen));
    return is_exact(survey) ? STREW_OK : add_call_variants(survey, *call, flags);
}

static strew_status add_formula(struct census *survey, const char *line) {
    strew_formula_call *call = NULL;
    TRY(strew_formula_call_parse(line, &call));
    bool has_kernels = device_is_cuda(survey->catalog.device);
    strew_status status =
        has_kernels ? catalog_add_formula(&survey->catalog, call, catalog_add_chosen) : STREW_OK;
    if (status == STREW_OK && has_kernels && !is_exact(survey))
        status = add_formula_variants(survey, call);
    strew_formula_call_destroy(call);
    return status;
}

static strew_status add_problems(struct census *survey, const char *const *lines, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!lines[i])
            return REFUSE("strew_compile: problems[%zu] is NULL", i);
        survey->state.searched = i;
        tell_watcher(survey);
        survey->count++;
        survey->catalog.problem = lines[i];
        strew_status status =
            (line_is_formula(lines[i]) ? add_formula : add_call)(survey, lines[i]);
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
