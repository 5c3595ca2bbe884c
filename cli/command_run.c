/* strew run: one operation on .npy files. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/device.h"
#include "cli/npy.h"
#include "cli/output.h"

enum input { DATA, INDEX, UPDATES, INPUT_COUNT };

static const char *const input_flags[INPUT_COUNT] = {"data", "index", "updates"};

/* The flags from here on are strew_options, by the names that the library reads. */
enum { FIRST_OPTION_FLAG = 6 };

struct job {
    strew_op op;
    strew_options options;
    struct npy_array inputs[INPUT_COUNT];
    strew_tensor result; /* in host memory */
    int64_t result_shape[STREW_MAX_RANK];
    struct device device;
    struct device_tensor on_device[INPUT_COUNT];
    struct device_tensor out;
    struct output output;
};

static enum outcome read_op(const struct arguments *arguments, strew_op *op) {
    if (arguments->word_count > 1)
        return MISUSE("\"%s\" follows no flag", arguments->words[1]);
    for (*op = STREW_GATHER; arguments->word_count == 1 && strew_op_name(*op); (*op)++)
        if (strcmp(arguments->words[0], strew_op_name(*op)) == 0)
            return DONE;
    return MISUSE("name the operation: gather, gather-elements, gather-nd, scatter, "
                  "scatter-elements or scatter-nd");
}

static enum outcome check_operand_flags(const struct arguments *arguments, strew_op op) {
    bool has_data = flag_value(arguments, "data");
    bool has_shape = flag_value(arguments, "shape");
    bool has_updates = flag_value(arguments, "updates");
    if (!flag_value(arguments, "index") || !flag_value(arguments, "out"))
        return MISUSE("give --index and --out");
    if (op < STREW_SCATTER && (!has_data || has_shape || has_updates))
        return MISUSE("a gather takes --data, and neither --shape nor --updates");
    if (op >= STREW_SCATTER && (!has_updates || has_data == has_shape))
        return MISUSE("a scatter takes --updates, and either --data or --shape");
    return DONE;
}

static enum outcome read_options(const struct arguments *arguments, strew_options *options) {
    *options = (strew_options){.size = sizeof *options};
    for (int i = FIRST_OPTION_FLAG; run_command.flags[i].name; i++) {
        const struct flag *flag = &run_command.flags[i];
        const char *value = arguments->values[i];
        if (value && strew_options_set(options, flag->name, flag->value ? value : NULL) != STREW_OK)
            return MISUSE("--%s", strew_last_error());
    }
    return DONE;
}

static enum outcome read_shape(const char *text, int32_t *rank, int64_t shape[STREW_MAX_RANK]) {
    *rank = 0;
    for (const char *rest = text; *rest;) {
        char *end = NULL;
        errno = 0;
        int64_t extent = strtoll(rest, &end, 10);
        if (end == rest || errno || extent < 0 || (*end && *end != ',') || *rank == STREW_MAX_RANK)
            return MISUSE("--shape is \"%s\"; give up to %d sizes, as in 4,3", text,
                          STREW_MAX_RANK);
        shape[(*rank)++] = extent;
        rest = end + (*end == ',');
    }
    return DONE;
}

static const strew_tensor *if_present(const strew_tensor *tensor) {
    return tensor->dtype ? tensor : NULL;
}

/* Also checks the whole call, so that nothing is allocated for one that is refused. */
static enum outcome describe_result(struct job *job) {
    const strew_tensor *data = if_present(&job->inputs[DATA].tensor);
    const strew_tensor *updates = if_present(&job->inputs[UPDATES].tensor);
    strew_call call = {job->op, &job->result, data, &job->inputs[INDEX].tensor,
                       updates, &job->options};
    job->result.dtype = job->inputs[data ? DATA : UPDATES].tensor.dtype;
    job->result.shape = job->result_shape;
    if (!updates) {
        TRY_STREW(strew_gathered_shape(&call, &job->result.rank, job->result_shape));
    } else if (data) {
        job->result.rank = data->rank;
        job->result.shape = data->shape;
    }
    char *line = NULL;
    TRY_STREW(strew_call_format(&call, 0, &line));
    free(line);
    return DONE;
}

static enum outcome upload(struct job *job, enum input which) {
    struct npy_array *input = &job->inputs[which];
    struct device_tensor *copy = &job->on_device[which];
    if (!input->tensor.dtype)
        return DONE;
    TRY(device_tensor_create(&job->device, &input->tensor, copy));
    TRY(device_copy(&job->device, copy->lowest, input->tensor.data, copy->bytes));
    npy_release(input);
    return DONE;
}

static enum outcome compute(struct job *job) {
    for (enum input which = 0; which < INPUT_COUNT; which++)
        TRY(upload(job, which));
    TRY(device_tensor_create(&job->device, &job->result, &job->out));
    strew_call call = {
        .op = job->op,
        .out = &job->out.tensor,
        .data = if_present(&job->on_device[DATA].tensor),
        .index = &job->on_device[INDEX].tensor,
        .updates = if_present(&job->on_device[UPDATES].tensor),
        .options = &job->options,
    };
    TRY_STREW(strew_run(job->device.stream, &call));
    TRY_STREW(strew_stream_sync(job->device.stream));

    job->result.data = malloc(job->out.bytes + 1);
    if (!job->result.data)
        return FAIL("the result's %zu bytes do not fit in memory", job->out.bytes);
    return device_copy(&job->device, job->result.data, job->out.lowest, job->out.bytes);
}

static enum outcome run_job(const struct arguments *arguments, struct job *job) {
    const char *shape = flag_value(arguments, "shape");
    TRY(read_op(arguments, &job->op));
    TRY(check_operand_flags(arguments, job->op));
    TRY(read_options(arguments, &job->options));
    if (shape)
        TRY(read_shape(shape, &job->result.rank, job->result_shape));

    for (enum input which = 0; which < INPUT_COUNT; which++) {
        const char *path = flag_value(arguments, input_flags[which]);
        if (path)
            TRY(npy_load(path, &job->inputs[which]));
    }
    TRY(describe_result(job));
    TRY(device_open(&job->device, flag_value(arguments, "device"), arguments->config));
    TRY(compute(job));

    TRY(output_open(&job->output, flag_value(arguments, "out")));
    TRY(npy_write(job->output.file, &job->result));
    return output_commit(&job->output);
}

static enum outcome run(const struct arguments *arguments) {
    struct job job = {0};
    enum outcome outcome = run_job(arguments, &job);
    output_release(&job.output);
    free(job.result.data);
    device_tensor_destroy(&job.device, &job.out);
    for (enum input which = 0; which < INPUT_COUNT; which++) {
        device_tensor_destroy(&job.device, &job.on_device[which]);
        npy_release(&job.inputs[which]);
    }
    device_close(&job.device);
    return outcome;
}

const struct command run_command = {
    .name = "run",
    .synopsis = "OP --index I.npy [--data D.npy | --shape 4,3] [--updates U.npy] --out O.npy",
    .summary = "Run one operation on .npy files.",
    .details =
        "OP is gather, gather-elements, gather-nd, scatter, scatter-elements or scatter-nd.\n"
        "A failed run leaves no output file, and an existing one untouched.",
    .flags =
        {
            {"index", "FILE", "the index"},
            {"data", "FILE", "what a gather reads, or a scatter's starting values"},
            {"shape", "N,...", "the shape of a scatter that has no data"},
            {"updates", "FILE", "what a scatter writes"},
            {"out", "FILE", "where the result goes"},
            DEVICE_FLAG,
            [FIRST_OPTION_FLAG] = {"axis", "N", "the axis that the index addresses (default 0)"},
            {"axis-count", "N", "element forms: adjacent axes that one value addresses"},
            {"batch-dims", "N", "N-d forms: leading dimensions that data and index share"},
            {"reduce", "R", "assign (default), sum, prod, mean, min or max"},
            {"exclude-self", NULL, "cells that updates reach ignore their value in data"},
            {"fill", "X", "for skipped gathers, and unreached cells with --shape (default 0)"},
            {"bounds", "B", "for an index out of range: error (default), skip, clamp or wrap"},
            {"no-negative", NULL, "negative indices do not count from the end"},
            {"index-base", "N", "subtracted from each index"},
            {"padding", "N", "an index value that is skipped in silence"},
            {"unique", NULL, "promise that no two entries reach one place"},
            {"sorted", NULL, "promise that places never fall"},
            {"deterministic", NULL, "the same bits on every run and device"},
        },
    .run = run,
};
