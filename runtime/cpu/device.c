#include "runtime/cpu/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/base/error.h"
#include "runtime/cpu/job/pages.h"
#include "runtime/cpu/threads/pool.h"
#include "runtime/labels/book.h"

enum { ALLOCATION_ALIGNMENT = 256 };

int cpu_threads(const struct settings *settings) {
    int64_t threads = settings->cpu_threads > 0 ? settings->cpu_threads : pool_processors();
    return (int)least(threads, POOL_MAX_THREADS);
}

/* Rows at random miss the TLB far less often in huge pages. */
static strew_status memory_alloc(struct device *device, size_t bytes, void **memory) {
    (void)device;
    bool is_huge = bytes / HUGE_PAGE_BYTES >= 2;
    if (bytes > PTRDIFF_MAX - HUGE_PAGE_BYTES ||
        posix_memalign(memory, is_huge ? HUGE_PAGE_BYTES : ALLOCATION_ALIGNMENT, bytes) != 0) {
        *memory = NULL;
        return FAIL(STREW_ERROR_MEMORY, "out of host memory for %zu bytes", bytes);
    }
    if (is_huge)
        madvise(*memory, bytes - bytes % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return STREW_OK;
}

static void memory_free(struct device *device, void *memory) {
    (void)device;
    free(memory);
}

static strew_status memory_copy(struct queue *queue, void *to, const void *from, size_t bytes) {
    (void)queue;
    if (bytes > 0)
        memmove(to, from, bytes);
    return STREW_OK;
}

static strew_status queue_create(struct device *device, void *const *wrapped,
                                 struct queue **queue) {
    if (wrapped && *wrapped)
        return FAIL(STREW_ERROR_ARGUMENT,
                    "cuda_stream = %p was given to a CPU runtime; pass NULL, or use a CUDA runtime",
                    *wrapped);
    struct cpu_queue *created = calloc(1, sizeof *created);
    if (!created)
        return FAIL_NO_MEMORY();
    created->base.device = device;
    *queue = &created->base;
    return STREW_OK;
}

static void queue_destroy(struct queue *queue) {
    free(((struct cpu_queue *)queue)->scratch);
    free(queue);
}

/* Calls finish before they return, so there is never anything to wait for. */
static strew_status queue_report(struct queue *base) {
    struct cpu_queue *queue = (struct cpu_queue *)base;
    if (!queue->has_bad_index)
        return STREW_OK;
    queue->has_bad_index = false;
    return label_book_report(base->labels, queue->bad_index);
}

void cpu_queue_note_bad(struct cpu_queue *queue, struct bad_index bad) {
    bad.call = queue->base.call;
    if (!queue->has_bad_index ||
        (queue->bad_index.call == bad.call && bad_index_precedes(&bad, &queue->bad_index)))
        queue->bad_index = bad;
    queue->has_bad_index = true;
}

strew_status cpu_queue_scratch(struct queue *base, size_t bytes, void **scratch) {
    struct cpu_queue *queue = (struct cpu_queue *)base;
    if (bytes > queue->scratch_size) {
        free(queue->scratch);
        queue->scratch_size = 0;
        TRY(memory_alloc(queue->base.device, bytes, &queue->scratch));
        queue->scratch_size = bytes;
        counters_add(queue->base.device->counters, COUNTER_SCRATCH_ALLOCATIONS, 1);
    }
    *scratch = queue->scratch;
    return STREW_OK;
}

static void device_destroy(struct device *base) {
    struct cpu_device *device = (struct cpu_device *)base;
    if (device->pool)
        pool_destroy(device->pool);
    free(device);
}

static const struct backend cpu_backend = {
    .device_destroy = device_destroy,
    .alloc = memory_alloc,
    .free = memory_free,
    .queue_create = queue_create,
    .queue_destroy = queue_destroy,
    .queue_sync = queue_report,
    .queue_poll = queue_report,
    .queue_scratch = cpu_queue_scratch,
    .copy = memory_copy,
    .step_create = cpu_step_create,
    .step_destroy = cpu_step_destroy,
    .step_explain = cpu_step_explain,
    .step_run = cpu_step_run,
    .program_create = cpu_program_create,
    .program_destroy = cpu_program_destroy,
    .program_explain = cpu_program_explain,
    .program_run = cpu_program_run,
};

strew_status cpu_device_create(const struct settings *settings, struct counters *counters,
                               struct device **device) {
    struct cpu_device *created = malloc(sizeof *created);
    if (!created)
        return FAIL_NO_MEMORY();
    *created = (struct cpu_device){
        .base = {.backend = &cpu_backend, .counters = counters, .name = "cpu"},
        .loops = loops_best(),
        .team = {settings->hooks.parallel_for, settings->hooks.parallel_for_user},
    };
    if (!created->team.parallel_for) {
        strew_status status = pool_create(&created->pool);
        if (status != STREW_OK) {
            free(created);
            return status;
        }
        created->team = (struct team){pool_parallel_for, created->pool};
    }
    int threads = cpu_threads(settings);
    snprintf(created->base.description, sizeof created->base.description,
             "CPU, %d thread%s, %s loops", threads, threads == 1 ? "" : "s", created->loops->name);
    *device = &created->base;
    return STREW_OK;
}
