#include "runtime/cuda/schedule.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/reducer.h"
#include "runtime/dtype.h"

/* The strides of the first `count` dimensions, ORed: its lowest bit divides them all. */
static uint64_t stride_bits(const struct dim_set *set, int count) {
    uint64_t bits = 0;
    for (int i = 0; i < count; i++)
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            bits |= operand_is_packed(operand) ? (uint64_t)set->dims[i].stride[operand] : 0;
    return bits;
}

/* `other_strides` come from stride_bits of the problem's other sets. */
static int widest_lanes(const struct problem *problem, const struct dim_set *packed,
                        uint64_t other_strides, bool has_updates, size_t max_bytes) {
    size_t size =
        most(strew_dtype_size(problem->dtype), has_updates || problem->direction == DIRECTION_GATHER
                                                   ? strew_dtype_size(problem_input_dtype(problem))
                                                   : 1);
    if (packed->rank == 0)
        return 1;
    const struct dim *innermost = &packed->dims[packed->rank - 1];
    bool has_data = problem->direction == DIRECTION_GATHER || problem->start != START_FILL;
    if (innermost->stride[OPERAND_OUT] != 1 || (has_data && innermost->stride[OPERAND_DATA] != 1) ||
        (has_updates && innermost->stride[OPERAND_UPDATES] != 1))
        return 1;
    /* A pack has one weight, one count and one name for arg. */
    if (innermost->stride[OPERAND_WEIGHTS] || innermost->stride[OPERAND_ARRIVALS] ||
        innermost->stride[OPERAND_ORDINAL])
        return 1;
    uint64_t bits = other_strides | stride_bits(packed, packed->rank - 1) |
                    (uint64_t)innermost->extent |
                    most(least(max_bytes, problem->alignment) / size, 1);
    return 1 << __builtin_ctzll(bits);
}

bool needs_wide_offsets(const struct problem *problem, int lanes) {
    const struct dim_set *sets[] = {&problem->batch, &problem->entry, &problem->slice,
                                    &problem->place};
    const uint64_t limit = INT32_MAX;
    uint64_t last_component = (uint64_t)most(problem->components.count, 1) - 1;
    uint64_t span[OPERAND_COUNT] = {
        [OPERAND_INDEX] = last_component * (uint64_t)llabs(problem->components.stride),
        [OPERAND_UPDATES] =
            (uint64_t)problem->fused.source_extent * (uint64_t)llabs(problem->fused.source_stride),
    };
    for (size_t set = 0; set < sizeof sets / sizeof sets[0]; set++)
        for (const struct dim *dim = sets[set]->dims; dim < sets[set]->dims + sets[set]->rank;
             dim++)
            for (int operand = 0; operand < OPERAND_COUNT && dim->extent; operand++)
                span[operand] +=
                    (uint64_t)(dim->extent - 1) * (uint64_t)llabs(dim->stride[operand]);

    /* A hash table has two slots for each entry. */
    uint64_t rows = most(2 * (uint64_t)entry_count(problem), (uint64_t)destination_count(problem));
    uint64_t largest = most(rows * (uint64_t)problem->slice.size / (uint64_t)lanes,
                            (uint64_t)problem->fused.source_extent);
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        largest = most(largest, span[operand] / (uint64_t)(operand_is_packed(operand) ? lanes : 1));
    return largest >= limit;
}

static size_t word_bytes(const struct problem *problem, strew_dtype dtype, int lanes) {
    return least(strew_dtype_size(dtype) * (size_t)lanes, problem->alignment);
}

static int slice_lanes(const struct problem *problem, size_t max_bytes) {
    uint64_t others = stride_bits(&problem->batch, problem->batch.rank) |
                      stride_bits(&problem->entry, problem->entry.rank) |
                      stride_bits(&problem->place, problem->place.rank) |
                      (uint64_t)problem->fused.source_stride;
    bool scatters = problem->direction == DIRECTION_SCATTER;
    int lanes = widest_lanes(problem, &problem->slice, others, scatters, max_bytes);
    /* Reducing bytes in pairs gains too little to be worth kernels of its own. */
    bool reduces = scatters && problem->reduce != STREW_ASSIGN;
    return reduces && lanes == 2 && strew_dtype_size(problem->dtype) == 1 ? 1 : lanes;
}

void schedule_pick_units(struct schedule *schedule, const struct problem *problem,
                         size_t max_bytes) {
    int lanes = slice_lanes(problem, max_bytes);
    schedule->units =
        (struct units){lanes, schedule->forces_wide || needs_wide_offsets(problem, lanes)};
    schedule->alignment = most(word_bytes(problem, problem->dtype, lanes),
                               word_bytes(problem, problem_input_dtype(problem), lanes));
}

int widest_pack_lanes(const struct problem *problem) {
    return slice_lanes(problem, WIDEST_PACK);
}

void spec_define(struct kernel_spec *spec, const char *name, const char *value) {
    size_t length = strlen(spec->defines);
    snprintf(spec->defines + length, sizeof spec->defines - length, "%s%s=%s", length ? " " : "",
             name, value);
}

void spec_define_number(struct kernel_spec *spec, const char *name, int value) {
    char digits[12];
    snprintf(digits, sizeof digits, "%d", value);
    spec_define(spec, name, digits);
}

static const char *word_name(size_t bytes) {
    return bytes == 16 ? "u128" : strew_dtype_name(dtype_unsigned(bytes));
}

/* A pack that is only moved is one element of its size, whatever its type. */
static void define_pack(struct kernel_spec *spec, const struct problem *problem, int lanes,
                        bool is_typed) {
    size_t bytes = strew_dtype_size(problem->dtype) * (size_t)lanes;
    spec_define(spec, "ELEMENT", is_typed ? strew_dtype_name(problem->dtype) : word_name(bytes));
    spec_define_number(spec, "LANES", is_typed ? lanes : 1);
    spec_define(spec, "WORD", word_name(word_bytes(problem, problem->dtype, lanes)));
}

/* What kernel_templates/options.cuh would otherwise give its defaults. */
static void define_fused(struct kernel_spec *spec, const struct problem *problem, int lanes) {
    const struct fused *fused = &problem->fused;
    if (fused->input_dtype) {
        spec_define(spec, "INPUT", strew_dtype_name(fused->input_dtype));
        spec_define(spec, "INPUT_WORD", word_name(word_bytes(problem, fused->input_dtype, lanes)));
    }
    if (fused->input_dtype || fused->weights_dtype)
        spec_define(spec, "FLOAT", strew_dtype_name(problem_float_dtype(problem)));
    if (fused->source_dtype)
        spec_define(spec, "SOURCE", strew_dtype_name(fused->source_dtype));
    if (fused->weights_dtype)
        spec_define(spec, "WEIGHT", strew_dtype_name(fused->weights_dtype));
    if (fused->has_arg)
        spec_define_number(spec, "HAS_ARG", true);
    if (fused->has_arrivals)
        spec_define_number(spec, "HAS_COUNT", true);
}

static struct kernel_spec *add_kernel(struct schedule *schedule, const char *name,
                                      const struct problem *problem, unsigned takes,
                                      struct units units) {
    struct kernel_spec *spec = &schedule->specs[schedule->kernel_count++];
    bool reduces = (takes & TAKES_REDUCE) == TAKES_REDUCE;
    spec->name = name;
    bool is_fused = (takes & TAKES_FUSED) && problem_is_fused(problem);
    if (takes & TAKES_PACK)
        define_pack(spec, problem, units.lanes,
                    is_fused || (reduces && problem->reduce != STREW_ASSIGN));
    if (is_fused)
        define_fused(spec, problem, units.lanes);
    if (reduces) {
        spec_define(spec, "REDUCE", strew_reduce_name(problem->reduce));
        spec_define_reducer(spec, problem);
    }
    if ((takes & TAKES_INDEX) == TAKES_INDEX) {
        spec_define(spec, "INDEX", strew_dtype_name(problem->index_dtype));
        spec_define_number(spec, "COMPONENTS", problem->components.count);
    }
    if (takes & TAKES_OFFSETS)
        spec_define_number(spec, "OFFSET_BITS", units.is_wide ? 64 : 32);
    if (takes & TAKES_THREADS)
        spec_define_number(spec, "THREADS", (int)schedule->threads);
    return spec;
}

struct kernel_spec *schedule_add(struct schedule *schedule, const char *name,
                                 const struct problem *problem, unsigned takes) {
    return add_kernel(schedule, name, problem, takes, schedule->units);
}

void spec_define_ranks(struct kernel_spec *spec, const struct problem *problem, unsigned ranks) {
    struct walk walk;
    const struct units units = {.lanes = 1, .is_wide = true};
    if (ranks & RANK_GATHERED) {
        walk_gathered(&walk, problem, units);
        spec_define_number(spec, "RANK", walk.rank);
    }
    if (ranks & RANK_ENTRY) {
        walk_entries(&walk, problem, units);
        spec_define_number(spec, "ENTRY_RANK", walk.rank);
    }
    if (ranks & RANK_DESTINATION) {
        walk_destinations(&walk, problem, units);
        spec_define_number(spec, "DESTINATION_RANK", walk.rank);
    }
    if (ranks & RANK_SLICE)
        spec_define_number(spec, "SLICE_RANK", (int)most(problem->slice.rank, 1));
    if (ranks & RANK_PLACE)
        spec_define_number(spec, "PLACE_RANK", (int)most(problem->place.rank, 1));
}

void schedule_add_start(struct schedule *schedule, const struct problem *problem) {
    if (problem->start == START_IN_PLACE || problem->place.size == 0)
        return;
    struct dim_set cells;
    problem_cells(problem, &cells);
    int lanes = widest_lanes(problem, &cells, 0, false, WIDEST_PACK);
    if (lanes > 1 && (size_t)lanes * strew_dtype_size(problem->dtype) == WIDEST_PACK / 2)
        lanes /= 2; /* 8 bytes gain too little to be worth compiling one more kernel */
    schedule->has_start = true;
    schedule->start_units =
        (struct units){lanes, schedule->forces_wide || needs_wide_offsets(problem, lanes)};
    schedule->alignment = most(schedule->alignment, word_bytes(problem, problem->dtype, lanes));
    struct kernel_spec *spec =
        add_kernel(schedule, "start", problem, TAKES_PACK | TAKES_OFFSETS | TAKES_THREADS,
                   schedule->start_units);
    spec_define_number(spec, "RANK", (int)most(cells.rank, 1));
}

void *carve(struct carver *carver, uint64_t count, size_t bytes_each) {
    enum { CACHE_LINE = 128 };
    void *start = carver->base ? carver->base + carver->size : NULL;
    carver->size += divide_up(count * bytes_each, CACHE_LINE) * CACHE_LINE;
    return start;
}
