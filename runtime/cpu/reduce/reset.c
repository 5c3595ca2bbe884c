#include "runtime/cpu/reduce/reset.h"

#include <stdalign.h>
#include <string.h>

bool reset_may_be_needed(const struct problem *problem, const struct recipe *recipe) {
    if (!recipe->reducer || !problem->exclude_self || problem->unique)
        return false;
    alignas(16) unsigned char identity[sizeof problem->fill];
    recipe->reducer->clear(identity, 1);
    return problem->start != START_FILL ||
           memcmp(identity, problem->fill, (size_t)recipe->element_size) != 0;
}

static bool sums_into_zeros(const struct job *job) {
    const struct problem *problem = job->problem;
    static const unsigned char zero[sizeof problem->fill];
    return problem->reduce == STREW_SUM && problem->start == START_FILL &&
           memcmp(problem->fill, zero, (size_t)job->recipe->element_size) == 0;
}

static void distinct_add(struct dim_set *distinct, const struct dim_set *set) {
    for (const struct dim *dim = set->dims; dim < set->dims + set->rank; dim++) {
        int64_t stride = dim->stride[OPERAND_UPDATES];
        int64_t extent = stride == 0 ? least(dim->extent, 1) : dim->extent;
        dim_set_add(distinct, (struct dim){extent, {[OPERAND_UPDATES] = stride}});
    }
}

/* The bytes that hold the updates, or -1 if they have gaps or run backwards. */
static int64_t updates_bytes(const struct job *job) {
    struct dim_set distinct;
    distinct.rank = 0;
    distinct_add(&distinct, &job->problem->batch);
    distinct_add(&distinct, &job->problem->entry);
    distinct_add(&distinct, &job->problem->slice);
    dim_set_sort(&distinct, OPERAND_UPDATES);
    dim_set_merge(&distinct);
    bool is_packed =
        distinct.rank == 0 || (distinct.rank == 1 && distinct.dims[0].stride[OPERAND_UPDATES] == 1);
    return is_packed ? distinct.size * job->recipe->element_size : -1;
}

#define HAS_MINUS_ZERO_DEFINE(bits)                                                                \
    static bool has_minus_zero_##bits(const char *reals, struct range range) {                     \
        unsigned found = 0;                                                                        \
        for (int64_t i = range.begin; i < range.end; i++) {                                        \
            uint##bits##_t real;                                                                   \
            memcpy(&real, reals + i * (int64_t)sizeof real, sizeof real);                          \
            found |= real == (uint##bits##_t)INT##bits##_MIN;                                      \
        }                                                                                          \
        return found;                                                                              \
    }

HAS_MINUS_ZERO_DEFINE(32)
HAS_MINUS_ZERO_DEFINE(64)

/* Among the real numbers of the updates, of which a complex one has two. */
struct zero_search {
    const char *reals;
    bool are_doubles;
    int64_t count;
    int64_t parts;
    atomic_bool found;
};

static void part_search(void *context, int64_t part, int worker) {
    (void)worker;
    struct zero_search *search = context;
    struct range range = range_part(search->count, search->parts, part);
    if (!search->found &&
        (search->are_doubles ? has_minus_zero_64 : has_minus_zero_32)(search->reals, range))
        search->found = true;
}

bool reset_is_needed(const struct job *job) {
    if (!reset_may_be_needed(job->problem, job->recipe))
        return false;
    /* A float sum's identity is -0. Starting from +0 differs only where every update is -0. */
    bool search_pays = sums_into_zeros(job) && problem_loads_plainly(job->problem) &&
                       recipe_row_bytes(job->recipe) <= SHORT_ROW_BYTES;
    int64_t bytes = search_pays ? updates_bytes(job) : -1;
    if (bytes < 0)
        return true;
    bool are_doubles = job->problem->type.out == STREW_F64 || job->problem->type.out == STREW_C128;
    int workers = (int)least(job->workers, recipe_workers_for_bytes(job->recipe, bytes));
    struct zero_search search = {.reals = job->buffers->updates,
                                 .are_doubles = are_doubles,
                                 .count = bytes / (are_doubles ? 8 : 4),
                                 .parts = most(items_for(workers), bytes / CORE_CACHE_BYTES)};
    job_share(job, workers, part_search, &search, search.parts);
    return search.found;
}
