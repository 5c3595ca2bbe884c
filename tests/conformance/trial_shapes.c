/* Draws the axes of a trial and gives each operand its shape. */
#include <math.h>
#include <sys/param.h>

#include "tests/conformance/trial.h"
#include "tests/support/points.h"

static int64_t or_default(int64_t value, int64_t otherwise) {
    return value ? value : otherwise;
}

static int highest_rank(const struct trial *trial) {
    const struct axes *axes = trial->axes;
    int others = axes[AXES_OUTER].rank + axes[AXES_INNER].rank;
    int nd_index =
        trial_is(trial, ND_FORMS) ? axes[AXES_OUTER].rank + axes[AXES_ENTRY].rank + 1 : 0;
    return MAX(others + MAX(axes[AXES_ADDRESSED].rank, axes[AXES_ENTRY].rank), nd_index);
}

static bool rank_is_fixed(const struct trial *trial, enum axis_role role) {
    if (role == AXES_ADDRESSED)
        return !trial_is(trial, ELEMENT_FORMS | ND_FORMS);
    if (role == AXES_ENTRY)
        return trial_is(trial, ELEMENT_FORMS) || trial_has(trial, WITH_OFFSETS);
    bool is_batch = trial_is(trial, role == AXES_OUTER ? ELEMENT_FORMS | ND_FORMS : ELEMENT_FORMS);
    return is_batch && trial->profile->no_batch;
}

/* Most new axes have extent 1, or the tensors would not fit in memory. */
static void raise_ranks(struct trial *trial) {
    int long_axes = 0;
    while (highest_rank(trial) < STREW_MAX_RANK) {
        enum axis_role role = (enum axis_role)rng_below(&trial->form, AXIS_ROLES);
        if (rank_is_fixed(trial, role))
            continue;
        struct axes *axes = &trial->axes[role];
        if (!rng_one_in(&trial->form, 5) || ++long_axes > 6)
            axes->units |= ONLY(axes->rank);
        axes->rank++;
    }
}

static void draw_ranks(struct trial *trial) {
    struct rng *form = &trial->form;
    struct axes *axes = trial->axes;
    axes[AXES_OUTER].rank = RNG_PICK(form, int, 0, 0, 0, 1, 1, 2);
    axes[AXES_INNER].rank = RNG_PICK(form, int, 0, 0, 1, 1, 1, 2);
    axes[AXES_ENTRY].rank = RNG_PICK(form, int, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3);
    axes[AXES_ADDRESSED].rank = trial_is(trial, ND_FORMS)
                                    ? RNG_PICK(form, int, 0, 1, 1, 1, 2, 2, 2, 2, 3, 3)
                                    : RNG_PICK(form, int, 1, 1, 1, 1, 2, 3);
    if (trial->profile->long_group) {
        axes[AXES_OUTER].rank = 0;
        axes[AXES_INNER].rank = MIN(axes[AXES_INNER].rank, 1);
        axes[AXES_ENTRY].rank = axes[AXES_ADDRESSED].rank = 1;
    }
    if (trial->profile->single_elements)
        axes[AXES_OUTER].rank = axes[AXES_INNER].rank = 0;
    if (trial->profile->odd_rows)
        axes[AXES_INNER].rank = 1;
    if (trial->options.unique && axes[AXES_ADDRESSED].rank == 0)
        axes[AXES_ENTRY].rank = 0;
    for (int role = 0; role < AXIS_ROLES; role++)
        if (rank_is_fixed(trial, role))
            axes[role].rank = role == AXES_ADDRESSED || role == AXES_ENTRY;
    if (trial->profile->highest_rank)
        raise_ranks(trial);
}

/* Spread over all magnitudes with a lean to the large, and often next to a power of two. */
static int64_t draw_size(struct rng *luck, int64_t limit) {
    limit = MAX(limit, 1);
    double bits = log2((double)limit) * sqrt(rng_fraction(luck));
    int64_t size = rng_one_in(luck, 4) ? (int64_t)exp2(round(bits)) + rng_between(luck, -1, 1)
                                       : (int64_t)exp2(bits);
    return MAX(MIN(size, limit), 1);
}

/* Spreads about `size` points over the axes. No extent is 1, which would change the kernel. */
static void spread(struct rng *luck, struct axes *axes, int64_t size) {
    int left = axes->rank - __builtin_popcount(axes->units);
    for (int axis = 0; axis < axes->rank; axis++) {
        axes->shape[axis] = 1;
        if (axes->units & ONLY(axis))
            continue;
        left--;
        int64_t extent = left > 0 ? draw_size(luck, (int64_t)ldexp((double)size, -left)) : size;
        axes->shape[axis] = MAX(extent, 2);
        size /= axes->shape[axis];
    }
}

/* Makes the last extent an odd multiple of `grain`, so that a family keeps one vector width. */
static void apply_grain(struct axes *axes, int64_t grain) {
    if (axes->rank == 0 || axes->units & ONLY(axes->rank - 1))
        return;
    int64_t *extent = &axes->shape[axes->rank - 1];
    int64_t multiple = grain == 16 ? MAX(*extent / grain, 1) : *extent / grain | 1;
    *extent = grain * multiple == 1 ? 3 : grain * multiple;
}

static int64_t draw_lines(struct trial *trial, int64_t grain) {
    int64_t limit = or_default(trial->profile->max_lines, 600);
    int64_t size = draw_size(&trial->luck, limit);
    if (trial->profile->odd_rows) {
        grain = MIN(grain, 2);
        size = MAX(size, 9 * grain);
    }
    spread(&trial->luck, &trial->axes[AXES_INNER], size);
    apply_grain(&trial->axes[AXES_INNER], MIN(grain, limit));
    int64_t inner = trial_count(trial, AXES_INNER);
    spread(&trial->luck, &trial->axes[AXES_OUTER], draw_size(&trial->luck, limit / inner));
    return inner * trial_count(trial, AXES_OUTER);
}

static void draw_extents(struct trial *trial) {
    const struct profile *profile = trial->profile;
    struct rng *luck = &trial->luck;
    struct axes *entry = &trial->axes[AXES_ENTRY];
    struct axes *addressed = &trial->axes[AXES_ADDRESSED];
    int64_t grain = RNG_PICK(&trial->form, int64_t, 1, 1, 2, 4, 16, 16);
    int64_t room = or_default(profile->max_elements, 30000) / draw_lines(trial, grain);
    int64_t nameable = (int64_t)MIN(number_highest(trial->index_dtype), INT64_MAX);
    int64_t max_places = MIN(or_default(profile->max_places, room), MIN(room, nameable));
    int64_t places = draw_size(luck, max_places);
    spread(luck, addressed, MAX(places, profile->min_places));

    int64_t max_entries = MIN(or_default(profile->max_entries, room), room);
    if (trial->options.unique)
        max_entries = MIN(max_entries, trial_count(trial, AXES_ADDRESSED));
    spread(luck, entry, draw_size(luck, max_entries));
    while (entry->rank > 0 && trial_count(trial, AXES_ENTRY) < profile->min_entries)
        entry->shape[0] = 2 * entry->shape[0] + 1;
    if (profile->long_group)
        entry->shape[0] =
            profile->long_group * 9 / 8 + 64 + draw_size(luck, profile->long_group / 8);
    if (trial_is(trial, ELEMENT_FORMS) && trial->axes[AXES_INNER].rank == 0 && grain == 16 &&
        !profile->long_group) {
        apply_grain(addressed, grain);
        apply_grain(entry, grain);
    }
    while (trial->options.unique && addressed->rank > 0 &&
           trial_count(trial, AXES_ADDRESSED) < trial_count(trial, AXES_ENTRY))
        addressed->shape[0]++;
}

static void shrink_an_axis(struct trial *trial) {
    struct axes *axes = &trial->axes[rng_below(&trial->luck, AXIS_ROLES)];
    if (axes->rank > 0)
        axes->shape[rng_below(&trial->luck, axes->rank)] = rng_one_in(&trial->luck, 3);
}

static void append_axes(struct array *array, const struct axes *axes) {
    for (int axis = 0; axis < axes->rank; axis++)
        array->shape[array->rank++] = axes->shape[axis];
}

static struct array shaped(const struct trial *trial, enum axis_role middle) {
    struct array array = {.dtype = trial->dtype};
    append_axes(&array, &trial->axes[AXES_OUTER]);
    append_axes(&array, &trial->axes[middle]);
    append_axes(&array, &trial->axes[AXES_INNER]);
    return array;
}

static struct array shaped_index(const struct trial *trial) {
    struct array index = {0};
    if (trial_is(trial, ELEMENT_FORMS | ND_FORMS))
        append_axes(&index, &trial->axes[AXES_OUTER]);
    append_axes(&index, &trial->axes[AXES_ENTRY]);
    if (trial_is(trial, ELEMENT_FORMS))
        append_axes(&index, &trial->axes[AXES_INNER]);
    if (trial_is(trial, ND_FORMS))
        index.shape[index.rank++] = trial->axes[AXES_ADDRESSED].rank;
    index.dtype = trial->index_dtype;
    return index;
}

/* In the element forms the index may cover only a corner of the table and of the updates. */
static void outgrow_index(struct trial *trial, struct array *table, struct array *gathered) {
    int outer = trial->axes[AXES_OUTER].rank;
    int inner = outer + trial->axes[AXES_ADDRESSED].rank;
    for (int axis = 0; axis < table->rank; axis++)
        if ((axis < outer || axis >= inner) && rng_one_in(&trial->form, 1 + table->rank / 2))
            table->shape[axis] += 2;
    for (int axis = 0; axis < gathered->rank && trial_is(trial, SCATTERS); axis++)
        if (rng_one_in(&trial->form, 1 + gathered->rank / 2))
            gathered->shape[axis] += 2;
}

static void name_axes(struct trial *trial, int table_rank) {
    int outer = trial->axes[AXES_OUTER].rank;
    int addressed = trial->axes[AXES_ADDRESSED].rank;
    if (trial_is(trial, ND_FORMS))
        trial->options.batch_dims = outer;
    else
        trial->options.axis = rng_one_in(&trial->luck, 3) ? outer - table_rank : outer;
    if (trial_is(trial, ELEMENT_FORMS) && (addressed > 1 || rng_one_in(&trial->luck, 2)))
        trial->options.axis_count = addressed;
}

/* With a source_index the updates are a table like out, of a length of their own. */
static void shape_source(struct trial *trial) {
    struct array *updates = &trial->arrays[TRIAL_UPDATES];
    int64_t lines = MAX(trial_count(trial, AXES_OUTER) * trial_count(trial, AXES_INNER), 1);
    int64_t room = or_default(trial->profile->max_elements, 30000) / lines;
    int64_t rows = draw_size(&trial->luck, (int64_t)MIN(room, number_highest(trial->source_dtype)));
    *updates = shaped(trial, AXES_ADDRESSED);
    updates->shape[trial->axes[AXES_OUTER].rank] =
        rng_one_in(&trial->luck, 24) ? rng_below(&trial->luck, 2) : MAX(rows, 2);
    trial->arrays[TRIAL_SOURCE] = trial->arrays[TRIAL_INDEX];
    trial->arrays[TRIAL_SOURCE].dtype = trial->source_dtype;
}

static void shape_weights(struct trial *trial) {
    struct array *weights = &trial->arrays[TRIAL_WEIGHTS];
    struct axes leading = trial->axes[AXES_INNER];
    leading.rank = (int)rng_between(&trial->form, 0, leading.rank);
    weights->dtype = trial->weights_dtype;
    append_axes(weights, &trial->axes[AXES_ENTRY]);
    append_axes(weights, &leading);
}

static void shape_count(struct trial *trial) {
    const struct array *out = &trial->arrays[TRIAL_OUT];
    struct array count = {0};
    if (trial_is(trial, ND_FORMS))
        append_axes(&count, &trial->axes[AXES_OUTER]);
    append_axes(&count, &trial->axes[AXES_ADDRESSED]);
    if (trial_is(trial, ELEMENT_FORMS))
        count = *out;
    count.dtype = STREW_I64;
    /* Empty slices have no count. */
    if (points_count(out->rank, out->shape) > 0 || points_count(count.rank, count.shape) == 0)
        trial->arrays[TRIAL_COUNT] = count;
}

static void shape_extras(struct trial *trial) {
    struct array *arrays = trial->arrays;
    if (trial_has(trial, WITH_SOURCE))
        shape_source(trial);
    if (trial_has(trial, WITH_WEIGHTS))
        shape_weights(trial);
    if (trial_has(trial, WITH_COUNT))
        shape_count(trial);
    if (trial_has(trial, WITH_ARG)) {
        arrays[TRIAL_ARG] = arrays[TRIAL_OUT];
        arrays[TRIAL_ARG].dtype = STREW_I64;
    }
    if (trial_has(trial, WITH_OFFSETS)) {
        arrays[TRIAL_INDEX].dtype = STREW_DTYPE_NONE;
        arrays[TRIAL_OFFSETS] = (struct array){.dtype = trial->index_dtype,
                                               .rank = 1,
                                               .shape = {trial_count(trial, AXES_ADDRESSED) + 1}};
    }
    arrays[trial_is(trial, GATHERS) ? TRIAL_DATA : TRIAL_UPDATES].dtype = trial->input_dtype;
}

void trial_draw_shapes(struct trial *trial) {
    draw_ranks(trial);
    draw_extents(trial);
    if (!trial->profile->long_group && rng_one_in(&trial->luck, 8))
        shrink_an_axis(trial);

    struct array table = shaped(trial, AXES_ADDRESSED);
    struct array gathered = shaped(trial, AXES_ENTRY);
    if (trial_is(trial, ELEMENT_FORMS) && rng_one_in(&trial->form, 3))
        outgrow_index(trial, &table, &gathered);
    name_axes(trial, table.rank);

    trial->arrays[TRIAL_INDEX] = shaped_index(trial);
    trial->arrays[TRIAL_OUT] = trial_is(trial, GATHERS) ? gathered : table;
    if (trial->has_data && !trial->in_place)
        trial->arrays[TRIAL_DATA] = table;
    if (trial_is(trial, SCATTERS))
        trial->arrays[TRIAL_UPDATES] = gathered;
    shape_extras(trial);
}
