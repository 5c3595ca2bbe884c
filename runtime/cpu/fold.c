#include "runtime/cpu/fold.h"

#include <string.h>

enum {
    FOLD_ENTRIES = 512,     /* the most that are reduced in one call of a loop */
    FOLD_RUNS = 128,        /* and the most runs */
    SLOTS_BYTES = 16 << 10, /* their accumulators stay in the first-level cache */
    BLOCK_BYTES = 8 << 10,  /* of accumulators; a longer row is folded in blocks of columns */
    MAX_LEVELS = 11,        /* 64^11 exceeds any count */
};

/* A *strip* is one block of columns in one repeat. */
struct fold_layout {
    int64_t size;  /* of an accumulator */
    int64_t block; /* columns */
    int64_t blocks;
    int64_t strips;
    int64_t block_bytes;
    int64_t slots;
    int64_t piece;   /* entries; a power of RUN_LENGTH, or INT64_MAX if groups stay whole */
    int64_t windows; /* stretches of `piece` positions */
    int64_t worker_bytes;
    int64_t partials; /* an offset in the workspace */
    int64_t bytes;
};

struct fold {
    const struct job *job;
    struct sorted sorted;
    struct fold_layout layout;
    int64_t out_offset; /* of the batch */
    int64_t updates_offset;
    int64_t parts; /* of the entries */
    char *workspace;
};

/* One thread at work on one strip. */
struct folder {
    const struct fold *fold;
    const struct reducer *reducer;
    int64_t width;
    int64_t row_bytes;
    char *out;
    const char *updates;
    char *slots;    /* a row of accumulators for each run in hand */
    char *levels;   /* and for each level of the tree above the runs */
    char *partials; /* and for each piece */
    int64_t level_counts[MAX_LEVELS];
    struct range group; /* the latest long one */
};

/* The runs in hand. Run r has slot r, and the positions from bounds[r] up to bounds[r + 1]. */
struct runs {
    int64_t count;
    int64_t bounds[FOLD_RUNS + 1];
    int64_t places[FOLD_RUNS + 2]; /* run r's is at r + 1, between those of its neighbours */
    int64_t out[FOLD_RUNS];        /* offsets */
    int64_t slots[FOLD_ENTRIES];   /* an offset for each entry */
};

/* Rows of accumulators, and the rows of `out` that they belong to. */
struct cells {
    int64_t count;
    int64_t slots[FOLD_RUNS];
    int64_t out[FOLD_RUNS];
    int64_t divisors[FOLD_RUNS];
};

static int64_t piece_choose(const struct recipe *recipe, int workers, int64_t strips) {
    if (!recipe->reducer || workers == 1 || (strips >= items_for(workers) && !recipe->is_eager))
        return INT64_MAX;
    int64_t large = (int64_t)RUN_LENGTH * RUN_LENGTH;
    return recipe->entries / large >= (recipe->is_eager ? 2 : 2 * workers) ? large : RUN_LENGTH;
}

static struct fold_layout fold_lay_out(const struct recipe *recipe, int workers) {
    int64_t size = recipe->reducer ? (int64_t)recipe->reducer->size : recipe->element_size;
    struct fold_layout layout = {.size = size, .block = least(recipe->width, BLOCK_BYTES / size)};
    layout.blocks = divide_up(recipe->width, layout.block);
    layout.strips = layout.blocks * recipe->repeats.size;
    layout.piece = piece_choose(recipe, workers, layout.strips);
    if (!recipe->reducer)
        return layout;

    int64_t levels = 1;
    for (int64_t count = recipe->entries; count >= RUN_LENGTH; count /= RUN_LENGTH)
        levels++;
    layout.block_bytes = layout.block * size;
    layout.slots = clamp(least(SLOTS_BYTES / layout.block_bytes, recipe->entries), 1, FOLD_RUNS);
    layout.windows = layout.piece < recipe->entries ? divide_up(recipe->entries, layout.piece) : 0;
    workspace_add(&layout.worker_bytes, layout.slots + levels, layout.block_bytes);
    workspace_add(&layout.bytes, workers, layout.worker_bytes);
    layout.partials = workspace_add(
        &layout.bytes, product_capped(layout.strips, 2 * layout.windows), layout.block_bytes);
    return layout;
}

int64_t fold_bytes(const struct recipe *recipe, int workers) {
    return fold_lay_out(recipe, workers).bytes;
}

static struct folder folder_make(const struct fold *fold, int64_t strip, int worker) {
    const struct recipe *recipe = fold->job->recipe;
    const struct fold_layout *layout = &fold->layout;
    struct range columns = range_piece(recipe->width, layout->block, strip % layout->blocks);
    int64_t repeat = strip / layout->blocks;
    int64_t out = fold->out_offset + dim_set_offset(&recipe->repeats, repeat, OPERAND_OUT);
    int64_t updates =
        fold->updates_offset + dim_set_offset(&recipe->repeats, repeat, OPERAND_UPDATES);
    char *slots = fold->workspace + worker * layout->worker_bytes;
    return (struct folder){
        .fold = fold,
        .reducer = recipe->reducer,
        .width = range_size(columns),
        .row_bytes = range_size(columns) * layout->size,
        .out = job_out(fold->job, out + columns.begin),
        .updates = job_updates(fold->job, updates + columns.begin),
        .slots = slots,
        .levels = slots + layout->slots * layout->block_bytes,
        .partials =
            fold->workspace + layout->partials + strip * 2 * layout->windows * layout->block_bytes,
    };
}

static int64_t fold_out_offset(const struct fold *fold, int64_t position) {
    return dim_set_offset(&fold->job->problem->place, sorted_place(&fold->sorted, position),
                          OPERAND_OUT);
}

static int64_t fold_updates_offset(const struct fold *fold, int64_t position) {
    int64_t entry = number_get(fold->sorted.order, position, fold->sorted.is_wide);
    return dim_set_offset(&fold->job->problem->entry, entry, OPERAND_UPDATES);
}

/* Where the group that holds `position` ends. Most groups are short. */
static inline int64_t group_end(const struct sorted *sorted, int64_t position) {
    int64_t place = sorted_place(sorted, position);
    int64_t near = least(position + RUN_LENGTH, sorted->count);
    while (++position < near)
        if (sorted_place(sorted, position) != place)
            return position;
    return sorted_find(sorted, (struct range){near, sorted->count}, place + 1);
}

static struct range group_around(const struct sorted *sorted, int64_t position) {
    int64_t begin =
        sorted_find(sorted, (struct range){0, position}, sorted_place(sorted, position));
    return (struct range){begin, group_end(sorted, position)};
}

/* The first position from this one on at which a piece begins, or the end. */
static int64_t piece_next(const struct fold *fold, int64_t position) {
    if (position == 0 || position == fold->sorted.count)
        return position;
    struct range group = group_around(&fold->sorted, position);
    int64_t pieces = divide_up(position - group.begin, fold->layout.piece);
    return group.begin + least(pieces * fold->layout.piece, range_size(group));
}

/* Of the groups that are cut, at most one first piece and one later piece begin in a window. */
static char *piece_partial(const struct folder *folder, struct range group, int64_t piece) {
    int64_t window = group.begin / folder->fold->layout.piece + piece;
    return folder->partials + (2 * window + (piece == 0)) * folder->row_bytes;
}

/* Adds the tree's next leaf. A level that is full becomes a value of the next. */
static void tree_push(struct folder *folder, const char *row) {
    for (int level = 0;; level++) {
        char *sum = folder->levels + level * folder->row_bytes;
        if (folder->level_counts[level]++ == 0)
            memcpy(sum, row, (size_t)folder->row_bytes);
        else
            folder->reducer->merge(sum, row, folder->width);
        if (folder->level_counts[level] < RUN_LENGTH)
            return;
        folder->level_counts[level] = 0;
        row = sum;
    }
}

/* Reduces what the levels hold into `result`, and empties them. */
static void tree_finish(struct folder *folder, char *result) {
    const char *carried = NULL;
    for (int level = 0; level < MAX_LEVELS; level++) {
        if (folder->level_counts[level] == 0)
            continue;
        char *sum = folder->levels + level * folder->row_bytes;
        if (carried)
            folder->reducer->merge(sum, carried, folder->width);
        carried = sum;
        folder->level_counts[level] = 0;
    }
    if (carried)
        memcpy(result, carried, (size_t)folder->row_bytes);
}

static inline void cells_add(struct cells *cells, int64_t slot, int64_t out, int64_t divisor) {
    int64_t i = cells->count++;
    cells->slots[i] = slot;
    cells->out[i] = out;
    cells->divisors[i] = divisor;
}

static void cells_write(const struct cells *cells, const struct folder *folder) {
    const struct recipe *recipe = folder->fold->job->recipe;
    if (folder->reducer->divide)
        folder->reducer->divide(&(struct rows){folder->slots, cells->slots, NULL, cells->divisors,
                                               cells->count, folder->width, 0});
    bool streams =
        folder->fold->job->problem->exclude_self && recipe_should_stream(recipe, recipe->places);
    folder->reducer->narrow(&(struct rows){folder->out, cells->out, folder->slots, cells->slots,
                                           cells->count, folder->width, streams ? STREAM_TO : 0});
}

/* Takes as many whole runs off the front of `range` as there is room for. It does not branch on the
 * places, because the end of a group cannot be predicted. */
static inline void runs_cut_as(struct runs *restrict runs, const struct folder *folder,
                               struct range range, bool is_wide) {
    const void *places = folder->fold->sorted.places;
    int64_t stop = least(range.end, range.begin + FOLD_ENTRIES);
    int64_t limit = folder->fold->layout.slots, width = folder->width, count = 0, length = 0;
    runs->bounds[0] = range.begin;
    for (int64_t at = range.begin + 1; at < stop && count < limit; at++) {
        runs->slots[at - 1 - range.begin] = count * width;
        runs->bounds[count + 1] = at;
        int64_t ends = (number_get(places, at, is_wide) != number_get(places, at - 1, is_wide)) |
                       (length == RUN_LENGTH - 1);
        length = (length + 1) & (ends - 1);
        count += ends;
    }
    if (count < limit && stop == range.end) {
        runs->slots[stop - 1 - range.begin] = count * width;
        runs->bounds[++count] = stop;
    }
    runs->count = count;
}

static void runs_locate(struct runs *restrict runs, const struct fold *fold) {
    const struct sorted *sorted = &fold->sorted;
    int64_t begin = runs->bounds[0], end = runs->bounds[runs->count];
    runs->places[0] = begin > 0 ? sorted_place(sorted, begin - 1) : -1;
    runs->places[runs->count + 1] = end < sorted->count ? sorted_place(sorted, end) : -1;
    for (int64_t r = 0; r < runs->count; r++) {
        runs->places[r + 1] = sorted_place(sorted, runs->bounds[r]);
        runs->out[r] = dim_set_offset(&fold->job->problem->place, runs->places[r + 1], OPERAND_OUT);
    }
}

static bool run_is_first(const struct runs *runs, int64_t r) {
    return runs->places[r] != runs->places[r + 1];
}

static bool run_is_last(const struct runs *runs, int64_t r) {
    return runs->places[r + 2] != runs->places[r + 1];
}

/* Starts each run's slot: from the cell's own value in a group's first run, else from nothing. */
static void runs_seed(const struct runs *runs, const struct folder *folder) {
    folder->reducer->clear(folder->slots, runs->count * folder->width);
    if (folder->fold->job->problem->exclude_self)
        return;
    struct cells cells;
    cells.count = 0;
    for (int64_t r = 0; r < runs->count; r++)
        if (run_is_first(runs, r))
            cells_add(&cells, r * folder->width, runs->out[r], 0);
    folder->reducer->widen(&(struct rows){folder->slots, cells.slots, folder->out, cells.out,
                                          cells.count, folder->width, FETCH_FROM});
}

static void updates_locate(const struct fold *fold, int64_t begin, int64_t count,
                           int64_t *offsets) {
    const struct dim_set *entry = &fold->job->problem->entry;
    if (entry->rank > 1 || fold->sorted.is_wide) {
        for (int64_t i = 0; i < count; i++)
            offsets[i] = fold_updates_offset(fold, begin + i);
        return;
    }
    const int32_t *order = (const int32_t *)fold->sorted.order + begin;
    int64_t stride = dim_set_inner(entry)->stride[OPERAND_UPDATES];
    for (int64_t i = 0; i < count; i++)
        offsets[i] = order[i] * stride;
}

static void runs_accumulate(const struct runs *runs, const struct folder *folder) {
    int64_t entries = runs->bounds[runs->count] - runs->bounds[0];
    int64_t updates[FOLD_ENTRIES];
    updates_locate(folder->fold, runs->bounds[0], entries, updates);
    folder->reducer->accumulate(&(struct rows){folder->slots, runs->slots, folder->updates, updates,
                                               entries, folder->width, FETCH_FROM});
}

/* Takes the result of a run in a long group. Returns whether `row` is now the whole group's. */
static bool run_climb(struct folder *folder, struct range run, char *row) {
    if (run.begin >= folder->group.end)
        folder->group = group_around(&folder->fold->sorted, run.begin);
    struct range group = folder->group;
    int64_t piece = folder->fold->layout.piece, done = run.end - group.begin;
    tree_push(folder, row);
    if (run.end < group.end && done % piece != 0)
        return false;
    bool is_whole = range_size(group) <= piece;
    tree_finish(folder, is_whole ? row : piece_partial(folder, group, (done - 1) / piece));
    return is_whole;
}

static void runs_finish(const struct runs *runs, struct folder *folder) {
    int64_t self = !folder->fold->job->problem->exclude_self;
    struct cells cells;
    cells.count = 0;
    for (int64_t r = 0; r < runs->count; r++) {
        struct range run = {runs->bounds[r], runs->bounds[r + 1]};
        if (run_is_first(runs, r) && run_is_last(runs, r))
            cells_add(&cells, r * folder->width, runs->out[r], range_size(run) + self);
        else if (run_climb(folder, run, folder->slots + r * folder->row_bytes))
            cells_add(&cells, r * folder->width, runs->out[r], range_size(folder->group) + self);
    }
    cells_write(&cells, folder);
}

/* `range` is whole pieces. */
static void pieces_reduce(struct folder *folder, struct range range) {
    struct runs runs;
    for (; range.begin < range.end; range.begin = runs.bounds[runs.count]) {
        if (folder->fold->sorted.is_wide)
            runs_cut_as(&runs, folder, range, true);
        else
            runs_cut_as(&runs, folder, range, false);
        runs_locate(&runs, folder->fold);
        runs_seed(&runs, folder);
        runs_accumulate(&runs, folder);
        runs_finish(&runs, folder);
    }
}

/* Moves only the last update of each group. `range` is whole groups. */
static void groups_assign(const struct folder *folder, struct range range) {
    const struct fold *fold = folder->fold;
    const struct recipe *recipe = fold->job->recipe;
    bool streams = recipe_should_stream(recipe, least(recipe->places, fold->sorted.count));
    for (int64_t at = range.begin; at < range.end;) {
        int64_t out[FOLD_ENTRIES], updates[FOLD_ENTRIES], count = 0;
        for (; at < range.end && count < FOLD_ENTRIES; count++) {
            at = group_end(&fold->sorted, at);
            out[count] = fold_out_offset(fold, at - 1);
            updates[count] = fold_updates_offset(fold, at - 1);
        }
        recipe->mover->move(&(struct rows){folder->out, out, folder->updates, updates, count,
                                           folder->width,
                                           FETCH_FROM | FETCH_TO | (streams ? STREAM_TO : 0)});
    }
}

static void part_fold(void *context, int64_t item, int worker) {
    const struct fold *fold = context;
    struct range range = range_part(fold->sorted.count, fold->parts, item % fold->parts);
    range = (struct range){piece_next(fold, range.begin), piece_next(fold, range.end)};
    if (range_size(range) == 0)
        return;
    struct folder folder = folder_make(fold, item / fold->parts, worker);
    if (folder.reducer)
        pieces_reduce(&folder, range);
    else
        groups_assign(&folder, range);
}

static void group_join(struct folder *folder, struct range group) {
    int64_t pieces = divide_up(range_size(group), folder->fold->layout.piece);
    for (int64_t piece = 0; piece < pieces; piece++)
        tree_push(folder, piece_partial(folder, group, piece));
    tree_finish(folder, folder->slots);
    struct cells cells;
    cells.count = 0;
    cells_add(&cells, 0, fold_out_offset(folder->fold, group.begin),
              range_size(group) + !folder->fold->job->problem->exclude_self);
    cells_write(&cells, folder);
}

/* A group that was cut holds the last position of the window in which it begins. */
static void part_join(void *context, int64_t item, int worker) {
    const struct fold *fold = context;
    int64_t piece = fold->layout.piece;
    struct range windows = range_part(fold->sorted.count / piece, fold->parts, item % fold->parts);
    struct folder folder = folder_make(fold, item / fold->parts, worker);
    for (int64_t window = windows.begin; window < windows.end; window++) {
        struct range group = group_around(&fold->sorted, (window + 1) * piece - 1);
        if (group.begin >= window * piece && range_size(group) > piece)
            group_join(&folder, group);
    }
}

void fold_groups(const struct job *job, int64_t batch, const struct sorted *sorted, int workers,
                 char *workspace) {
    struct fold fold = {
        .job = job,
        .sorted = *sorted,
        .layout = fold_lay_out(job->recipe, workers),
        .out_offset = dim_set_offset(&job->problem->batch, batch, OPERAND_OUT),
        .updates_offset = dim_set_offset(&job->problem->batch, batch, OPERAND_UPDATES),
        .workspace = workspace,
    };
    workers = (int)least(workers, job->workers);
    fold.parts = job->recipe->is_eager ? items_for(workers)
                                       : divide_up(items_for(workers), fold.layout.strips);
    job_share(job, workers, part_fold, &fold, fold.layout.strips * fold.parts);
    if (sorted->count > fold.layout.piece)
        job_share(job, workers, part_join, &fold, fold.layout.strips * fold.parts);
}
