#include <string.h>

#include "runtime/cpu/partition/offsets.h"
#include "runtime/cpu/partition/routes.h"
#include "runtime/cpu/reduce/fold.h"
#include "runtime/cpu/reduce/tally.h"
#include "runtime/cpu/strategies/strategy.h"

/* With many points in the batch, each thread takes whole ones, and is a crew by itself. With few,
 * one crew of all threads takes them in turn. */
struct crews {
    int count;
    int size;
    int64_t fold; /* an offset in a crew's workspace, after that of the sort */
    int64_t bytes;
};

struct grouped {
    struct job *job;
    struct crews crews;
    int64_t parts; /* of the batch */
    bool fills_gaps;
};

/* A pass over the places, in parts. */
struct place_pass {
    const struct job *job;
    struct sorted sorted;
    int64_t parts;
    int64_t out_offset;
};

static struct crews crews_form(const struct problem *problem, const struct recipe *recipe) {
    bool is_each_alone = recipe->batches >= recipe->workers;
    struct crews crews = {.count = is_each_alone ? recipe->workers : 1,
                          .size = is_each_alone ? 1 : recipe->workers};
    if (problem->type.offsets)
        workspace_add(&crews.bytes, 1, offsets_bytes(recipe));
    else if (!problem->has_groups)
        workspace_add(&crews.bytes, 1, sort_bytes(problem, recipe, crews.size));
    if (problem->direction == DIRECTION_SCATTER)
        crews.fold = workspace_add(&crews.bytes, 1, fold_bytes(recipe, crews.size));
    return crews;
}

static void place_pass_run(struct place_pass pass, int workers, item_fn *item) {
    workers = (int)least(workers, pass.job->workers);
    pass.parts = items_for(workers);
    job_share(pass.job, workers, item, &pass, pass.parts);
}

/* The positions of the entries that reach `places`. */
static struct range place_pass_entries(const struct place_pass *pass, struct range places) {
    struct range all = {0, pass->sorted.count};
    return (struct range){sorted_find(&pass->sorted, all, places.begin),
                          sorted_find(&pass->sorted, all, places.end)};
}

static void offsets_write(void *context, int64_t part, int worker) {
    (void)worker;
    const struct place_pass *pass = context;
    const struct sorted sorted = pass->sorted;
    struct range places = range_part(pass->job->recipe->places + 1, pass->parts, part);
    struct range entries = place_pass_entries(pass, places);
    for (int64_t place = places.begin, at = entries.begin; place < places.end; place++) {
        number_set(pass->job->buffers->groups.offsets, place, at, sorted.is_wide);
        while (at < entries.end && sorted_place(&sorted, at) == place)
            at++;
    }
}

static void gap_fill(const struct place_pass *pass, struct range gap) {
    const struct job *job = pass->job;
    for (int64_t place = gap.begin; place < gap.end; place++) {
        int64_t out = pass->out_offset + dim_set_offset(&job->problem->place, place, OPERAND_OUT);
        job->recipe->mover->copy(job_out(job, out), 1, job->problem->fill, 0, job->recipe->width);
    }
}

static void gaps_fill(void *context, int64_t part, int worker) {
    (void)worker;
    const struct place_pass *pass = context;
    const struct sorted sorted = pass->sorted;
    struct range places = range_part(pass->job->recipe->places, pass->parts, part);
    struct range entries = place_pass_entries(pass, places);
    int64_t next = places.begin;
    for (int64_t at = entries.begin; at < entries.end; at++) {
        int64_t place = sorted_place(&sorted, at);
        if (place > next)
            gap_fill(pass, (struct range){next, place});
        next = place + 1;
    }
    gap_fill(pass, (struct range){next, places.end});
}

static void empty_groups_fill(void *context, int64_t part, int worker) {
    (void)worker;
    const struct place_pass *pass = context;
    struct range places = range_part(pass->job->recipe->places, pass->parts, part);
    for (int64_t place = places.begin; place < places.end; place++)
        if (pass->sorted.offsets[place] == pass->sorted.offsets[place + 1])
            gap_fill(pass, (struct range){place, place + 1});
}

static struct sorted groups_view(const struct job *job) {
    const struct groups *groups = &job->buffers->groups;
    bool is_wide = job->problem->type.index == STREW_I64;
    return (struct sorted){.places = groups->places,
                           .order = groups->order,
                           .count = number_get(groups->offsets, job->recipe->places, is_wide),
                           .is_wide = is_wide};
}

static struct sorted batch_sort(struct job *job, int64_t batch, int parts, char *workspace) {
    if (job->problem->type.offsets)
        return offsets_read(job, workspace);
    return job->problem->has_groups ? groups_view(job) : sort_entries(job, batch, parts, workspace);
}

static void batches_scatter(void *context, int64_t part, int crew) {
    const struct grouped *grouped = context;
    struct job *job = grouped->job;
    const struct crews *crews = &grouped->crews;
    char *workspace = job->workspace + crew * crews->bytes;
    struct range batches = range_part(job->recipe->batches, grouped->parts, part);
    for (int64_t batch = batches.begin; batch < batches.end; batch++) {
        struct sorted sorted = batch_sort(job, batch, crews->size, workspace);
        if (sorted.offsets && job->met_bad_index)
            return;
        fold_groups(job, batch, &sorted, crews->size, workspace + crews->fold);
        if (!grouped->fills_gaps)
            continue;
        int64_t out = dim_set_offset(&job->problem->batch, batch, OPERAND_OUT);
        place_pass_run((struct place_pass){.job = job, .sorted = sorted, .out_offset = out},
                       crews->size, sorted.offsets ? empty_groups_fill : gaps_fill);
    }
}

static void groups_scatter(struct job *job, struct crews crews) {
    const struct problem *problem = job->problem;
    const struct recipe *recipe = job->recipe;
    struct grouped grouped = {.job = job, .crews = crews, .parts = items_for(crews.count)};
    /* Where most rows are reached, it pays to fill only the others. */
    grouped.fills_gaps = problem->start == START_FILL && recipe->repeats.size == 1 &&
                         problem->entry.size >= recipe->places &&
                         (recipe_row_bytes(recipe) >= CACHE_LINE || recipe->always_splits);
    if (!grouped.fills_gaps)
        job_start_out(job);
    tallies_start(job);
    job_share(job, (int)least(crews.count, job->workers), batches_scatter, &grouped, grouped.parts);
}

static void groups_build(struct job *job, struct crews crews) {
    struct sorted sorted = sort_entries(job, 0, crews.size, job->workspace);
    if (job->problem->only_sorts)
        return;
    place_pass_run((struct place_pass){.job = job, .sorted = sorted}, crews.size, offsets_write);
    int64_t size = sorted.is_wide ? sizeof(int64_t) : sizeof(int32_t);
    memset((char *)job->buffers->groups.order + sorted.count * size, -1,
           (size_t)((job->recipe->entries - sorted.count) * size));
    if (problem_has_routes(job->problem))
        routes_write(job, &sorted);
}

static void grouped_run(struct job *job) {
    struct crews crews = crews_form(job->problem, job->recipe);
    if (job->problem->direction == DIRECTION_GROUP)
        groups_build(job, crews);
    else
        groups_scatter(job, crews);
}

static int64_t grouped_workspace(const struct problem *problem, const struct recipe *recipe) {
    struct crews crews = crews_form(problem, recipe);
    return product_capped(crews.count, crews.bytes);
}

static struct verdict grouped_judge(const struct problem *problem, const struct recipe *recipe) {
    (void)recipe;
    VERDICT_IF(problem->direction == DIRECTION_GATHER, CANNOT, "it does not gather");
    VERDICT_IF(problem->direction == DIRECTION_GROUP, SUITS, "groups are being built");
    return (struct verdict){SUITS,
                            problem_is_grouped(problem)
                                ? "the groups are given"
                                : "it serves every scatter, and no other way suits this one"};
}

const struct cpu_strategy cpu_grouped = {
    {"entries are sorted by place, and threads reduce equal shares of them"},
    grouped_judge,
    grouped_workspace,
    .run = grouped_run,
};
