/* Calls whose extents and strides lie near the limits of 64 bits. Each must be refused with a
 * message, or else have sizes that fit; and those that are small enough are run. */
#include <string.h>

#include "strew.h"
#include "tests/support/number.h"
#include "tests/support/require.h"

enum { OUT, DATA, INDEX, UPDATES, SOURCE, WEIGHTS, GRAD_OUT, GRADIENT, OPERANDS };

enum { SMALL = 1 << 12, SMALL_SCRATCH = 1 << 22 };

struct input {
    const uint8_t *bytes;
    size_t left;
};

struct operand {
    strew_tensor tensor;
    int64_t shape[STREW_MAX_RANK];
    int64_t strides[STREW_MAX_RANK];
    bool is_used;
    void *block;
};

/* In elements, and capped far above what 64 bits hold. */
struct reach {
    int128 count;
    int128 below;
    int128 above;
};

static strew_runtime *cpu, *target;
static strew_stream *stream;

static uint8_t take_byte(struct input *input) {
    if (input->left == 0)
        return 0;
    input->left--;
    return *input->bytes++;
}

/* Half of all bytes stand for small numbers, and the rest for ones next to a power of two. */
static int64_t take_number(struct input *input) {
    uint8_t kind = take_byte(input);
    if (kind < 128)
        return kind < 120 ? (kind + 2) % 6 : 119 - kind;
    uint64_t number = (UINT64_C(1) << (kind & 63)) + take_byte(input) % 3 - 1;
    return (int64_t)(kind & 64 ? -number : number);
}

static void take_shape(struct input *input, struct operand *operand) {
    uint8_t rank = take_byte(input);
    operand->tensor.rank = rank < 220 ? (rank + 1) % 4 : rank - 222;
    for (int axis = 0; axis < operand->tensor.rank && axis < STREW_MAX_RANK; axis++)
        operand->shape[axis] = take_number(input);
}

static void take_strides(struct input *input, struct operand *operand) {
    if (take_byte(input) % 2 == 0)
        return;
    operand->tensor.strides = operand->strides;
    for (int axis = 0; axis < operand->tensor.rank && axis < STREW_MAX_RANK; axis++)
        operand->strides[axis] = take_number(input);
}

static strew_options take_options(struct input *input, strew_op op) {
    strew_options options = {.size = sizeof options};
    uint8_t flags = take_byte(input);
    bool is_nd = op == STREW_GATHER_ND || op == STREW_SCATTER_ND;
    *(is_nd ? &options.batch_dims : &options.axis) = flags & 1 ? (int32_t)take_number(input) : 0;
    options.axis_count = flags & 2 ? (int32_t)take_number(input) : 0;
    options.index.base = flags & 4 ? take_number(input) : 0;
    options.index.bounds = flags >> 3 & 3;
    if (op >= STREW_SCATTER) {
        options.reduce = op < STREW_SOFTMAX ? take_byte(input) % 7 : 0;
        options.unique = flags & 32;
        options.sorted = flags & 64;
        options.deterministic = flags & 128;
    }
    return options;
}

static int128 capped(int128 value) {
    return value > (int128)UINT64_MAX ? (int128)UINT64_MAX : value;
}

static struct reach measure(const strew_tensor *tensor) {
    struct reach reach = {.count = 1};
    for (int axis = 0; axis < tensor->rank; axis++) {
        REQUIRE(tensor->shape[axis] >= 0, "a negative extent was accepted");
        reach.count = capped(reach.count * tensor->shape[axis]);
        int128 step =
            tensor->strides ? (int128)tensor->strides[axis] * (tensor->shape[axis] - 1) : 0;
        reach.below = capped(reach.below + (step < 0 ? -step : 0));
        reach.above = capped(reach.above + (step > 0 ? step : 0));
    }
    if (!tensor->strides)
        reach.above = reach.count - 1;
    return reach.count ? reach : (struct reach){0};
}

/* Gives the operand a block of the exact size, if it is small. */
static bool check_and_allocate(struct operand *operand, struct input *input) {
    struct reach reach = measure(&operand->tensor);
    size_t size = strew_dtype_size(operand->tensor.dtype);
    int128 span = reach.below + reach.above + 1;
    REQUIRE(reach.count <= INT64_MAX && span * (int128)size <= INT64_MAX,
            "a tensor that overflows was accepted");
    if (reach.count == 0 || reach.count > SMALL || span > SMALL)
        return reach.count == 0;
    unsigned char *block = operand->block = require_memory((size_t)span, size);
    for (size_t i = 0; i < (size_t)span && operand->tensor.dtype != STREW_BOOL; i++)
        block[i * size] = take_byte(input);
    operand->tensor.data = block + (size_t)reach.below * size;
    return true;
}

static void run_if_small(struct operand *operands, const strew_call *call, size_t scratch,
                         struct input *input) {
    bool is_small = scratch <= SMALL_SCRATCH;
    for (int i = 0; i < OPERANDS; i++)
        if (operands[i].is_used)
            is_small &= check_and_allocate(&operands[i], input);
    if (is_small) {
        strew_status status = strew_run(stream, call);
        REQUIRE(status == STREW_OK || status == STREW_ERROR_MEMORY, "%s", strew_last_error());
        status = strew_stream_sync(stream);
        REQUIRE(status == STREW_OK || status == STREW_ERROR_INDEX, "%s", strew_last_error());
    }
    for (int i = 0; i < OPERANDS; i++)
        free(operands[i].block);
}

static bool can_plan(strew_runtime *runtime, const strew_call *call, size_t *scratch) {
    strew_plan *plan = NULL;
    strew_status status = strew_plan_create(runtime, call, &plan);
    REQUIRE(status == STREW_OK ? plan != NULL : !plan && *strew_last_error(), "status %d", status);
    *scratch = strew_plan_workspace_size(plan);
    strew_plan_destroy(plan);
    return status == STREW_OK;
}

/* The GPU's strategies are chosen too, up to the point of compiling. */
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    strew_config *config = NULL;
    REQUIRE_OK(strew_config_create(STREW_CONFIG_NO_FILE | STREW_CONFIG_NO_ENVIRONMENT, &config));
    REQUIRE_OK(strew_config_set(config, "cache", "off"));
    REQUIRE_OK(strew_config_set(config, "cache_only", "on"));
    REQUIRE_OK(strew_config_set(config, "cpu_threads", "2"));
    REQUIRE_OK(strew_runtime_create("cpu", config, &cpu));
    REQUIRE_OK(strew_runtime_create("sm_90", config, &target));
    REQUIRE_OK(strew_stream_create(cpu, &stream));
    strew_config_destroy(config);
    return 0;
}

static const strew_tensor *use_like(struct operand *operand, const strew_tensor *model) {
    operand->is_used = true;
    operand->tensor.rank = model->rank;
    memmove(operand->shape, model->shape, sizeof operand->shape);
    return &operand->tensor;
}

/* Turns a scatter into one with fused operands, or into a softmax of its updates. */
static void take_variant(struct input *input, struct operand *operands, strew_call *call,
                         strew_options *options) {
    uint8_t flags = take_byte(input);
    int axis = options->axis;
    if (call->op != STREW_SCATTER || axis < 0 || axis >= STREW_MAX_RANK)
        return;
    if (flags & 1) {
        options->source_index = use_like(&operands[SOURCE], call->index);
        use_like(&operands[UPDATES], call->out);
        operands[UPDATES].shape[axis] = take_number(input);
    }
    if (flags & 2)
        options->weights = use_like(&operands[WEIGHTS], call->index);
    if (flags % 8 != 4)
        return;
    call->op = STREW_SOFTMAX + flags / 8 % 3;
    call->data = NULL;
    options->reduce = 0;
    options->destinations = operands[OUT].shape[axis];
    if (call->op != STREW_LOGSUMEXP)
        use_like(&operands[OUT], call->updates);
}

static void take_gradient(struct input *input, struct operand *operands, const strew_call *call,
                          strew_gradients *gradients) {
    uint8_t flags = take_byte(input);
    const strew_tensor *models[] = {call->updates, call->data, call->options->weights};
    const strew_tensor **wanted[] = {&gradients->updates, &gradients->data, &gradients->weights};
    if (flags % 2 == 0 || !models[flags / 4 % 3])
        return;
    gradients->out = use_like(&operands[GRAD_OUT], call->out);
    gradients->accumulate = flags & 2;
    *wanted[flags / 4 % 3] = use_like(&operands[GRADIENT], models[flags / 4 % 3]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct input input = {bytes, size};
    strew_op op = 1 + take_byte(&input) % STREW_SCATTER_ND;
    strew_options options = take_options(&input, op);
    strew_dtype dtype = (STREW_F32 + take_byte(&input)) % (STREW_F8E5M2 + 2);
    struct operand operands[OPERANDS] = {0};
    for (int i = 0; i < OPERANDS; i++)
        operands[i].tensor = (strew_tensor){.dtype = dtype, .shape = operands[i].shape};
    operands[INDEX].tensor.dtype = operands[SOURCE].tensor.dtype = STREW_I8 + take_byte(&input) % 9;
    strew_call call = {
        op, &operands[OUT].tensor, &operands[DATA].tensor, &operands[INDEX].tensor, NULL, &options};
    if (op >= STREW_SCATTER) {
        call.updates = &operands[UPDATES].tensor;
        call.data = (const strew_tensor *[]){call.data, call.out, NULL}[take_byte(&input) % 3];
    }

    /* Shapes that match are rare by chance, so the library is asked for them. */
    take_shape(&input, &operands[INDEX]);
    take_shape(&input, &operands[DATA]);
    operands[OUT].tensor.rank = operands[DATA].tensor.rank;
    memcpy(operands[OUT].shape, operands[DATA].shape, sizeof operands[OUT].shape);
    struct operand *gathered = &operands[call.updates ? UPDATES : OUT];
    strew_call question = call;
    question.updates = NULL;
    question.out = call.updates ? call.out : NULL;
    if (take_byte(&input) > 200 ||
        strew_gathered_shape(&question, &gathered->tensor.rank, gathered->shape) != STREW_OK)
        take_shape(&input, gathered);
    strew_gradients gradients = STREW_GRADIENTS();
    take_variant(&input, operands, &call, &options);
    take_gradient(&input, operands, &call, &gradients);
    options.gradients = gradients.out ? &gradients : NULL;
    operands[OUT].is_used = operands[INDEX].is_used = true;
    operands[DATA].is_used = call.data == &operands[DATA].tensor;
    operands[UPDATES].is_used = call.updates != NULL;
    for (int i = 0; i < OPERANDS; i++)
        take_strides(&input, &operands[i]);

    size_t scratch = 0;
    if (can_plan(cpu, &call, &scratch)) {
        can_plan(target, &call, &(size_t){0});
        run_if_small(operands, &call, scratch, &input);
    }
    return 0;
}
