#include "tests/conformance/worked.h"

#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/points.h"
#include "tests/support/reference.h"
#include "tests/support/require.h"

enum { OUT, INDEX, INPUT, OFFSETS, SOURCE, WEIGHTS, ARG, COUNT, OPERANDS, MAX_ELEMENTS = 16 };

struct vectors {
    strew_tensor tensors[OPERANDS];
    int64_t memory[OPERANDS][MAX_ELEMENTS];
};

/* Each vector's address lies in `memory`, which has the layout of the field of that name. */
static strew_call make_call(const struct worked *example, struct vectors *vectors, int64_t *memory,
                            strew_options *options) {
    const strew_tensor *given[OPERANDS] = {0};
    for (int64_t operand = 0; operand < OPERANDS; operand++) {
        vectors->tensors[operand].data = memory + operand * MAX_ELEMENTS;
        if (vectors->tensors[operand].dtype)
            given[operand] = &vectors->tensors[operand];
    }
    *options = example->options;
    options->size = sizeof *options;
    options->offsets = given[OFFSETS];
    options->source_index = given[SOURCE];
    options->weights = given[WEIGHTS];
    options->arg = given[ARG];
    options->count = given[COUNT];
    return (strew_call){STREW_SCATTER, given[OUT],   example->data.dtype ? given[OUT] : NULL,
                        given[INDEX],  given[INPUT], options};
}

static void store(struct vectors *vectors, int operand, const struct values *values) {
    strew_tensor *tensor = &vectors->tensors[operand];
    *tensor = (strew_tensor){.data = vectors->memory[operand],
                             .dtype = values->dtype,
                             .rank = 1,
                             .shape = &values->count};
    for (int64_t i = 0; i < values->count; i++) {
        double value = values->values[i];
        number_store(values->dtype, point_element(tensor, &i),
                     (struct number){number_is_whole(values->dtype) ? (int128)value : 0, value, 0});
    }
}

static void expect(const char *who, struct vectors *vectors, int operand,
                   const struct values *wanted) {
    strew_tensor tensor = vectors->tensors[operand];
    tensor.data = vectors->memory[operand];
    for (int64_t i = 0; i < wanted->count; i++) {
        double value = wanted->values[i];
        struct number right = {number_is_whole(wanted->dtype) ? (int128)value : 0, value, 0};
        struct number found = number_load(wanted->dtype, point_element(&tensor, &i));
        cr_expect_str_eq(number_print(wanted->dtype, found).chars +
                             (isnan(found.real) && signbit(found.real)),
                         number_print(wanted->dtype, right).chars,
                         "%s: element %d of %s is %s, not %g", who, (int)i,
                         operand == OUT   ? "out"
                         : operand == ARG ? "arg"
                                          : "count",
                         number_print(wanted->dtype, found).chars, value);
    }
}

static void expect_outputs(const char *who, struct vectors *vectors, const struct worked *example) {
    expect(who, vectors, OUT, &example->out);
    expect(who, vectors, ARG, &example->arg);
    expect(who, vectors, COUNT, &example->count);
}

static void lay_out(const struct worked *example, struct vectors *vectors) {
    const struct values *values[OPERANDS] = {&example->out,     &example->index,  &example->updates,
                                             &example->offsets, &example->source, &example->weights,
                                             &example->arg,     &example->count};
    for (int operand = 0; operand < OPERANDS; operand++) {
        store(vectors, operand, values[operand]);
        if (operand == OUT || operand >= ARG)
            memset(vectors->memory[operand], 0x55, sizeof vectors->memory[operand]);
    }
    if (example->data.dtype)
        store(vectors, OUT, &example->data);
}

void worked_check(enum rig_kind kind, struct worked example) {
    struct vectors vectors;
    strew_options options;
    lay_out(&example, &vectors);
    strew_call call = make_call(&example, &vectors, (int64_t *)vectors.memory, &options);
    reference_run(&call);
    expect_outputs("the reference", &vectors, &example);

    struct rig rig;
    if (!rig_open(&rig, kind))
        cr_skip_test("no GPU");
    lay_out(&example, &vectors);
    int64_t *memory = rig_upload(&rig, vectors.memory, sizeof vectors.memory);
    call = make_call(&example, &vectors, memory, &options);
    REQUIRE_OK(strew_run(rig.stream, &call));
    rig_download(&rig, vectors.memory, memory, sizeof vectors.memory);
    expect_outputs(rig_name(kind), &vectors, &example);
    strew_free(rig.runtime, memory);
    rig_close(&rig);
}
