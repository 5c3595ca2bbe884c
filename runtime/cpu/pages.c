#include "runtime/cpu/pages.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* kernels before 5.14 refuse it, and then writing does the job */
#endif

struct extent {
    int64_t cells;
    int64_t span; /* from the first to the last */
};

static void extent_add(struct extent *extent, const struct dim_set *set) {
    for (const struct dim *dim = set->dims; dim < set->dims + set->rank; dim++)
        extent->span += (dim->extent - 1) * most(dim->stride[OPERAND_OUT], 0);
    extent->cells = product_capped(extent->cells, set->size);
}

int64_t pages_written(const struct problem *problem, const struct recipe *recipe) {
    bool gathers = problem->direction == DIRECTION_GATHER;
    if (!gathers && (problem->direction != DIRECTION_SCATTER || problem->start == START_IN_PLACE))
        return 0;
    const struct dim_set *rows = gathers ? &problem->entry : &problem->place;
    if (rows->size == 0)
        return 0;
    struct extent extent = {1, 1};
    extent_add(&extent, &problem->batch);
    extent_add(&extent, rows);
    extent_add(&extent, &problem->slice);
    return extent.cells == extent.span ? product_capped(extent.cells, recipe->element_size) : 0;
}

static bool page_is_absent(char *page) {
    unsigned char state = 0;
    return mincore(page, 1, &state) == 0 && !(state & 1);
}

static void page_map(void *first, int64_t i, int worker) {
    (void)worker;
    madvise((char *)first + i * HUGE_PAGE_BYTES, HUGE_PAGE_BYTES, MADV_POPULATE_WRITE);
}

void pages_prepare(const struct job *job) {
    int64_t bytes = pages_written(job->problem, job->recipe);
    int64_t skipped = (int64_t)(-(uintptr_t)job->buffers->out % HUGE_PAGE_BYTES);
    int64_t count = (bytes - skipped) / HUGE_PAGE_BYTES;
    if (count < 1)
        return;
    /* A heap grows at its end, so the last page tells most. */
    char *first = (char *)job->buffers->out + skipped;
    if (!page_is_absent(first + (count - 1) * HUGE_PAGE_BYTES))
        return;
    madvise(first, (size_t)(count * HUGE_PAGE_BYTES), MADV_HUGEPAGE);
    /* Threads that fault on one page at once would each clear 2 MB, and all but one in vain. */
    int workers = recipe_workers_for_bytes(job->recipe, bytes);
    if (workers > 1)
        job_share(job, workers, page_map, first, count);
}
