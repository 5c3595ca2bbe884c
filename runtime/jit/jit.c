#include "runtime/jit/jit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/base/lock.h"
#include "runtime/jit/disk/disk.h"
#include "runtime/jit/kernel.h"
#include "runtime/jit/memo.h"
#include "runtime/jit/nvrtc/locate.h"
#include "runtime/jit/workers.h"

struct jit {
    struct counters *counters;
    struct memo memo;
    atomic_bool located, loaded; /* once set, `file` or `nvrtc` never changes */
    struct nvrtc_file file;
    struct nvrtc nvrtc;
};

struct compilation {
    struct kernel kernel;
    struct kernel_image image;
    bool is_unstored; /* compiled here, and the disk did not take it */
    strew_status status;
    char message[ERROR_MESSAGE_SIZE]; /* a worker's error does not reach the caller by itself */
};

/* One call of jit_build. */
struct build {
    struct jit *jit;
    const struct settings *settings;
    struct disk disk;
    enum jit_mode mode;
    struct compilation *jobs;
    size_t count;
    int64_t deadline_ms; /* for others' compiles; 0 passes over those kernels instead */
};

strew_status jit_create(struct counters *counters, struct jit **jit) {
    *jit = calloc(1, sizeof **jit);
    if (!*jit)
        return FAIL_NO_MEMORY();
    (*jit)->counters = counters;
    return STREW_OK;
}

void jit_destroy(struct jit *jit) {
    if (!jit)
        return;
    memo_release(&jit->memo);
    free(jit);
}

/* Searching and loading take too long for a lock, so threads may both do it. The first one's result
 * stays. A failure is not kept. */
static void publish(atomic_bool *is_set, void *to, const void *from, size_t size) {
    library_lock();
    if (!*is_set)
        memcpy(to, from, size);
    *is_set = true;
    library_unlock();
}

static strew_status compiler_locate(struct jit *jit, const char *wanted, int driver_version) {
    if (jit->located)
        return STREW_OK;
    struct nvrtc_file file;
    TRY(nvrtc_locate(wanted, driver_version, &file));
    publish(&jit->located, &jit->file, &file, sizeof file);
    return STREW_OK;
}

static strew_status compiler_load(struct jit *jit) {
    if (jit->loaded)
        return STREW_OK;
    struct nvrtc nvrtc;
    TRY(nvrtc_load(jit->file.path, &nvrtc));
    publish(&jit->loaded, &jit->nvrtc, &nvrtc, sizeof nvrtc);
    return STREW_OK;
}

static bool job_pending(const struct compilation *job) {
    return !job->image.bytes && job->status == STREW_OK;
}

static void job_fail(struct compilation *job, strew_status status) {
    job->status = status;
    snprintf(job->message, sizeof job->message, "%s", strew_last_error());
}

static size_t pending_count(const struct build *build) {
    size_t pending = 0;
    for (size_t i = 0; i < build->count; i++)
        pending += job_pending(&build->jobs[i]);
    return pending;
}

/* With no way to compile, any compiler's code will do, and that of an earlier architecture of the
 * same generation. `failure` and the current message say why there is no way. */
static strew_status job_make_do(const struct build *build, struct compilation *job,
                                strew_status failure) {
    struct kernel *kernel = &job->kernel;
    char label[sizeof kernel->label], reason[ERROR_MESSAGE_SIZE];
    snprintf(label, sizeof label, "%s", kernel->label);
    snprintf(reason, sizeof reason, "%s", strew_last_error());
    if (build->mode == JIT_RECOMPILE)
        return FAIL(failure, "the driver refused the cached kernel %s, and %s", label, reason);
    for (int card = kernel->target.sm, sm = card; sm >= card - card % 10; sm--) {
        if (!cubin_runs_on(sm, card))
            continue;
        TRY(kernel_retarget(kernel, sm, build->settings));
        if (kernel_fetch(kernel, &build->disk.cache, NULL, &job->image))
            return STREW_OK;
    }
    if (build->mode == JIT_LOOK)
        return STREW_OK;
    return FAIL(failure, "the kernel %s is not cached, and %s", label, reason);
}

static strew_status job_compile(const struct build *build, struct compilation *job) {
    struct jit *jit = build->jit;
    const struct kernel *kernel = &job->kernel;
    int64_t start_ms = cache_clock_ms();
    struct code_form form;
    strew_status status = compiler_load(jit);
    if (status == STREW_OK)
        status = code_form_choose(&jit->nvrtc, kernel->target, &form);
    if (status != STREW_OK)
        return job_make_do(build, job, status);
    TRY(source_compile(&jit->nvrtc, build->settings, &kernel->source, kernel->label, form,
                       &job->image));
    counters_add(jit->counters, COUNTER_COMPILES, 1);
    log_line(build->settings, STREW_LOG_INFO, "compiled %s in %d ms with NVRTC %d.%d",
             kernel->label, (int)(cache_clock_ms() - start_ms), VERSION_PARTS(jit->nvrtc.version));
    struct provenance provenance = {jit->nvrtc.version, jit->file.fingerprint, form.ptx};
    job->is_unstored = !kernel_store(kernel, &build->disk.cache, provenance, &job->image);
    return job->is_unstored && build->mode == JIT_STORE ? disk_fail(build->settings, kernel->label)
                                                        : STREW_OK;
}

/* Looks again, as a peer may have finished meanwhile. The first look has reported any trouble. */
static bool job_refetch(const struct build *build, struct compilation *job) {
    struct cache quiet = build->disk.cache;
    quiet.report = NULL;
    return build->mode != JIT_RECOMPILE &&
           kernel_fetch(&job->kernel, &quiet, build->jit->file.fingerprint, &job->image);
}

static int64_t wait_left_ms(const struct build *build) {
    return build->deadline_ms ? build->deadline_ms - cache_clock_ms() : 0;
}

static strew_status job_claim_and_compile(const struct build *build, struct compilation *job,
                                          bool is_alone) {
    struct cache_claim claim;
    is_alone &= cache_claim(&build->disk.cache, job->kernel.key, wait_left_ms(build), &claim);
    strew_status status = STREW_OK;
    if ((is_alone || build->deadline_ms) && !job_refetch(build, job)) {
        if (!is_alone) {
            counters_add(build->jit->counters, COUNTER_CACHE_TIMEOUTS, 1);
            log_line(build->settings, STREW_LOG_WARNING,
                     "gave up waiting for another compile of %s", job->kernel.label);
        }
        status = job_compile(build, job);
    }
    cache_release(&claim);
    return status;
}

/* A thread holds the locks of one kernel at a time: first against threads, then against processes.
 */
static strew_status job_attempt(const struct build *build, struct compilation *job) {
    struct memo_item *item;
    TRY(memo_find(&build->jit->memo, job->kernel.key, &item));
    if (!memo_lock(item, wait_left_ms(build)))
        return build->deadline_ms ? job_claim_and_compile(build, job, false) : STREW_OK;
    strew_status status = STREW_OK;
    if (build->mode != JIT_CACHED_OR_COMPILE || !memo_recall(item, &job->image))
        status = job_claim_and_compile(build, job, true);
    if (job->is_unstored)
        memo_keep(item, &job->image);
    memo_unlock(item);
    return status;
}

static void job_run(void *context, size_t i) {
    const struct build *build = context;
    struct compilation *job = &build->jobs[i];
    strew_status status = job_pending(job) ? job_attempt(build, job) : STREW_OK;
    if (status != STREW_OK)
        job_fail(job, status);
}

/* NVRTC recurses for each level of nesting, and every character of a reducer can be one. */
static void jobs_run(struct build *build) {
    enum { BASE_STACK = 32 << 20, STACK_PER_CHARACTER = 8 << 10 };
    size_t longest = 0;
    for (const struct compilation *job = build->jobs; job < build->jobs + build->count; job++)
        if (job->kernel.spec->reducer && strlen(job->kernel.spec->reducer) > longest)
            longest = strlen(job->kernel.spec->reducer);
    size_t stack = BASE_STACK + STACK_PER_CHARACTER * longest;
    if (workers_run(job_run, build, build->count, (size_t)build->settings->compile_threads, stack))
        return;
    /* A process that may start no thread can still compile what is sure to be shallow. */
    for (size_t i = 0; i < build->count; i++) {
        if (stack <= 2 * (size_t)BASE_STACK)
            job_run(build, i);
        else if (job_pending(&build->jobs[i]))
            job_fail(&build->jobs[i],
                     FAIL(STREW_ERROR_MEMORY,
                          "so long a reducer needs a thread with a stack of %zu bytes", stack));
    }
}

/* First the kernels that nobody else is compiling, so that ranks which start together share the
 * work; then the rest, under one deadline. */
static void jobs_compile(struct build *build) {
    jobs_run(build);
    build->deadline_ms = cache_clock_ms() + build->settings->cache_wait_ms;
    if (pending_count(build) > 0)
        jobs_run(build);
}

static void jobs_make_do(struct build *build, strew_status failure) {
    for (size_t i = 0; i < build->count; i++) {
        strew_status status = job_make_do(build, &build->jobs[i], failure);
        if (status != STREW_OK) {
            job_fail(&build->jobs[i], status);
            return;
        }
    }
}

static void jobs_finish(struct build *build, int driver_version) {
    struct jit *jit = build->jit;
    strew_status status =
        build->settings->cache_only
            ? FAIL(STREW_ERROR_NOT_CACHED, "cache_only forbids compiling; fill the cache with "
                                           "`strew compile`, or switch cache_only off")
            : compiler_locate(jit, build->settings->nvrtc_library, driver_version);
    if (status != STREW_OK) {
        jobs_make_do(build, status);
        return;
    }
    for (size_t i = 0; i < build->count && build->mode != JIT_RECOMPILE; i++)
        kernel_fetch(&build->jobs[i].kernel, &build->disk.cache, jit->file.fingerprint,
                     &build->jobs[i].image);
    if (pending_count(build) > 0 && build->mode != JIT_LOOK)
        jobs_compile(build);
}

static void job_count(const struct build *build, const struct compilation *job) {
    if (build->mode == JIT_RECOMPILE || build->mode == JIT_LOOK || job_pending(job))
        return;
    counters_add(build->jit->counters,
                 job->image.from_cache ? COUNTER_CACHE_HITS : COUNTER_CACHE_MISSES, 1);
    if (job->image.from_cache)
        log_line(build->settings, STREW_LOG_INFO, "found %s in the cache", job->kernel.label);
}

static strew_status job_outcome(const struct compilation *job) {
    const char *problem = job->kernel.spec->problem;
    if (job->status == STREW_OK)
        return STREW_OK;
    return problem ? FAIL(job->status, "%.1000s: %s", problem, job->message)
                   : FAIL(job->status, "%s", job->message);
}

static strew_status build_run(struct build *build, struct jit_target target,
                              const struct kernel_spec *specs) {
    for (size_t i = 0; i < build->count; i++) {
        TRY(kernel_init(&build->jobs[i].kernel, &specs[i], target, build->settings));
        if (build->settings->dump_dir[0])
            kernel_dump(&build->jobs[i].kernel, build->settings);
    }
    jobs_finish(build, target.driver_version);
    for (size_t i = 0; i < build->count; i++)
        job_count(build, &build->jobs[i]);
    for (size_t i = 0; i < build->count; i++)
        TRY(job_outcome(&build->jobs[i]));
    return STREW_OK;
}

strew_status jit_build(struct jit *jit, const struct settings *settings, struct jit_target target,
                       enum jit_mode mode, const struct kernel_spec *specs, size_t count,
                       struct kernel_image *images) {
    if (count == 0)
        return STREW_OK;
    struct build build = {.jit = jit, .settings = settings, .mode = mode, .count = count};
    build.jobs = calloc(count, sizeof *build.jobs);
    if (!build.jobs)
        return FAIL_NO_MEMORY();
    disk_init(&build.disk, build.settings, jit->counters);
    if (mode == JIT_LOOK)
        build.disk.cache.report = NULL;
    strew_status status = build_run(&build, target, specs);
    for (size_t i = 0; i < count; i++) {
        if (status == STREW_OK)
            images[i] = build.jobs[i].image;
        else
            free(build.jobs[i].image.bytes);
        kernel_release(&build.jobs[i].kernel);
    }
    free(build.jobs);
    return status;
}

bool jit_can_compile(struct jit *jit, const struct settings *settings, struct jit_target target) {
    char message[ERROR_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", strew_last_error());
    struct code_form form;
    bool can = !settings->cache_only &&
               compiler_locate(jit, settings->nvrtc_library, target.driver_version) == STREW_OK &&
               compiler_load(jit) == STREW_OK &&
               code_form_choose(&jit->nvrtc, target, &form) == STREW_OK;
    error_set("%s", message);
    return can;
}

strew_status jit_source(const struct settings *settings, const struct kernel_spec *spec,
                        struct text *text) {
    struct source source;
    strew_status status = source_gather(spec, settings->template_dir, &source);
    if (status == STREW_OK)
        source_flatten(&source, text);
    source_release(&source);
    return status;
}
