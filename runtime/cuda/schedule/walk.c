#include "runtime/cuda/schedule/walk.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/model/task.h"

static struct axis_argument *add_dim(struct walk *walk, const struct dim *dim, struct units units) {
    int lane_bits = __builtin_ctz((unsigned)units.lanes);
    struct axis_argument *axis = &walk->axes[walk->rank++];
    *axis = (struct axis_argument){.extent = (uint64_t)dim->extent};
#pragma GCC unroll 16
    for (int column = 0; column < COLUMN_COUNT; column++)
        axis->stride[column] = dim->stride[column] >> (operand_is_packed(column) ? lane_bits : 0);
    return axis;
}

static void add_dims(struct walk *walk, const struct dim *dims, int count, struct units units) {
    for (int i = 0; i < count; i++)
        add_dim(walk, &dims[i], units);
}

static void pad(struct walk *walk, int rank) {
    while (walk->rank < rank)
        walk->axes[walk->rank++] = (struct axis_argument){.extent = 1};
}

static void add_entries(struct walk *walk, const struct dim_set *entry, struct units units) {
    int rank = walk->rank;
    add_dims(walk, entry->dims, entry->rank, units);
    pad(walk, rank + 1);
}

/* Numbers the axes from `first` on in row-major order, `step` apart. */
static void number_axes(struct walk *walk, int first, enum operand column, int64_t step) {
    for (int i = walk->rank - 1; i >= first; i--) {
        walk->axes[i].stride[column] = step;
        step *= (int64_t)walk->axes[i].extent;
    }
}

static void add_packs(struct walk *walk, const struct dim_set *set, struct units units) {
    int first = walk->rank;
    if (set->rank == 0)
        return;
    struct dim innermost = set->dims[set->rank - 1];
    innermost.extent /= units.lanes;
    for (int operand = 0; operand < COLUMN_COUNT; operand++)
        innermost.stride[operand] *= units.lanes;
    add_dims(walk, set->dims, set->rank - 1, units);
    add_dim(walk, &innermost, units);
    number_axes(walk, first, COLUMN_PACK, 1);
}

/* Moves the axis at `last` outwards, past those whose stride in `column` is less than `stride`. */
static void sink(struct walk *walk, int last, enum operand column, int64_t stride) {
    struct axis_argument axis = walk->axes[last];
    for (; last > 0 && llabs(walk->axes[last - 1].stride[column]) < llabs(stride); last--)
        walk->axes[last] = walk->axes[last - 1];
    walk->axes[last] = axis;
}

/* n / extent == (high half of n * multiplier, plus n) >> shift, if n's top bit is clear
 * (Granlund and Montgomery). */
void prepare_division(struct axis_argument *axis, bool is_wide) {
    uint64_t divisor = axis->extent;
    if (divisor <= 1)
        return;
    axis->shift = 64U - (unsigned)__builtin_clzll(divisor - 1);
    uint64_t excess = (UINT64_C(1) << axis->shift) - divisor;
    axis->multiplier = 1 + (is_wide ? (uint64_t)(((unsigned __int128)excess << 64) / divisor)
                                    : (excess << 32) / divisor);
}

static void finish(struct walk *walk, struct units units) {
    pad(walk, 1);
    walk->size = 1;
    for (int i = 0; i < walk->rank; i++) {
        walk->size *= walk->axes[i].extent;
        if (i > 0)
            prepare_division(&walk->axes[i], units.is_wide);
    }
}

void walk_set(struct walk *walk, const struct dim_set *set, struct units units) {
    walk->rank = 0;
    add_dims(walk, set->dims, set->rank, units);
    finish(walk, units);
}

void walk_packs(struct walk *walk, const struct dim_set *set, struct units units) {
    walk->rank = 0;
    add_packs(walk, set, units);
    finish(walk, units);
}

void walk_cells(struct walk *walk, const struct problem *problem, struct units units) {
    struct dim_set cells;
    problem_cells(problem, &cells);
    walk_packs(walk, &cells, units);
}

void walk_gathered(struct walk *walk, const struct problem *problem, struct units units) {
    walk->rank = 0;
    add_dims(walk, problem->batch.dims, problem->batch.rank, units);
    add_entries(walk, &problem->entry, units);
    add_packs(walk, &problem->slice, units);
    pad(walk, 2); /* rows of one element share the kernels of longer ones */

    /* Broadcast updates have no order of their own, and keep the one above. */
    enum operand column = problem->direction == DIRECTION_GATHER ? OPERAND_OUT : OPERAND_UPDATES;
    bool is_ordered = true;
    for (int i = 0; i < walk->rank; i++)
        is_ordered &= walk->axes[i].stride[column] != 0 || walk->axes[i].extent <= 1;
    /* Rows that are packed in out stay innermost: scattered writes cost more than scattered reads.
     */
    int sorted = walk->rank - (problem->slice.rank > 0 &&
                               llabs(walk->axes[walk->rank - 1].stride[OPERAND_OUT]) == 1);
    for (int i = 1; i < sorted && is_ordered; i++)
        sink(walk, i, column, walk->axes[i].stride[column]);
    finish(walk, units);
}

void walk_cut_into_slabs(struct walk *walk, uint64_t slab_packs, struct units units) {
    struct axis_argument *row = &walk->axes[walk->rank - 1];
    struct axis_argument slabs = {.extent = row->extent / slab_packs};
    for (int column = 0; column < KERNEL_COLUMN_COUNT; column++)
        slabs.stride[column] = row->stride[column] * (int64_t)slab_packs;
    row->extent = slab_packs;
    memmove(walk->axes + 1, walk->axes, walk->rank++ * sizeof *walk->axes);
    walk->axes[0] = slabs;
    finish(walk, units);
}

void walk_keep_first_part(struct walk *walk, int parts, struct units units) {
    for (int i = 0; i < walk->rank; i++)
        if (walk->axes[i].stride[COLUMN_PACK])
            walk->axes[i].extent = divide_up(walk->axes[i].extent, (uint64_t)parts);
    finish(walk, units);
}

/* Batch dimensions from this one on lie closer together in the index than its entries do. Walking
 * them innermost keeps reads of the index, and writes of out, next to each other. */
static int first_inner_batch_dim(const struct problem *problem) {
    const struct dim_set *entry = &problem->entry;
    int64_t entry_stride =
        entry->rank ? llabs(entry->dims[entry->rank - 1].stride[OPERAND_INDEX]) : 0;
    int first = problem->batch.rank;
    while (first > 0 && llabs(problem->batch.dims[first - 1].stride[OPERAND_INDEX]) < entry_stride)
        first--;
    return first;
}

uint64_t keys_per_place(const struct problem *problem) {
    uint64_t keys = 1;
    for (int i = first_inner_batch_dim(problem); i < problem->batch.rank; i++)
        keys *= (uint64_t)problem->batch.dims[i].extent;
    return keys;
}

void walk_entries(struct walk *walk, const struct problem *problem, struct units units) {
    const struct dim_set *batch = &problem->batch;
    int outer = first_inner_batch_dim(problem);
    walk->rank = 0;
    add_dims(walk, batch->dims, outer, units);
    number_axes(walk, 0, COLUMN_KEY, problem->place.size * (int64_t)keys_per_place(problem));
    add_entries(walk, &problem->entry, units);
    int first_inner = walk->rank;
    add_dims(walk, batch->dims + outer, batch->rank - outer, units);
    number_axes(walk, first_inner, COLUMN_KEY, 1);
    finish(walk, units);
}

void walk_destinations(struct walk *walk, const struct problem *problem, struct units units) {
    const struct dim_set *batch = &problem->batch;
    int outer = first_inner_batch_dim(problem);
    struct dim_set cells;
    cells.rank = 0;
    dim_set_add_cells(&cells, batch->dims, outer);
    dim_set_add_cells(&cells, problem->place.dims, problem->place.rank);
    dim_set_add_cells(&cells, batch->dims + outer, batch->rank - outer);
    dim_set_merge(&cells);
    walk_set(walk, &cells, units);
}

void walk_slots(struct walk *walk, const struct problem *problem, struct units units,
                uint64_t slots, int64_t stride) {
    walk->rank = 0;
    add_packs(walk, &problem->slice, units);
    pad(walk, 1);
    walk->axes[walk->rank] = (struct axis_argument){.extent = slots, .stride = {[COLUMN_KEY] = 1}};
    sink(walk, walk->rank++, OPERAND_OUT, stride);
    finish(walk, units);
}
