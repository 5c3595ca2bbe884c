/* A reduction of one's own: each sensor keeps the reading that lies farthest from zero.
 *
 *     cc largest_magnitude.c -lstrew && ./a.out [DEVICE] */
#include <stdio.h>
#include <stdlib.h>

#include <strew.h>

/* Of x and -x the positive one wins, so that the order of the readings does not matter. */
static const char GPU_SOURCE[] = "__device__ T combine(T a, T b) {\n"
                                 "    T high = a > b ? a : b, low = a > b ? b : a;\n"
                                 "    return -low > high ? low : high;\n"
                                 "}\n";

static void combine_on_cpu(void *user, void *totals, const void *values, size_t count) {
    (void)user;
    float *a = totals;
    const float *b = values;
    for (size_t i = 0; i < count; i++) {
        float high = a[i] > b[i] ? a[i] : b[i], low = a[i] > b[i] ? b[i] : a[i];
        a[i] = -low > high ? low : high;
    }
}

static void check(strew_status status) {
    if (status != STREW_OK) {
        fprintf(stderr, "%s\n", strew_last_error());
        exit(1);
    }
}

int main(int argc, char **argv) {
    int64_t sensor_count = 3;
    int64_t reading_count = 7;
    int64_t sensors[7] = {0, 1, 0, 2, 1, 2, 0};
    float values[7] = {3, -1, -8, -6, 2, 6, 5};
    float found[3];

    strew_runtime *runtime;
    strew_stream *stream;
    check(strew_runtime_create(argc > 1 ? argv[1] : "auto", NULL, &runtime));
    check(strew_stream_create(runtime, &stream));

    strew_tensor index = {.dtype = STREW_I64, .rank = 1, .shape = &reading_count};
    strew_tensor readings = {.dtype = STREW_F32, .rank = 1, .shape = &reading_count};
    strew_tensor peaks = {.dtype = STREW_F32, .rank = 1, .shape = &sensor_count};
    check(strew_alloc(runtime, sizeof sensors, &index.data));
    check(strew_alloc(runtime, sizeof values, &readings.data));
    check(strew_alloc(runtime, sizeof found, &peaks.data));
    check(strew_copy(stream, index.data, sensors, sizeof sensors));
    check(strew_copy(stream, readings.data, values, sizeof values));

    strew_reducer largest =
        STREW_REDUCER(.source = GPU_SOURCE, .combine = combine_on_cpu, .identity = strew_float(0));
    check(strew_scatter(stream, &peaks, NULL, &index, &readings,
                        &STREW_OPTIONS(.reduce = STREW_CUSTOM, .reducer = &largest)));

    check(strew_copy(stream, found, peaks.data, sizeof found));
    check(strew_stream_sync(stream));
    printf("%s: %g %g %g\n", strew_runtime_device(runtime), found[0], found[1], found[2]);

    strew_free(runtime, peaks.data);
    strew_free(runtime, readings.data);
    strew_free(runtime, index.data);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    return 0;
}
