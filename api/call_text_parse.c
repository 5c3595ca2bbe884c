/* Reading a call from a line. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/call_text.h"
#include "api/check.h"
#include "api/check_fused.h"
#include "api/handles.h"
#include "runtime/error.h"
#include "strew/backward.h"

struct owned_tensor {
    strew_tensor tensor; /* its dtype is STREW_DTYPE_NONE until it is given or derived */
    int64_t shape[STREW_MAX_RANK];
    int64_t strides[STREW_MAX_RANK];
    bool is_wanted; /* given as a word alone */
};

/* One allocation that starts with the call, so that free() releases all of it. */
struct owned_call {
    strew_call call;
    strew_options options;
    strew_reducer reducer;
    strew_gradients gradients;
    struct owned_tensor tensors[TENSOR_COUNT];
    bool in_place;
    bool groups;
    char line[]; /* cut into words, one of which may be the reducer's source */
};

static bool take(const char **text, char expected) {
    bool found = **text == expected;
    *text += found;
    return found;
}

static bool take_integer(const char **text, int64_t *value) {
    if (!isdigit((unsigned char)(*text)[**text == '-']))
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static void skip_spaces(const char **text) {
    *text += strspn(*text, " \t");
}

static bool take_list(const char **text, int64_t values[STREW_MAX_RANK], int32_t *count) {
    *count = 0;
    if (!take(text, '['))
        return false;
    for (skip_spaces(text); !take(text, ']'); skip_spaces(text)) {
        if (*count == STREW_MAX_RANK || (*count > 0 && !take(text, ',')))
            return false;
        skip_spaces(text);
        if (!take_integer(text, &values[(*count)++]))
            return false;
    }
    return true;
}

static strew_status read_layout(const char *text, struct owned_tensor *owned) {
    strew_tensor *tensor = &owned->tensor;
    tensor->shape = owned->shape;
    if (!take_list(&text, owned->shape, &tensor->rank))
        return REFUSE("the shape must be up to %d integers, as in f32[4,3]", STREW_MAX_RANK);
    if (take(&text, ':')) {
        int32_t count = 0;
        if (!take_list(&text, owned->strides, &count) || count != tensor->rank)
            return REFUSE("give one stride for each axis, as in f32[4,3]:[1,4]");
        tensor->strides = owned->strides;
    }
    if (take(&text, '@')) {
        int64_t bytes = 0;
        if (!take_integer(&text, &bytes) || bytes < 1 || bytes > UINT32_MAX)
            return REFUSE("the alignment must be a power of two, as in f32[4,3]@4");
        tensor->alignment = (uint32_t)bytes;
    }
    return *text ? REFUSE("\"%.64s\" cannot follow a tensor", text) : STREW_OK;
}

static strew_status read_tensor(const char *text, struct owned_tensor *owned) {
    char type[16] = "";
    size_t length = strcspn(text, "[");
    if (length < sizeof type)
        memcpy(type, text, length);
    struct nearest nearest = {.word = type};
    for (strew_dtype dtype = STREW_BOOL; strew_dtype_name(dtype); dtype++)
        if (nearest_matches(&nearest, strew_dtype_name(dtype))) {
            owned->tensor.dtype = dtype;
            return read_layout(text + length, owned);
        }
    return REFUSE("it must start with a type such as f32, bf16 or i64, as in f32[4,3]%s",
                  nearest_hint(&nearest));
}

static strew_status read_operand(int tensor, const char *value, struct owned_tensor *owned) {
    owned->is_wanted = !value && word_may_stand_alone(tensor);
    if (owned->is_wanted)
        return STREW_OK;
    value = value ? value : "";
    strew_status status = read_tensor(value, owned);
    return status ? FAIL(status, "%s=%.200s: %s", tensor_word(tensor), value, strew_last_error())
                  : STREW_OK;
}

static strew_status read_reducer(const char *name, char *value, struct owned_call *owned) {
    bool is_source = strcmp(name, WORD_COMBINE) == 0;
    owned->reducer.size = sizeof owned->reducer;
    owned->options.reducer = &owned->reducer;
    if (is_source)
        owned->reducer.source = value;
    strew_status status = is_source
                              ? quoted_read(value)
                              : strew_scalar_parse(value ? value : "", &owned->reducer.identity);
    return status ? FAIL(status, "%s: %s", name, strew_last_error()) : STREW_OK;
}

static strew_status read_word(const char *name, char *value, struct owned_call *owned) {
    struct nearest word = {.word = name};
    if (nearest_matches(&word, WORD_IDENTITY) || nearest_matches(&word, WORD_COMBINE))
        return read_reducer(name, value, owned);
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (nearest_matches(&word, tensor_word(tensor)))
            return read_operand(tensor, value, &owned->tensors[tensor]);
    bool *flag = nearest_matches(&word, WORD_IN_PLACE)     ? &owned->in_place
                 : nearest_matches(&word, WORD_GROUPS)     ? &owned->groups
                 : nearest_matches(&word, WORD_ACCUMULATE) ? &owned->gradients.accumulate
                                                           : NULL;
    if (!flag)
        return option_read(&owned->options, &word, value);
    *flag = true;
    return value ? REFUSE("%s: it takes no value; give the word alone", name) : STREW_OK;
}

/* Cuts off the next word. Spaces within brackets or quotes do not end it. */
static char *next_word(char **rest) {
    static const char spaces[] = " \t\r\n";
    char *word = *rest + strspn(*rest, spaces);
    char *end = word;
    for (bool in_list = false; *end && (in_list || !strchr(spaces, *end));) {
        in_list = *end == '[' || (in_list && *end != ']');
        end += *end == '"' ? quoted_length(end) : 1;
    }
    *rest = end + (*end != '\0');
    *end = '\0';
    return *word ? word : NULL;
}

static strew_status read_op(const char *word, strew_op *op) {
    struct nearest nearest = {.word = word ? word : ""};
    for (*op = STREW_GATHER; strew_op_name(*op); (*op)++)
        if (nearest_matches(&nearest, strew_op_name(*op)))
            return STREW_OK;
    return REFUSE(
        "a problem starts with gather, gather-elements, gather-nd, scatter, "
        "scatter-elements, scatter-nd, softmax, log-softmax or logsumexp, not \"%.64s\"%s",
        nearest.word, nearest_hint(&nearest));
}

static strew_status read_words(char *rest, struct owned_call *owned) {
    const char *seen[64]; /* more than there are words, and an unknown word ends the loop */
    size_t count = 0;
    TRY(read_op(next_word(&rest), &owned->call.op));
    for (char *value; (value = next_word(&rest));) {
        const char *name = strsep(&value, "=");
        for (size_t i = 0; i < count; i++)
            if (strcmp(name, seen[i]) == 0)
                return REFUSE("%s is given twice", name);
        TRY(read_word(name, value, owned));
        seen[count++] = name;
    }
    return STREW_OK;
}

static const strew_tensor *if_given(const struct owned_tensor *owned) {
    return owned->tensor.dtype ? &owned->tensor : NULL;
}

/* It borrows the model's shape. */
static const strew_tensor *packed_like(const strew_tensor *model, struct owned_tensor *owned) {
    owned->tensor =
        (strew_tensor){.dtype = model->dtype, .rank = model->rank, .shape = model->shape};
    return &owned->tensor;
}

static strew_status connect_softmax(struct owned_call *owned) {
    strew_call *call = &owned->call;
    if (!call->updates)
        return REFUSE("give updates=TYPE[SHAPE]");
    if (!call->out)
        call->out = packed_like(call->updates, &owned->tensors[OPERAND_OUT]);
    return STREW_OK;
}

static strew_status connect_scatter(struct owned_call *owned) {
    strew_call *call = &owned->call;
    if (!call->data && !call->out)
        return REFUSE("give data=TYPE[SHAPE], or out=TYPE[SHAPE] to reduce the updates alone");
    if (owned->in_place && call->data && call->out)
        return REFUSE(WORD_IN_PLACE " makes data and out one tensor; give just one of them");
    if (owned->in_place)
        call->out = call->data = call->data ? call->data : call->out;
    else if (!call->out)
        call->out = packed_like(call->data, &owned->tensors[OPERAND_OUT]);
    if (!call->updates && (owned->options.offsets || owned->options.source_index))
        return REFUSE(
            "give updates=TYPE[SHAPE], which follows from neither offsets nor source-index");
    return STREW_OK;
}

static strew_status connect_operands(struct owned_call *owned) {
    strew_call *call = &owned->call;
    const struct owned_tensor *tensors = owned->tensors;
    call->out = if_given(&tensors[OPERAND_OUT]);
    call->data = if_given(&tensors[OPERAND_DATA]);
    call->index = if_given(&tensors[OPERAND_INDEX]);
    call->updates = if_given(&tensors[OPERAND_UPDATES]);
    call->options = &owned->options;
    owned->options.offsets = if_given(&tensors[OPERAND_OFFSETS]);
    owned->options.source_index = if_given(&tensors[OPERAND_SOURCE]);
    owned->options.weights = if_given(&tensors[OPERAND_WEIGHTS]);
    if (!call->index && (owned->groups || !owned->options.offsets))
        return REFUSE("give index=TYPE[SHAPE]");
    if (owned->groups && !op_takes_groups(call->op))
        return REFUSE(WORD_GROUPS " are for the operation \"scatter\" and for softmax");
    if (!owned->options.reducer != (owned->options.reduce != STREW_CUSTOM))
        return REFUSE("reduce=custom goes with " WORD_IDENTITY "=X and " WORD_COMBINE
                      "=\"SOURCE\"");
    if (owned->in_place && (call->op < STREW_SCATTER || op_is_softmax(call->op)))
        return REFUSE(WORD_IN_PLACE " is for scatters");
    if (call->op >= STREW_SCATTER)
        return (op_hides_table(call->op) ? connect_softmax : connect_scatter)(owned);
    return call->data ? STREW_OK : REFUSE("give data=TYPE[SHAPE]");
}

static strew_status derive_gathered(struct owned_call *owned) {
    strew_call *call = &owned->call;
    bool is_gather = call->op < STREW_SCATTER;
    struct owned_tensor *gathered = &owned->tensors[is_gather ? OPERAND_OUT : OPERAND_UPDATES];
    if (if_given(gathered))
        return STREW_OK;
    TRY(strew_gathered_shape(call, &gathered->tensor.rank, gathered->shape));
    gathered->tensor.dtype = (is_gather ? call->data : call->out)->dtype;
    gathered->tensor.shape = gathered->shape;
    *(is_gather ? &call->out : &call->updates) = &gathered->tensor;
    return STREW_OK;
}

static const strew_tensor *derive_tally(struct owned_tensor *owned, const struct shape *shape) {
    if (owned->is_wanted) {
        memcpy(owned->shape, shape->extent, sizeof owned->shape);
        owned->tensor =
            (strew_tensor){.dtype = STREW_I64, .rank = shape->rank, .shape = owned->shape};
    }
    return if_given(owned);
}

static bool is_named(const struct owned_tensor *owned) {
    return owned->is_wanted || if_given(owned);
}

/* Any word of a backward call makes the line one. */
static strew_status connect_gradients(struct owned_call *owned) {
    strew_gradients *gradients = &owned->gradients;
    const strew_tensor *operands[] = {owned->call.out, owned->call.data, owned->call.updates,
                                      owned->options.weights};
    const strew_tensor **fields[] = {&gradients->out, &gradients->data, &gradients->updates,
                                     &gradients->weights};
    bool is_backward = gradients->accumulate;
    for (int i = 0; i < TENSOR_COUNT - GRAD_OUT; i++) {
        struct owned_tensor *gradient = &owned->tensors[GRAD_OUT + i];
        is_backward |= is_named(gradient);
        if (is_named(gradient) && !operands[i])
            return REFUSE("%s is given without %s", tensor_word(GRAD_OUT + i),
                          tensor_word(gradient_operand(GRAD_OUT + i)));
        bool is_derived = !if_given(gradient) && (gradient->is_wanted || i == 0);
        *fields[i] = is_derived ? packed_like(operands[i], gradient) : if_given(gradient);
    }
    gradients->size = sizeof *gradients;
    owned->options.gradients = is_backward ? gradients : NULL;
    return STREW_OK;
}

/* The shapes of `arg` and `count` follow from a call that is known to be good without them. */
static strew_status check_with_tallies(struct owned_call *owned) {
    struct checked_call checked;
    TRY(call_check(&owned->call, &checked));
    const struct shape *out = &checked.views[OPERAND_OUT].shape;
    struct shape counted = count_shape(&checked, out);
    owned->options.arg = derive_tally(&owned->tensors[OPERAND_ARG], out);
    owned->options.count = derive_tally(&owned->tensors[OPERAND_ARRIVALS], &counted);
    return call_check(&owned->call, &checked);
}

static strew_status read_call(struct owned_call *owned, unsigned *flags) {
    owned->options.size = sizeof owned->options;
    TRY(read_words(owned->line, owned));
    TRY(call_fail(owned->call.op, connect_operands(owned)));
    TRY(derive_gathered(owned));
    TRY(call_fail(owned->call.op, connect_gradients(owned)));
    TRY(call_fail(owned->call.op, check_with_tallies(owned)));
    if (owned->groups && !flags)
        return REFUSE(WORD_GROUPS " cannot be used here");
    if (flags)
        *flags = owned->groups ? STREW_CALL_GROUPS : 0;
    return STREW_OK;
}

strew_status strew_call_parse(const char *text, strew_call **call, unsigned *flags) {
    REQUIRE(call);
    *call = NULL;
    REQUIRE(text);
    size_t size = strlen(text) + 1;
    struct owned_call *owned = calloc(1, sizeof *owned + size);
    if (!owned)
        return FAIL_NO_MEMORY();
    memcpy(owned->line, text, size);
    strew_status status = read_call(owned, flags);
    if (status == STREW_OK)
        *call = &owned->call;
    else
        free(owned);
    return status;
}
