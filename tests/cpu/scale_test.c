/* Paths that only sizes beyond those of the conformance suite reach. */
#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/cpu/fixture.h"

/* Only the pages of the reached cells can be touched, so work in proportion to the table faults.
 * The places need the sort's 64-bit numbers. */
Test(scale, an_update_in_place_touches_only_its_cells) {
    enum { PAGE = 1 << 16, CELLS = 50, ENTRIES = 4 * CELLS };
    const int64_t places = INT64_C(5) << 30;
    uint8_t *table = mmap(NULL, places, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(table, MAP_FAILED);
    int64_t index[ENTRIES];
    uint8_t updates[ENTRIES];
    for (int e = 0; e < ENTRIES; e++) {
        index[e] = places - 1 - e % CELLS * (places / CELLS);
        updates[e] = (uint8_t)e;
        cr_assert_eq(mprotect(table + index[e] / PAGE * PAGE, PAGE, PROT_READ | PROT_WRITE), 0);
    }
    struct cpu cpu = cpu_open(3);
    const strew_tensor *out = &STREW_TENSOR(table, STREW_U8, places);
    for (int is_forced = 0; is_forced < 2; is_forced++) {
        cpu_force(cpu, is_forced ? "grouped" : "");
        strew_reduce reductions[] = {STREW_MEAN, STREW_MAX, STREW_MIN};
        int added[] = {3 * CELLS / 2, 3 * CELLS, 0};
        for (int r = 0; r < 3; r++) {
            REQUIRE_OK(
                strew_scatter(cpu.stream, out, out, &STREW_TENSOR(index, STREW_I64, ENTRIES),
                              &STREW_TENSOR(updates, STREW_U8, ENTRIES),
                              &STREW_OPTIONS(.reduce = reductions[r], .exclude_self = true)));
            for (int cell = 0; cell < CELLS; cell++)
                cr_assert_eq(table[index[cell]], cell + added[r]);
        }
    }
    cpu_close(cpu);
    munmap(table, places);
}

static void expect_right_by_every_strategy(struct sum sum) {
    const char *strategies[] = {"", "tile", "private", "direct", "striped", "grouped"};
    struct cpu cpu = cpu_open(3);
    for (size_t s = 0; s < sizeof strategies / sizeof *strategies; s++) {
        cpu_force(cpu, strategies[s]);
        cr_expect(sum_is_right(&sum, cpu.stream), "by '%s'", strategies[s]);
    }
    cpu_close(cpu);
    sum_destroy(&sum);
}

Test(scale, rows_longer_than_a_block_of_accumulators) {
    expect_right_by_every_strategy(sum_create(6, 300, 5003));
}

Test(scale, an_output_larger_than_the_cache) {
    expect_right_by_every_strategy(sum_create(70000, 3000, 64));
    expect_right_by_every_strategy(sum_create(1500000, 40000, 1));
}

/* A small table stops noting which cells are reached once all are. The last one here is late. */
Test(scale, a_cell_that_is_first_reached_by_the_last_entry) {
    struct sum sum = sum_create(4, 5000, 1);
    for (int e = 0; e < 5000; e++) {
        sum.index[e] = e < 4999 ? e % 3 : 3;
        sum.updates[e] = 1;
    }
    memcpy(sum.expected, (float[]){1667, 1666, 1666, 1}, sizeof(float[4]));
    expect_right_by_every_strategy(sum);
}
