/* Reading a call from a line. */
#include <stdlib.h>
#include <string.h>

#include "api/text/line.h"

/* One allocation that starts with the call, so that free() releases all of it. */
struct owned_call {
    struct whole_call whole;
    struct owned_tensor tensors[TENSOR_COUNT];
    bool in_place;
    bool groups;
    char line[]; /* cut into words, one of which may be the reducer's source */
};

static strew_status read_operand(int tensor, const char *value, struct owned_tensor *owned) {
    owned->is_wanted = !value && word_may_stand_alone(tensor);
    if (owned->is_wanted)
        return STREW_OK;
    value = value ? value : "";
    strew_status status = tensor_read(value, owned);
    return status
               ? FAIL(status, "%s=%.200s: %s", tensor_word(tensor).chars, value, strew_last_error())
               : STREW_OK;
}

static strew_status read_reducer(const char *name, char *value, struct owned_call *owned) {
    bool is_source = strcmp(name, WORD_COMBINE) == 0;
    owned->whole.reducer.size = sizeof owned->whole.reducer;
    owned->whole.options.reducer = &owned->whole.reducer;
    if (is_source)
        owned->whole.reducer.source = value;
    strew_status status =
        is_source ? quoted_read(value)
                  : strew_scalar_parse(value ? value : "", &owned->whole.reducer.identity);
    return status ? FAIL(status, "%s: %s", name, strew_last_error()) : STREW_OK;
}

static strew_status read_word(const char *name, char *value, struct owned_call *owned) {
    struct nearest word = {.word = name};
    if (nearest_matches(&word, WORD_IDENTITY) || nearest_matches(&word, WORD_COMBINE))
        return read_reducer(name, value, owned);
    struct tensor_word words[TENSOR_COUNT]; /* `word` may keep one as its hint */
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        words[tensor] = tensor_word(tensor);
        if (nearest_matches(&word, words[tensor].chars))
            return read_operand(tensor, value, &owned->tensors[tensor]);
    }
    bool *flag = nearest_matches(&word, WORD_IN_PLACE)     ? &owned->in_place
                 : nearest_matches(&word, WORD_GROUPS)     ? &owned->groups
                 : nearest_matches(&word, WORD_ACCUMULATE) ? &owned->whole.gradients.accumulate
                                                           : NULL;
    if (!flag)
        return option_read(&owned->whole.options, &word, value);
    *flag = true;
    return value ? REFUSE("%s: it takes no value; give the word alone", name) : STREW_OK;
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
    TRY(read_op(word_next(&rest), &owned->whole.call.op));
    for (char *value; (value = word_next(&rest));) {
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
    strew_call *call = &owned->whole.call;
    if (!call->updates)
        return REFUSE("give updates=TYPE[SHAPE]");
    if (!call->out)
        call->out = packed_like(call->updates, &owned->tensors[OPERAND_OUT]);
    return STREW_OK;
}

static strew_status connect_scatter(struct owned_call *owned) {
    strew_call *call = &owned->whole.call;
    if (!call->data && !call->out)
        return REFUSE("give data=TYPE[SHAPE], or out=TYPE[SHAPE] to reduce the updates alone");
    if (owned->in_place && call->data && call->out)
        return REFUSE(WORD_IN_PLACE " makes data and out one tensor; give just one of them");
    if (owned->in_place)
        call->out = call->data = call->data ? call->data : call->out;
    else if (!call->out)
        call->out = packed_like(call->data, &owned->tensors[OPERAND_OUT]);
    if (!call->updates && (owned->whole.options.offsets || owned->whole.options.source_index))
        return REFUSE(
            "give updates=TYPE[SHAPE], which follows from neither offsets nor source-index");
    return STREW_OK;
}

static strew_status connect_operands(struct owned_call *owned) {
    strew_call *call = &owned->whole.call;
    call->options = &owned->whole.options;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        call_set_tensor(&owned->whole, operand, if_given(&owned->tensors[operand]));
    if (!call->index && (owned->groups || !owned->whole.options.offsets))
        return REFUSE("give index=TYPE[SHAPE]");
    if (owned->groups && !op_takes_groups(call->op))
        return REFUSE(WORD_GROUPS " are for the operation \"scatter\" and for softmax");
    if (!owned->whole.options.reducer != (owned->whole.options.reduce != STREW_CUSTOM))
        return REFUSE("reduce=custom goes with " WORD_IDENTITY "=X and " WORD_COMBINE
                      "=\"SOURCE\"");
    if (owned->in_place && (call->op < STREW_SCATTER || op_is_softmax(call->op)))
        return REFUSE(WORD_IN_PLACE " is for scatters");
    if (call->op >= STREW_SCATTER)
        return (op_hides_table(call->op) ? connect_softmax : connect_scatter)(owned);
    return call->data ? STREW_OK : REFUSE("give data=TYPE[SHAPE]");
}

static strew_status derive_gathered(struct owned_call *owned) {
    strew_call *call = &owned->whole.call;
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

/* Any word of a backward call makes the line one. */
static strew_status connect_gradients(struct owned_call *owned) {
    struct whole_call *whole = &owned->whole;
    bool is_backward = whole->gradients.accumulate;
    for (int tensor = GRAD_OUT; tensor < TENSOR_COUNT; tensor++) {
        struct owned_tensor *gradient = &owned->tensors[tensor];
        const strew_tensor *operand = call_tensor(whole, TENSORS[tensor].operand);
        bool is_named = gradient->is_wanted || if_given(gradient);
        is_backward |= is_named;
        if (is_named && !operand)
            return REFUSE("%s is given without %s", tensor_word(tensor).chars,
                          tensor_word(TENSORS[tensor].operand).chars);
        bool is_derived = !if_given(gradient) && (is_named || tensor == GRAD_OUT);
        call_set_tensor(whole, tensor,
                        is_derived ? packed_like(operand, gradient) : if_given(gradient));
    }
    whole->gradients.size = sizeof whole->gradients;
    whole->options.gradients = is_backward ? &whole->gradients : NULL;
    return STREW_OK;
}

/* The shapes of `arg` and `count` follow from a call that is known to be good without them. */
static strew_status check_with_tallies(struct owned_call *owned) {
    struct checked_call checked;
    TRY(call_check(&owned->whole.call, &checked));
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        struct owned_tensor *tally = &owned->tensors[operand];
        if (!tally->is_wanted)
            continue;
        struct shape shape = call_shape(&checked, operand, NULL);
        memcpy(tally->shape, shape.extent, sizeof tally->shape);
        tally->tensor =
            (strew_tensor){.dtype = STREW_I64, .rank = shape.rank, .shape = tally->shape};
        call_set_tensor(&owned->whole, operand, &tally->tensor);
    }
    return call_check(&owned->whole.call, &checked);
}

static strew_status read_call(struct owned_call *owned, unsigned *flags) {
    owned->whole.options.size = sizeof owned->whole.options;
    TRY(read_words(owned->line, owned));
    TRY(call_fail(owned->whole.call.op, connect_operands(owned)));
    TRY(derive_gathered(owned));
    TRY(call_fail(owned->whole.call.op, connect_gradients(owned)));
    TRY(call_fail(owned->whole.call.op, check_with_tallies(owned)));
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
        *call = &owned->whole.call;
    else
        free(owned);
    return status;
}
