#include "runtime/cuda/schedule/launch.h"

#include <string.h>

#include "runtime/base/bad_index.h"
#include "runtime/base/error.h"
#include "runtime/cuda/queue/queue.h"

static const struct driver *driver_of(const struct run *run) {
    return &cuda_device_of(run->queue->base.device)->driver;
}

strew_status run_launch(const struct run *run, int kernel, struct grid grid, void **arguments) {
    if (grid.blocks == 0)
        return STREW_OK;
    /* The driver refuses a grid that is too large, so it must not wrap to a legal one. */
    unsigned blocks = (unsigned)least(grid.blocks, UINT32_MAX);
    counters_add(run->queue->base.device->counters, COUNTER_LAUNCHES, 1);
    return DRIVER(driver_of(run), launch, run->functions[kernel], blocks, 1, 1, grid.threads, 1, 1,
                  (unsigned)grid.shared_bytes, run->queue->base.native, arguments, NULL);
}

strew_status run_launch_phases(const struct run *run, int kernel, struct grid grid,
                               void **arguments) {
    /* In a graph launches cost little, and a refusal would end the capture. */
    CUgraph graph = NULL;
    TRY(stream_find_capture(&run->queue->stream, &graph, NULL));
    bool fits = grid.is_resident && !stream_is_green(&run->queue->stream);
    if (fits && grid.blocks > 0 && run->schedule->may_cooperate && !graph) {
        CUresult result = driver_of(run)->launch_together(
            run->functions[kernel], (unsigned)grid.blocks, 1, 1, grid.threads, 1, 1,
            (unsigned)grid.shared_bytes, run->queue->base.native, arguments);
        if (result != CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE &&
            result != CUDA_ERROR_NOT_SUPPORTED) {
            counters_add(run->queue->base.device->counters, COUNTER_LAUNCHES, 1);
            return driver_check(driver_of(run), result, "launch_together");
        }
    }
    struct phases_argument *phases = arguments[0];
    for (int phase = phases->first, last = phases->last; phase <= last; phase++) {
        *phases = (struct phases_argument){phase, phase};
        TRY(run_launch(run, kernel, grid, arguments));
    }
    return STREW_OK;
}

strew_status run_zero(const struct run *run, void *memory, size_t bytes) {
    return DRIVER(driver_of(run), memset_async, address_of(memory), 0, bytes,
                  run->queue->base.native);
}

struct grid run_flat_grid(const struct run *run, uint64_t items) {
    unsigned threads = run->schedule->threads;
    return (struct grid){.blocks = divide_up(items, (uint64_t)threads * IN_FLIGHT),
                         .threads = threads};
}

uint64_t run_resident_blocks(const struct run *run, unsigned threads) {
    return (uint64_t)run->gpu->multiprocessors *
           most((unsigned)run->gpu->threads_per_multiprocessor / threads, 1);
}

uint64_t run_cooperative_blocks(const struct run *run, unsigned threads, unsigned bound) {
    enum { FEWEST_BLOCK_SLOTS = 16 }; /* that a multiprocessor of any card has */
    uint64_t each = most(least(bound, (uint64_t)run->gpu->threads_per_multiprocessor) / threads, 1);
    return divide_up((uint64_t)run->gpu->multiprocessors * least(each, FEWEST_BLOCK_SLOTS) * 2, 3);
}

static struct component_argument component_of(strew_dtype dtype, const struct index_rules *rules,
                                              int64_t extent) {
    struct component_argument component = {(uint64_t)extent, (uint64_t)extent, 0, 0};
    int64_t base = rules->base;
    if (rules->bounds == STREW_BOUNDS_WRAP && extent > 0)
        component.reciprocal = UINT64_MAX / (uint64_t)extent;
    if (base == 0 || extent == 0)
        return component;
    if (dtype == STREW_U64 ? base < 0 : base > INT64_MAX - extent)
        component.plain_extent = 0;
    component.wrap_shift = (uint64_t)((extent - base % extent) % extent);
    return component;
}

static struct index_argument rules_of(const struct run *run, enum bad_operand operand,
                                      const void *values, const struct index_rules *rules) {
    return (struct index_argument){
        .values = values,
        .padding = rules->has_padding ? rules->padding : (int64_t)((uint64_t)rules->base - 1),
        .base = rules->base,
        .has_padding = rules->has_padding,
        .from_end = rules->from_end,
        .outside = outside_of(rules->bounds),
        .op = (int)run->problem->op,
        .first_axis = run->problem->first_axis,
        .operand = run->problem->site ? run->problem->site : (int)operand,
        .call = run->queue->base.call,
        .claim = run->queue->faults->claim,
        .report = run->queue->faults->report,
    };
}

static void describe_index(struct run *run, const struct buffers *buffers) {
    const struct problem *problem = run->problem;
    struct index_values *index = &run->index;
    if (problem->type.offsets) {
        index->rules = rules_of(run, BAD_OFFSETS, buffers->offsets, &problem->rules);
        index->rules.component_stride = problem->offsets_stride;
        index->components[0] =
            component_of(problem->type.offsets, &(struct index_rules){0}, problem->entry.size);
        return;
    }
    index->rules = rules_of(run, BAD_INDEX, buffers->index, &problem->rules);
    index->rules.component_stride = problem->components.stride;
    index->rules.keys_per_place = keys_per_place(problem);
    for (int i = 0; i < problem->components.count; i++)
        index->components[i] =
            component_of(problem->type.index, &problem->rules, problem->components.extent[i]);
}

static void describe_operands(struct run *run, const struct buffers *buffers) {
    static const int leftovers[] = {[START_IN_PLACE] = LEFTOVER_KEEP,
                                    [START_DATA] = LEFTOVER_DATA,
                                    [START_FILL] = LEFTOVER_FILL};
    const struct problem *problem = run->problem;
    struct operand_values *operands = &run->operands;
#define X(id, name, ...) buffers->name,
    operands->all = (struct operands_argument){
        OPERANDS(X).source_stride = problem->source.stride,
        .arg_lane_stride = dim_set_inner(&problem->slice)->stride[OPERAND_ARG],
        .leftover = leftovers[problem->start],
        .exclude_self = problem->exclude_self,
    };
#undef X
    memcpy(operands->all.fill, problem->fill, sizeof operands->all.fill);
    if (!problem->type.source_index)
        return;
    if (problem->direction == DIRECTION_SCATTER)
        operands->all.source_stride /= run->units.lanes;
    operands->source_rules =
        rules_of(run, BAD_SOURCE, buffers->source_index, &problem->source.rules);
    operands->source =
        component_of(problem->type.source_index, &problem->source.rules, problem->source.extent);
}

strew_status run_begin(struct run *run, const struct buffers *buffers) {
    const struct schedule *schedule = run->schedule;
    run->units = schedule->units;
    describe_operands(run, buffers);
    describe_index(run, buffers);
    if (schedule->has_start) {
        struct walk cells;
        walk_cells(&cells, run->problem, schedule->start_units);
        struct grid grid = {.blocks = divide_up(cells.size, START_THREADS * IN_FLIGHT),
                            .threads = START_THREADS};
        TRY(LAUNCH(run, schedule->kernel_count - 1, grid, &run->operands, cells.axes, &cells.size));
    }
    if (schedule->has_start || run->problem->place.size == 0)
        run->operands.all.leftover = LEFTOVER_KEEP;
    return STREW_OK;
}
