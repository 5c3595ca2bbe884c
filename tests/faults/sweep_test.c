/* Makes each driver call, NVRTC call and allocation of a session fail in turn. The call that meets
 * the fault either copes or fails clearly, and then works when it is repeated on the same handles.
 * Results are right, and nothing leaks. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "tests/faults/heap.h"
#include "tests/support/cuda.h"
#include "tests/support/errand.h"
#include "tests/support/rig.h"

enum { PLACES = 20, BAD_POSITION = 9 };

enum fault_kind { FAULT_HEAP, FAULT_DRIVER };

struct session {
    struct rig rig; /* only its config is made in advance */
    enum fault_kind kind;
    int64_t number; /* of the call that fails */
    bool has_failed;
    struct errand small, large;
    strew_plan *plan;
    strew_groups *groups;
};

/* What has failed so far, or NULL. */
static const char *struck(const struct session *session) {
    if (session->kind == FAULT_HEAP)
        return heap_has_failed() ? "an allocation" : NULL;
    return session->rig.host->fault.struck;
}

static bool suits_fault(const char *fault, strew_status status) {
    if (strstr(fault, "alloc"))
        return status == STREW_ERROR_MEMORY;
    if (strstr(fault, "nvrtc"))
        return status == STREW_ERROR_COMPILER;
    return status == STREW_ERROR_DRIVER || status == STREW_ERROR_NO_DEVICE;
}

/* Returns whether the call must be repeated. */
static bool met_fault(struct session *session, const char *call, strew_status status,
                      strew_status wanted) {
    if (status == wanted)
        return false;
    const char *fault = struck(session);
    REQUIRE(fault && !session->has_failed && suits_fault(fault, status) &&
                !strstr(strew_last_error(), "stale"),
            "with fault %d in %s, %s gave %s%s: %s", (int)session->number,
            fault ? fault : "nothing yet", call, strew_status_name(status),
            session->has_failed ? " after an earlier failure" : "", strew_last_error());
    session->has_failed = true;
    return true;
}

/* Leaves a message that a failure must replace. */
static void make_message_stale(void) {
    strew_scalar scalar;
    REQUIRE(strew_scalar_parse("stale", &scalar) != STREW_OK, "it is no number");
}

#define ATTEMPT_FOR(wanted, call)                                                                  \
    do                                                                                             \
        make_message_stale();                                                                      \
    while (met_fault(session, #call, call, wanted))

#define ATTEMPT(call) ATTEMPT_FOR(STREW_OK, call)

static void open_handles(struct session *session) {
    struct rig *rig = &session->rig;
    ATTEMPT(strew_runtime_create(rig->host ? "cuda" : "cpu", rig->config, &rig->runtime));
    ATTEMPT(strew_stream_create(rig->runtime, &rig->stream));
}

static void call_directly(struct session *session, struct errand *errand) {
    strew_stream *stream = session->rig.stream;
    ATTEMPT(errand_load(errand, session->rig.runtime, stream));
    ATTEMPT(strew_run(stream, &errand->call));
    ATTEMPT(errand_verify(errand, stream));
}

static void one_call(struct session *session) {
    call_directly(session, &session->small);
}

static void calls_that_grow(struct session *session) {
    call_directly(session, &session->small);
    call_directly(session, &session->large);
}

static void a_plan_with_a_bad_index(struct session *session) {
    strew_stream *stream = session->rig.stream;
    struct errand *errand = &session->small;
    ATTEMPT(errand_load(errand, session->rig.runtime, stream));
    ATTEMPT(strew_plan_create(session->rig.runtime, &errand->call, &session->plan));
    char *text = NULL;
    ATTEMPT(strew_plan_explain(session->plan, STREW_EXPLAIN_SOURCE, &text));
    REQUIRE(strstr(text, strew_plan_strategy(session->plan)), "%s", text);
    free(text);

    ATTEMPT(strew_stream_poll(stream));
    ATTEMPT(errand_spoil(errand, stream, BAD_POSITION));
    strew_buffers buffers = errand_buffers(errand);
    ATTEMPT(strew_plan_run(session->plan, stream, &buffers));
    ATTEMPT_FOR(STREW_ERROR_INDEX, strew_stream_sync(stream));
    REQUIRE(errand_is_reported(errand, BAD_POSITION), "%s", strew_last_error());
    ATTEMPT(errand_verify(errand, stream));
}

static void groups(struct session *session) {
    strew_stream *stream = session->rig.stream;
    struct errand *errand = &session->small;
    const strew_tensor *index = errand->call.index;
    ATTEMPT(errand_load(errand, session->rig.runtime, stream));
    ATTEMPT(strew_groups_create(stream, index, PLACES, NULL, &session->groups));
    ATTEMPT(errand_load(errand, session->rig.runtime, stream));
    ATTEMPT(strew_groups_rebuild(stream, session->groups, index));
    errand->call.index = NULL;
    errand->options.groups = session->groups;
    ATTEMPT(strew_run(stream, &errand->call));
    ATTEMPT(errand_verify(errand, stream));
}

/* A sequence of steps with temporary arrays. Its sums of exponentials are checked on the host. */
static void a_logsumexp(struct session *session) {
    strew_stream *stream = session->rig.stream;
    struct errand *errand = &session->large;
    const int32_t *index = errand->host[ERRAND_INDEX];
    const float *updates = errand->host[ERRAND_UPDATES];
    float *out = errand->host[ERRAND_OUT];
    ATTEMPT(errand_load(errand, session->rig.runtime, stream));
    ATTEMPT(
        strew_logsumexp(stream, errand->call.out, errand->call.index, errand->call.updates, NULL));
    ATTEMPT(strew_copy(stream, out, errand->call.out->data, errand->bytes[ERRAND_OUT]));
    ATTEMPT(strew_stream_sync(stream));
    double sums[PLACES * ERRAND_WIDTH] = {0};
    for (int64_t i = 0; i < errand->entries * ERRAND_WIDTH; i++)
        sums[(int64_t)index[i / ERRAND_WIDTH] * ERRAND_WIDTH + i % ERRAND_WIDTH] +=
            expf(updates[i]);
    for (int i = 0; i < PLACES * ERRAND_WIDTH; i++)
        REQUIRE(fabs(out[i] - log(sums[i])) < 1e-5, "element %d of out is %g", i, out[i]);
}

/* A mean's gradient takes several steps. It reads neither out nor updates, so they hold the
 * gradients. */
static void a_backward_call(struct session *session) {
    strew_stream *stream = session->rig.stream;
    struct errand *errand = &session->large;
    const int32_t *index = errand->host[ERRAND_INDEX];
    float *grad_out = errand->host[ERRAND_OUT];
    float *grad_updates = errand->host[ERRAND_UPDATES];
    call_directly(session, errand);
    errand->options.reduce = STREW_MEAN;
    strew_tensor out = *errand->call.out;
    strew_tensor updates = *errand->call.updates;
    out.data = updates.data = NULL;
    strew_call forward = errand->call;
    forward.out = &out;
    forward.updates = &updates;
    ATTEMPT(
        strew_backward(stream, &forward,
                       &STREW_GRADIENTS(.out = errand->call.out, .updates = errand->call.updates)));
    ATTEMPT(strew_copy(stream, grad_out, errand->call.out->data, errand->bytes[ERRAND_OUT]));
    ATTEMPT(strew_copy(stream, grad_updates, errand->call.updates->data,
                       errand->bytes[ERRAND_UPDATES]));
    ATTEMPT(strew_stream_sync(stream));
    int counts[PLACES] = {0};
    for (int64_t i = 0; i < errand->entries; i++)
        counts[index[i]]++;
    for (int64_t i = 0; i < errand->entries * ERRAND_WIDTH; i++) {
        int64_t place = index[i / ERRAND_WIDTH];
        float wanted = grad_out[place * ERRAND_WIDTH + i % ERRAND_WIDTH] / (float)counts[place];
        REQUIRE(fabsf(grad_updates[i] - wanted) <= 1e-6F * fabsf(wanted),
                "element %d of the gradient is %g", (int)i, grad_updates[i]);
    }
}

/* The test's own driver calls neither fail nor count. */
#define SPARED(call)                                                                               \
    do {                                                                                           \
        struct host_fault fault = session->rig.host->fault;                                        \
        session->rig.host->fault.countdown = 0;                                                    \
        REQUIRE_CU(call);                                                                          \
        session->rig.host->fault = fault;                                                          \
    } while (0)

static void a_capture(struct session *session) {
    strew_stream *stream = session->rig.stream;
    CUstream native = strew_stream_native(stream);
    CUcontext context = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    ATTEMPT(errand_load(&session->small, session->rig.runtime, stream));
    SPARED(cu.primary_context_retain(&context, 0));
    SPARED(cu.context_push(context));
    SPARED(cu.stream_begin_capture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    ATTEMPT(strew_run(stream, &session->small.call));
    SPARED(cu.stream_end_capture(native, &graph));
    SPARED(cu.graph_instantiate(&executable, graph, 0));
    SPARED(cu.graph_launch(executable, native));
    ATTEMPT(errand_verify(&session->small, stream));
    SPARED(cu.graph_exec_destroy(executable));
    SPARED(cu.graph_destroy(graph));
    SPARED(cu.context_pop(&context));
    SPARED(cu.primary_context_release(0));
}

static bool enters_context(const char *function) {
    return strcmp(function, "context_get_current") == 0 || strcmp(function, "context_push") == 0 ||
           strcmp(function, "exchange_capture_mode") == 0;
}

static void close_handles(struct session *session) {
    struct rig *rig = &session->rig;
    bool was_struck = struck(session);
    strew_groups_destroy(session->groups);
    strew_plan_destroy(session->plan);
    errand_destroy(&session->small, rig->runtime);
    errand_destroy(&session->large, rig->runtime);
    strew_stream_destroy(rig->stream);
    strew_runtime_destroy(rig->runtime);
    /* A destroy function that cannot enter the context safely can release nothing in it. */
    bool is_excused = !was_struck && struck(session) && enters_context(struck(session));
    const char *leak = rig->host ? rig->host->find_leak() : NULL;
    REQUIRE(!leak || is_excused, "fault %d in %s leaked a %s", (int)session->number,
            struck(session), leak);
}

/* Returns whether the session got as far as the fault. */
static bool run_session(const struct rig *rig, enum fault_kind kind, int64_t number,
                        void (*work)(struct session *session)) {
    struct session session = {.rig = *rig, .kind = kind, .number = number};
    int blocks = heap_live_blocks();
    errand_create(&session.small, 40, PLACES);
    errand_create(&session.large, 1500, PLACES);
    heap_fail_at(kind == FAULT_HEAP ? number : 0);
    if (kind == FAULT_DRIVER)
        rig->host->fault.countdown = number;
    open_handles(&session);
    work(&session);
    close_handles(&session);

    const char *fault = struck(&session);
    heap_fail_at(0);
    if (rig->host)
        rig->host->fault = (struct host_fault){.function = rig->host->fault.function};
    REQUIRE(heap_live_blocks() == blocks, "fault %d in %s leaked host memory", (int)number, fault);
    return fault != NULL;
}

static void sweep(struct rig *rig, enum fault_kind kind, void (*work)(struct session *session)) {
    /* This fills the cache, so that all later sessions make the same calls. */
    run_session(rig, kind, 0, work);
    int64_t number = 1;
    while (run_session(rig, kind, number, work))
        number++;
    cr_log_info("%d faults", (int)number - 1);
    cr_expect_gt(number, 4, "hardly a fault was injected");
    rig_close(rig);
}

static void sweep_grouped(enum rig_kind device, enum fault_kind kind,
                          void (*work)(struct session *session)) {
    struct rig rig;
    rig_configure(&rig, device);
    REQUIRE_OK(strew_config_set(rig.config, "strategy", "grouped"));
    REQUIRE_OK(strew_config_set(rig.config, "cpu_strategy", "grouped"));
    REQUIRE_OK(strew_config_set(rig.config, "cpu_always_split", "on"));
    REQUIRE_OK(strew_config_set(rig.config, "cpu_threads", "3"));
    if (rig.host)
        cuda_open(rig_driver_path(device));
    sweep(&rig, kind, work);
}

#define SWEEP(suite, device, kind, work)                                                           \
    Test(suite, work) {                                                                            \
        sweep_grouped(device, kind, work);                                                         \
    }

#define SWEEP_ON_CUDA(work)                                                                        \
    SWEEP(cuda_allocations, RIG_HOST, FAULT_HEAP, work)                                            \
    SWEEP(driver_calls, RIG_HOST, FAULT_DRIVER, work)

#define SWEEP_EVERYWHERE(work) SWEEP_ON_CUDA(work) SWEEP(cpu_allocations, RIG_CPU, FAULT_HEAP, work)

SWEEP_EVERYWHERE(calls_that_grow)
SWEEP_EVERYWHERE(a_plan_with_a_bad_index)
SWEEP_EVERYWHERE(groups)
SWEEP_EVERYWHERE(a_logsumexp)
SWEEP_EVERYWHERE(a_backward_call)
SWEEP_ON_CUDA(a_capture)

/* Each session compiles, so this takes a strategy of one kernel. */
static void sweep_cold(enum fault_kind kind) {
    struct rig rig;
    rig_configure(&rig, RIG_HOST);
    REQUIRE_OK(strew_config_set(rig.config, "cache", "off"));
    REQUIRE_OK(strew_config_set(rig.config, "strategy", "small"));
    rig.host->fault.function = kind == FAULT_DRIVER ? "nvrtc" : NULL;
    sweep(&rig, kind, one_call);
}

Test(nvrtc_calls, one_cold_call) {
    sweep_cold(FAULT_DRIVER);
}

Test(cuda_allocations, one_cold_call) {
    sweep_cold(FAULT_HEAP);
}
