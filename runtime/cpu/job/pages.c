#include "runtime/cpu/job/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* kernels before 5.14 refuse it, and then writing does the job */
#endif

enum { END_PIECE_BYTES = 128 << 10 };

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

struct page_span {
    char *first; /* on a page's boundary */
    int64_t bytes;
    int64_t piece_bytes;
};

static void piece_map(void *context, int64_t i, int worker) {
    (void)worker;
    const struct page_span *span = context;
    struct range piece = range_piece(span->bytes, span->piece_bytes, i);
    madvise(span->first + piece.begin, (size_t)range_size(piece), MADV_POPULATE_WRITE);
}

static void span_map(const struct job *job, int workers, struct page_span span) {
    job_share(job, workers, piece_map, &span, divide_up(span.bytes, span.piece_bytes));
}

/* Whether each worker writes a stretch of `out` from end to end, a huge page of it at least. */
static bool workers_own_pages(const struct job *job, int64_t bytes) {
    const struct recipe *recipe = job->recipe;
    int64_t line_cells = job->problem->entry.size * recipe->width;
    return bytes / job->workers >= HUGE_PAGE_BYTES && job->problem->entry.size >= job->workers &&
           (recipe->lines.size == 1 ||
            dim_set_inner(&recipe->lines)->stride[OPERAND_OUT] == line_cells);
}

void pages_prepare(struct job *job, bool is_written_in_order) {
    char *out = job->buffers->out;
    int64_t bytes = pages_written(job->problem, job->recipe);
    int64_t head = (int64_t)(-(uintptr_t)out % HUGE_PAGE_BYTES);
    int64_t tail = (int64_t)(((uintptr_t)out + (uintptr_t)bytes) % HUGE_PAGE_BYTES);
    struct page_span body = {out + head, bytes - head - tail, HUGE_PAGE_BYTES};
    /* A heap grows at its end, so the last page tells most. */
    if (body.bytes <= 0 || !page_is_absent(body.first + body.bytes - HUGE_PAGE_BYTES))
        return;
    madvise(body.first, (size_t)body.bytes, MADV_HUGEPAGE);

    /* The ends have small pages, and their faults would cost as much as many huge ones. */
    int workers = recipe_workers_for_bytes(job->recipe, bytes);
    int64_t before = (int64_t)((uintptr_t)out % (uintptr_t)getpagesize());
    span_map(job, workers, (struct page_span){out - before, before + head, END_PIECE_BYTES});
    span_map(job, workers, (struct page_span){body.first + body.bytes, tail, END_PIECE_BYTES});

    /* Threads that fault on one page at once would each clear 2 MB, and all but one in vain. */
    job->maps_out = is_written_in_order && workers_own_pages(job, bytes);
    if (workers > 1 && !job->maps_out)
        span_map(job, workers, body);
}
