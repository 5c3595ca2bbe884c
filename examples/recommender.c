/* A recommender's embeddings: one call sums a bag from each table for each sample, and row-wise
 * Adagrad then updates only the rows that were read. Plain loops check every step.
 *
 *     cc recommender.c $(pkg-config --cflags --libs strew) -lm
 *     ./a.out $(pkg-config --variable=steps_file strew) [DEVICE] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <strew.h>

enum { TABLES = 3, ROWS = 1000, WIDTH = 16, SAMPLES = 64, BAG = 4, STEPS = 10, PADDING = -1 };

static const float RATE = 0.1F, EPSILON = 1e-6F;

struct model {
    float tables[TABLES][ROWS][WIDTH], squares[TABLES][ROWS];
    float sums[TABLES][SAMPLES][WIDTH];
    int32_t ids[TABLES][SAMPLES][BAG];
};

static void check(strew_status status) {
    if (status != STREW_OK) {
        fprintf(stderr, "%s\n", strew_last_error());
        exit(1);
    }
}

static void run(strew_stream *stream, const strew_formula *step, const strew_binding *bindings) {
    const strew_index_rules padded = {.padding = strew_int(PADDING)};
    check(strew_formula_run(stream, step, bindings, &STREW_FORMULA_OPTIONS(.index = padded)));
}

static void look_up(strew_stream *stream, const strew_formula *bags, struct model *device) {
    /* The tables of a list may differ in length, and lie anywhere. */
    strew_tensor tables[TABLES] = {STREW_TENSOR(device->tables[0], STREW_F32, ROWS, WIDTH),
                                   STREW_TENSOR(device->tables[1], STREW_F32, ROWS, WIDTH),
                                   STREW_TENSOR(device->tables[2], STREW_F32, ROWS, WIDTH)};
    strew_tensor ids = STREW_TENSOR(device->ids, STREW_I32, TABLES, SAMPLES, BAG);
    strew_tensor sums = STREW_TENSOR(device->sums, STREW_F32, TABLES, SAMPLES, WIDTH);
    run(stream, bags,
        STREW_BIND({"tables", .tensor = tables, .table_count = TABLES}, {"ids", .tensor = &ids},
                   {"out", .tensor = &sums}));
}

/* The loss is half of the sums' squares, so each sum is its own gradient. */
static void update(strew_stream *stream, const strew_formula *adagrad, struct model *device,
                   int t) {
    strew_tensor table = STREW_TENSOR(device->tables[t], STREW_F32, ROWS, WIDTH);
    strew_tensor squares = STREW_TENSOR(device->squares[t], STREW_F32, ROWS);
    strew_tensor ids = STREW_TENSOR(device->ids[t], STREW_I32, SAMPLES, BAG);
    strew_tensor grad = STREW_TENSOR(device->sums[t], STREW_F32, SAMPLES, WIDTH);
    run(stream, adagrad,
        STREW_BIND({"table", .tensor = &table}, {"squares", .tensor = &squares},
                   {"ids", .tensor = &ids}, {"grad", .tensor = &grad},
                   {"rate", .number = strew_float(RATE)},
                   {"epsilon", .number = strew_float(EPSILON)}));
}

/* The same step for one table, with a dense gradient. Returns its loss. */
static float step_in_plain_c(struct model *model, int t) {
    float grad[ROWS][WIDTH] = {{0}}, loss = 0;
    for (int sample = 0; sample < SAMPLES; sample++)
        for (int i = 0; i < WIDTH; i++) {
            const int32_t *bag = model->ids[t][sample];
            float sum = 0;
            for (int n = 0; n < BAG && bag[n] != PADDING; n++)
                sum += model->tables[t][bag[n]][i];
            for (int n = 0; n < BAG && bag[n] != PADDING; n++)
                grad[bag[n]][i] += sum;
            loss += sum * sum / 2;
        }
    for (int row = 0; row < ROWS; row++) {
        float *square = &model->squares[t][row];
        for (int i = 0; i < WIDTH; i++)
            *square += grad[row][i] * grad[row][i] / WIDTH;
        for (int i = 0; i < WIDTH; i++)
            model->tables[t][row][i] -= RATE * grad[row][i] / (sqrtf(*square) + EPSILON);
    }
    return loss;
}

/* Low ids are popular, and every other bag is one id short. */
static void draw(struct model *model, int t) {
    for (int cell = 0; cell < ROWS * WIDTH; cell++)
        model->tables[t][cell / WIDTH][cell % WIDTH] = (float)(rand() % 201 - 100) / 100;
    for (int sample = 0; sample < SAMPLES; sample++)
        for (int n = 0; n < BAG; n++)
            model->ids[t][sample][n] =
                n < BAG - sample % 2 ? rand() % (1 + rand() % ROWS) : PADDING;
}

static int count_wrong(const struct model *found, const struct model *expected, int t) {
    int wrong = 0;
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < WIDTH; i++)
            wrong += !(fabsf(found->tables[t][row][i] - expected->tables[t][row][i]) < 1e-4F);
    return wrong;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: recommender STEPS_FILE [DEVICE]\n", stderr);
        return 2;
    }
    strew_formula *bags, *adagrad;
    check(strew_formula_load(argv[1], "table_bags", &bags));
    check(strew_formula_load(argv[1], "rowwise_adagrad", &adagrad));

    static struct model expected, found;
    strew_runtime *runtime;
    strew_stream *stream;
    struct model *device;
    for (int t = 0; t < TABLES; t++)
        draw(&expected, t);
    check(strew_runtime_create(argc > 2 ? argv[2] : "auto", NULL, &runtime));
    check(strew_stream_create(runtime, &stream));
    check(strew_alloc(runtime, sizeof *device, (void **)&device));
    check(strew_copy(stream, device, &expected, sizeof *device));

    int wrong = 0;
    for (int step = 1; step <= STEPS && !wrong; step++) {
        look_up(stream, bags, device);
        for (int t = 0; t < TABLES; t++)
            update(stream, adagrad, device, t);
        check(strew_copy(stream, &found, device, sizeof found));
        check(strew_stream_sync(stream)); /* a bad id would be reported here */

        float loss = 0;
        for (int t = 0; t < TABLES; t++) {
            loss += step_in_plain_c(&expected, t);
            wrong += count_wrong(&found, &expected, t);
        }
        printf("step %d: loss %.1f, %d values wrong\n", step, loss, wrong);
    }

    strew_free(runtime, device);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    strew_formula_destroy(adagrad);
    strew_formula_destroy(bags);
    return wrong != 0;
}
