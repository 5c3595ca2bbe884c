/* Trains a classifier of bags of tokens: the mean of each bag's embeddings is its scores, one for
 * each class. Every step is strew's but for the loss itself, on the GPU if there is one.
 *
 *     cc train.c -lstrew && ./a.out [DEVICE] */
#include <stdio.h>
#include <stdlib.h>

#include <strew.h>

enum { TOKENS = 64, CLASSES = 4, BAGS = 256, BAG_SIZE = 8, ENTRIES = BAGS * BAG_SIZE };
enum { SCORES = BAGS * CLASSES, STEPS = 100 };

static const float LEARNING_RATE = 40;

static strew_runtime *runtime;
static strew_stream *stream;

static void check(strew_status status) {
    if (status != STREW_OK) {
        fprintf(stderr, "%s\n", strew_last_error());
        exit(1);
    }
}

static strew_tensor on_device(strew_dtype dtype, int32_t rank, const int64_t *shape,
                              const void *values) {
    strew_tensor tensor = {.dtype = dtype, .rank = rank, .shape = shape};
    size_t bytes = strew_dtype_size(dtype) * (size_t)(shape[0] * (rank == 2 ? shape[1] : 1));
    check(strew_alloc(runtime, bytes, &tensor.data));
    check(strew_copy(stream, tensor.data, values, bytes));
    return tensor;
}

static int class_of(int bag) {
    return bag % CLASSES;
}

/* Half of a bag's tokens are typical of its class, and the others are noise. */
static void make_bags(int32_t offsets[BAGS + 1], int32_t tokens[ENTRIES]) {
    uint32_t noise = 1;
    for (int bag = 0; bag <= BAGS; bag++)
        offsets[bag] = bag * BAG_SIZE;
    for (int i = 0; i < ENTRIES; i++) {
        noise = noise * 1664525 + 1013904223;
        int token = (int)(noise >> 16) % TOKENS;
        tokens[i] = i % 2 ? token : token - token % CLASSES + class_of(i / BAG_SIZE);
    }
}

int main(int argc, char **argv) {
    static int32_t offsets[BAGS + 1], tokens[ENTRIES];
    static float zeros[SCORES], descent[SCORES], logs[SCORES];
    make_bags(offsets, tokens);

    /* The loss is minus the mean log-probability of the right classes. Its gradient is scaled here,
     * so that adding the table's gradient to the table is a step of descent. */
    for (int bag = 0; bag < BAGS; bag++)
        descent[bag * CLASSES + class_of(bag)] = LEARNING_RATE / BAGS;

    check(strew_runtime_create(argc > 1 ? argv[1] : "auto", NULL, &runtime));
    check(strew_stream_create(runtime, &stream));
    const int64_t by_class[] = {BAGS, CLASSES};
    strew_tensor starts = on_device(STREW_I32, 1, (int64_t[]){BAGS + 1}, offsets);
    strew_tensor ids = on_device(STREW_I32, 1, (int64_t[]){ENTRIES}, tokens);
    strew_tensor one_group = on_device(STREW_I32, 1, (int64_t[]){2}, (int32_t[]){0, CLASSES});
    strew_tensor table = on_device(STREW_F32, 2, (int64_t[]){TOKENS, CLASSES}, zeros);
    strew_tensor scores = on_device(STREW_F32, 2, by_class, zeros);
    strew_tensor log_chances = on_device(STREW_F32, 2, by_class, zeros);
    strew_tensor grad_scores = on_device(STREW_F32, 2, by_class, zeros);
    strew_tensor grad_log_chances = on_device(STREW_F32, 2, by_class, descent);

    strew_call pool = {
        .op = STREW_SCATTER,
        .out = &scores,
        .updates = &table,
        .options = &STREW_OPTIONS(.reduce = STREW_MEAN, .offsets = &starts, .source_index = &ids)};
    strew_call normalise = {.op = STREW_LOG_SOFTMAX,
                            .out = &log_chances,
                            .updates = &scores,
                            .options = &STREW_OPTIONS(.axis = 1, .offsets = &one_group)};

    for (int step = 0; step <= STEPS; step++) {
        check(strew_run(stream, &pool));
        check(strew_run(stream, &normalise));
        check(strew_backward(stream, &normalise,
                             &STREW_GRADIENTS(.out = &grad_log_chances, .updates = &grad_scores)));
        /* A mean's gradient does not read the updates, so it may be added straight to them. */
        check(strew_backward(
            stream, &pool,
            &STREW_GRADIENTS(.out = &grad_scores, .updates = &table, .accumulate = true)));
        if (step % 20 == 0) {
            double loss = 0;
            check(strew_copy(stream, logs, log_chances.data, sizeof logs));
            check(strew_stream_sync(stream));
            for (int bag = 0; bag < BAGS; bag++)
                loss -= logs[bag * CLASSES + class_of(bag)] / BAGS;
            printf("step %3d: loss %.4f\n", step, loss);
        }
    }

    strew_tensor *all[] = {&starts, &ids,         &one_group,   &table,
                           &scores, &log_chances, &grad_scores, &grad_log_chances};
    for (size_t i = 0; i < sizeof all / sizeof(void *); i++)
        strew_free(runtime, all[i]->data);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    return 0;
}
