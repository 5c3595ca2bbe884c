/* A direct call finds its plan in the stream's table, and runs it. */
#include <xxhash.h>

#include "api/run/labelled.h"

static void key_add_reducer(struct plan_key *key, const strew_reducer *reducer) {
    XXH128_hash_t source = {0};
    if (reducer->source)
        source = XXH3_128bits(reducer->source, strlen(reducer->source));
    key_add(key, source.high64);
    key_add(key, source.low64);
    key_add(key, (uintptr_t)reducer->combine);
    key_add(key, (uintptr_t)reducer->user);
    key_add_scalar(key, &reducer->identity);
}

static void key_add_options(struct plan_key *key, const struct whole_call *call) {
    const strew_options *options = &call->options;
    key_add_pair(key, (uint32_t)options->axis, (uint32_t)options->axis_count);
    key_add_pair(key, (uint32_t)options->batch_dims, options->reduce);
    key_add(key, options->exclude_self | options->unique << 1 | options->sorted << 2 |
                     options->deterministic << 3 | !options->groups << 4 | !options->reducer << 5 |
                     !options->gradients << 6 | call->gradients.accumulate << 7);
    key_add(key, (uint64_t)options->destinations);
    key_add_scalar(key, &options->fill);
    key_add_rules(key, &options->index);
    key_add_rules(key, &options->source);
    if (options->groups)
        key_add_groups(key, &options->groups->shape);
    if (options->reducer)
        key_add_reducer(key, options->reducer);
}

static bool key_build(struct plan_key *key, const strew_runtime *runtime,
                      const struct whole_call *call, size_t room) {
    key->length = 0;
    key_add(key, runtime->generation);
    key_add(key, room);
    key_add_options(key, call);
    uint32_t present = 0;
#pragma GCC unroll 16
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        present |= (uint32_t)(call_tensor(call, tensor) != NULL) << tensor;
        if (call_tensor(call, tensor) && !key_add_tensor(key, call_tensor(call, tensor)))
            return false;
    }
    key_add_pair(key, call->call.op, present << 1 | call_shares_address(&call->call));
    return true;
}

static void destroy_plan(void *plan) {
    strew_plan_destroy(plan);
}

/* The plan stays valid until the stream is next used. */
static strew_status find_plan(strew_stream *stream, const struct whole_call *call, size_t room,
                              const strew_plan **plan) {
    struct plan_key key;
    /* Where there is no key, the check has the words for what is wrong. */
    *plan =
        key_build(&key, stream->runtime, call, room) ? plan_table_find(&stream->plans, &key) : NULL;
    if (*plan)
        return STREW_OK;
    struct checked_call checked;
    strew_plan *made = NULL;
    TRY(call_fail(call->call.op, call_check(&call->call, &checked)));
    TRY(plan_create_within(stream->runtime, &checked, room, &made));
    *plan = made;
    return plan_table_add(&stream->plans, &key, made, destroy_plan);
}

static strew_status find_and_run(strew_stream *stream, const struct whole_call *call) {
    const strew_plan *plan = NULL;
    TRY(find_plan(stream, call, ANY_ROOM, &plan));
    /* Only then is the size part of the key, as an arena may offer another at every call. */
    size_t room = call->options.workspace_size;
    if (call->options.workspace && room < plan->passes.workspace_size)
        TRY(find_plan(stream, call, room, &plan));
    struct arguments arguments = call_arguments(call);
    return call_fail(call->call.op, plan_run(plan, stream->queue, &arguments));
}

strew_status strew_run(strew_stream *stream, const strew_call *call) {
    REQUIRE(stream);
    REQUIRE(call);
    struct whole_call whole;
    TRY(call_fail(call->op, call_make_whole(call, &whole)));
    struct labelled span = labelled_begin(stream, whole.options.label);
    return labelled_end(span, find_and_run(stream, &whole));
}
