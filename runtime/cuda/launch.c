#include "runtime/cuda/launch.h"

#include <string.h>

#include "runtime/cuda/queue.h"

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

static struct component_argument component_of(const struct problem *problem, int64_t extent) {
    int64_t base = problem->rules.base;
    struct component_argument component = {(uint64_t)extent, (uint64_t)extent, 0};
    if (base == 0 || extent == 0)
        return component;
    bool is_u64 = problem->index_dtype == STREW_U64;
    if (is_u64 ? base < 0 : base > INT64_MAX - extent)
        component.plain_extent = 0;
    component.wrap_shift = (uint64_t)((extent - base % extent) % extent);
    return component;
}

void run_index(const struct run *run, struct index_values *index) {
    static const int outside[] = {
        [STREW_BOUNDS_ERROR] = OUTSIDE_REPORT,
        [STREW_BOUNDS_SKIP] = OUTSIDE_SKIP,
        [STREW_BOUNDS_CLAMP] = OUTSIDE_CLAMP,
        [STREW_BOUNDS_WRAP] = OUTSIDE_WRAP,
    };
    const struct problem *problem = run->problem;
    index->rules = (struct index_argument){
        .values = run->buffers.index,
        .component_stride = problem->components.stride,
        .padding = problem->rules.has_padding ? problem->rules.padding
                                              : (int64_t)((uint64_t)problem->rules.base - 1),
        .base = problem->rules.base,
        .has_padding = problem->rules.has_padding,
        .from_end = problem->rules.from_end,
        .outside = outside[problem->rules.bounds],
        .op = (int)problem->op,
        .first_axis = problem->first_axis,
        .call = run->queue->base.call,
        .claim = run->queue->faults->claim,
        .report = run->queue->faults->report,
    };
    for (int i = 0; i < problem->components.count; i++)
        index->components[i] = component_of(problem, problem->components.extent[i]);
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
