/* What strew costs beyond its kernels: per small call, until a first result, and in compiles.
 *
 *     overhead [calls|first|kernels|loop|all] [DEVICE]
 *
 * The device is cuda by default. `kernels` only plans, so it also takes an architecture: sm_90.
 * `overhead calls cpu` times calls of 100 elements. `loop` always runs on one CPU thread. */
#include <err.h>
#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "benchmarks/bare_launch.h"
#include "benchmarks/timing.h"
#include "strew.h"

static const char *device = "cuda";

/* A problem on slices of axis 0, with an i64 index, and memory for it. */
struct job {
    strew_runtime *runtime;
    strew_stream *stream;
    strew_tensor out, data, index, updates, offsets, source_index, weights, arg;
    strew_options options;
    strew_call call;
    strew_plan *plan;
    strew_buffers buffers;
    strew_formula *formula; /* the same call */
    strew_formula_plan *formula_plan;
};

static void check(strew_status status) {
    if (status != STREW_OK)
        errx(1, "%s", strew_last_error());
}

static uint64_t counter(const strew_runtime *runtime, const char *name) {
    uint64_t value = 0;
    check(strew_runtime_counter(runtime, name, &value));
    return value;
}

/* Zeros, or for an index random places below `places`. */
static const strew_tensor *allocate(const struct job *job, const strew_tensor *layout,
                                    int64_t places, strew_tensor *tensor) {
    size_t bytes = strew_dtype_size(layout->dtype);
    for (int axis = 0; axis < layout->rank; axis++)
        bytes *= (size_t)layout->shape[axis];
    int64_t *values = calloc(bytes, 1);
    if (!values)
        errx(1, "out of memory");
    for (size_t i = 0; places > 0 && i < bytes / sizeof *values; i++)
        values[i] = lrand48() % places;
    *tensor = *layout;
    check(strew_alloc(job->runtime, bytes, &tensor->data));
    check(strew_copy(job->stream, tensor->data, values, bytes));
    check(strew_stream_sync(job->stream));
    free(values);
    return tensor;
}

static void job_open(struct job *job) {
    *job = (struct job){0};
    check(strew_runtime_create(device, NULL, &job->runtime));
    check(strew_stream_create(job->runtime, &job->stream));
}

/* Even bags, which hold all the entries. */
static void offsets_fill(const struct job *job, int64_t entries) {
    for (int64_t i = 0, bags = job->offsets.shape[0] - 1; i <= bags; i++) {
        int64_t offset = i * entries / bags;
        check(strew_copy(job->stream, (int64_t *)job->offsets.data + i, &offset, sizeof offset));
        check(strew_stream_sync(job->stream));
    }
}

static void options_load(struct job *job, const strew_options *parsed, int64_t updates) {
    strew_options *options = &job->options;
    *options = *parsed;
    job->call.options = options;
    if (options->source_index)
        options->source_index = allocate(job, options->source_index, updates, &job->source_index);
    if (options->weights)
        options->weights = allocate(job, options->weights, 0, &job->weights);
    if (options->arg)
        options->arg = allocate(job, options->arg, 0, &job->arg);
    if (options->offsets) {
        options->offsets = allocate(job, options->offsets, 0, &job->offsets);
        offsets_fill(job, options->source_index ? options->source_index->shape[0] : updates);
    }
}

/* Each measurement is a process of its own, whose end releases all this. */
static void job_load(struct job *job, const char *line) {
    strew_call *parsed = NULL;
    check(strew_call_parse(line, &parsed, NULL));
    int64_t places = (parsed->updates ? parsed->out : parsed->data)->shape[0];
    job->call = *parsed;
    job->call.out = allocate(job, parsed->out, 0, &job->out);
    if (parsed->options)
        options_load(job, parsed->options, parsed->updates ? parsed->updates->shape[0] : 0);
    if (parsed->index)
        job->call.index = allocate(job, parsed->index, places, &job->index);
    if (parsed->updates)
        job->call.updates = allocate(job, parsed->updates, 0, &job->updates);
    if (parsed->data)
        job->call.data =
            parsed->data == parsed->out ? &job->out : allocate(job, parsed->data, 0, &job->data);
}

static void queue_bare(const struct job *job) {
    bare_launch(strew_stream_native(job->stream));
}

static void queue_plan(const struct job *job) {
    check(strew_plan_run(job->plan, job->stream, &job->buffers));
}

static void queue_direct(const struct job *job) {
    check(strew_run(job->stream, &job->call));
}

#define FORMULA_BINDINGS(job)                                                                      \
    STREW_BIND({"out", .tensor = &(job)->out}, {"index", .tensor = &(job)->index},                 \
               {"x", .tensor = (job)->call.updates ? &(job)->updates : &(job)->data})

static void queue_formula_plan(const struct job *job) {
    strew_argument gathers[] = {
        {.data = job->out.data}, {.data = job->data.data}, {.data = job->index.data}};
    strew_argument scatters[] = {
        {.data = job->out.data}, {.data = job->index.data}, {.data = job->updates.data}};
    check(strew_formula_plan_run(job->formula_plan, job->stream,
                                 job->call.updates ? scatters : gathers, NULL, 0));
}

static void queue_formula(const struct job *job) {
    check(strew_formula_run(job->stream, job->formula, FORMULA_BINDINGS(job), NULL));
}

/* Goes through more lengths of the index than a stream keeps plans for. */
static void queue_new_shape(const struct job *job) {
    static int64_t calls;
    int64_t length = job->index.shape[0], shorter = length - calls++ % length;
    strew_call call = job->call;
    strew_tensor index = job->index, gathered = call.updates ? job->updates : job->out;
    index.shape = &shorter;
    gathered.shape = (int64_t[]){shorter, gathered.shape[1]};
    call.index = &index;
    *(call.updates ? &call.updates : &call.out) = &gathered;
    check(strew_run(job->stream, &call));
}

/* A batch is too short to fill the driver's queue, so the host never waits for the device in it. */
static void print_call_times(const struct job *job, const char *name,
                             void (*queue)(const struct job *)) {
    enum { BATCHES = 41, BATCH_SIZE = 200 };
    double queued[BATCHES];
    double finished[BATCHES];
    uint64_t launches = counter(job->runtime, "launches");
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_us();
        for (int i = 0; i < BATCH_SIZE; i++)
            queue(job);
        queued[batch] = (now_us() - start) / BATCH_SIZE;
        check(strew_stream_sync(job->stream));
        finished[batch] = (now_us() - start) / BATCH_SIZE;
    }
    launches = counter(job->runtime, "launches") - launches;
    printf("  %-14s %6.2f us to queue, %6.2f us to finish", name, median(queued, BATCHES),
           median(finished, BATCHES));
    printf(launches ? ", launches: %g\n" : "\n", (double)launches / (BATCHES * BATCH_SIZE));
}

static void measure_calls(const char *line) {
    struct job job;
    job_open(&job);
    job_load(&job, line);
    check(strew_plan_create(job.runtime, &job.call, &job.plan));
    job.buffers =
        STREW_BUFFERS(.out = job.out.data, .data = job.data.data, .index = job.index.data,
                      .updates = job.updates.data, .offsets = job.offsets.data,
                      .source_index = job.source_index.data, .weights = job.weights.data,
                      .arg = job.arg.data, .workspace_size = strew_plan_workspace_size(job.plan));
    check(strew_alloc(job.runtime, job.buffers.workspace_size, &job.buffers.workspace));
    printf("%s (%s)\n", line, strew_plan_strategy(job.plan));
    if (strcmp(device, "cuda") == 0)
        print_call_times(&job, "cuLaunchKernel", queue_bare);
    print_call_times(&job, "plan", queue_plan);
    print_call_times(&job, "direct call", queue_direct);
    if (job.out.rank < 2)
        return;
    print_call_times(&job, "new shape", queue_new_shape);
    check(strew_formula_create(job.call.updates ? "out[index] += x" : "out = x[index]",
                               &job.formula));
    check(strew_formula_plan_create(job.runtime, job.formula, FORMULA_BINDINGS(&job), NULL,
                                    &job.formula_plan));
    print_call_times(&job, "formula's plan", queue_formula_plan);
    print_call_times(&job, "formula", queue_formula);
}

/* What a C programmer would write for that call, without a check of the index. */
static void queue_loop(const struct job *job) {
    float(*out)[3] = job->out.data;
    float(*updates)[3] = job->updates.data;
    const float *weights = job->weights.data;
    const int64_t *index = job->index.data;
    for (int64_t i = 0, count = job->index.shape[0]; i < count; i++)
        for (int j = 0; j < 3; j++)
            out[index[i]][j] += updates[i][j] * weights[i];
}

static void measure_loop(const char *line) {
    struct job job;
    device = "cpu";
    job_open(&job);
    check(strew_runtime_set(job.runtime, "cpu_threads", "1"));
    job_load(&job, line);
    puts(line);
    print_call_times(&job, "plain C loop", queue_loop);
    print_call_times(&job, "direct call", queue_direct);
}

static void measure_first_result(const char *line) {
    struct job job;
    double start = now_us();
    job_open(&job);
    double opening = now_us() - start;
    job_load(&job, line);
    start = now_us();
    queue_direct(&job);
    check(strew_stream_sync(job.stream));
    printf("  %7.2f ms, after %.2f ms for the runtime and stream; %" PRIu64 " compiled, %" PRIu64
           " from the cache\n",
           (now_us() - start) / 1e3, opening / 1e3, counter(job.runtime, "compiles"),
           counter(job.runtime, "cache_hits"));
}

static int64_t log_uniform(double highest) {
    return (int64_t)exp(drand48() * log(highest + 1));
}

/* `start` is a line up to its table's shape. */
static void count_kernels(const char *start) {
    enum { CALLS = 1000 };
    strew_runtime *runtime = NULL;
    check(strew_runtime_create(device, NULL, &runtime));
    for (int i = 0; i < CALLS; i++) {
        int64_t width = log_uniform(8192);
        int64_t places = log_uniform(1e8 / (double)width);
        char line[200];
        snprintf(line, sizeof line, "%s[%" PRId64 ",%" PRId64 "] index=i64[%" PRId64 "]", start,
                 places, width, log_uniform(1e8 / (double)width));
        strew_call *call = NULL;
        strew_plan *plan = NULL;
        check(strew_call_parse(line, &call, NULL));
        check(strew_plan_create(runtime, call, &plan));
        strew_plan_destroy(plan);
        free(call);
    }
    printf("  %3" PRIu64 " kernels for %d random sizes and widths of %s\n",
           counter(runtime, "compiles") + counter(runtime, "cache_hits"), CALLS, start);
}

/* So that nothing is loaded yet. The context is made before any clock starts. */
static bool in_new_process(void (*measure)(const char *), const char *line) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        if (strcmp(device, "cuda") == 0 && measure != measure_loop)
            bare_launch_prepare();
        measure(line);
        exit(0);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool report_cpu_calls(void) {
    static const char *const lines[] = {
        "gather data=f32[4096] index=i64[100]",
        "scatter data=f32[4096] index=i64[100] in-place",
        "scatter data=f32[4096] index=i64[100] reduce=sum in-place",
        "scatter out=f32[50] index=i64[100] reduce=max",
        "scatter out=f32[50] index=i64[100] reduce=mean",
        "scatter data=f32[4096] index=i64[100] reduce=mean in-place",
        "scatter data=bf16[4096] index=i64[100] reduce=sum in-place",
        "scatter data=f32[4096] index=i64[100] reduce=sum in-place deterministic",
        "scatter out=f32[50] index=i64[100] reduce=sum deterministic",
        "scatter out=f32[50] index=i64[100] weights=f32[100] reduce=sum",
        "scatter out=f32[50] index=i64[100] reduce=max arg",
        "scatter out=f32[10] updates=f32[4096] offsets=i64[11] source-index=i64[100] reduce=sum",
    };
    puts("Calls of 100 elements, back to back:");
    bool done = true;
    for (size_t i = 0; done && i < sizeof lines / sizeof *lines; i++)
        done = in_new_process(measure_calls, lines[i]);
    return done;
}

static bool report_calls(void) {
    if (strcmp(device, "cpu") == 0)
        return report_cpu_calls();
    puts("Small calls, back to back:");
    bool done = in_new_process(measure_calls, "gather data=f32[4096,16] index=i64[256]");
    return done && in_new_process(measure_calls, "scatter data=f32[4096,16] index=i64[1024] "
                                                 "reduce=sum in-place");
}

static bool report_first_results(void) {
    static const char *const lines[] = {
        "gather data=f32[65536,128] index=i64[65536]",
        "scatter data=f32[65536,4] index=i64[65536] reduce=sum in-place",
        "scatter out=f32[65536,4] index=i64[65536] reduce=sum",
        "scatter out=bf16[32768,128] index=i64[262144] reduce=sum",
    };
    bool done = true;
    for (size_t i = 0; done && i < sizeof lines / sizeof *lines; i++) {
        printf("First result, with a cold and then a warm cache, of %s:\n", lines[i]);
        for (int run = 0; done && run < 2; run++)
            done = in_new_process(measure_first_result, lines[i]);
    }
    return done;
}

static bool report_loop(void) {
    puts("A weighted sum of three-wide rows:");
    return in_new_process(
               measure_loop,
               "scatter data=f32[1000,3] index=i64[4000] weights=f32[4000] reduce=sum in-place") &&
           in_new_process(measure_loop, "scatter data=f32[20000,3] index=i64[100000] "
                                        "weights=f32[100000] reduce=sum in-place");
}

static bool report_kernels(void) {
    puts("Kernels needed:");
    return in_new_process(count_kernels, "gather data=f32") &&
           in_new_process(count_kernels, "scatter reduce=sum out=f32");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        bool (*run)(void);
    } reports[] = {
        {"first", report_first_results}, /* while the cache is still empty */
        {"calls", report_calls},
        {"kernels", report_kernels},
        {"loop", report_loop},
    };
    const char *chosen = argc > 1 ? argv[1] : "all";
    device = argc > 2 ? argv[2] : device;
    char cache[] = P_tmpdir "/strew-overhead-XXXXXX";
    if (!mkdtemp(cache) || setenv("STREW_CACHE_DIR", cache, 1) != 0)
        err(1, "cannot make a cache folder");

    int run = 0;
    int failed = 0;
    for (size_t i = 0; i < sizeof reports / sizeof *reports; i++)
        if (strcmp(chosen, "all") == 0 || strcmp(chosen, reports[i].name) == 0) {
            run++;
            failed += !reports[i].run();
        }
    nftw(cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (run == 0)
        errx(2, "usage: overhead [calls|first|kernels|loop|all] [DEVICE]");
    return failed > 0;
}
