/* Sums five messages into three nodes, then gathers each message's total.
 *
 *     cc quickstart.c -lstrew && ./a.out */
#include <stdio.h>
#include <stdlib.h>

#include <strew.h>

static void check(strew_status status) {
    if (status != STREW_OK) {
        fprintf(stderr, "%s\n", strew_last_error());
        exit(1);
    }
}

int main(void) {
    int64_t nodes = 3;
    int64_t edges = 5;
    int64_t targets[5] = {2, 0, 2, 1, 2};
    float values[5] = {1, 2, 3, 4, 5};
    float sums[3];

    strew_runtime *runtime;
    strew_stream *stream;
    check(strew_runtime_create("auto", NULL, &runtime)); /* the GPU if there is one */
    check(strew_stream_create(runtime, &stream));

    strew_tensor index = {.dtype = STREW_I64, .rank = 1, .shape = &edges};
    strew_tensor messages = {.dtype = STREW_F32, .rank = 1, .shape = &edges};
    strew_tensor totals = {.dtype = STREW_F32, .rank = 1, .shape = &nodes};
    check(strew_alloc(runtime, sizeof targets, &index.data));
    check(strew_alloc(runtime, sizeof values, &messages.data));
    check(strew_alloc(runtime, sizeof sums, &totals.data));
    check(strew_copy(stream, index.data, targets, sizeof targets));
    check(strew_copy(stream, messages.data, values, sizeof values));

    /* totals[index[i]] += messages[i], and then messages[i] = totals[index[i]] */
    check(strew_scatter(stream, &totals, NULL, &index, &messages,
                        &STREW_OPTIONS(.reduce = STREW_SUM)));
    check(strew_gather(stream, &messages, &totals, &index, NULL));

    check(strew_copy(stream, sums, totals.data, sizeof sums));
    check(strew_copy(stream, values, messages.data, sizeof values));
    check(strew_stream_sync(stream)); /* a bad index would be reported here */

    printf("device:  %s\n", strew_runtime_device(runtime));
    printf("scatter: %g %g %g\n", sums[0], sums[1], sums[2]);
    printf("gather:  %g %g %g %g %g\n", values[0], values[1], values[2], values[3], values[4]);

    strew_free(runtime, totals.data);
    strew_free(runtime, messages.data);
    strew_free(runtime, index.data);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    return 0;
}
