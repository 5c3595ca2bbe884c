#include "runtime/cuda/schedule/schedule.h"

#include <stdlib.h>

#include "runtime/base/dtype.h"
#include "runtime/cuda/schedule/reducer.h"

/* The strides of the first `count` dimensions, ORed: its lowest bit divides them all. */
static uint64_t stride_bits(const struct dim_set *set, int count) {
    uint64_t bits = 0;
    for (int i = 0; i < count; i++)
        for (int operand = 0; operand < COLUMN_COUNT; operand++)
            bits |= operand_is_packed(operand) ? (uint64_t)set->dims[i].stride[operand] : 0;
    return bits;
}

/* `other_strides` come from stride_bits of the problem's other sets. */
static int widest_lanes(const struct problem *problem, const struct dim_set *packed,
                        uint64_t other_strides, bool has_updates, size_t max_bytes) {
    size_t size = most(strew_dtype_size(problem->type.out),
                       has_updates || problem->direction == DIRECTION_GATHER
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
        innermost->stride[COLUMN_ORDINAL])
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
    uint64_t span[COLUMN_COUNT] = {
        [OPERAND_INDEX] = last_component * (uint64_t)llabs(problem->components.stride),
        [OPERAND_UPDATES] =
            (uint64_t)problem->source.extent * (uint64_t)llabs(problem->source.stride),
    };
    for (size_t set = 0; set < sizeof sets / sizeof sets[0]; set++)
        for (const struct dim *dim = sets[set]->dims; dim < sets[set]->dims + sets[set]->rank;
             dim++)
            for (int operand = 0; operand < COLUMN_COUNT && dim->extent; operand++)
                span[operand] +=
                    (uint64_t)(dim->extent - 1) * (uint64_t)llabs(dim->stride[operand]);

    /* A hash table has two slots for each entry. */
    uint64_t rows = most(2 * (uint64_t)entry_count(problem), (uint64_t)destination_count(problem));
    uint64_t largest = most(rows * (uint64_t)problem->slice.size / (uint64_t)lanes,
                            (uint64_t)problem->source.extent);
    for (int operand = 0; operand < COLUMN_COUNT; operand++)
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
                      (uint64_t)problem->source.stride;
    bool scatters = problem->direction == DIRECTION_SCATTER;
    int lanes = widest_lanes(problem, &problem->slice, others, scatters, max_bytes);
    /* Reducing bytes in pairs gains too little to be worth kernels of its own. */
    bool reduces = scatters && problem->reduce != STREW_ASSIGN;
    return reduces && lanes == 2 && strew_dtype_size(problem->type.out) == 1 ? 1 : lanes;
}

static size_t alignment_for(const struct problem *problem, int lanes) {
    return most(word_bytes(problem, problem->type.out, lanes),
                word_bytes(problem, problem_input_dtype(problem), lanes));
}

size_t widest_alignment(const struct problem *problem) {
    return alignment_for(problem, slice_lanes(problem, WIDEST_PACK));
}

int pack_lanes(const struct problem *problem, size_t max_bytes) {
    enum { MOST_WITH_ARG = 4 }; /* since each lane keeps a winner of its own */
    return (int)least(slice_lanes(problem, max_bytes),
                      problem->type.arg ? MOST_WITH_ARG : WIDEST_PACK);
}

void schedule_pick_units(struct schedule *schedule, const struct problem *problem,
                         size_t max_bytes) {
    int lanes = pack_lanes(problem, max_bytes);
    schedule->units =
        (struct units){lanes, schedule->forces_wide || needs_wide_offsets(problem, lanes)};
    schedule->alignment = alignment_for(problem, lanes);
}

void spec_define_type(struct kernel_spec *spec, const struct problem *problem,
                      enum operand operand) {
#define X(id, ...) #id "_TYPE",
    static const char *const names[] = {OPERANDS(X)};
#undef X
    spec_define(spec, names[operand],
                problem->types[operand] ? strew_dtype_name(problem->types[operand]) : "void");
}

void spec_define_rank(struct kernel_spec *spec, const char *name, const struct dim_set *set) {
    spec_define_number(spec, name, (unsigned)most(set->rank, 1));
}

static const char *bits_name(size_t bytes) {
    return bytes == 16 ? "u128" : strew_dtype_name(dtype_unsigned(bytes));
}

/* An element is never moved in bytes because another operand is aligned to less. That would be
 * slow, and ptxas 13.0 miscompiles it: it stores a rounded half's value in place of its low byte.
 */
static const char *word_name(const struct problem *problem, strew_dtype dtype, int lanes) {
    return bits_name(most(word_bytes(problem, dtype, lanes), dtype_alignment(dtype)));
}

/* A pack that is only moved is one element of its size, whatever its type. */
static void define_pack(struct kernel_spec *spec, const struct problem *problem, int lanes,
                        bool is_typed) {
    size_t bytes = strew_dtype_size(problem->type.out) * (size_t)lanes;
    spec_define(spec, "ELEMENT", is_typed ? strew_dtype_name(problem->type.out) : bits_name(bytes));
    spec_define_number(spec, "LANES", is_typed ? lanes : 1);
    spec_define(spec, "WORD", word_name(problem, problem->type.out, lanes));
}

static void define_optional(struct kernel_spec *spec, const struct problem *problem,
                            unsigned traits) {
    for (int operand = FIRST_OPTIONAL; operand < OPERAND_COUNT; operand++)
        if (problem->types[operand] && operand_traits(operand) & traits)
            spec_define_type(spec, problem, operand);
}

static void define_values(struct kernel_spec *spec, const struct problem *problem, int lanes) {
    strew_dtype input = problem_input_dtype(problem);
    bool reduces = problem->reduce != STREW_ASSIGN;
    define_pack(spec, problem, lanes,
                reduces || problem_loads_floats(problem) || problem->type.arg);
    if (problem_converts(problem)) {
        spec_define(spec, "INPUT", strew_dtype_name(input));
        spec_define(spec, "INPUT_WORD", word_name(problem, input, lanes));
    }
    if (problem_loads_floats(problem))
        spec_define(spec, "FLOAT", strew_dtype_name(problem_float_dtype(problem)));
    define_optional(spec, problem, LOADED | WRITTEN);
    if (reduces)
        spec_define(spec, "REDUCE", strew_reduce_name(problem->reduce));
    spec_define_reducer(spec, problem);
}

static void define_ranks(struct kernel_spec *spec, const struct problem *problem, unsigned takes) {
    static const struct {
        unsigned bit;
        const char *name;
        void (*make)(struct walk *, const struct problem *, struct units);
    } walks[] = {{GATHERED_RANK, "RANK", walk_gathered},
                 {ENTRY_RANK, "ENTRY_RANK", walk_entries},
                 {DESTINATION_RANK, "DESTINATION_RANK", walk_destinations}};
    struct walk walk;
    for (size_t i = 0; i < sizeof walks / sizeof *walks; i++) {
        if (!(takes & walks[i].bit))
            continue;
        walks[i].make(&walk, problem, (struct units){.lanes = 1, .is_wide = true});
        spec_define_number(spec, walks[i].name, walk.rank);
    }
    if (takes & SLICE_RANK)
        spec_define_rank(spec, "SLICE_RANK", &problem->slice);
    if (takes & PLACE_RANK)
        spec_define_rank(spec, "PLACE_RANK", &problem->place);
}

static struct kernel_spec *add_kernel(struct schedule *schedule, const char *name, bool is_wide,
                                      unsigned takes) {
    struct kernel_spec *spec = &schedule->specs[schedule->kernel_count++];
    spec->name = name;
    spec_define_number(spec, "OFFSET_BITS", is_wide ? 64 : 32);
    if (takes & TAKES_THREADS)
        spec_define_number(spec, "THREADS", schedule->threads);
    return spec;
}

struct kernel_spec *schedule_add(struct schedule *schedule, const char *name,
                                 const struct problem *problem, unsigned takes) {
    struct kernel_spec *spec = add_kernel(schedule, name, schedule->units.is_wide, takes);
    if (takes & TAKES_VALUES)
        define_values(spec, problem, schedule->units.lanes);
    if (takes & TAKES_INDEX) {
        spec_define(
            spec, "INDEX",
            strew_dtype_name(problem->type.offsets ? problem->type.offsets : problem->type.index));
        spec_define_number(spec, "COMPONENTS",
                           problem->type.offsets ? 1 : problem->components.count);
    }
    define_ranks(spec, problem, takes);
    return spec;
}

void schedule_add_start(struct schedule *schedule, const struct problem *problem) {
    if ((problem->start == START_IN_PLACE && !problem_has_tallies(problem)) ||
        problem->place.size == 0)
        return;
    struct dim_set cells;
    problem_cells(problem, &cells);
    int lanes = widest_lanes(problem, &cells, 0, false, problem->type.arg ? 1 : WIDEST_PACK);
    if (lanes > 1 && (size_t)lanes * strew_dtype_size(problem->type.out) == WIDEST_PACK / 2)
        lanes /= 2; /* 8 bytes gain too little to be worth compiling one more kernel */
    schedule->has_start = true;
    schedule->start_units =
        (struct units){lanes, schedule->forces_wide || needs_wide_offsets(problem, lanes)};
    schedule->alignment = most(schedule->alignment, word_bytes(problem, problem->type.out, lanes));
    struct kernel_spec *spec = add_kernel(schedule, "flat/start", schedule->start_units.is_wide, 0);
    define_pack(spec, problem, lanes, false);
    define_optional(spec, problem, WRITTEN);
    spec_define_rank(spec, "RANK", &cells);
}

void *carve(struct carver *carver, uint64_t count, size_t bytes_each) {
    enum { CACHE_LINE = 128 };
    void *start = carver->base ? carver->base + carver->size : NULL;
    carver->size += divide_up(count * bytes_each, CACHE_LINE) * CACHE_LINE;
    return start;
}
