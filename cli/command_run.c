/* strew run: one operation, or a formula, on .npy files. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/device.h"
#include "cli/layout.h"
#include "cli/npy.h"
#include "cli/output.h"
#include "cli/random_index.h"
#include "cli/run_formula.h"
#include "runtime/spelling/nearest.h"

/* The files, which are the command's first flags too. */
enum operand { INDEX, DATA, UPDATES, OFFSETS, SOURCE, WEIGHTS, OUT, ARG, COUNT, OPERANDS };

/* The flags from here on are strew_options, by the names that the library reads. */
enum { FIRST_OPTION_FLAG = OPERANDS + 4 };

struct job {
    strew_call call;
    strew_options options;
    strew_tensor tensors[OPERANDS]; /* what the call points to; their addresses are the device's */
    int64_t shape[STREW_MAX_RANK];
    struct npy_array inputs[OUT];
    struct device device;
    struct device_tensor on_device[OPERANDS];
    struct output outputs[OPERANDS];
};

static enum outcome read_op(const struct arguments *arguments, strew_op *op) {
    struct nearest nearest = {.word = arguments->word_count ? arguments->words[0] : ""};
    for (*op = STREW_GATHER; strew_op_name(*op); (*op)++)
        if (nearest_matches(&nearest, strew_op_name(*op)))
            return arguments->word_count > 1 ? MISUSE("\"%s\" follows no flag", arguments->words[1])
                                             : DONE;
    nearest_matches(&nearest, "formula");
    return MISUSE("name the operation: formula, gather, gather-elements, gather-nd, scatter, "
                  "scatter-elements, scatter-nd, softmax, log-softmax or logsumexp%s",
                  nearest_hint(&nearest));
}

static bool keeps_shape_of_updates(strew_op op) {
    return op == STREW_SOFTMAX || op == STREW_LOG_SOFTMAX;
}

static enum outcome check_operand_flags(const struct arguments *arguments, strew_op op) {
    bool has_data = flag_value(arguments, "data");
    bool has_shape = flag_value(arguments, "shape");
    bool has_updates = flag_value(arguments, "updates");
    if (arguments->repeat_count > 1)
        return MISUSE("--out is given twice");
    if (flag_value(arguments, "load"))
        return MISUSE("--load is for `strew run formula`");
    if (!(arguments->values[INDEX] || arguments->values[OFFSETS]) || !arguments->values[OUT])
        return MISUSE("give --index and --out");
    if (arguments->values[INDEX] && arguments->values[OFFSETS])
        return MISUSE("--offsets stands in for --index; give just one of them");
    if (op < STREW_SCATTER && (!has_data || has_shape || has_updates))
        return MISUSE("a gather takes --data, and neither --shape nor --updates");
    if (keeps_shape_of_updates(op))
        return has_updates && !has_data && !has_shape
                   ? DONE
                   : MISUSE("a softmax takes --updates, and neither --data nor --shape");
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
    if (options->reduce == STREW_CUSTOM)
        return MISUSE("--reduce takes the built-in reductions; a custom one needs a program");
    return DONE;
}

static const strew_tensor *if_present(const strew_tensor *tensor) {
    return tensor->dtype ? tensor : NULL;
}

static enum outcome read_type(const char *name, strew_dtype *dtype) {
    struct nearest nearest = {.word = name};
    for (*dtype = STREW_BOOL; strew_dtype_name(*dtype); (*dtype)++)
        if (nearest_matches(&nearest, strew_dtype_name(*dtype)))
            return DONE;
    return MISUSE("--out-type is \"%s\"; give f16, f32 or f64%s", name, nearest_hint(&nearest));
}

static enum outcome load_inputs(const struct arguments *arguments, struct job *job) {
    for (enum operand which = 0; which < OUT; which++) {
        if (arguments->values[which])
            TRY(npy_load(arguments->values[which], &job->inputs[which]));
        job->tensors[which] = job->inputs[which].tensor;
    }
    job->call.out = &job->tensors[OUT];
    job->call.data = if_present(&job->tensors[DATA]);
    job->call.index = if_present(&job->tensors[INDEX]);
    job->call.updates = if_present(&job->tensors[UPDATES]);
    job->call.options = &job->options;
    job->options.offsets = if_present(&job->tensors[OFFSETS]);
    job->options.source_index = if_present(&job->tensors[SOURCE]);
    job->options.weights = if_present(&job->tensors[WEIGHTS]);
    return DONE;
}

static enum outcome check_call(const strew_call *call) {
    char *line = NULL;
    TRY_STREW(strew_call_format(call, 0, &line));
    free(line);
    return DONE;
}

static enum outcome describe_out(struct job *job) {
    const strew_call *call = &job->call;
    strew_tensor *out = &job->tensors[OUT];
    if (!out->dtype)
        out->dtype = job->tensors[call->data ? DATA : UPDATES].dtype;
    out->shape = job->shape;
    if (!call->updates) {
        TRY_STREW(strew_gathered_shape(call, &out->rank, job->shape));
    } else if (call->data || keeps_shape_of_updates(call->op)) {
        const strew_tensor *model = call->data ? call->data : call->updates;
        out->rank = model->rank;
        out->shape = model->shape;
    }
    return check_call(call);
}

/* Both borrow out's shape, of which `count` leaves out the axes of slices. */
static enum outcome describe_tallies(const struct arguments *arguments, struct job *job) {
    const strew_call *call = &job->call;
    strew_tensor tally = {.dtype = STREW_I64, .rank = call->out->rank, .shape = call->out->shape};
    if (arguments->values[ARG])
        job->tensors[ARG] = tally;
    if (call->op == STREW_SCATTER) {
        tally.shape += addressed_axis(call);
        tally.rank = 1;
    } else if (call->op == STREW_SCATTER_ND) {
        tally.rank = addressed_axis(call) + (int32_t)call->index->shape[call->index->rank - 1];
    }
    if (arguments->values[COUNT])
        job->tensors[COUNT] = tally;
    job->options.arg = if_present(&job->tensors[ARG]);
    job->options.count = if_present(&job->tensors[COUNT]);
    return check_call(call);
}

static enum outcome move_to_device(struct job *job, enum operand which) {
    struct device_tensor *copy = &job->on_device[which];
    TRY(device_tensor_create(&job->device, &job->tensors[which], copy));
    if (which < OUT) {
        TRY(device_copy(&job->device, copy->lowest, job->tensors[which].data, copy->bytes));
        npy_release(&job->inputs[which]);
    }
    job->tensors[which].data = copy->tensor.data;
    return DONE;
}

static enum outcome compute(struct job *job) {
    for (enum operand which = 0; which < OPERANDS; which++)
        if (job->tensors[which].dtype)
            TRY(move_to_device(job, which));
    TRY_STREW(strew_run(job->device.stream, &job->call));
    return outcome_of(strew_stream_sync(job->device.stream));
}

static enum outcome open_result(const struct arguments *arguments, struct job *job,
                                enum operand which) {
    TRY(output_open(&job->outputs[which], arguments->values[which]));
    for (enum operand earlier = OUT; earlier < which; earlier++)
        if (outputs_collide(&job->outputs[earlier], &job->outputs[which]))
            return MISUSE("--%s and --%s name one file; give each its own",
                          run_command.flags[earlier].name, run_command.flags[which].name);
    return DONE;
}

static enum outcome write_results(const struct arguments *arguments, struct job *job) {
    for (enum operand which = OUT; which < OPERANDS; which++) {
        if (!arguments->values[which])
            continue;
        TRY(open_result(arguments, job, which));
        TRY(output_write(&job->outputs[which], &job->device, &job->on_device[which]));
    }
    for (enum operand which = OUT; which < OPERANDS; which++)
        TRY(output_commit(&job->outputs[which]));
    return DONE;
}

static enum outcome run_job(const struct arguments *arguments, struct job *job) {
    const char *shape = flag_value(arguments, "shape");
    const char *type = flag_value(arguments, "out-type");
    TRY(read_op(arguments, &job->call.op));
    TRY(check_operand_flags(arguments, job->call.op));
    TRY(read_options(arguments, &job->options));
    if (shape && !layout_read_shape(shape, &job->tensors[OUT].rank, job->shape))
        return MISUSE("--shape is \"%s\"; give up to %d sizes, as in 4,3", shape, STREW_MAX_RANK);
    if (type)
        TRY(read_type(type, &job->tensors[OUT].dtype));

    /* The call is checked first, so that nothing is allocated for one that is refused. */
    TRY(load_inputs(arguments, job));
    TRY(describe_out(job));
    TRY(describe_tallies(arguments, job));
    TRY(device_open(&job->device, flag_value(arguments, "device"), arguments->config));
    TRY(compute(job));
    return write_results(arguments, job);
}

static enum outcome check_formula_flags(const struct arguments *arguments) {
    static const char *const names[] = {"out",    "load",         "device",     "bounds",
                                        "unique", "no-negative",  "index-base", "padding",
                                        "sorted", "deterministic"};
    for (int i = 0; run_command.flags[i].name; i++) {
        bool applies = false;
        for (size_t j = 0; j < sizeof names / sizeof *names; j++)
            applies |= strcmp(run_command.flags[i].name, names[j]) == 0;
        if (arguments->values[i] && !applies)
            return MISUSE("--%s is not for a formula, whose inputs are words such as x=x.npy",
                          run_command.flags[i].name);
    }
    return DONE;
}

static enum outcome run(const struct arguments *arguments) {
    struct job job = {0};
    if (arguments->word_count > 0 && strcmp(arguments->words[0], "formula") == 0) {
        TRY(check_formula_flags(arguments));
        TRY(read_options(arguments, &job.options));
        return run_formula(arguments, &job.options);
    }
    enum outcome outcome = run_job(arguments, &job);
    for (enum operand which = 0; which < OPERANDS; which++) {
        output_release(&job.outputs[which]);
        device_tensor_destroy(&job.device, &job.on_device[which]);
        if (which < OUT)
            npy_release(&job.inputs[which]);
    }
    device_close(&job.device);
    return outcome;
}

const struct command run_command = {
    .name = "run",
    .synopsis =
        "OP --index I.npy [--data D.npy | --shape 4,3] [--updates U.npy] --out O.npy\n"
        "       strew run formula (TEXT | --load FILE [NAME]) NAME=VALUE... --out [NAME=]O.npy",
    .summary = "Run one operation, or a formula, on .npy files.",
    .details = "OP is gather, gather-elements, gather-nd, scatter, scatter-elements, scatter-nd,\n"
               "softmax, log-softmax or logsumexp.\n"
               "A formula's VALUE is a .npy file, a number, or zeros such as f32[4,3].\n"
               "Words NAME+=VALUE make a list of tables. Give --out once for each output.\n"
               "The FILE - is standard input or output.\n"
               "A failed run leaves no output file, and an existing one untouched.",
    .repeatable = "out",
    .flags =
        {
            [INDEX] = {"index", "FILE", "the index"},
            [DATA] = {"data", "FILE", "what a gather reads, or a scatter's starting values"},
            [UPDATES] = {"updates", "FILE", "what a scatter writes"},
            [OFFSETS] = {"offsets", "FILE", "scatter: CSR offsets, in place of the index"},
            [SOURCE] = {"source-index", "FILE", "scatter: the slice of updates for each entry"},
            [WEIGHTS] = {"weights", "FILE", "scatter: a factor for each entry"},
            [OUT] = {"out", "FILE", "where the result goes"},
            [ARG] = {"arg", "FILE", "where the winners of an assign, min or max go"},
            [COUNT] = {"count", "FILE", "where the numbers of updates that arrived go"},
            {"shape", "N,...", "the shape of a scatter that has no data"},
            {"out-type", "TYPE", "f16, f32 or f64, if not the type of the input"},
            {"load", "FILE", "formula: a file of named formulas"},
            DEVICE_FLAG,
            [FIRST_OPTION_FLAG] = {"axis", "N", "the axis that the index addresses (default 0)"},
            {"axis-count", "N", "element forms: adjacent axes that one value addresses"},
            {"batch-dims", "N", "N-d forms: leading dimensions that data and index share"},
            {"destinations", "N", "softmax: the number of groups that the index names"},
            {"reduce", "R", "assign (default), sum, prod, mean, min or max"},
            {"exclude-self", NULL, "cells that updates reach ignore their value in data"},
            {"fill", "X", "for skipped gathers, and unreached cells with --shape (default 0)"},
            {"bounds", "B", "for an index out of range: error (default), skip, clamp or wrap"},
            {"no-negative", NULL, "negative indices do not count from the end"},
            {"index-base", "N", "subtracted from each index"},
            {"padding", "N", "an index value that is skipped in silence"},
            {"source-bounds", "B", "as --bounds, for the source index"},
            {"source-no-negative", NULL, "as --no-negative, for the source index"},
            {"source-base", "N", "as --index-base, for the source index"},
            {"source-padding", "N", "as --padding, for the source index"},
            {"unique", NULL, "promise that no two entries reach one place"},
            {"sorted", NULL, "promise that places never fall"},
            {"deterministic", NULL, "the same bits on every run and device"},
        },
    .run = run,
};
