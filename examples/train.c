/* Trains a classifier of bags of tokens: the mean of each bag's embeddings is its scores, one for
 * each class. The loss is a formula, and strew derives its gradient. It runs on the GPU if there is
 * one.
 *
 *     cc train.c -lstrew && ./a.out [DEVICE] */
#include <stdio.h>
#include <stdlib.h>

#include <strew.h>

enum { TOKENS = 64, CLASSES = 4, BAGS = 256, BAG_SIZE = 8, ENTRIES = BAGS * BAG_SIZE };
enum { STEPS = 100 };

static const char LOSS[] = "scores = mean(table[tokens], offsets=offsets)\n"
                           "right = classes[:, None] == arange(len(table[0]))\n"
                           "chances = sum(log_softmax(scores, axis=1), axis=1, where=right)\n"
                           "loss = -mean(chances, axis=0)";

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
    size_t bytes =
        strew_dtype_size(dtype) * (size_t)(rank ? shape[0] * (rank == 2 ? shape[1] : 1) : 1);
    check(strew_alloc(runtime, bytes, &tensor.data));
    check(strew_copy(stream, tensor.data, values, bytes));
    return tensor;
}

/* Half of a bag's tokens are typical of its class, and the others are noise. */
static void make_bags(int32_t offsets[BAGS + 1], int32_t tokens[ENTRIES], int32_t classes[BAGS]) {
    uint32_t noise = 1;
    for (int bag = 0; bag <= BAGS; bag++)
        offsets[bag] = bag * BAG_SIZE;
    for (int bag = 0; bag < BAGS; bag++)
        classes[bag] = bag % CLASSES;
    for (int i = 0; i < ENTRIES; i++) {
        noise = noise * 1664525 + 1013904223;
        int token = (int)(noise >> 16) % TOKENS;
        tokens[i] = i % 2 ? token : token - token % CLASSES + classes[i / BAG_SIZE];
    }
}

int main(int argc, char **argv) {
    static int32_t starts[BAGS + 1], ids[ENTRIES], labels[BAGS];
    static float zeros[TOKENS * CLASSES];
    make_bags(starts, ids, labels);

    check(strew_runtime_create(argc > 1 ? argv[1] : "auto", NULL, &runtime));
    check(strew_stream_create(runtime, &stream));
    const int64_t table_shape[] = {TOKENS, CLASSES};
    strew_tensor offsets = on_device(STREW_I32, 1, (int64_t[]){BAGS + 1}, starts);
    strew_tensor tokens = on_device(STREW_I32, 1, (int64_t[]){ENTRIES}, ids);
    strew_tensor classes = on_device(STREW_I32, 1, (int64_t[]){BAGS}, labels);
    strew_tensor table = on_device(STREW_F32, 2, table_shape, zeros);
    strew_tensor grad_table = on_device(STREW_F32, 2, table_shape, zeros);
    strew_tensor loss = on_device(STREW_F32, 0, NULL, zeros);
    strew_tensor grad_loss = on_device(STREW_F32, 0, NULL, &(float){1});

    /* One list serves all three formulas, since each ignores the names that it does not have. */
    const strew_binding *bindings =
        STREW_BIND({"offsets", .tensor = &offsets}, {"tokens", .tensor = &tokens},
                   {"classes", .tensor = &classes}, {"table", .tensor = &table},
                   {"loss", .tensor = &loss}, {"grad_table", .tensor = &grad_table},
                   {"grad_loss", .tensor = &grad_loss}, {"rate", .number = strew_float(40)});
    strew_formula *forward = NULL, *gradient = NULL, *descend = NULL;
    check(strew_formula_create(LOSS, &forward));
    check(strew_formula_derive(forward, bindings, NULL, NULL, &gradient));
    check(strew_formula_create("table -= rate * grad_table", &descend));
    printf("%s\n", strew_formula_text(gradient));

    for (int step = 0; step <= STEPS; step++) {
        if (step % 20 == 0) {
            float value = 0;
            check(strew_formula_run(stream, forward, bindings, NULL));
            check(strew_copy(stream, &value, loss.data, sizeof value));
            check(strew_stream_sync(stream));
            printf("step %3d: loss %.4f\n", step, value);
        }
        check(strew_formula_run(stream, gradient, bindings, NULL));
        check(strew_formula_run(stream, descend, bindings, NULL));
    }
    check(strew_stream_sync(stream));

    strew_tensor *all[] = {&offsets, &tokens, &classes, &table, &grad_table, &loss, &grad_loss};
    for (size_t i = 0; i < sizeof all / sizeof(void *); i++)
        strew_free(runtime, all[i]->data);
    strew_formula_destroy(descend);
    strew_formula_destroy(gradient);
    strew_formula_destroy(forward);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    return 0;
}
