#include "runtime/cuda/launch.h"

#include <string.h>

#include "runtime/bad_index.h"
#include "runtime/cuda/queue.h"
#include "runtime/error.h"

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

static struct tensors_argument tensors_from(const struct run *run, enum start start) {
    static const int leftovers[] = {
        [START_IN_PLACE] = LEFTOVER_KEEP,
        [START_DATA] = LEFTOVER_DATA,
        [START_FILL] = LEFTOVER_FILL,
    };
    struct tensors_argument tensors = {
        .out = run->buffers.out,
        .data = run->buffers.data,
        .updates = run->buffers.updates,
        .leftover = leftovers[start],
        .exclude_self = run->problem->exclude_self,
    };
    memcpy(tensors.fill, run->problem->fill, sizeof tensors.fill);
    return tensors;
}

struct tensors_argument run_tensors(const struct run *run) {
    bool is_started = run->schedule->has_start || run->problem->place.size == 0;
    return tensors_from(run, is_started ? START_IN_PLACE : run->problem->start);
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
    static const int outside[] = {
        [STREW_BOUNDS_ERROR] = OUTSIDE_REPORT,
        [STREW_BOUNDS_SKIP] = OUTSIDE_SKIP,
        [STREW_BOUNDS_CLAMP] = OUTSIDE_CLAMP,
        [STREW_BOUNDS_WRAP] = OUTSIDE_WRAP,
    };
    return (struct index_argument){
        .values = values,
        .padding = rules->has_padding ? rules->padding : (int64_t)((uint64_t)rules->base - 1),
        .base = rules->base,
        .has_padding = rules->has_padding,
        .from_end = rules->from_end,
        .outside = outside[rules->bounds],
        .op = (int)run->problem->op,
        .first_axis = run->problem->first_axis,
        .operand = (int)operand,
        .call = run->queue->base.call,
        .claim = run->queue->faults->claim,
        .report = run->queue->faults->report,
    };
}

void run_index(const struct run *run, struct index_values *index) {
    const struct problem *problem = run->problem;
    index->rules = rules_of(run, BAD_INDEX, run->buffers.index, &problem->rules);
    index->rules.component_stride = problem->components.stride;
    for (int i = 0; i < problem->components.count; i++)
        index->components[i] =
            component_of(problem->index_dtype, &problem->rules, problem->components.extent[i]);
}

void run_source_index(const struct run *run, struct index_values *index) {
    const struct fused *fused = &run->problem->fused;
    index->rules = rules_of(run, BAD_SOURCE, run->buffers.source, &fused->source_rules);
    index->components[0] =
        component_of(fused->source_dtype, &fused->source_rules, fused->source_extent);
}

void run_offsets(const struct run *run, struct index_values *index) {
    const struct problem *problem = run->problem;
    index->rules = rules_of(run, BAD_OFFSETS, run->buffers.offsets, &problem->rules);
    index->rules.component_stride = problem->fused.offsets_stride;
    index->components[0] =
        component_of(problem->fused.offsets_dtype, &(struct index_rules){0}, problem->entry.size);
}

strew_status run_start(const struct run *run) {
    const struct schedule *schedule = run->schedule;
    if (!schedule->has_start)
        return STREW_OK;
    struct tensors_argument tensors = tensors_from(run, run->problem->start);
    struct dim_set cell_dims;
    struct walk cells;
    problem_cells(run->problem, &cell_dims);
    walk_packs(&cells, &cell_dims, schedule->start_units);
    return LAUNCH(run, schedule->kernel_count - 1, run_flat_grid(run, cells.size), &tensors,
                  cells.axes, &cells.size);
}
