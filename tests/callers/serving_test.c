/* A language-model server's decoding step. It writes keys and values into a paged cache and
 * combines the experts' outputs, under one CUDA graph for each batch size, on its own stream, and
 * with scratch from its own allocator. Batches are padded with -1. */
#include <string.h>

#include "tests/callers/fixture.h"
#include "tests/support/cuda.h"
#include "tests/support/number.h"

enum { PAGES = 6, PAGE = 4, SLOTS = PAGES * PAGE, HEADS = 2, HEAD = 16 };
enum { MAX_TOKENS = 16, TOP_K = 2, EXPERT_ROWS = MAX_TOKENS * TOP_K, HIDDEN = 32 };
enum { PADDING = -1, ARENA_BYTES = 1 << 20 };

typedef uint16_t bf16;

struct inputs {
    bf16 qkv[MAX_TOKENS][3][HEADS][HEAD];
    bf16 expert_out[EXPERT_ROWS][HIDDEN];
    int64_t slots[MAX_TOKENS];
    int32_t tokens[MAX_TOKENS];      /* 0, 1, 2 and so on */
    int32_t rows[MAX_TOKENS][TOP_K]; /* of expert_out */
    float gates[MAX_TOKENS][TOP_K];
};

struct outputs {
    bf16 cache[2][PAGES][HEADS][PAGE][HEAD]; /* keys, then values */
    bf16 hidden[MAX_TOKENS][HIDDEN];
};

/* What a graph's calls acquire must stay theirs while it lives, so each graph has an arena. */
struct arena {
    char *memory;
    size_t used;
    int acquired;
};

struct server {
    CUstream native;
    strew_runtime *runtime;
    strew_stream *stream;
    strew_plan *write_cache;
    struct arena *arena; /* of the graph that is being captured */
    struct inputs *in;   /* these two are on the device */
    struct outputs *out;
};

static void *acquire(void *user, size_t bytes, void *cuda_stream) {
    struct server *server = user;
    struct arena *arena = server->arena;
    cr_expect_eq(cuda_stream, server->native);
    if (bytes > ARENA_BYTES - arena->used)
        return NULL;
    arena->acquired++;
    arena->used += bytes;
    return arena->memory + arena->used - bytes;
}

static void release(void *user, void *memory, size_t bytes, void *cuda_stream) {
    struct server *server = user;
    server->arena->used -= bytes;
    cr_expect_eq(memory, server->arena->memory + server->arena->used);
    cr_expect_eq(cuda_stream, server->native);
}

/* A slot addresses the page and the place in it, which the heads lie between: so the view puts
 * those two axes side by side, and the index stands still along all axes but the tokens'. */
static void plan_cache_write(struct server *server) {
    enum { ROW = HEADS * HEAD };
    strew_tensor cache = STREW_TENSOR(NULL, STREW_BF16, 2, PAGES, PAGE, HEADS, HEAD);
    strew_tensor slots = STREW_TENSOR(NULL, STREW_I64, 2, MAX_TOKENS, HEADS, HEAD);
    strew_tensor kv = STREW_TENSOR(NULL, STREW_BF16, 2, MAX_TOKENS, HEADS, HEAD);
    cache.strides = (int64_t[]){SLOTS * ROW, PAGE * ROW, HEAD, PAGE * HEAD, 1};
    slots.strides = (int64_t[]){0, 1, 0, 0};
    kv.strides = (int64_t[]){ROW, 3 * ROW, HEAD, 1};
    strew_options options = STREW_OPTIONS(.axis = 1, .axis_count = 2, .unique = true,
                                          .index.padding = strew_int(PADDING));
    strew_call call = {STREW_SCATTER_ELEMENTS, &cache, &cache, &slots, &kv, &options};
    REQUIRE_OK(strew_plan_create(server->runtime, &call, &server->write_cache));
}

static strew_status write_cache(const struct server *server, int64_t batch) {
    strew_buffers buffers = STREW_BUFFERS(.out = server->out->cache, .index = server->in->slots,
                                          .updates = server->in->qkv[0][1]);
    return strew_plan_run_shorter(server->write_cache, server->stream, &buffers, batch);
}

/* hidden[t] = the sum over k of gates[t][k] * expert_out[rows[t][k]] */
static strew_status combine_experts(const struct server *server, int64_t batch) {
    struct inputs *in = server->in;
    strew_tensor tokens = STREW_TENSOR(in->tokens, STREW_I32, batch, TOP_K);
    tokens.strides = (int64_t[]){1, 0};
    return strew_scatter(
        server->stream, &STREW_TENSOR(server->out->hidden, STREW_BF16, batch, HIDDEN), NULL,
        &tokens, &STREW_TENSOR(in->expert_out, STREW_BF16, EXPERT_ROWS, HIDDEN),
        &STREW_OPTIONS(.reduce = STREW_SUM, .sorted = true,
                       .source_index = &STREW_TENSOR(in->rows, STREW_I32, batch, TOP_K),
                       .source.padding = strew_int(PADDING),
                       .weights = &STREW_TENSOR(in->gates, STREW_F32, batch, TOP_K)));
}

static CUgraphExec capture_step(struct server *server, int64_t batch) {
    struct arena arena = {.memory = device_new(ARENA_BYTES)};
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    server->arena = &arena;
    REQUIRE_CU(cu.stream_begin_capture(server->native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE_OK(write_cache(server, batch));
    REQUIRE_OK(combine_experts(server, batch));
    REQUIRE_CU(cu.stream_end_capture(server->native, &graph));
    server->arena = NULL;
    cr_expect_gt(arena.acquired, 0);
    cr_expect_eq(arena.used, 0);
    REQUIRE_CU(cu.graph_instantiate(&executable, graph, 0));
    REQUIRE_CU(cu.graph_destroy(graph));
    return executable;
}

static void server_open(struct server *server, const struct outputs *start) {
    CUcontext primary = NULL;
    cuda_open(rig_driver_path(DEVICE));
    REQUIRE_CU(cu.primary_context_retain(&primary, 0));
    REQUIRE_CU(cu.context_push(primary));
    *server = (struct server){.in = device_new(sizeof *server->in),
                              .out = device_copy(start, sizeof *start)};
    REQUIRE_CU(cu.stream_create(&server->native, CU_STREAM_NON_BLOCKING));
    strew_config_set_allocator(rig.config, acquire, release, server);
    REQUIRE_OK(strew_runtime_create("cuda", rig.config, &server->runtime));
    REQUIRE_OK(strew_stream_wrap(server->runtime, server->native, &server->stream));
    plan_cache_write(server);
    /* Batches this small need no scratch unless they are sorted. */
    REQUIRE_OK(strew_runtime_set(server->runtime, "strategy", "grouped"));
}

static void server_close(struct server *server) {
    CUcontext primary = NULL;
    strew_plan_destroy(server->write_cache);
    strew_stream_destroy(server->stream);
    strew_runtime_destroy(server->runtime);
    REQUIRE_CU(cu.stream_destroy(server->native));
    REQUIRE_CU(cu.context_pop(&primary));
    REQUIRE_CU(cu.primary_context_release(0));
}

static strew_status server_step(struct server *server, CUgraphExec graph, const struct inputs *in,
                                struct outputs *out) {
    REQUIRE_OK(strew_copy(server->stream, server->in, in, sizeof *in));
    REQUIRE_CU(cu.graph_launch(graph, server->native));
    REQUIRE_OK(strew_copy(server->stream, out, server->out, sizeof *out));
    REQUIRE_CU(cu.stream_sync(server->native));
    return strew_stream_poll(server->stream);
}

static bf16 to_bf16(double value) {
    bf16 bits = 0;
    number_store(STREW_BF16, &bits, (struct number){.real = value});
    return bits;
}

static void randomize(struct rng *rng, void *values, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(bf16); i++)
        ((bf16 *)values)[i] = to_bf16((double)rng_between(rng, -99, 99));
}

/* Tokens from `live` on are padding. One live route in five is dropped, as by a full expert. */
static void draw_inputs(struct rng *rng, int live, struct inputs *in) {
    randomize(rng, in->qkv, sizeof in->qkv);
    randomize(rng, in->expert_out, sizeof in->expert_out);
    int64_t first_slot = rng_below(rng, SLOTS);
    for (int token = 0; token < MAX_TOKENS; token++) {
        in->tokens[token] = token;
        in->slots[token] = token < live ? (first_slot + 7 * token) % SLOTS : PADDING;
        for (int k = 0; k < TOP_K; k++) {
            bool is_routed = token < live && !rng_one_in(rng, 5);
            in->rows[token][k] = is_routed ? (int32_t)rng_below(rng, EXPERT_ROWS) : PADDING;
            in->gates[token][k] = (float)rng_between(rng, 1, 16) / 16;
        }
    }
}

static void model_token(const struct inputs *in, int token, struct outputs *out) {
    int64_t slot = in->slots[token];
    for (int part = 0; part < 2 && slot >= 0 && slot < SLOTS; part++)
        for (int head = 0; head < HEADS; head++)
            memcpy(out->cache[part][slot / PAGE][head][slot % PAGE], in->qkv[token][1 + part][head],
                   sizeof(bf16[HEAD]));
    for (int i = 0; i < HIDDEN; i++) {
        double sum = 0;
        for (int k = 0; k < TOP_K; k++)
            if (in->rows[token][k] != PADDING)
                sum += in->gates[token][k] *
                       number_load(STREW_BF16, &in->expert_out[in->rows[token][k]][i]).real;
        out->hidden[token][i] = to_bf16(sum);
    }
}

Test(serving, padded_batches_replay_under_graphs_with_the_hosts_allocator, .timeout = 300) {
    enum { GRAPHS = 2, STEPS = 8, BAD_STEP = 5 };
    static const int BATCHES[GRAPHS] = {4, MAX_TOKENS};
    static struct inputs in;
    static struct outputs found, expected;
    struct rng rng = {5};
    struct server server;
    fixture_open();
    randomize(&rng, &expected, sizeof expected);
    server_open(&server, &expected);
    CUgraphExec graphs[GRAPHS];
    for (int i = 0; i < GRAPHS; i++)
        graphs[i] = capture_step(&server, BATCHES[i]);

    for (int step = 0; step < STEPS; step++) {
        int batch = BATCHES[step % GRAPHS];
        draw_inputs(&rng, (int)rng_between(&rng, 1, batch), &in);
        if (step == BAD_STEP)
            in.slots[0] = SLOTS;
        strew_status status = server_step(&server, graphs[step % GRAPHS], &in, &found);
        cr_expect_eq(status, step == BAD_STEP ? STREW_ERROR_INDEX : STREW_OK, "step %d", step);
        for (int token = 0; token < batch; token++)
            model_token(&in, token, &expected);
        cr_expect_arr_eq(found.cache, expected.cache, sizeof found.cache, "step %d", step);
        cr_expect_arr_eq(found.hidden, expected.hidden, sizeof found.hidden, "step %d", step);
    }

    uint64_t own_allocations = 0;
    REQUIRE_OK(strew_runtime_counter(server.runtime, "scratch_allocations", &own_allocations));
    cr_expect_eq(own_allocations, 0);
    for (int i = 0; i < GRAPHS; i++)
        REQUIRE_CU(cu.graph_exec_destroy(graphs[i]));
    server_close(&server);
    fixture_close();
}
