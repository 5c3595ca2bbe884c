/* Short rows in a table beyond the cache, where the loops fetch by values not yet checked. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

#include "tests/cpu/fixture.h"
#include "tests/support/reference.h"
#include "tests/support/rng.h"

enum { TABLE_BYTES = 5 << 20, ENTRIES = 3003, PADDING = -7 };

struct operands {
    int64_t table_shape[2];
    int64_t gathered_shape[2];
    strew_tensor table;
    strew_tensor gathered;
    strew_tensor index;
};

static size_t matrix_bytes(const strew_tensor *matrix) {
    return matrix->shape[0] * matrix->shape[1] * strew_dtype_size(matrix->dtype);
}

static strew_tensor matrix_create(strew_dtype dtype, const int64_t *shape, struct rng *rng) {
    strew_tensor matrix = {.dtype = dtype, .rank = 2, .shape = shape};
    matrix.data = require_memory(matrix_bytes(&matrix) + sizeof(uint64_t), 1);
    for (size_t word = 0; word * sizeof(uint64_t) < matrix_bytes(&matrix); word++)
        ((uint64_t *)matrix.data)[word] = rng_next(rng);
    return matrix;
}

/* Stretches of plain values, long enough to fetch ahead in, lie between the others. */
static int64_t value_draw(int64_t entry, int64_t places, int64_t highest, struct rng *rng) {
    if (entry % 700 != 699)
        return entry % 50 == 0 ? places - 1 : rng_below(rng, places);
    const int64_t others[] = {PADDING, -1, highest, -highest - 1};
    return others[entry / 700];
}

static void operands_create(struct operands *operands, strew_dtype dtype, int64_t width,
                            strew_dtype index_dtype) {
    struct rng rng = {(uint64_t)width};
    int64_t places = TABLE_BYTES / (width * (int64_t)strew_dtype_size(dtype));
    *operands = (struct operands){{places, width}, {ENTRIES, width}, {0}, {0}, {0}};
    operands->table = matrix_create(dtype, operands->table_shape, &rng);
    operands->gathered = matrix_create(dtype, operands->gathered_shape, &rng);
    char *values = require_memory(ENTRIES, strew_dtype_size(index_dtype));
    for (int64_t e = 0; e < ENTRIES; e++) {
        int64_t value = value_draw(e, places, (int64_t)number_highest(index_dtype), &rng);
        number_store(index_dtype, values + e * strew_dtype_size(index_dtype),
                     (struct number){.integer = value});
    }
    operands->index = (strew_tensor){
        .data = values, .dtype = index_dtype, .rank = 1, .shape = operands->gathered_shape};
}

static void expect_as_reference(struct cpu cpu, strew_call call) {
    size_t bytes = matrix_bytes(call.out);
    strew_tensor expected = *call.out;
    expected.data = memcpy(require_memory(bytes, 1), call.out->data, bytes);
    strew_call twin = call;
    twin.out = &expected;
    cr_assert(reference_run(&twin).report.found);
    REQUIRE_OK(strew_run(cpu.stream, &call));
    cr_expect_eq(strew_stream_sync(cpu.stream), STREW_ERROR_INDEX);
    cr_expect(memcmp(call.out->data, expected.data, bytes) == 0, "%s, %s, of %" PRId64 " %s",
              strew_op_name(call.op), strew_reduce_name(call.options->reduce), call.out->shape[1],
              strew_dtype_name(call.out->dtype));
    free(expected.data);
}

static void expect_right(strew_dtype dtype, int64_t width, strew_dtype index_dtype) {
    struct operands at;
    operands_create(&at, dtype, width, index_dtype);
    strew_options options = STREW_OPTIONS(.index.padding = strew_int(PADDING));
    const strew_call scatter = {STREW_SCATTER, &at.table,    &at.table,
                                &at.index,     &at.gathered, &options};
    struct cpu cpu = cpu_open(3);
    for (int is_striped = 0; is_striped < 2; is_striped++) {
        cpu_set(cpu, "cpu_threads", is_striped ? "3" : "1");
        cpu_force(cpu, is_striped ? "striped" : "direct");
        options.reduce = STREW_SUM;
        expect_as_reference(cpu, scatter);
        options.reduce = STREW_ASSIGN;
        expect_as_reference(cpu, scatter);
    }
    cpu_force(cpu, "");
    memset(at.gathered.data, 0x55, matrix_bytes(&at.gathered));
    expect_as_reference(
        cpu, (strew_call){STREW_GATHER, &at.gathered, &at.table, &at.index, NULL, &options});
    cpu_close(cpu);
    free(at.table.data);
    free(at.gathered.data);
    free(at.index.data);
}

Test(short_rows, single_elements) {
    expect_right(STREW_U32, 1, STREW_I32);
    expect_right(STREW_U64, 1, STREW_I64);
}

Test(short_rows, up_to_a_cache_line) {
    expect_right(STREW_U32, 3, STREW_I64);
    expect_right(STREW_U64, 5, STREW_I32);
    expect_right(STREW_U64, 8, STREW_I64);
}

Test(short_rows, up_to_two_cache_lines_and_just_beyond) {
    expect_right(STREW_U16, 33, STREW_I32);
    expect_right(STREW_U64, 16, STREW_I64);
    expect_right(STREW_U32, 33, STREW_I32);
}
