#include "runtime/cpu/reduce/fold.h"

#include <string.h>

#include "runtime/cpu/reduce/tally.h"

enum {
    SLOTS_BYTES = 16 << 10, /* the accumulators of the runs in hand stay in the first-level cache */
    MAX_LEVELS = 11,        /* 64^11 exceeds any count */
};

struct fold_layout {
    int64_t size;  /* of an accumulator */
    int64_t block; /* the columns of a strip */
    int64_t blocks;
    int64_t strips;
    int64_t block_bytes;
    int64_t slots;
    int64_t piece;   /* entries; a power of RUN_LENGTH, or INT64_MAX if groups stay whole */
    int64_t windows; /* stretches of `piece` positions */
    int64_t worker_bytes;
    int64_t partials; /* offsets in the workspace */
    int64_t winners;  /* one for each accumulator before it, if min or max has an arg */
    int64_t partial_arrivals;
    int64_t bytes;
};

struct fold {
    struct job *job;
    struct sorted sorted;
    struct fold_layout layout;
    int64_t batch;
    int64_t parts; /* of the entries */
    char *workspace;
};

/* One thread at work on one strip. */
struct folding {
    const struct fold *fold;
    const struct reducer *reducer;
    struct strip strip;
    bool writes_arrivals;
    int64_t row_bytes;
    char *slots;    /* a row of accumulators for each run in hand */
    char *levels;   /* and for each level of the tree above the runs */
    char *partials; /* and for each piece */
    int64_t *partial_arrivals;
    int64_t level_counts[MAX_LEVELS];
    struct range group; /* the latest long one */
    int64_t arrivals;   /* so far in its piece */
    int64_t last_entry; /* to arrive, under assign */
    int64_t last_update;
};

/* Finished groups that an update reached. `slots` and `out` are offsets. */
struct cells {
    int64_t count;
    int64_t slots[FOLD_RUNS];
    int64_t places[FOLD_RUNS];
    int64_t arrivals[FOLD_RUNS];
    int64_t out[FOLD_RUNS];
};

static int64_t piece_choose(const struct recipe *recipe, int workers, int64_t strips) {
    if (!recipe->reducer || workers == 1 ||
        (strips >= items_for(workers) && !recipe->always_splits))
        return INT64_MAX;
    int64_t large = (int64_t)RUN_LENGTH * RUN_LENGTH;
    return recipe->entries / large >= (recipe->always_splits ? 2 : 2 * workers) ? large
                                                                                : RUN_LENGTH;
}

static struct fold_layout fold_lay_out(const struct recipe *recipe, int workers) {
    int64_t size = recipe->arithmetic.size;
    struct fold_layout layout = {.size = size, .block = least(recipe->width, STAGE_BYTES / size)};
    layout.blocks = divide_up(recipe->width, layout.block);
    layout.strips = layout.blocks * recipe->repeats.size;
    layout.piece = piece_choose(recipe, workers, layout.strips);
    layout.slots = FOLD_RUNS;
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
    int64_t partials = product_capped(layout.strips, 2 * layout.windows);
    layout.partials = workspace_add(&layout.bytes, partials, layout.block_bytes);
    if (recipe->arithmetic.contest)
        layout.winners = workspace_add(&layout.bytes, layout.bytes / size, sizeof(int64_t));
    layout.partial_arrivals = workspace_add(&layout.bytes, partials, sizeof(int64_t));
    return layout;
}

int64_t fold_bytes(const struct recipe *recipe, int workers) {
    return fold_lay_out(recipe, workers).bytes;
}

static struct strip strip_make(const struct fold *fold, int64_t number) {
    const struct recipe *recipe = fold->job->recipe;
    const struct fold_layout *layout = &fold->layout;
    struct range columns = range_piece(recipe->width, layout->block, number % layout->blocks);
    struct strip strip = {.job = fold->job, .width = range_size(columns)};
    for (int operand = 0; operand < COLUMN_COUNT; operand++)
        strip.offset[operand] = columns.begin * recipe->row.stride[operand];
    dim_set_locate(&fold->job->problem->batch, fold->batch, strip.offset);
    dim_set_locate(&recipe->repeats, number / layout->blocks, strip.offset);
    return strip;
}

static struct folding folding_make(const struct fold *fold, int64_t number, int worker) {
    const struct fold_layout *layout = &fold->layout;
    struct strip strip = strip_make(fold, number);
    char *slots = fold->workspace + worker * layout->worker_bytes;
    int64_t partial = number * 2 * layout->windows;
    return (struct folding){
        .fold = fold,
        .reducer = fold->job->recipe->reducer,
        .strip = strip,
        .writes_arrivals = number == 0 && fold->job->problem->type.count,
        .row_bytes = strip.width * layout->size,
        .slots = slots,
        .levels = slots + layout->slots * layout->block_bytes,
        .partials = fold->workspace + layout->partials + partial * layout->block_bytes,
        .partial_arrivals = (int64_t *)(fold->workspace + layout->partial_arrivals) + partial,
    };
}

/* Those of a row of accumulators, or NULL if none are kept. */
static int64_t *row_winners(const struct folding *folding, const char *row) {
    const struct fold *fold = folding->fold;
    if (!fold->layout.winners)
        return NULL;
    return (int64_t *)(fold->workspace + fold->layout.winners) +
           (row - fold->workspace) / fold->layout.size;
}

static void row_copy(const struct folding *folding, char *to, const char *from) {
    memcpy(to, from, (size_t)folding->row_bytes);
    int64_t *winners = row_winners(folding, to);
    if (winners)
        memcpy(winners, row_winners(folding, from), (size_t)folding->strip.width * sizeof *winners);
}

static void row_merge(const struct folding *folding, char *to, const char *from) {
    const struct arithmetic *arithmetic = &folding->fold->job->recipe->arithmetic;
    int64_t *winners = row_winners(folding, to), *rivals = row_winners(folding, from);
    if (!winners)
        arithmetic_merge(arithmetic, to, from, folding->strip.width);
    for (int64_t j = 0; winners && j < folding->strip.width; j++)
        arithmetic->contest(&(struct rows){to, &j, from, &j, 1, 1, 0}, winners, rivals + j);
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
static int64_t piece_partial(const struct fold *fold, struct range group, int64_t piece) {
    int64_t window = group.begin / fold->layout.piece + piece;
    return 2 * window + (piece == 0);
}

/* Adds the tree's next leaf. A level that is full becomes a value of the next. */
static void tree_push(struct folding *folding, const char *row) {
    for (int level = 0;; level++) {
        char *sum = folding->levels + level * folding->row_bytes;
        if (folding->level_counts[level]++ == 0)
            row_copy(folding, sum, row);
        else
            row_merge(folding, sum, row);
        if (folding->level_counts[level] < RUN_LENGTH)
            return;
        folding->level_counts[level] = 0;
        row = sum;
    }
}

/* Reduces what the levels hold into `result`, and empties them. */
static void tree_finish(struct folding *folding, char *result) {
    const char *carried = NULL;
    for (int level = 0; level < MAX_LEVELS; level++) {
        if (folding->level_counts[level] == 0)
            continue;
        char *sum = folding->levels + level * folding->row_bytes;
        if (carried)
            row_merge(folding, sum, carried);
        carried = sum;
        folding->level_counts[level] = 0;
    }
    if (carried)
        row_copy(folding, result, carried);
}

static inline int64_t folding_out_offset(const struct folding *folding, int64_t place) {
    return dim_set_offset(&folding->fold->job->problem->place, place, OPERAND_OUT);
}

/* A group whose sources were all skipped leaves no gap for the caller to fill. */
static void cell_pass_over(const struct folding *folding, int64_t place) {
    const struct job *job = folding->fold->job;
    if (job->problem->start == START_FILL)
        job->recipe->mover->copy(
            job_out(job, folding->strip.offset[OPERAND_OUT] + folding_out_offset(folding, place)),
            1, job->problem->fill, 0, folding->strip.width);
}

static inline void cells_add(struct cells *cells, const struct folding *folding, int64_t slot,
                             int64_t place, int64_t arrivals) {
    if (arrivals == 0) {
        cell_pass_over(folding, place);
        return;
    }
    int64_t i = cells->count++;
    cells->slots[i] = slot * folding->strip.width;
    cells->places[i] = place;
    cells->arrivals[i] = arrivals;
    cells->out[i] = folding_out_offset(folding, place);
}

static void cells_count(const struct cells *cells, const struct folding *folding) {
    for (int64_t i = 0; folding->writes_arrivals && i < cells->count; i++)
        tally_arrivals(&folding->strip, cells->places[i], cells->arrivals[i]);
}

static void cells_divide(const struct cells *cells, const struct folding *folding) {
    int64_t divisors[FOLD_RUNS], self = !folding->fold->job->problem->exclude_self;
    for (int64_t i = 0; i < cells->count; i++)
        divisors[i] = cells->arrivals[i] + self;
    folding->reducer->divide(&(struct rows){folding->slots, cells->slots, NULL, divisors,
                                            cells->count, folding->strip.width, 0});
}

static void cells_write(const struct cells *cells, const struct folding *folding) {
    const struct recipe *recipe = folding->fold->job->recipe;
    if (folding->reducer->divide)
        cells_divide(cells, folding);
    bool streams =
        folding->fold->job->problem->exclude_self && recipe_should_stream(recipe, recipe->places);
    recipe->arithmetic.narrow(&(struct rows){strip_out(&folding->strip), cells->out, folding->slots,
                                             cells->slots, cells->count, folding->strip.width,
                                             streams ? STREAM_TO : 0});
    const int64_t *winners = row_winners(folding, folding->slots);
    for (int64_t i = 0; winners && i < cells->count; i++)
        tally_winners(&folding->strip, cells->places[i], winners + cells->slots[i], 1);
    cells_count(cells, folding);
}

/* Starts each run's slot: from the cell's own value in a group's first run, else from nothing. */
static void runs_seed(const struct runs *runs, const struct folding *folding) {
    const struct job *job = folding->fold->job;
    int64_t width = folding->strip.width, *winners = row_winners(folding, folding->slots);
    bool has_self = !job->problem->exclude_self;
    for (int64_t r = 0; winners && r < runs->count; r++)
        for (int64_t j = r * width; j < (r + 1) * width; j++)
            winners[j] = has_self && run_is_first(runs, r) ? WINNER_DATA : WINNER_NONE;
    struct cells cells;
    cells.count = 0;
    for (int64_t r = 0; has_self && r < runs->count; r++)
        if (run_is_first(runs, r))
            cells_add(&cells, folding, r, run_place(runs, r), 1);
    if (cells.count < runs->count)
        arithmetic_clear(&job->recipe->arithmetic, folding->slots, runs->count * width);
    if (!has_self)
        return;
    job->recipe->arithmetic.widen_out(&(struct rows){folding->slots, cells.slots,
                                                     strip_out(&folding->strip), cells.out,
                                                     cells.count, width, FETCH_FROM});
}

/* Takes the result of a run in a long group. The group's last run gets the whole group's. */
static void run_climb(const struct runs *runs, int64_t r, struct folding *folding,
                      struct cells *cells) {
    const struct fold *fold = folding->fold;
    if (runs->bounds[r] >= folding->group.end)
        folding->group = group_around(&fold->sorted, runs->bounds[r]);
    struct range group = folding->group;
    int64_t piece = fold->layout.piece, done = runs->bounds[r + 1] - group.begin;
    char *row = folding->slots + r * folding->row_bytes;
    tree_push(folding, row);
    folding->arrivals += runs->arrivals[r];
    if (done < range_size(group) && done % piece != 0)
        return;
    if (range_size(group) <= piece) {
        tree_finish(folding, row);
        cells_add(cells, folding, r, run_place(runs, r), folding->arrivals);
    } else {
        int64_t partial = piece_partial(fold, group, (done - 1) / piece);
        tree_finish(folding, folding->partials + partial * folding->row_bytes);
        folding->partial_arrivals[partial] = folding->arrivals;
    }
    folding->arrivals = 0;
}

static void runs_reduce(const struct runs *runs, const struct feed *feed, struct folding *folding) {
    runs_seed(runs, folding);
    feed_accumulate(feed, &folding->strip, folding->slots, row_winners(folding, folding->slots),
                    runs->slots);
    struct cells cells;
    cells.count = 0;
    for (int64_t r = 0; r < runs->count; r++) {
        if (run_is_first(runs, r) && run_is_last(runs, r))
            cells_add(&cells, folding, r, run_place(runs, r), runs->arrivals[r]);
        else
            run_climb(runs, r, folding, &cells);
    }
    cells_write(&cells, folding);
}

static void cells_assign(const struct cells *cells, const struct feed *winners,
                         const struct folding *folding) {
    const struct job *job = folding->fold->job;
    bool streams =
        recipe_should_stream(job->recipe, least(job->recipe->places, folding->fold->sorted.count));
    feed_assign(winners, &folding->strip, cells->out,
                FETCH_FROM | FETCH_TO | (streams ? STREAM_TO : 0));
    for (int64_t i = 0; job->problem->type.arg && i < cells->count; i++) {
        int64_t ordinal = dim_set_offset(&job->problem->entry, winners->entries[i], COLUMN_ORDINAL);
        tally_winners(&folding->strip, cells->places[i], &ordinal, 0);
    }
    cells_count(cells, folding);
}

/* Moves only the last update to arrive in each group. Such groups are never cut into pieces. */
static void runs_assign(const struct runs *runs, const struct feed *feed, struct folding *folding) {
    struct feed winners;
    struct cells cells;
    cells.count = 0;
    for (int64_t r = 0, taken = 0; r < runs->count; r++) {
        if (runs->arrivals[r] > 0) {
            taken += runs->arrivals[r];
            folding->arrivals += runs->arrivals[r];
            folding->last_entry = feed->entries[taken - 1];
            folding->last_update = feed->updates[taken - 1];
        }
        if (!run_is_last(runs, r))
            continue;
        winners.entry_room[cells.count] = folding->last_entry;
        winners.update_room[cells.count] = folding->last_update;
        cells_add(&cells, folding, r, run_place(runs, r), folding->arrivals);
        folding->arrivals = 0;
    }
    winners.count = cells.count;
    winners.entries = winners.entry_room;
    winners.updates = winners.update_room;
    cells_assign(&cells, &winners, folding);
}

/* `range` is whole pieces. */
static void pieces_fold(struct folding *folding, struct range range) {
    const struct fold *fold = folding->fold;
    struct runs runs;
    struct feed feed;
    runs.limit = fold->layout.slots;
    runs.width = strip_takes_runs(&folding->strip) ? 0 : folding->strip.width;
    runs.count = 0;
    for (; range.begin < range.end; range.begin = runs.bounds[runs.count]) {
        runs_cut(&runs, &fold->sorted, range);
        feed_list(&feed, &folding->strip, &fold->sorted, &runs);
        if (folding->reducer)
            runs_reduce(&runs, &feed, folding);
        else
            runs_assign(&runs, &feed, folding);
    }
}

static void part_fold(void *context, int64_t item, int worker) {
    const struct fold *fold = context;
    struct range range = range_taper(fold->sorted.count, fold->parts, item / fold->layout.strips);
    range = (struct range){piece_next(fold, range.begin), piece_next(fold, range.end)};
    if (range_size(range) == 0)
        return;
    struct folding folding = folding_make(fold, item % fold->layout.strips, worker);
    pieces_fold(&folding, range);
}

static void group_join(struct folding *folding, struct range group) {
    const struct fold *fold = folding->fold;
    int64_t pieces = divide_up(range_size(group), fold->layout.piece), arrivals = 0;
    for (int64_t piece = 0; piece < pieces; piece++) {
        int64_t partial = piece_partial(fold, group, piece);
        tree_push(folding, folding->partials + partial * folding->row_bytes);
        arrivals += folding->partial_arrivals[partial];
    }
    tree_finish(folding, folding->slots);
    struct cells cells;
    cells.count = 0;
    cells_add(&cells, folding, 0, group_place(&fold->sorted, group.begin), arrivals);
    cells_write(&cells, folding);
}

/* A group that was cut holds the last position of the window in which it begins. */
static void part_join(void *context, int64_t item, int worker) {
    const struct fold *fold = context;
    int64_t piece = fold->layout.piece;
    struct range windows = range_part(fold->sorted.count / piece, fold->parts, item % fold->parts);
    struct folding folding = folding_make(fold, item / fold->parts, worker);
    for (int64_t window = windows.begin; window < windows.end; window++) {
        struct range group = group_around(&fold->sorted, (window + 1) * piece - 1);
        if (group.begin >= window * piece && range_size(group) > piece)
            group_join(&folding, group);
    }
}

void fold_groups(struct job *job, int64_t batch, const struct sorted *sorted, int workers,
                 char *workspace) {
    struct fold fold = {
        .job = job,
        .sorted = *sorted,
        .layout = fold_lay_out(job->recipe, workers),
        .batch = batch,
        .workspace = workspace,
    };
    workers = (int)least(workers, job->workers);
    fold.parts = job->recipe->always_splits ? items_for(workers)
                                            : divide_up(items_for(workers), fold.layout.strips);
    job_share_in_turn(job, workers, part_fold, &fold, fold.layout.strips * fold.parts);
    if (sorted->count > fold.layout.piece)
        job_share(job, workers, part_join, &fold, fold.layout.strips * fold.parts);
}
