/* Sizes beyond 16, 31 and 32 bits. The large tensors never leave the GPU: indices are windows that
 * slide over a small array, and results are sampled where an offset could wrap. */
#include <inttypes.h>
#include <string.h>

#include "tests/gpu/fixture.h"
#include "tests/support/number.h"

#define POWER(bits) (INT64_C(1) << (bits))

static void force(const char *strategy) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", strategy));
}

static void skip_unless_memory_holds(size_t bytes) {
    size_t available = 0;
    size_t total = 0;
    REQUIRE_CU(cu.mem_get_info(&available, &total));
    if (available < bytes + POWER(30)) {
        cr_assert_not(rig_switch_is_on("STREW_TEST_REQUIRE_GPU"), "it needs %zu bytes", bytes);
        fixture_close();
        cr_skip_test("too little GPU memory");
    }
}

static void fill(void *memory, unsigned char value, size_t bytes) {
    REQUIRE_CU(cu.memset_async((uintptr_t)memory, value, bytes, native));
}

static void *allocate(size_t bytes) {
    void *memory = NULL;
    REQUIRE_OK(strew_alloc(rig.runtime, bytes, &memory));
    fill(memory, 0, bytes);
    return memory;
}

static strew_tensor tensor_of(void *data, strew_dtype dtype, int rank, const int64_t *shape) {
    return (strew_tensor){.data = data, .dtype = dtype, .rank = rank, .shape = shape};
}

/* A large table. Its width is odd, so that offsets count elements and not vectors of them. */

enum { WIDTH = 63, MARKS = 4, MAX_ROW_BYTES = WIDTH * 4 };

struct table_job {
    const char *strategy;
    strew_reduce reduce;
    bool unique;
};

/* Scatters into zeros at rows around the boundary, and reads them by address and by a gather. */
static void scatter_and_gather_marks(const strew_tensor *table, int64_t boundary,
                                     struct table_job job) {
    size_t row_bytes = WIDTH * number_type(table->dtype)->size;
    const int64_t marks[MARKS] = {table->shape[0] - 1, 1, boundary / WIDTH, boundary / WIDTH + 1};
    unsigned char wanted[MARKS * MAX_ROW_BYTES];
    unsigned char got[MARKS * MAX_ROW_BYTES];
    for (size_t i = 0; i < sizeof wanted; i++)
        wanted[i] = 1 + i % 251;
    const int64_t shape[] = {MARKS, WIDTH};
    strew_tensor index = tensor_of(rig_upload(&rig, marks, sizeof marks), STREW_I64, 1, shape);
    strew_tensor rows = tensor_of(rig_upload(&rig, wanted, sizeof wanted), table->dtype, 2, shape);

    fill(table->data, 0, table->shape[0] * row_bytes);
    force(job.strategy);
    REQUIRE_OK(strew_scatter(rig.stream, table, table, &index, &rows,
                             &STREW_OPTIONS(.reduce = job.reduce, .unique = job.unique)));
    for (int i = 0; i < MARKS; i++)
        rig_download(&rig, got + i * row_bytes, (char *)table->data + marks[i] * row_bytes,
                     row_bytes);
    cr_expect_arr_eq(got, wanted, MARKS * row_bytes, "the scatter by %s", job.strategy);

    fill(rows.data, 0, sizeof wanted);
    force("");
    REQUIRE_OK(strew_gather(rig.stream, &rows, table, &index, NULL));
    rig_download(&rig, got, rows.data, sizeof got);
    cr_expect_arr_eq(got, wanted, MARKS * row_bytes, "the gather after %s", job.strategy);
    strew_free(rig.runtime, rows.data);
    strew_free(rig.runtime, index.data);
}

static void use_table_beyond(int64_t boundary, strew_dtype dtype, const struct table_job *jobs) {
    const int64_t shape[] = {boundary / WIDTH + 1000, WIDTH};
    size_t bytes = shape[0] * WIDTH * number_type(dtype)->size;
    skip_unless_memory_holds(bytes);
    strew_tensor table = tensor_of(allocate(bytes), dtype, 2, shape);
    for (; jobs->strategy; jobs++)
        scatter_and_gather_marks(&table, boundary, *jobs);
    strew_free(rig.runtime, table.data);
}

static const struct table_job BYTE_JOBS[] = {{"vector", STREW_ASSIGN, true},
                                             {"winner", STREW_ASSIGN, false},
                                             {"small", STREW_SUM, false},
                                             {"grouped", STREW_SUM, false},
                                             {0}};

CUDA_TEST(large, a_table_beyond_2_31_elements) {
    use_table_beyond(POWER(31), STREW_U8, BYTE_JOBS);
}

CUDA_TEST(large, a_table_beyond_2_32_elements) {
    use_table_beyond(POWER(32), STREW_U8, BYTE_JOBS);
}

CUDA_TEST(large, atomics_on_a_table_beyond_2_32_elements) {
    use_table_beyond(POWER(32), STREW_U32,
                     (const struct table_job[]){
                         {"atomic", STREW_SUM, false}, {"marked", STREW_ASSIGN, false}, {0}});
}

/* Many entries: index[i][j] is values[i + j]. */

struct window {
    int64_t shape[2];
    int64_t count; /* of values */
    int32_t *values;
    strew_tensor index;
};

static void window_create(struct window *window, int64_t rows, int64_t columns, int places) {
    *window = (struct window){.shape = {rows, columns}, .count = rows + columns - 1};
    window->values = require_memory(window->count, sizeof(int32_t));
    struct rng rng = {1};
    for (int64_t i = 0; i < window->count; i++)
        window->values[i] = (int32_t)rng_below(&rng, places);
    window->index = tensor_of(rig_upload(&rig, window->values, window->count * sizeof(int32_t)),
                              STREW_I32, 2, window->shape);
    static const int64_t STRIDES[] = {1, 1};
    window->index.strides = STRIDES;
}

static void window_destroy(struct window *window) {
    strew_free(rig.runtime, window->index.data);
    free(window->values);
}

/* The last value serves only the last entry. */
static void window_spoil_last(struct window *window) {
    int32_t *last = &window->values[window->count - 1];
    *last = INT32_MAX;
    REQUIRE_OK(strew_copy(rig.stream, (int32_t *)window->index.data + window->count - 1, last,
                          sizeof *last));
}

static void expect_last_reported(const struct window *window) {
    char report[64];
    (void)snprintf(report, sizeof report, "index[%" PRId64 "] = %d ",
                   window->shape[0] * window->shape[1] - 1, INT32_MAX);
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX);
    cr_expect(strstr(strew_last_error(), report), "%s", strew_last_error());
}

static void gather_square(int64_t side) {
    enum { TABLE_SIZE = 200, FILL = 255 };
    skip_unless_memory_holds(side * side);
    unsigned char bytes[TABLE_SIZE];
    for (int i = 0; i < TABLE_SIZE; i++)
        bytes[i] = 1 + i;
    strew_tensor table =
        tensor_of(rig_upload(&rig, bytes, sizeof bytes), STREW_U8, 1, &(int64_t){TABLE_SIZE});
    struct window window;
    window_create(&window, side, side, TABLE_SIZE);
    window_spoil_last(&window);
    strew_tensor out = tensor_of(allocate(side * side), STREW_U8, 2, window.shape);
    force("");
    REQUIRE_OK(strew_gather(rig.stream, &out, &table, &window.index,
                            &STREW_OPTIONS(.fill = strew_int(FILL))));
    expect_last_reported(&window);

    unsigned char *got = require_memory(side, 1);
    const int64_t rows[] = {0, 1, side / 2 - 1, side / 2, side / 2 + 1, side - 2, side - 1};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        rig_download(&rig, got, (char *)out.data + rows[i] * side, side);
        int64_t wrong = 0;
        for (int64_t column = 0; column < side; column++) {
            int32_t value = window.values[rows[i] + column];
            wrong += got[column] != (value < TABLE_SIZE ? bytes[value] : FILL);
        }
        cr_expect_eq(wrong, 0, "%" PRId64 " are wrong in row %" PRId64, wrong, rows[i]);
    }
    free(got);
    strew_free(rig.runtime, out.data);
    strew_free(rig.runtime, table.data);
    window_destroy(&window);
}

CUDA_TEST(large, a_gather_of_over_2_31_entries) {
    gather_square(46341);
}

CUDA_TEST(large, a_gather_of_over_2_32_entries) {
    gather_square(POWER(16) + 1);
}

/* Adds 1 for each entry. */
static void count_square(int64_t side, const char *strategy) {
    enum { BINS = 300 };
    struct window window;
    window_create(&window, side, side, BINS);
    window_spoil_last(&window);
    uint64_t wanted[BINS] = {0};
    uint64_t got[BINS];
    for (int64_t i = 0; i < window.count - 1; i++)
        wanted[window.values[i]] += i < side ? i + 1 : window.count - i;
    strew_tensor ones =
        tensor_of(rig_upload(&rig, &(uint64_t){1}, sizeof(uint64_t)), STREW_U64, 2, window.shape);
    ones.strides = (const int64_t[]){0, 0};
    strew_tensor out = tensor_of(allocate(sizeof got), STREW_U64, 1, &(int64_t){BINS});

    force(strategy);
    REQUIRE_OK(strew_scatter(rig.stream, &out, NULL, &window.index, &ones,
                             &STREW_OPTIONS(.reduce = STREW_SUM)));
    expect_last_reported(&window);
    rig_download(&rig, got, out.data, sizeof got);
    cr_expect_arr_eq(got, wanted, sizeof got);
    strew_free(rig.runtime, out.data);
    strew_free(rig.runtime, ones.data);
    window_destroy(&window);
}

CUDA_TEST(large, a_histogram_of_over_2_32_entries) {
    count_square(POWER(16) + 1, "private");
}

/* From here on the sort takes 64-bit keys and positions. */
CUDA_TEST(large, a_sort_of_over_2_30_entries) {
    skip_unless_memory_holds(36 * POWER(30));
    count_square(POWER(15) + 1, "grouped");
}

/* More lines than the y or z of a grid could number. */
CUDA_TEST(large, over_65535_lines) {
    enum { LINES = 70000, LENGTH = 256, CELLS = LINES * LENGTH };
    struct window window;
    window_create(&window, LINES, LENGTH, LENGTH);
    uint32_t *cells = require_memory(CELLS, sizeof *cells);
    for (uint32_t i = 0; i < CELLS; i++)
        cells[i] = i;
    size_t bytes = CELLS * sizeof *cells;
    strew_tensor table = tensor_of(rig_upload(&rig, cells, bytes), STREW_U32, 2, window.shape);
    strew_tensor taken = tensor_of(allocate(bytes), STREW_U32, 2, window.shape);

    /* Each cell ends as its number times the entries that name it. */
    force("tile");
    strew_options options = STREW_OPTIONS(.axis = 1, .reduce = STREW_SUM);
    REQUIRE_OK(strew_gather_elements(rig.stream, &taken, &table, &window.index,
                                     &STREW_OPTIONS(.axis = 1)));
    REQUIRE_OK(strew_scatter_elements(rig.stream, &table, NULL, &window.index, &taken, &options));
    rig_download(&rig, cells, table.data, bytes);
    for (uint32_t i = 0; i < CELLS; i++) {
        uint32_t cell = i / LENGTH * LENGTH + window.values[i / LENGTH + i % LENGTH];
        cells[cell] -= cell;
    }
    int wrong = 0;
    for (uint32_t i = 0; i < CELLS; i++)
        wrong += cells[i] != 0;
    cr_expect_eq(wrong, 0, "%d cells are wrong", wrong);
    free(cells);
    strew_free(rig.runtime, taken.data);
    strew_free(rig.runtime, table.data);
    window_destroy(&window);
}

/* They outgrow the L2 cache, and so are read a column at a time. */
CUDA_TEST(large, transposed_updates_of_over_128_mib) {
    enum { ROWS = 360000, GROUPS = ROWS / 8, COLUMNS = 101, CELLS = GROUPS * COLUMNS };
    int32_t *places = require_memory(ROWS, sizeof *places);
    uint32_t *values = require_memory((size_t)ROWS * COLUMNS, sizeof *values);
    uint32_t *cells = require_memory(CELLS, sizeof *cells);
    for (uint32_t i = 0; i < ROWS; i++)
        places[i] = (int32_t)(i * 2654435761U % GROUPS);
    for (uint32_t i = 0; i < ROWS * COLUMNS; i++)
        values[i] = i * i;
    strew_tensor index =
        tensor_of(rig_upload(&rig, places, ROWS * sizeof *places), STREW_I32, 1, (int64_t[]){ROWS});
    strew_tensor updates = tensor_of(rig_upload(&rig, values, sizeof *values * ROWS * COLUMNS),
                                     STREW_U32, 2, (int64_t[]){ROWS, COLUMNS});
    updates.strides = (int64_t[]){1, ROWS};
    strew_tensor out =
        tensor_of(allocate(CELLS * sizeof *cells), STREW_U32, 2, (int64_t[]){GROUPS, COLUMNS});

    REQUIRE_OK(strew_scatter(rig.stream, &out, NULL, &index, &updates,
                             &STREW_OPTIONS(.reduce = STREW_SUM)));
    rig_download(&rig, cells, out.data, CELLS * sizeof *cells);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        cells[places[i % ROWS] * COLUMNS + i / ROWS] -= values[i];
    int wrong = 0;
    for (int i = 0; i < CELLS; i++)
        wrong += cells[i] != 0;
    cr_expect_eq(wrong, 0, "%d cells are wrong", wrong);
    strew_free(rig.runtime, out.data);
    strew_free(rig.runtime, updates.data);
    strew_free(rig.runtime, index.data);
    free(cells);
    free(values);
    free(places);
}

/* Their totals and counts outgrow the L2 cache together, and so take a pass each. */
CUDA_TEST(large, staged_means_of_2_24_cells) {
    enum { CELLS = 1 << 24 };
    int32_t *places = require_memory(CELLS, sizeof *places);
    uint32_t *values = require_memory(CELLS, sizeof *values);
    uint32_t *totals = require_memory(CELLS, sizeof *totals);
    uint32_t *counts = require_memory(CELLS, sizeof *counts);
    struct rng rng = {1};
    for (int i = 0; i < CELLS; i++) {
        places[i] = (int32_t)rng_below(&rng, CELLS);
        values[i] = (uint32_t)rng_below(&rng, 100000);
        totals[places[i]] += values[i];
        counts[places[i]]++;
    }
    const int64_t shape[] = {CELLS};
    size_t bytes = CELLS * sizeof *values;
    strew_tensor index = tensor_of(rig_upload(&rig, places, bytes), STREW_I32, 1, shape);
    strew_tensor updates = tensor_of(rig_upload(&rig, values, bytes), STREW_U32, 1, shape);
    strew_tensor out = tensor_of(allocate(bytes), STREW_U32, 1, shape);

    force("staged");
    REQUIRE_OK(strew_scatter(rig.stream, &out, NULL, &index, &updates,
                             &STREW_OPTIONS(.reduce = STREW_MEAN)));
    rig_download(&rig, values, out.data, bytes);
    int wrong = 0;
    for (int i = 0; i < CELLS; i++)
        wrong += values[i] != (counts[i] ? totals[i] / counts[i] : 0);
    cr_expect_eq(wrong, 0, "%d cells are wrong", wrong);
    strew_free(rig.runtime, out.data);
    strew_free(rig.runtime, updates.data);
    strew_free(rig.runtime, index.data);
    free(counts);
    free(totals);
    free(values);
    free(places);
}
