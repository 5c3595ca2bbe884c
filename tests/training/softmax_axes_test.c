/* Softmax and its gradients along the last axis, and with more axes than a formula has. */
#include <math.h>

#include "tests/support/require.h"
#include "tests/training/fixture.h"

enum { PLACES = 3 };

struct shape {
    int rank;
    int64_t extent[STREW_MAX_RANK];
};

#define SHAPE(...)                                                                                 \
    ((struct shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

enum way { BY_INDEX, BY_GROUPS, BY_OFFSETS };

struct axes {
    struct shape updates;
    int axis, index_rank;
    bool is_scrambled; /* column-major with every third axis reversed, so that no axes merge */
};

/* A tensor of any rank, over a flat array. */
struct operand {
    struct shape shape;
    int64_t strides[STREW_MAX_RANK], origin;
    struct array *memory;
    strew_tensor tensor;
};

static int64_t points_of(const struct shape *shape, int first, int end) {
    int64_t points = 1;
    for (int axis = first; axis < end; axis++)
        points *= shape->extent[axis];
    return points;
}

static struct operand operand_new(strew_dtype dtype, struct shape shape, bool is_scrambled) {
    struct operand made = {
        shape, .memory = array_new(dtype, DIMS(points_of(&shape, 0, shape.rank)), ROW_MAJOR)};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t stride =
            is_scrambled ? points_of(&shape, 0, axis) : points_of(&shape, axis + 1, shape.rank);
        bool is_reversed = is_scrambled && axis % 3 == 1;
        made.strides[axis] = is_reversed ? -stride : stride;
        made.origin += is_reversed ? stride * (shape.extent[axis] - 1) : 0;
    }
    return made;
}

/* By its row-major number. */
static double *element(const struct operand *operand, int64_t number) {
    int64_t offset = operand->origin;
    for (int axis = operand->shape.rank - 1; axis >= 0; axis--) {
        offset += number % operand->shape.extent[axis] * operand->strides[axis];
        number /= operand->shape.extent[axis];
    }
    return &operand->memory->values[offset];
}

static const strew_tensor *send(struct operand *operand) {
    const strew_tensor *flat = array_send(operand->memory, &rig);
    operand->tensor = (strew_tensor){
        .data = (char *)flat->data + operand->origin * (int64_t)strew_dtype_size(flat->dtype),
        .dtype = flat->dtype,
        .rank = operand->shape.rank,
        .shape = operand->shape.extent,
        .strides = operand->strides};
    return &operand->tensor;
}

struct trial {
    strew_op op;
    struct axes axes;
    enum way way;
    int64_t entries, slice;
    struct operand index, updates, out, grad_out, grad_updates;
};

/* Under offsets the index rises, and only the test reads it. Otherwise it has some padding. */
static struct trial trial_new(strew_op op, struct axes axes, enum way way) {
    const struct shape *all = &axes.updates;
    int end = axes.axis + axes.index_rank;
    struct shape index = {0}, table = {0};
    for (int axis = 0; axis < all->rank; axis++) {
        if (axis >= axes.axis && axis < end)
            index.extent[index.rank++] = all->extent[axis];
        if (axis <= axes.axis || axis >= end)
            table.extent[table.rank++] = axis == axes.axis ? PLACES : all->extent[axis];
    }
    struct shape out = op == STREW_LOGSUMEXP ? table : *all;
    struct trial trial = {op,
                          axes,
                          way,
                          points_of(all, axes.axis, end),
                          points_of(all, end, all->rank),
                          operand_new(STREW_I32, index, axes.is_scrambled),
                          operand_new(STREW_F64, *all, axes.is_scrambled),
                          operand_new(STREW_F64, out, axes.is_scrambled),
                          operand_new(STREW_F64, out, false),
                          operand_new(STREW_F64, *all, axes.is_scrambled)};
    for (int64_t i = 0; i < trial.entries; i++) {
        int64_t place = way == BY_OFFSETS ? i * PLACES / trial.entries
                        : i % 7 == 5      ? -1
                                          : (i + i / 4) % PLACES;
        *element(&trial.index, i) = (double)place;
    }
    for (int64_t i = 0; i < trial.updates.memory->size; i++)
        *element(&trial.updates, i) = 3 * sin((double)i);
    for (int64_t i = 0; i < trial.grad_out.memory->size; i++)
        *element(&trial.grad_out, i) = cos((double)i);
    array_set(trial.out.memory, NAN);
    array_set(trial.grad_updates.memory, NAN);
    return trial;
}

static void trial_run(struct trial *trial) {
    strew_index_rules rules = {.padding = strew_int(-1)};
    strew_options options = STREW_OPTIONS(.axis = trial->axes.axis);
    strew_call call = {trial->op, send(&trial->out), NULL, NULL, send(&trial->updates), &options};
    strew_groups *groups = NULL;
    if (trial->way == BY_OFFSETS) {
        struct array *offsets = array_new(STREW_I64, DIMS(PLACES + 1), ROW_MAJOR);
        for (int64_t i = 0; i < trial->entries; i++)
            offsets->values[(int)*element(&trial->index, i) + 1] = (double)i + 1;
        options.offsets = array_send(offsets, &rig);
    } else if (trial->way == BY_GROUPS) {
        REQUIRE_OK(strew_groups_create(rig.stream, send(&trial->index), PLACES, &rules, &groups));
        options.groups = groups;
    } else {
        call.index = send(&trial->index);
        options.index = rules;
        options.destinations = trial->op == STREW_LOGSUMEXP ? 0 : PLACES;
    }
    REQUIRE_OK(strew_run(rig.stream, &call));
    REQUIRE_OK(strew_backward(
        rig.stream, &call,
        &STREW_GRADIENTS(.out = send(&trial->grad_out), .updates = send(&trial->grad_updates))));
    array_fetch(trial->out.memory);
    array_fetch(trial->grad_updates.memory);
    strew_groups_destroy(groups);
}

/* The row-major number of an update's cell, or -1 if it is skipped. */
static int64_t cell_of(const struct trial *trial, int64_t update) {
    int64_t place = (int64_t)*element(&trial->index, update / trial->slice % trial->entries);
    int64_t line = update / trial->slice / trial->entries;
    return place < 0 ? -1 : (line * PLACES + place) * trial->slice + update % trial->slice;
}

static void expect_element(const struct trial *trial, const struct operand *got, int64_t number,
                           double want) {
    double value = *element(got, number);
    REQUIRE(fabs(value - want) < 1e-12, "%s, rank %d, axis %d, way %d: %s[%d] is %g, not %g",
            strew_op_name(trial->op), trial->axes.updates.rank, trial->axes.axis, trial->way,
            got == &trial->out ? "out" : "grad_updates", (int)number, value, want);
}

static void trial_check(const struct trial *trial) {
    int64_t size = trial->updates.memory->size;
    struct sums {
        double exponentials, gradients, products;
    } *sums = require_memory((size_t)(size / trial->entries * PLACES), sizeof *sums);
    for (int64_t i = 0; i < size; i++) {
        if (cell_of(trial, i) < 0)
            continue;
        struct sums *own = &sums[cell_of(trial, i)];
        double g = trial->op == STREW_LOGSUMEXP ? 0 : *element(&trial->grad_out, i);
        own->exponentials += exp(*element(&trial->updates, i));
        own->gradients += g;
        own->products += g * exp(*element(&trial->updates, i));
    }
    for (int64_t i = 0; i < size; i++) {
        int64_t cell = cell_of(trial, i), at = trial->op == STREW_LOGSUMEXP ? cell : i;
        double out = 0, slope = 0;
        if (cell >= 0) {
            struct sums own = sums[cell];
            double share = exp(*element(&trial->updates, i)) / own.exponentials,
                   g = *element(&trial->grad_out, at);
            out = trial->op == STREW_SOFTMAX
                      ? share
                      : log(trial->op == STREW_LOG_SOFTMAX ? share : own.exponentials);
            slope = trial->op == STREW_SOFTMAX       ? share * (g - own.products / own.exponentials)
                    : trial->op == STREW_LOG_SOFTMAX ? g - share * own.gradients
                                                     : g * share;
        }
        if (at >= 0)
            expect_element(trial, &trial->out, at, out);
        expect_element(trial, &trial->grad_updates, i, slope);
    }
    free(sums);
}

/* Every kernel costs the host driver a run of the C++ compiler, so it takes just the first trial.
 */
static void try_each(const struct axes *list, size_t count) {
    for (const struct axes *axes = list; axes < list + count; axes++)
        for (enum way way = BY_INDEX; way <= (axes->index_rank > 1 ? BY_GROUPS : BY_OFFSETS); way++)
            for (strew_op op = STREW_SOFTMAX; op <= STREW_LOGSUMEXP; op++) {
                struct trial trial = trial_new(op, *axes, way);
                trial_run(&trial);
                trial_check(&trial);
                arrays_free();
                if (DEVICE == RIG_HOST)
                    return;
            }
}

TRAINING_TEST(softmax, takes_more_axes_than_a_formula) {
    const struct axes list[] = {
        {SHAPE(2, 2, 3, 2, 2, 2, 2, 3, 2, 2), 2, 3, true},
        {SHAPE(9, 2, 2, 2, 2, 2, 2, 2, 2), 0, 1, true},
        {SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 9), 8, 1, true},
        {SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 3), 0, 9, true},
        {SHAPE(2, 2, 2, 2, 2, 2, 2, 9), 7, 1, true}, /* the most that a formula has */
    };
    try_each(list, sizeof list / sizeof *list);
}

TRAINING_TEST(softmax, runs_along_the_last_axis) {
    const struct axes list[] = {
        {SHAPE(5, 300), 1, 1, false}, /* groups of over 64 */
        {SHAPE(70, 9), 1, 1, false},
        {SHAPE(3, 4, 5, 6), 2, 2, false},
        {SHAPE(3, 4, 50), 2, 1, true},
    };
    try_each(list, sizeof list / sizeof *list);
}
