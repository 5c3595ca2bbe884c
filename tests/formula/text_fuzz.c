/* Any text is either refused, with nothing written, or runs on the CPU within its tensors. */
#include <string.h>

#include "strew.h"
#include "tests/support/require.h"

static strew_runtime *runtime;
static strew_stream *stream;
static strew_groups *groups;

/* Each is an allocation of its own, so that ASan sees an access beside it. */
static struct operand {
    const char *name;
    strew_tensor tensor;
    size_t bytes;
    void *first_contents;
} operands[12];
static size_t operand_count;

static strew_binding bindings[16];
static size_t binding_count;

/* The values are small, and as indices some are negative and some too large. */
static strew_tensor *add_operand(const char *name, strew_dtype dtype, int rank,
                                 const int64_t *shape, int64_t first, int64_t step) {
    size_t count = 1, size = strew_dtype_size(dtype);
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis];
    char *contents = require_memory(count, size);
    for (size_t i = 0; i < count; i++) {
        int64_t value = first + (int64_t)i * step % 7;
        REQUIRE_OK(strew_scalar_store(strew_int(dtype == STREW_BOOL ? value & 1 : value), dtype,
                                      contents + i * size));
    }
    struct operand *operand = &operands[operand_count++];
    *operand = (struct operand){
        name,
        {.data = require_memory(count, size), .dtype = dtype, .rank = rank, .shape = shape},
        count * size,
        contents};
    memcpy(operand->tensor.data, contents, operand->bytes);
    if (name)
        bindings[binding_count++] = (strew_binding){name, .tensor = &operand->tensor};
    return &operand->tensor;
}

static void set_up(void) {
    static const int64_t rows[] = {4, 3}, entries[] = {6, 3}, bounds[] = {5}, nothing[] = {0, 3};
    static strew_tensor tables[2];
    strew_config *config = NULL;
    REQUIRE_OK(strew_config_create(STREW_CONFIG_NO_FILE | STREW_CONFIG_NO_ENVIRONMENT, &config));
    REQUIRE_OK(strew_config_set(config, "cpu_threads", "1"));
    REQUIRE_OK(strew_config_set(config, "scratch_limit", "1MiB"));
    REQUIRE_OK(strew_runtime_create("cpu", config, &runtime));
    REQUIRE_OK(strew_stream_create(runtime, &stream));
    strew_config_destroy(config);

    add_operand("out", STREW_F32, 2, rows, 0, 1);
    add_operand("x", STREW_BF16, 2, rows, -2, 3);
    add_operand("v", STREW_F64, 2, entries, -3, 2);
    add_operand("e", STREW_F32, 2, nothing, 0, 0);
    add_operand("c", STREW_I64, 1, rows, 0, 1);
    add_operand("j", STREW_U8, 1, entries, 0, 5);
    add_operand("m", STREW_BOOL, 1, entries, 0, 3);
    add_operand("o", STREW_I32, 1, bounds, 1, 1);
    const strew_tensor *index = add_operand("i", STREW_I32, 1, entries, -2, 4);
    tables[0] = *add_operand(NULL, STREW_F16, 2, rows, 0, 1);
    tables[1] = *add_operand(NULL, STREW_F16, 2, entries, 0, 2);
    REQUIRE_OK(strew_groups_create(stream, index, rows[0],
                                   &(strew_index_rules){.bounds = STREW_BOUNDS_SKIP}, &groups));
    bindings[binding_count++] = (strew_binding){"w", .tensor = tables, .table_count = 2};
    bindings[binding_count++] = (strew_binding){"g", .groups = groups};
    bindings[binding_count++] = (strew_binding){"n", .number = strew_int(4)};
    bindings[binding_count++] = (strew_binding){"r", .number = strew_float(0.5)};
}

static bool is_written(const strew_formula *formula, const char *wanted) {
    unsigned uses = 0;
    const char *name = NULL;
    for (size_t i = 0; wanted && (name = strew_formula_name(formula, i, &uses)); i++)
        if (strcmp(name, wanted) == 0)
            return uses & STREW_NAME_WRITTEN;
    return false;
}

/* `arange` can ask for any amount of work in no memory, so long ranges are only planned. */
static bool may_run_long(const char *text) {
    const char *range = strstr(text, "arange");
    for (; range; range = strstr(range + 1, "arange"))
        if (strncmp(range, "arange(n)", strlen("arange(n)")) != 0)
            return true;
    return false;
}

static void plan_and_run(const strew_formula *formula, const strew_formula_options *options) {
    strew_formula_plan *plan = NULL;
    strew_status status = strew_formula_plan_create(runtime, formula, bindings, options, &plan);
    if (status == STREW_OK) {
        char *explanation = NULL;
        REQUIRE_OK(strew_formula_plan_explain(plan, 0, &explanation));
        free(explanation);
        strew_formula_plan_destroy(plan);
    }
    if (may_run_long(strew_formula_text(formula)))
        return;
    status = strew_formula_run(stream, formula, bindings, options);
    REQUIRE(status == STREW_OK || status == STREW_ERROR_ARGUMENT || status == STREW_ERROR_MEMORY,
            "%s", strew_last_error());
    strew_status report = strew_stream_sync(stream);
    REQUIRE(report == STREW_OK || (report == STREW_ERROR_INDEX && status == STREW_OK), "%s",
            strew_last_error());
    for (struct operand *operand = operands; operand < operands + operand_count; operand++) {
        if (status == STREW_OK && is_written(formula, operand->name))
            memcpy(operand->tensor.data, operand->first_contents, operand->bytes);
        REQUIRE(memcmp(operand->tensor.data, operand->first_contents, operand->bytes) == 0,
                "%s changed", operand->name ? operand->name : "a table");
    }
}

static void derive(const strew_formula *formula, const strew_formula_options *options,
                   bool forward) {
    strew_formula *derived = NULL;
    strew_status status = strew_formula_derive(formula, bindings, options,
                                               &STREW_DERIVATIVE(.forward = forward), &derived);
    REQUIRE(status == STREW_OK || status == STREW_ERROR_ARGUMENT, "%s", strew_last_error());
    strew_formula_destroy(derived);
    strew_formula_batch(formula, bindings, options, STREW_NAMES("x"), &derived);
    strew_formula_destroy(derived);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
    if (!runtime)
        set_up();
    char *text = strndup(bytes, size);
    strew_formula *formula = NULL;
    strew_status status = strew_formula_create(text, &formula);
    free(text);
    REQUIRE(status == STREW_OK || status == STREW_ERROR_ARGUMENT, "%s", strew_last_error());
    strew_formula_options options =
        STREW_FORMULA_OPTIONS(.deterministic = size & 1,
                              .index.bounds = (strew_bounds)(size / 2 % 4));
    if (status == STREW_OK) {
        plan_and_run(formula, &options);
        derive(formula, &options, size & 8);
    }
    strew_formula_destroy(formula);
    return 0;
}
