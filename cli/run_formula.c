#include "cli/run_formula.h"

#include <stdlib.h>
#include <string.h>

#include "cli/bound.h"
#include "cli/layout.h"
#include "cli/npy.h"
#include "cli/output.h"
#include "runtime/spelling/nearest.h"

struct result {
    size_t at; /* among the bindings */
    const char *path;
    struct output output;
};

struct job {
    strew_formula *formula;
    strew_binding bindings[STREW_FORMULA_MAX_NAMES + 1];
    /* Side by side. A tensor that has no address starts as zeros. */
    struct npy_array *arrays;
    strew_tensor *tensors;
    size_t tensor_count;
    struct result results[MAX_REPEATS];
    struct device device;
    struct bound bound;
};

/* Finds or starts the binding of the first `length` characters of `word`. */
static enum outcome find_binding(struct job *job, const char *word, size_t length, size_t *at) {
    char *typed = strndup(word, length);
    if (!typed)
        return FAIL_NO_MEMORY();
    struct nearest nearest = {.word = typed};
    const char *name = NULL;
    for (size_t i = 0; (name = strew_formula_name(job->formula, i, NULL)); i++)
        if (nearest_matches(&nearest, name))
            break;
    if (!name)
        message_set("the formula has no name \"%s\"%s", typed, nearest_hint(&nearest));
    free(typed);
    if (!name)
        return MISUSED;
    for (*at = 0; job->bindings[*at].name && job->bindings[*at].name != name;)
        ++*at;
    job->bindings[*at].name = name;
    return DONE;
}

static bool is_bound(const strew_binding *binding) {
    return binding->tensor || binding->number.kind;
}

/* Leaves the type unset unless `value` is TYPE[SHAPE]. */
static enum outcome read_zeros(const char *value, struct npy_array *array) {
    char type[8] = "";
    size_t length = strcspn(value, "[");
    if (length < sizeof type && value[length] && value[strlen(value) - 1] == ']')
        memcpy(type, value, length);
    array->tensor =
        (strew_tensor){.dtype = strew_dtype_from_name(type), .shape = array->header.shape};
    if (!array->tensor.dtype)
        return DONE;
    char *shape = strndup(value + length + 1, strlen(value) - length - 2);
    if (!shape)
        return FAIL_NO_MEMORY();
    bool is_shape = layout_read_shape(shape, &array->tensor.rank, array->header.shape);
    free(shape);
    return is_shape ? DONE : MISUSE("\"%s\" needs sizes in its brackets, as in f32[4,3]", value);
}

static enum outcome add_input(struct job *job, const char *word) {
    const char *value = strchr(word, '=');
    if (!value)
        return MISUSE("\"%s\" binds no name; write NAME=FILE.npy or NAME=NUMBER", word);
    bool is_table = value > word && value[-1] == '+';
    size_t at = 0;
    TRY(find_binding(job, word, (size_t)(value++ - word) - is_table, &at));
    strew_binding *binding = &job->bindings[at];
    strew_tensor *tensor = &job->tensors[job->tensor_count];
    if (is_bound(binding) &&
        !(is_table && binding->table_count && binding->tensor + binding->table_count == tensor))
        return MISUSE("%s is given twice; for a list, put words %s+=FILE side by side",
                      binding->name, binding->name);
    if (!is_table && strew_scalar_parse(value, &binding->number) == STREW_OK)
        return DONE;
    struct npy_array *array = &job->arrays[job->tensor_count++];
    TRY(read_zeros(value, array));
    if (!array->tensor.dtype)
        TRY(npy_load(value, array));
    *tensor = array->tensor;
    binding->tensor = tensor - binding->table_count;
    binding->table_count += is_table;
    return DONE;
}

static const char *only_output(const strew_formula *formula) {
    const char *name = NULL, *found = NULL;
    unsigned uses = 0;
    int count = 0;
    for (size_t i = 0; (name = strew_formula_name(formula, i, &uses)); i++)
        if (uses & STREW_NAME_UNREAD && count++ == 0)
            found = name;
    return count == 1 ? found : NULL;
}

static enum outcome add_result(struct job *job, const char *word, struct result *result) {
    size_t length = strcspn(word, "=/");
    bool has_name = word[length] == '=';
    const char *name = has_name ? word : only_output(job->formula);
    if (!name)
        return MISUSE("the formula has several outputs; give --out NAME=FILE for each");
    result->path = has_name ? word + length + 1 : word;
    TRY(find_binding(job, name, has_name ? length : strlen(name), &result->at));
    const strew_binding *binding = &job->bindings[result->at];
    if (!(formula_uses(job->formula, binding->name) & STREW_NAME_WRITTEN) || binding->table_count ||
        binding->number.kind)
        return MISUSE("--out: %s is not a tensor that the formula writes", binding->name);
    return DONE;
}

/* Binds a result that is no input. */
static enum outcome describe(struct job *job, strew_binding *binding) {
    strew_binding known[STREW_FORMULA_MAX_NAMES + 1] = {0};
    for (size_t at = 0, count = 0; job->bindings[at].name; at++)
        if (is_bound(&job->bindings[at]))
            known[count++] = job->bindings[at];
    strew_formula_result result;
    if (strew_formula_describe(job->formula, known, binding->name, &result) != STREW_OK)
        return strstr(strew_last_error(), "size=")
                   ? FAIL("%s\nOr a word such as %s=f32[4,3] gives the output its type and shape.",
                          strew_last_error(), binding->name)
                   : FAIL("%s", strew_last_error());
    int64_t *shape = job->arrays[job->tensor_count].header.shape;
    memcpy(shape, result.shape, sizeof result.shape);
    job->tensors[job->tensor_count] =
        (strew_tensor){.dtype = result.dtype, .rank = result.rank, .shape = shape};
    binding->tensor = &job->tensors[job->tensor_count++];
    return DONE;
}

/* Sets `*first` to the first word that binds a name. */
static enum outcome read_formula(const struct arguments *arguments, struct job *job, int *first) {
    const char *path = flag_value(arguments, "load");
    const char *word = arguments->word_count > 1 ? arguments->words[1] : NULL;
    if (path && word && strchr(word, '='))
        word = NULL;
    *first = word ? 2 : 1;
    if (path)
        return outcome_of(strew_formula_load(path, word, &job->formula));
    if (!word)
        return MISUSE("give the formula's text, or --load FILE and its name");
    return strew_formula_create(word, &job->formula) ? MISUSE("%s", strew_last_error()) : DONE;
}

static enum outcome bind_all(const struct arguments *arguments, struct job *job) {
    int first = 0;
    TRY(read_formula(arguments, job, &first));
    if (arguments->repeat_count == 0)
        return MISUSE("give --out FILE, or --out NAME=FILE for each output");
    size_t most = (size_t)arguments->word_count + (size_t)arguments->repeat_count;
    job->arrays = calloc(most, sizeof *job->arrays);
    job->tensors = calloc(most, sizeof *job->tensors);
    if (!job->arrays || !job->tensors)
        return FAIL_NO_MEMORY();
    for (int i = first; i < arguments->word_count; i++)
        TRY(add_input(job, arguments->words[i]));
    for (int i = 0; i < arguments->repeat_count; i++)
        TRY(add_result(job, arguments->repeats[i], &job->results[i]));
    for (strew_binding *binding = job->bindings; binding->name; binding++)
        if (!is_bound(binding))
            TRY(describe(job, binding));
    return DONE;
}

static enum outcome move_to_device(struct job *job, const strew_tensor *tensor,
                                   const struct device_tensor *copy) {
    struct npy_array *array = &job->arrays[tensor - job->tensors];
    if (!array->tensor.data && !(array->tensor.data = calloc(copy->bytes + 1, 1)))
        return FAIL_NO_MEMORY();
    TRY(device_copy(&job->device, copy->lowest, array->tensor.data, copy->bytes));
    npy_release(array);
    return DONE;
}

static enum outcome write_results(struct job *job, int count) {
    for (struct result *result = job->results; result < job->results + count; result++) {
        TRY(output_open(&result->output, result->path));
        for (const struct result *earlier = job->results; earlier < result; earlier++)
            if (outputs_collide(&earlier->output, &result->output))
                return MISUSE("--out names %s twice; give each output its own file", result->path);
        TRY(output_write(&result->output, &job->device, job->bound.memory[result->at]));
    }
    for (int i = 0; i < count; i++)
        TRY(output_commit(&job->results[i].output));
    return DONE;
}

static enum outcome run_job(const struct arguments *arguments, const strew_formula_options *options,
                            struct job *job) {
    TRY(bind_all(arguments, job));

    /* The call is checked first, so that nothing is allocated for one that is refused. */
    strew_formula_call call = {job->formula, job->bindings, .options = options};
    char *line = NULL;
    TRY_STREW(strew_formula_call_format(&call, &line));
    free(line);
    TRY(device_open(&job->device, flag_value(arguments, "device"), arguments->config));
    TRY(bound_create(&job->device, &call, &job->bound));
    for (size_t at = 0; job->bindings[at].name; at++)
        for (size_t i = 0; i < job->bound.counts[at]; i++)
            TRY(move_to_device(job, &job->bindings[at].tensor[i], &job->bound.memory[at][i]));
    TRY(bound_run(&job->bound));
    return write_results(job, arguments->repeat_count);
}

enum outcome run_formula(const struct arguments *arguments, const strew_options *options) {
    struct job job = {0};
    enum outcome outcome = run_job(
        arguments,
        &STREW_FORMULA_OPTIONS(.index = options->index, .deterministic = options->deterministic,
                               .unique = options->unique, .sorted = options->sorted),
        &job);
    for (int i = 0; i < arguments->repeat_count; i++)
        output_release(&job.results[i].output);
    bound_destroy(&job.bound);
    device_close(&job.device);
    for (size_t i = 0; i < job.tensor_count; i++)
        npy_release(&job.arrays[i]);
    free(job.tensors);
    free(job.arrays);
    strew_formula_destroy(job.formula);
    return outcome;
}
