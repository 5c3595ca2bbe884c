#include "runtime/cuda/tuning/catalog.h"

#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/cuda/driver/kernels.h"
#include "runtime/cuda/program/generate.h"
#include "runtime/cuda/tuning/tuning.h"

enum { GROWTH = 256 };

static strew_status grow(struct catalog *catalog) {
    size_t capacity = catalog->count + GROWTH;
    struct kernel_spec *specs = realloc(catalog->specs, capacity * sizeof *specs);
    if (!specs)
        return FAIL_NO_MEMORY();
    catalog->specs = specs;
    uint64_t *hashes = realloc(catalog->hashes, capacity * sizeof *hashes);
    if (!hashes)
        return FAIL_NO_MEMORY();
    catalog->hashes = hashes;
    return STREW_OK;
}

static strew_status add_spec(struct catalog *catalog, const struct kernel_spec *spec) {
    uint64_t hash = spec_hash(spec);
    for (size_t i = catalog->count; i-- > 0;)
        if (catalog->hashes[i] == hash && spec_equal(&catalog->specs[i], spec))
            return STREW_OK;
    if (catalog->count % GROWTH == 0)
        TRY(grow(catalog));
    catalog->hashes[catalog->count] = hash;
    catalog->specs[catalog->count] = *spec;
    catalog->specs[catalog->count++].problem = catalog->problem;
    return STREW_OK;
}

static strew_status add_choice(struct catalog *catalog, const struct problem *problem,
                               struct choice choice) {
    struct schedule schedule;
    choice_prepare(choice, problem, &cuda_device_of(catalog->device)->gpu, catalog->settings,
                   &schedule);
    for (int i = 0; i < schedule.kernel_count; i++)
        TRY(add_spec(catalog, &schedule.specs[i]));
    return STREW_OK;
}

strew_status catalog_add_chosen(struct catalog *catalog, const struct problem *problem) {
    struct cuda_device *device = cuda_device_of(catalog->device);
    struct ranking ranking;
    TRY(strategies_rank(problem, &device->gpu, catalog->settings, catalog->settings->scratch_limit,
                        &ranking));
    struct choice tuned = tuning_find(device, problem, catalog->settings, &ranking);
    return add_choice(catalog, problem,
                      tuned.way ? tuned : ranking_choice(&ranking, 0, catalog->settings));
}

strew_status catalog_add_serving(struct catalog *catalog, const struct problem *problem) {
    struct ranking ranking;
    if (strategies_rank(problem, &cuda_device_of(catalog->device)->gpu, catalog->settings,
                        catalog->settings->scratch_limit, &ranking) != STREW_OK)
        return STREW_OK; /* none does */
    for (int i = 0; i < ranking.serving; i++)
        TRY(add_choice(catalog, problem, ranking_choice(&ranking, i, catalog->settings)));
    return STREW_OK;
}

static strew_status add_form(struct catalog *catalog, const struct program *program) {
    for (int i = 0; i < program_kernel_count(program); i++) {
        struct kernel_spec spec;
        size_t known = catalog->count;
        TRY(program_spec(program, i, &spec));
        strew_status status = add_spec(catalog, &spec);
        if (catalog->count == known)
            free((char *)spec.formula);
        TRY(status);
    }
    return STREW_OK;
}

strew_status catalog_add_program(struct catalog *catalog, const struct program *program,
                                 bool with_fallback) {
    struct program general = program_made_general(*program);
    TRY(add_form(catalog, program));
    return with_fallback ? add_form(catalog, &general) : STREW_OK;
}

strew_status catalog_count_missing(const struct catalog *catalog, size_t *missing) {
    struct cuda_device *device = cuda_device_of(catalog->device);
    *missing = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        struct kernel_image image;
        TRY(jit_build(device->jit, catalog->settings, kernels_target(device), JIT_LOOK,
                      &catalog->specs[i], 1, &image));
        *missing += !image.bytes;
        free(image.bytes);
    }
    return STREW_OK;
}

strew_status catalog_compile(const struct catalog *catalog, strew_progress_fn *progress,
                             void *user) {
    enum { BATCH = 32 }; /* enough for all the compiler's threads, and few enough for progress */
    struct cuda_device *device = cuda_device_of(catalog->device);
    for (size_t done = 0, count = 0;; done += count) {
        if (progress)
            progress(user, done, catalog->count);
        count = least(catalog->count - done, BATCH);
        if (count == 0)
            return STREW_OK;
        struct kernel_image images[BATCH];
        TRY(jit_build(device->jit, catalog->settings, kernels_target(device), JIT_STORE,
                      catalog->specs + done, count, images));
        for (size_t i = 0; i < count; i++)
            free(images[i].bytes);
    }
}

void catalog_release(struct catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++)
        free((char *)catalog->specs[i].formula);
    free(catalog->specs);
    free(catalog->hashes);
}
