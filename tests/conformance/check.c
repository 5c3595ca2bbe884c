#include "tests/conformance/check.h"

#include <string.h>

#include "tests/support/points.h"
#include "tests/support/require.h"

/* A call, with the descriptors that it points to. */
struct view {
    strew_call call;
    strew_options options;
    strew_tensor tensors[TRIAL_OPERANDS];
    int64_t shapes[TRIAL_OPERANDS][STREW_MAX_RANK];
};

struct run {
    struct trial *trial;
    const struct rig *rig;
    struct outcome outcome;
    unsigned char *wanted[TRIAL_OPERANDS]; /* the outputs' blocks, as the reference leaves them */
    struct view host;                      /* shortened if the trial is */
    struct view device;
    strew_reducer reducer;
    strew_groups *groups;
    strew_plan *plan;
    struct array workspace;
};

static const strew_tensor *if_present(const strew_tensor *tensor) {
    return tensor->dtype ? tensor : NULL;
}

static void view_create(struct view *view, const struct trial *trial, bool on_device) {
    const strew_tensor *tensors = view->tensors;
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++) {
        const struct array *array = &trial->arrays[operand];
        view->tensors[operand] = array_tensor(array, on_device ? array->device : array->host);
    }
    view->options = trial->options;
    view->options.offsets = if_present(&tensors[TRIAL_OFFSETS]);
    view->options.source_index = if_present(&tensors[TRIAL_SOURCE]);
    view->options.weights = if_present(&tensors[TRIAL_WEIGHTS]);
    view->options.arg = if_present(&tensors[TRIAL_ARG]);
    view->options.count = if_present(&tensors[TRIAL_COUNT]);
    view->call = (strew_call){
        .op = trial->op,
        .out = &tensors[TRIAL_OUT],
        .data = trial->has_data ? &tensors[trial->in_place ? TRIAL_OUT : TRIAL_DATA] : NULL,
        .index = if_present(&tensors[TRIAL_INDEX]),
        .updates = trial_is(trial, SCATTERS) ? &tensors[TRIAL_UPDATES] : NULL,
        .options = &view->options};
}

static void shorten_tensor(struct view *view, const struct trial *trial, int operand, int axis) {
    memcpy(view->shapes[operand], trial->arrays[operand].shape, sizeof view->shapes[operand]);
    view->shapes[operand][axis] = trial->length;
    view->tensors[operand].shape = view->shapes[operand];
    view->tensors[operand].strides = trial->arrays[operand].strides;
}

static void view_shorten(struct view *view, const struct trial *trial) {
    if (trial->length < 0)
        return;
    shorten_tensor(view, trial, TRIAL_INDEX, trial_entry_axis(trial));
    shorten_tensor(view, trial, TRIAL_SOURCE, 0);
    shorten_tensor(view, trial, TRIAL_WEIGHTS, 0);
    if (!trial_has(trial, WITH_SOURCE))
        shorten_tensor(view, trial, trial_is(trial, GATHERS) ? TRIAL_OUT : TRIAL_UPDATES,
                       trial->axes[AXES_OUTER].rank);
}

static bool succeeded(struct run *run, const char *what, strew_status status) {
    if (status == STREW_ERROR_UNSUPPORTED && run->trial->profile->strategy && !run->plan) {
        run->outcome.refused = true;
        return false;
    }
    return status == STREW_OK || outcome_fail(&run->outcome, "%s gave %s: %s", what,
                                              strew_status_name(status), strew_last_error());
}

/* Builds the groups from other values, so that a rebuild has something to overwrite. */
static bool create_stale_groups(struct run *run, int64_t places) {
    struct array *index = &run->trial->arrays[TRIAL_INDEX];
    unsigned char *stale = require_memory(index->bytes, 1);
    size_t size = number_type(index->dtype)->size;
    for (size_t at = 0; at < index->bytes; at += size)
        memcpy(stale + at, index->host + index->bytes - size - at, size);
    array_upload(index, run->rig, stale);
    strew_tensor on_host = array_tensor(index, stale);
    bool passed = succeeded(run, "strew_groups_create",
                            strew_groups_create(run->rig->stream, run->device.call.index, places,
                                                &run->trial->options.index, &run->groups)) &&
                  compare_groups(run->trial, run->rig, run->groups, &on_host, &run->outcome);
    array_upload(index, run->rig, index->host);
    free(stale);
    return passed;
}

static bool prepare_groups(struct run *run) {
    const struct trial *trial = run->trial;
    strew_stream *stream = run->rig->stream;
    const strew_tensor *index = run->device.call.index;
    int64_t places = trial_count(trial, AXES_ADDRESSED);
    strew_status status = STREW_OK;
    if (trial->rebuilds_groups) {
        if (!create_stale_groups(run, places))
            return false;
        view_shorten(&run->device, trial);
        status = strew_groups_rebuild(stream, run->groups, index);
    } else {
        status = strew_groups_create(stream, index, places, &trial->options.index, &run->groups);
    }
    run->device.call.index = NULL;
    run->device.options.index = (strew_index_rules){0};
    run->device.options.groups = run->groups;
    return succeeded(run, "building groups", status) &&
           compare_groups(trial, run->rig, run->groups, run->host.call.index, &run->outcome);
}

static bool create_plan(struct run *run) {
    if (!succeeded(run, "strew_plan_create",
                   strew_plan_create(run->rig->runtime, &run->device.call, &run->plan)))
        return false;
    if (run->trial->way != WAY_DIRECT_WITH_WORKSPACE && run->trial->way != WAY_PLAN_WITH_WORKSPACE)
        return true;
    run->workspace = (struct array){
        .dtype = STREW_U8, .rank = 1, .shape = {(int64_t)strew_plan_workspace_size(run->plan)}};
    /* Aligned to 16 bytes and no more, as the header allows. */
    array_create(&run->workspace, (struct array_layout){0}, run->trial->guard ? 48 : 0,
                 &run->trial->luck);
    array_upload(&run->workspace, run->rig, run->workspace.host);
    run->device.options.workspace = array_tensor(&run->workspace, run->workspace.device).data;
    run->device.options.workspace_size = run->workspace.shape[0];
    return true;
}

static uint64_t count_preparations(const struct run *run) {
    bool has_workspace = run->trial->way == WAY_PLAN_WITH_WORKSPACE;
    return rig_counter(run->rig, "compiles") + rig_counter(run->rig, "kernels_loaded") +
           (has_workspace ? rig_counter(run->rig, "scratch_allocations") : 0);
}

static void *address_of(const strew_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

static bool run_plan(struct run *run) {
    const strew_call *call = &run->device.call;
    const strew_options *options = call->options;
    strew_buffers buffers =
        STREW_BUFFERS(.out = call->out->data, .data = address_of(call->data),
                      .index = address_of(call->index), .updates = address_of(call->updates),
                      .offsets = address_of(options->offsets),
                      .source_index = address_of(options->source_index),
                      .weights = address_of(options->weights), .arg = address_of(options->arg),
                      .count = address_of(options->count), .groups = run->groups,
                      .workspace = options->workspace, .workspace_size = options->workspace_size);
    uint64_t preparations = count_preparations(run);
    strew_status status =
        run->trial->length >= 0 && !run->groups
            ? strew_plan_run_shorter(run->plan, run->rig->stream, &buffers, run->trial->length)
            : strew_plan_run(run->plan, run->rig->stream, &buffers);
    if (count_preparations(run) != preparations)
        return outcome_fail(&run->outcome, "running the plan compiled, loaded or allocated");
    return succeeded(run, "running the plan", status);
}

static strew_status call_by_name(strew_stream *stream, const strew_call *c) {
    switch (c->op) {
    case STREW_GATHER:
        return strew_gather(stream, c->out, c->data, c->index, c->options);
    case STREW_GATHER_ELEMENTS:
        return strew_gather_elements(stream, c->out, c->data, c->index, c->options);
    case STREW_GATHER_ND:
        return strew_gather_nd(stream, c->out, c->data, c->index, c->options);
    case STREW_SCATTER:
        return strew_scatter(stream, c->out, c->data, c->index, c->updates, c->options);
    case STREW_SCATTER_ELEMENTS:
        return strew_scatter_elements(stream, c->out, c->data, c->index, c->updates, c->options);
    default:
        return strew_scatter_nd(stream, c->out, c->data, c->index, c->updates, c->options);
    }
}

static bool make_call(struct run *run) {
    if (run->trial->way == WAY_DIRECT)
        return succeeded(run, "the call", call_by_name(run->rig->stream, &run->device.call));
    if (!create_plan(run))
        return false;
    if (run->trial->way == WAY_DIRECT_WITH_WORKSPACE)
        return succeeded(run, "the call", strew_run(run->rig->stream, &run->device.call));
    return run_plan(run);
}

static unsigned char *fetch(const struct run *run, const struct array *array) {
    unsigned char *block = require_memory(array->bytes, 1);
    array_download(array, run->rig, block);
    REQUIRE_OK(strew_stream_sync(run->rig->stream));
    return block;
}

/* All of the block but `skipped` bytes from its origin. */
static void expect_unchanged(struct run *run, const char *name, const struct array *array,
                             size_t skipped) {
    if (array->bytes == 0)
        return;
    unsigned char *got = fetch(run, array);
    memcpy(got + array->origin, array->host + array->origin, skipped);
    if (memcmp(got, array->host, array->bytes) != 0)
        outcome_fail(&run->outcome, "the call changed %s", name);
    free(got);
}

/* A shorter run numbers the points of the index's first `rank` axes as they were planned. */
static int64_t planned_number(const struct run *run, int rank, int64_t number) {
    int64_t at[STREW_MAX_RANK];
    point_locate(rank, run->host.call.index->shape, number, at);
    return point_number(rank, run->trial->arrays[TRIAL_INDEX].shape, at);
}

/* Only the N-d forms count entries across an axis that lies outside the shortened one. */
static void renumber_arg(const struct run *run) {
    const strew_tensor *arg = run->host.options.arg;
    if (!arg || !trial_is(run->trial, ND_FORMS))
        return;
    FOR_EACH_POINT(point, arg) {
        int64_t *winner = (int64_t *)point_element(arg, point.at);
        if (*winner >= 0)
            *winner = planned_number(run, run->host.call.index->rank - 1, *winner);
    }
}

static struct reference_report expected_report(const struct run *run,
                                               const struct reference_facts *facts) {
    struct reference_report report = facts->report;
    if (!report.found || run->trial->with_groups)
        return facts->source_report;
    if (report.operand == REPORT_INDEX)
        report.position = planned_number(run, run->host.call.index->rank, report.position);
    return report;
}

static void compare_operand(struct run *run, enum trial_operand operand, bool any_values) {
    const struct array *array = &run->trial->arrays[operand];
    if (!trial_writes(operand) || !array->dtype) {
        expect_unchanged(run, trial_operand_name(operand), array, 0);
        return;
    }
    unsigned char *got = fetch(run, array);
    compare_output(run->trial, operand, &run->host.tensors[operand], run->wanted[operand], got,
                   any_values, &run->outcome);
    free(got);
}

static void compare_with_reference(struct run *run) {
    const struct trial *trial = run->trial;
    struct reference_facts facts = reference_run(&run->host.call);
    renumber_arg(run);
    struct reference_report report = expected_report(run, &facts);
    bool any_values =
        (trial->options.unique && !facts.unique) || (trial->options.sorted && !facts.sorted);
    /* A false promise may hide entries, and their sources with them. */
    if (any_values && report.found && report.operand == REPORT_SOURCE)
        (void)strew_stream_sync(run->rig->stream);
    else if (!compare_report(run->rig, strew_op_name(trial->op), &report, &run->outcome))
        return;

    any_values |= report.found && report.operand == REPORT_OFFSETS;
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++)
        compare_operand(run, operand, any_values);
    expect_unchanged(run, "bytes around the workspace", &run->workspace, run->workspace.shape[0]);

    const strew_tensor *out = run->host.call.out;
    run->outcome.longest_group = facts.longest_group;
    run->outcome.compared = trial_is(trial, GATHERS) ? points_count(out->rank, out->shape) > 0
                                                     : facts.longest_group > 0 && !any_values;
}

static void force_strategy(const struct run *run, const char *strategy) {
    REQUIRE_OK(strew_runtime_set(run->rig->runtime,
                                 run->rig->kind == RIG_CPU ? "cpu_strategy" : "strategy",
                                 strategy ? strategy : ""));
    REQUIRE_OK(strew_runtime_set(run->rig->runtime, "cpu_always_split", strategy ? "on" : "off"));
}

static void set_up(struct run *run) {
    struct trial *trial = run->trial;
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++)
        array_upload(&trial->arrays[operand], run->rig, trial->arrays[operand].host);
    view_create(&run->device, trial, true);
    if (trial->profile->as_custom && trial_reducer(trial, &run->reducer)) {
        run->device.options.reduce = STREW_CUSTOM;
        run->device.options.reducer = &run->reducer;
    }

    view_create(&run->host, trial, false);
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++) {
        const struct array *array = &trial->arrays[operand];
        if (!trial_writes(operand) || !array->dtype)
            continue;
        run->wanted[operand] = memcpy(require_memory(array->bytes, 1), array->host, array->bytes);
        run->host.tensors[operand] = array_tensor(array, run->wanted[operand]);
    }
    view_shorten(&run->host, trial);

    force_strategy(run, trial->profile->strategy);
    REQUIRE_OK(strew_runtime_set(run->rig->runtime, "wide_offsets",
                                 trial->wide_offsets ? "true" : "false"));
    char threads[16];
    (void)snprintf(threads, sizeof threads, "%d", trial->block_threads);
    REQUIRE_OK(strew_runtime_set(run->rig->runtime, "block_threads", threads));
    if (run->rig->host)
        run->rig->host->seed = rng_next(&trial->luck);
}

struct outcome trial_check(struct trial *trial, const struct rig *rig) {
    struct run run = {.trial = trial, .rig = rig};
    set_up(&run);
    if ((!trial->with_groups || prepare_groups(&run)) && make_call(&run))
        compare_with_reference(&run);

    /* After a refusal, uploads from the trial's blocks may still be queued. */
    succeeded(&run, "a last sync", strew_stream_sync(rig->stream));
    array_destroy(&run.workspace, rig);
    strew_plan_destroy(run.plan);
    strew_groups_destroy(run.groups);
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++)
        free(run.wanted[operand]);
    return run.outcome;
}
