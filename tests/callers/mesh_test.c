/* A finite-element code: it assembles in f64, and wants the bits of its old serial loop. */
#include <string.h>

#include "tests/callers/fixture.h"

/* BUILD sets SIDE, the squares along an edge of the mesh. Each is cut into two triangles. */
enum {
    TRIANGLES = 2 * SIDE * SIDE,
    UNKNOWNS = (SIDE - 1) * (SIDE - 1),
    DIAGONALS = 9, /* the matrix keeps a row of this many for each unknown */
    FIXED = 0,     /* unknowns count from 1, as in Fortran, and boundary nodes have none */
};

static int32_t unknowns[TRIANGLES][3];
static int32_t slots[TRIANGLES][3][3]; /* of each coefficient in the matrix, or -1 */

static int32_t unknown_at(int x, int y) {
    bool is_inside = x > 0 && x < SIDE && y > 0 && y < SIDE;
    return is_inside ? (y - 1) * (SIDE - 1) + x : FIXED;
}

static void connect_triangle(int triangle) {
    int left = triangle / 2 % SIDE;
    int bottom = triangle / 2 / SIDE;
    int x[3] = {left, left + 1, left + triangle % 2};
    int y[3] = {bottom, bottom + 1, bottom + 1 - triangle % 2};
    int32_t *corners = unknowns[triangle];
    for (int i = 0; i < 3; i++)
        corners[i] = unknown_at(x[i], y[i]);
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            int diagonal = 3 * (y[j] - y[i] + 1) + x[j] - x[i] + 1;
            bool is_kept = corners[i] != FIXED && corners[j] != FIXED;
            slots[triangle][i][j] = is_kept ? (corners[i] - 1) * DIAGONALS + diagonal : -1;
        }
}

static void open_mesh(void) {
    fixture_open();
    for (int triangle = 0; triangle < TRIANGLES; triangle++)
        connect_triangle(triangle);
}

/* The sums of these depend on their order. */
static void randomize(struct rng *rng, void *doubles, size_t bytes) {
    for (double *value = doubles; value < (double *)doubles + bytes / sizeof *value; value++)
        *value = (rng_fraction(rng) - 0.5) / (rng_fraction(rng) + 1e-3);
}

static void expect_bits(const strew_tensor *tensor, const void *expected, size_t bytes) {
    void *found = require_memory(bytes, 1);
    rig_download(&rig, found, tensor->data, bytes);
    cr_expect_arr_eq(found, expected, bytes);
    free(found);
}

Test(mesh, the_matrix_is_reassembled_through_one_sort_to_the_bits_of_a_serial_loop) {
    static double local[TRIANGLES * 9], expected[UNKNOWNS * DIAGONALS];
    open_mesh();
    strew_tensor map = STREW_TENSOR(device_copy(slots, sizeof slots), STREW_I32, TRIANGLES, 3, 3);
    strew_tensor elements = STREW_TENSOR(device_new(sizeof local), STREW_F64, TRIANGLES, 3, 3);
    strew_tensor matrix =
        STREW_TENSOR(device_new(sizeof expected), STREW_F64, UNKNOWNS * DIAGONALS);
    strew_groups *pattern = NULL;
    REQUIRE_OK(strew_groups_create(rig.stream, &map, matrix.shape[0],
                                   &(strew_index_rules){.padding = strew_int(-1)}, &pattern));
    strew_options sum =
        STREW_OPTIONS(.reduce = STREW_SUM, .deterministic = true, .groups = pattern);

    struct rng rng = {1};
    for (int step = 0; step < 3; step++) {
        randomize(&rng, local, sizeof local);
        REQUIRE_OK(strew_copy(rig.stream, elements.data, local, sizeof local));
        REQUIRE_OK(strew_scatter(rig.stream, &matrix, NULL, NULL, &elements, &sum));

        memset(expected, 0, sizeof expected);
        for (int i = 0; i < TRIANGLES * 9; i++) {
            int32_t slot = slots[i / 9][i / 3 % 3][i % 3];
            if (slot >= 0)
                expected[slot] += local[i];
        }
        expect_bits(&matrix, expected, sizeof expected);
    }
    strew_groups_destroy(pattern);
    fixture_close();
}

Test(mesh, loads_are_added_in_place_through_fortran_numbering_to_the_bits_of_a_serial_loop) {
    static double local[TRIANGLES][3], expected[UNKNOWNS];
    open_mesh();
    struct rng rng = {2};
    randomize(&rng, local, sizeof local);
    randomize(&rng, expected, sizeof expected);
    strew_tensor map =
        STREW_TENSOR(device_copy(unknowns, sizeof unknowns), STREW_I32, TRIANGLES, 3);
    strew_tensor elements = STREW_TENSOR(device_copy(local, sizeof local), STREW_F64, TRIANGLES, 3);
    strew_tensor load = STREW_TENSOR(device_copy(expected, sizeof expected), STREW_F64, UNKNOWNS);

    REQUIRE_OK(strew_scatter(rig.stream, &load, &load, &map, &elements,
                             &STREW_OPTIONS(.reduce = STREW_SUM, .deterministic = true,
                                            .index = {.padding = strew_int(FIXED), .base = 1})));

    for (int triangle = 0; triangle < TRIANGLES; triangle++)
        for (int i = 0; i < 3; i++)
            if (unknowns[triangle][i] != FIXED)
                expected[unknowns[triangle][i] - 1] += local[triangle][i];
    expect_bits(&load, expected, sizeof expected);
    fixture_close();
}
