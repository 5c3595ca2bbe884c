#include "cli/timing.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cli/workload.h"

enum { BATCHES = 5, BATCH_MICROSECONDS = 20000, MAX_BATCH_SIZE = 1000 };

struct task {
    strew_stream *stream;
    strew_status (*queue)(strew_stream *stream, const void *context);
    const void *context;
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec * 1e-3;
}

static enum outcome time_batch(const struct task *task, int count, double *microseconds) {
    double start = now();
    for (int i = 0; i < count; i++)
        TRY_STREW(task->queue(task->stream, task->context));
    TRY_STREW(strew_stream_sync(task->stream));
    *microseconds = (now() - start) / count;
    return DONE;
}

static int compare_doubles(const void *a, const void *b) {
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

static enum outcome time_task(const struct task *task, double *microseconds) {
    double once = 0;
    TRY(time_batch(task, 1, &once));
    TRY(time_batch(task, 1, &once));
    int count = (int)fmin(ceil(BATCH_MICROSECONDS / once), MAX_BATCH_SIZE);
    double times[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        TRY(time_batch(task, count, &times[i]));
    qsort(times, BATCHES, sizeof *times, compare_doubles);
    *microseconds = times[BATCHES / 2];
    return DONE;
}

static strew_status queue_call(strew_stream *stream, const void *call) {
    return strew_run(stream, call);
}

enum outcome time_call(const struct device *device, const strew_call *call, double *microseconds) {
    return time_task(&(struct task){device->stream, queue_call, call}, microseconds);
}

enum outcome time_formula(const struct bound *bound, double *microseconds) {
    return time_task(&(struct task){bound->device->stream, bound_queue, bound}, microseconds);
}

static strew_status queue_copy_of_half(strew_stream *stream, const void *context) {
    const struct device_tensor *tensor = context;
    size_t half = tensor->bytes / 2;
    return strew_copy(stream, tensor->lowest + half, tensor->lowest, half);
}

enum outcome time_copy(const struct device *device, double *bytes_per_microsecond) {
    /* Far more than the caches hold, unless memory is short. */
    int64_t elements = (device_is_cpu(device) ? INT64_C(256) << 20 : INT64_C(4) << 30) / 4;
    strew_tensor layout = {.dtype = STREW_F32, .rank = 1, .shape = &elements};
    struct device_tensor tensor;
    while (device_tensor_create(device, &layout, &tensor) != DONE)
        if ((elements /= 2) < 1 << 20)
            return FAILED;

    double microseconds = 0;
    enum outcome outcome = fill_randomly(device, &tensor, STREW_ASSIGN, 0);
    if (outcome == DONE)
        outcome =
            time_task(&(struct task){device->stream, queue_copy_of_half, &tensor}, &microseconds);
    if (outcome == DONE)
        *bytes_per_microsecond = (double)tensor.bytes / microseconds;
    device_tensor_destroy(device, &tensor);
    return outcome;
}
