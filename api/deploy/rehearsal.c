#include "api/deploy/rehearsal.h"

#include <math.h>
#include <time.h>

#include "runtime/base/error.h"

/* A stand-in has its output's layout and alignment, and its values, which the call may read. */
static strew_status replace_output(const struct rehearsal *rehearsal, struct stand_in *output) {
    const struct view *view = output->view;
    if (!*output->address || view_is_empty(view) || output->memory)
        return STREW_OK;
    const char *lowest = (char *)*output->address + view->low;
    size_t skew = (uintptr_t)lowest % 256;
    size_t bytes = (size_t)(view->high - view->low);
    TRY(strew_alloc(rehearsal->runtime, skew + bytes, &output->memory));
    char *copy = (char *)output->memory + skew;
    *output->address = copy - view->low;
    return strew_copy(rehearsal->stream, copy, lowest, bytes);
}

/* Creates the stream and the stand-ins on first use. */
static strew_status prepare(struct rehearsal *rehearsal) {
    if (!rehearsal->stream)
        TRY(strew_stream_create(rehearsal->runtime, &rehearsal->stream));
    for (int i = 0; i < rehearsal->output_count; i++)
        TRY(replace_output(rehearsal, &rehearsal->outputs[i]));
    return STREW_OK;
}

static double clock_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

/* By the host's clock, since the cost of launching counts too. */
static strew_status time_runs(const struct rehearsal *rehearsal, int count, double *each) {
    double start = clock_microseconds();
    for (int i = 0; i < count; i++)
        TRY(rehearsal->run(rehearsal->call, rehearsal->stream));
    strew_status status = strew_stream_sync(rehearsal->stream);
    *each = (clock_microseconds() - start) / count;
    return status == STREW_ERROR_INDEX ? STREW_OK : status;
}

static strew_status time_plan(const struct rehearsal *rehearsal, double *best) {
    enum { ROUNDS = 5, ROUND_MICROSECONDS = 2000, MOST_RUNS = 200 };
    double time = 0;
    TRY(time_runs(rehearsal, 1, &time)); /* this one allocates scratch */
    *best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        int count = (int)fmin(ceil(ROUND_MICROSECONDS / time), MOST_RUNS);
        TRY(time_runs(rehearsal, count, &time));
        *best = fmin(*best, time);
    }
    return STREW_OK;
}

strew_status rehearsal_time(struct rehearsal *rehearsal, int number,
                            const struct settings *settings, double *microseconds) {
    struct device *device = rehearsal->runtime->device;
    struct pass *pass = &rehearsal->passes->list[number];
    struct step *entrant = NULL, *usual = pass->step;
    TRY(prepare(rehearsal));
    TRY(device->backend->step_create(device, pass->problem,
                                     (struct terms){settings, settings->scratch_limit}, &entrant));
    pass->step = entrant;
    const struct settings *for_others = runtime_hold_settings(rehearsal->runtime);
    strew_status status = steps_create(rehearsal->passes, device,
                                       (struct terms){for_others, for_others->scratch_limit});
    settings_release(for_others);
    if (status == STREW_OK)
        status = time_plan(rehearsal, microseconds);
    pass->step = usual;
    device->backend->step_destroy(entrant);
    return status;
}

void rehearsal_release(struct rehearsal *rehearsal) {
    strew_stream_destroy(rehearsal->stream);
    for (int i = 0; i < rehearsal->output_count; i++)
        strew_free(rehearsal->runtime, rehearsal->outputs[i].memory);
}
