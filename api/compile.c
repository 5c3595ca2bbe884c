/* Compiling ahead of time: from problems to the calls that they stand for, and their kernels. */
#include "api/compile.h"

#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/sequence.h"
#include "api/variant.h"
#include "runtime/error.h"

struct subject {
    strew_call *call; /* holds any reducer that the catalog points to */
    char *family;     /* the line of variant 0, if its variants were gone through */
};

struct survey {
    struct catalog catalog;
    bool is_exact;
    struct subject *subjects; /* the last is the problem in hand */
    size_t count;
};

static strew_status add_checked(struct catalog *catalog, struct checked_call *call,
                                catalog_add_fn *add) {
    struct sequence sequence;
    call->options.deterministic |= catalog->settings->deterministic;
    strew_status status = sequence_make(call, &sequence);
    for (int i = 0; i < sequence.count && status == STREW_OK; i++)
        status = add(catalog, &sequence.stages[i].problem);
    free(sequence.stages);
    return status;
}

/* Sorting the index, then scattering with groups that have a description and no memory. */
static strew_status add_with_groups(struct catalog *catalog, const strew_call *call,
                                    const struct checked_call *plain, catalog_add_fn *add) {
    strew_groups groups = {
        .index_shape = plain->views[OPERAND_INDEX].shape,
        .destinations = call_places(plain),
    };
    groups.order.dtype = problem_groups_dtype(shape_size(&groups.index_shape), groups.destinations);
    struct checked_call checked;
    TRY(call_check_groups(call->index, groups.destinations, &plain->options.index, &checked));
    TRY(add_checked(catalog, &checked, add));

    strew_options options = plain->options;
    options.index = (strew_index_rules){0};
    options.groups = &groups;
    TRY(call_check(&(strew_call){call->op, call->out, call->data, NULL, call->updates, &options},
                   &checked));
    return add_checked(catalog, &checked, add);
}

strew_status catalog_add_call(struct catalog *catalog, const strew_call *call, unsigned flags,
                              catalog_add_fn *add) {
    struct checked_call checked;
    TRY(call_check(call, &checked));
    return flags & STREW_CALL_GROUPS ? add_with_groups(catalog, call, &checked, add)
                                     : add_checked(catalog, &checked, add);
}

/* A manifest has a line for each size that a program met, and they share their variants. */
static strew_status note_family(struct survey *survey, const struct checked_call *original,
                                unsigned flags, bool *is_new) {
    struct variant variant;
    char *line = NULL;
    variant_make(original, 0, &variant);
    strew_status status = strew_call_format(&variant.call, flags, &line);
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

/* Only the strategies know where their kernels change, so they are asked about variant after
 * variant, until a long run of them has brought nothing new. */
static strew_status add_variants(struct survey *survey, const strew_call *call, unsigned flags) {
    enum { PATIENCE = 16384 };
    struct checked_call original;
    bool is_new = false;
    TRY(call_check(call, &original));
    TRY(note_family(survey, &original, flags, &is_new));
    for (uint64_t number = 0, latest = 0; is_new && number < 4 * latest + PATIENCE; number++) {
        struct variant variant;
        size_t known = survey->catalog.count;
        variant_make(&original, number, &variant);
        strew_status status =
            catalog_add_call(&survey->catalog, &variant.call, flags, catalog_add_serving);
        if (status == STREW_ERROR_MEMORY)
            return status;
        if (survey->catalog.count > known)
            latest = number;
    }
    return STREW_OK;
}

static strew_status add_problem(struct survey *survey, const char *line) {
    strew_call *call = NULL;
    unsigned flags = 0;
    TRY(strew_call_parse(line, &call, &flags));
    survey->subjects[survey->count++].call = call;
    survey->catalog.problem = line;
    if (!device_is_cuda(survey->catalog.device))
        return STREW_OK;
    TRY(catalog_add_call(&survey->catalog, call, flags, catalog_add_chosen));
    return survey->is_exact ? STREW_OK : add_variants(survey, call, flags);
}

static strew_status add_problems(struct survey *survey, const char *const *lines, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!lines[i])
            return FAIL(STREW_ERROR_ARGUMENT, "strew_compile: problems[%zu] is NULL", i);
        strew_status status = add_problem(survey, lines[i]);
        if (status != STREW_OK)
            return FAIL(status, "%.1000s: %s", lines[i], strew_last_error());
    }
    return STREW_OK;
}

strew_status strew_compile(strew_runtime *runtime, const char *const *problems, size_t count,
                           unsigned flags, strew_progress_fn *progress, void *user) {
    REQUIRE(runtime);
    if (count > 0)
        REQUIRE(problems);
    if (flags & ~(unsigned)STREW_COMPILE_EXACT)
        return FAIL(STREW_ERROR_ARGUMENT, "flags is %u; it must be 0 or STREW_COMPILE_EXACT",
                    flags);
    struct settings settings;
    runtime_copy_settings(runtime, &settings);
    struct survey survey = {
        .catalog = {.device = runtime->device, .settings = &settings},
        .is_exact = flags & STREW_COMPILE_EXACT,
        .subjects = calloc(count + 1, sizeof *survey.subjects),
    };
    strew_status status =
        survey.subjects ? add_problems(&survey, problems, count) : FAIL_NO_MEMORY();
    if (status == STREW_OK && device_is_cuda(runtime->device))
        status = catalog_compile(&survey.catalog, progress, user);
    catalog_release(&survey.catalog);
    for (size_t i = 0; i < survey.count; i++) {
        free(survey.subjects[i].call);
        free(survey.subjects[i].family);
    }
    free(survey.subjects);
    return status;
}
