/* The memory traffic of a language model's decode step, in one CUDA graph that never waits for the
 * host: a lookup in a Q8_0 table that stays in pinned host memory, a scaled write to paged KV
 * caches, and the dispatch to experts and back. The matrix products are left out, so a token's
 * embedding is its key and its value too, and an expert only multiplies by its number.
 *
 *     nvcc decode_step.c $(pkg-config --cflags --libs strew)
 *     ./a.out $(pkg-config --variable=steps_file strew) */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <cuda_runtime_api.h>
#include <strew.h>

enum { VOCABULARY = 500, BLOCKS = 4, WIDTH = 32 * BLOCKS, BATCH = 6, EXPERTS = 8, TOP = 2 };
enum { PAGE = 16, SLOTS = BATCH * PAGE, ROWS = BATCH * TOP, STEPS = 3, PADDING = -1 };

static const float KEY_SCALE = 0.25F, VALUE_SCALE = 0.5F;

struct q8_0_block {
    uint16_t scale; /* f16 */
    int8_t codes[32];
};

struct batch {
    int32_t tokens[BATCH], slots[BATCH], experts[BATCH][TOP];
    float gates[BATCH][TOP];
};

struct state {
    struct batch batch;
    float hidden[BATCH][WIDTH], rows[ROWS][WIDTH], out[BATCH][WIDTH];
    int8_t key_cache[SLOTS][WIDTH], value_cache[SLOTS][WIDTH];
    int32_t inverse[ROWS];
};

static void require(bool condition, const char *otherwise) {
    if (!condition) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

static void check_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static void check(strew_status status) {
    require(status == STREW_OK, strew_last_error());
}

static strew_formula *load(const char *file, const char *name) {
    strew_formula *formula;
    check(strew_formula_load(file, name, &formula));
    return formula;
}

static strew_formula *parse(const char *text) {
    strew_formula *formula;
    check(strew_formula_create(text, &formula));
    return formula;
}

/* Queued work does not need its formula. */
static void run_once(strew_stream *stream, strew_formula *formula, const strew_binding *bindings) {
    const strew_index_rules padded = {.padding = strew_int(PADDING)};
    check(strew_formula_run(stream, formula, bindings,
                            &STREW_FORMULA_OPTIONS(.index = padded, .unique = true)));
    strew_formula_destroy(formula);
}

static void look_up(strew_stream *stream, const char *file, struct q8_0_block *table,
                    struct state *device) {
    strew_tensor scale = STREW_TENSOR(&table->scale, STREW_F16, VOCABULARY, BLOCKS);
    strew_tensor codes = STREW_TENSOR(table->codes, STREW_I8, VOCABULARY, BLOCKS, 32);
    scale.strides = (const int64_t[]){INT64_C(17) * BLOCKS, 17};
    codes.strides = (const int64_t[]){INT64_C(34) * BLOCKS, 34, 1};
    strew_tensor ids = STREW_TENSOR(device->batch.tokens, STREW_I32, BATCH);
    strew_tensor out = STREW_TENSOR(device->hidden, STREW_F32, BATCH, BLOCKS, 32);
    run_once(stream, load(file, "q8_0_lookup"),
             STREW_BIND({"scale", .tensor = &scale}, {"codes", .tensor = &codes},
                        {"ids", .tensor = &ids}, {"out", .tensor = &out}));
}

static void write_caches(strew_stream *stream, const char *file, struct state *device) {
    strew_tensor hidden = STREW_TENSOR(device->hidden, STREW_F32, BATCH, WIDTH);
    strew_tensor slots = STREW_TENSOR(device->batch.slots, STREW_I32, BATCH);
    strew_tensor key_cache = STREW_TENSOR(device->key_cache, STREW_I8, SLOTS, WIDTH);
    strew_tensor value_cache = STREW_TENSOR(device->value_cache, STREW_I8, SLOTS, WIDTH);
    run_once(stream, load(file, "paged_kv_write_i8"),
             STREW_BIND({"keys", .tensor = &hidden}, {"key_cache", .tensor = &key_cache},
                        {"values", .tensor = &hidden}, {"value_cache", .tensor = &value_cache},
                        {"key_scale", .number = strew_float(KEY_SCALE)},
                        {"value_scale", .number = strew_float(VALUE_SCALE)},
                        {"slots", .tensor = &slots}));
}

static void mix_experts(strew_stream *stream, const char *file, strew_groups *groups,
                        struct state *device) {
    strew_tensor experts = STREW_TENSOR(device->batch.experts, STREW_I32, ROWS);
    strew_tensor flat_inverse = STREW_TENSOR(device->inverse, STREW_I32, ROWS);
    check(strew_groups_rebuild(stream, groups, &experts));
    run_once(stream, parse("inverse = -1; inverse[order] = arange(len(order))"),
             STREW_BIND({"inverse", .tensor = &flat_inverse},
                        {"order", .tensor = strew_groups_order(groups)}));

    strew_tensor hidden = STREW_TENSOR(device->hidden, STREW_F32, BATCH, WIDTH);
    strew_tensor inverse = STREW_TENSOR(device->inverse, STREW_I32, BATCH, TOP);
    strew_tensor gates = STREW_TENSOR(device->batch.gates, STREW_F32, BATCH, TOP);
    strew_tensor rows = STREW_TENSOR(device->rows, STREW_F32, ROWS, WIDTH);
    strew_tensor out = STREW_TENSOR(device->out, STREW_F32, BATCH, WIDTH);
    const strew_binding *all = STREW_BIND(
        {"tokens", .tensor = &hidden}, {"shared", .tensor = &hidden}, {"rows", .tensor = &rows},
        {"inverse", .tensor = &inverse}, {"gates", .tensor = &gates}, {"out", .tensor = &out},
        {"experts", .tensor = &experts}, {"order", .tensor = strew_groups_order(groups)});
    run_once(stream, load(file, "expert_dispatch"), all);
    run_once(stream, parse("rows *= experts[order][:, None]"), all);
    run_once(stream, load(file, "expert_combine_shared"), all);
}

static void draw_table(struct q8_0_block *table) {
    for (int block = 0; block < VOCABULARY * BLOCKS; block++) {
        table[block].scale = (uint16_t)((10 + rand() % 3) << 10); /* 1/32, 1/16 or 1/8 */
        for (int i = 0; i < 32; i++)
            table[block].codes[i] = (int8_t)(rand() % 255 - 127);
    }
}

/* Each sequence has a page, and gains a token with each step. The last sequence is padding. */
static void draw_batch(struct batch *batch, int step) {
    for (int token = 0; token < BATCH; token++) {
        bool is_real = token < BATCH - 1;
        batch->tokens[token] = is_real ? rand() % VOCABULARY : PADDING;
        batch->slots[token] = is_real ? (BATCH - 1 - token) * PAGE + step : PADDING;
        for (int choice = 0; choice < TOP; choice++) {
            batch->experts[token][choice] = is_real ? rand() % EXPERTS : PADDING;
            batch->gates[token][choice] = (float)(rand() % 8) / 8;
        }
    }
}

/* All the numbers are short binary fractions, so the results are exact. */
static bool is_right(const struct q8_0_block *table, const struct state *state, int token, int i) {
    const struct batch *batch = &state->batch;
    int slot = batch->slots[token];
    if (slot == PADDING)
        return state->out[token][i] == 0 && state->key_cache[SLOTS - 1][i] == 0;
    const struct q8_0_block *block = &table[batch->tokens[token] * BLOCKS + i / 32];
    float hidden = ldexpf(block->codes[i % 32], (block->scale >> 10) - 15), gain = 1;
    for (int choice = 0; choice < TOP; choice++)
        gain += batch->gates[token][choice] * (float)batch->experts[token][choice];
    return state->key_cache[slot][i] == lrintf(hidden / KEY_SCALE) &&
           state->value_cache[slot][i] == lrintf(hidden / VALUE_SCALE) &&
           state->out[token][i] == gain * hidden;
}

int main(int argc, char **argv) {
    require(argc == 2, "usage: decode_step STEPS_FILE");
    cudaStream_t cuda_stream;
    struct q8_0_block *table;
    struct state *host, *device;
    check_cuda(cudaStreamCreateWithFlags(&cuda_stream, cudaStreamNonBlocking));
    check_cuda(cudaMallocHost((void **)&table, sizeof *table * VOCABULARY * BLOCKS));
    check_cuda(cudaMallocHost((void **)&host, sizeof *host));
    check_cuda(cudaMalloc((void **)&device, sizeof *device));
    draw_table(table);
    *host = (struct state){0};
    check_cuda(cudaMemcpyAsync(device, host, sizeof *host, cudaMemcpyDefault, cuda_stream));

    strew_runtime *runtime;
    strew_stream *stream;
    strew_groups *groups;
    check(strew_runtime_create("cuda", NULL, &runtime));
    check(strew_stream_wrap(runtime, cuda_stream, &stream));
    check(strew_groups_create(stream, &STREW_TENSOR(device->batch.experts, STREW_I32, ROWS),
                              EXPERTS, &(strew_index_rules){.padding = strew_int(PADDING)},
                              &groups));
    check(strew_stream_sync(stream));

    cudaGraph_t graph;
    cudaGraphExec_t decode;
    check_cuda(cudaStreamBeginCapture(cuda_stream, cudaStreamCaptureModeGlobal));
    check_cuda(cudaMemcpyAsync(&device->batch, &host->batch, sizeof host->batch, cudaMemcpyDefault,
                               cuda_stream));
    look_up(stream, argv[1], table, device);
    write_caches(stream, argv[1], device);
    mix_experts(stream, argv[1], groups, device);
    check_cuda(cudaStreamEndCapture(cuda_stream, &graph));
    check_cuda(cudaGraphInstantiateWithFlags(&decode, graph, 0));

    for (int step = 0; step < STEPS; step++) {
        draw_batch(&host->batch, step);
        check_cuda(cudaGraphLaunch(decode, cuda_stream));
        check(strew_copy(stream, host, device, sizeof *host));
        check(strew_stream_sync(stream)); /* a bad index would be reported here */
        for (int cell = 0; cell < BATCH * WIDTH; cell++)
            require(is_right(table, host, cell / WIDTH, cell % WIDTH), "a result is wrong");
        printf("step %d: ok\n", step + 1);
    }

    check_cuda(cudaGraphExecDestroy(decode));
    check_cuda(cudaGraphDestroy(graph));
    strew_groups_destroy(groups);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    check_cuda(cudaFree(device));
    check_cuda(cudaFreeHost(host));
    check_cuda(cudaFreeHost(table));
    check_cuda(cudaStreamDestroy(cuda_stream));
    return 0;
}
