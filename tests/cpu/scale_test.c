/* Paths that only sizes beyond those of the conformance suite reach. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cpu/fixture.h"

#define TENSOR(address, type, ...)                                                                 \
    (&(strew_tensor){.data = (address),                                                            \
                     .dtype = (type),                                                              \
                     .rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                   \
                     .shape = (int64_t[]){__VA_ARGS__}})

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
    const strew_tensor *out = TENSOR(table, STREW_U8, places);
    for (int is_forced = 0; is_forced < 2; is_forced++) {
        cpu_set(cpu, "cpu_strategy", is_forced ? "grouped" : "");
        strew_reduce reductions[] = {STREW_MEAN, STREW_MAX, STREW_MIN};
        int added[] = {3 * CELLS / 2, 3 * CELLS, 0};
        for (int r = 0; r < 3; r++) {
            REQUIRE_OK(
                strew_scatter(cpu.stream, out, out, TENSOR(index, STREW_I64, ENTRIES),
                              TENSOR(updates, STREW_U8, ENTRIES),
                              &STREW_OPTIONS(.reduce = reductions[r], .exclude_self = true)));
            for (int cell = 0; cell < CELLS; cell++)
                cr_assert_eq(table[index[cell]], cell + added[r]);
        }
    }
    cpu_close(cpu);
    munmap(table, places);
}

/* 20 MB are written past the cache if they are aligned, and as usual if not. */
Test(scale, a_large_gather_is_right_at_any_alignment) {
    enum { PLACES = 7, WIDTH = 100, ENTRIES = 50000 };
    uint32_t table[PLACES][WIDTH];
    for (int i = 0; i < PLACES * WIDTH; i++)
        table[i / WIDTH][i % WIDTH] = i + 1;
    int32_t *index = require_memory(ENTRIES, sizeof *index);
    for (int e = 0; e < ENTRIES; e++)
        index[e] = e * 3 % PLACES;
    uint32_t *block = require_memory(ENTRIES * WIDTH + 1, sizeof *block);
    struct cpu cpu = cpu_open(3);
    for (uint32_t *out = block; out <= block + 1; out++) {
        REQUIRE_OK(strew_gather(cpu.stream, TENSOR(out, STREW_U32, ENTRIES, WIDTH),
                                TENSOR(table, STREW_U32, PLACES, WIDTH),
                                TENSOR(index, STREW_I32, ENTRIES), NULL));
        int wrong = 0;
        for (int e = 0; e < ENTRIES; e++)
            wrong += memcmp(out + e * WIDTH, table[index[e]], sizeof table[0]) != 0;
        cr_expect_eq(wrong, 0);
    }
    cpu_close(cpu);
    free(block);
    free(index);
}

static void expect_right_by_every_strategy(struct sum sum) {
    const char *strategies[] = {"", "tile", "private", "direct", "striped", "grouped"};
    struct cpu cpu = cpu_open(3);
    for (size_t s = 0; s < sizeof strategies / sizeof *strategies; s++) {
        cpu_set(cpu, "cpu_strategy", strategies[s]);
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

/* Whether the system has been asked for huge pages at that address. */
static bool is_advised(const void *address) {
    FILE *maps = fopen("/proc/self/smaps", "r");
    cr_assert(maps);
    bool is_inside = false, found = false;
    for (char line[512], *end; fgets(line, sizeof line, maps);) {
        uintptr_t first = strtoull(line, &end, 16);
        if (*end == '-')
            is_inside =
                first <= (uintptr_t)address && (uintptr_t)address < strtoull(end + 1, NULL, 16);
        found |= is_inside && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " hg");
    }
    fclose(maps);
    return found;
}

/* Scatters one byte into every `stride`-th of some new memory. */
static bool scatter_advises(struct cpu cpu, int64_t stride, bool is_used, bool in_place) {
    enum { CELLS = 8 << 20 };
    size_t bytes = (size_t)(CELLS * stride);
    uint8_t *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(memory, MAP_FAILED);
    if (is_used)
        memset(memory, 1, bytes);
    strew_tensor *out = TENSOR(memory, STREW_U8, CELLS);
    out->strides = &stride;
    REQUIRE_OK(strew_scatter(cpu.stream, out, in_place ? out : NULL,
                             TENSOR(&(int64_t){CELLS / 2}, STREW_I64, 1),
                             TENSOR(&(uint8_t){7}, STREW_U8, 1), NULL));
    cr_expect(memory[bytes / 2] == 7 && memory[bytes / 4] == 0);
    bool advised = is_advised(memory + bytes / 2);
    munmap(memory, bytes);
    return advised;
}

Test(scale, only_a_new_output_that_is_written_whole_gets_huge_pages) {
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        cr_skip_test("the kernel has no transparent huge pages");
    struct cpu cpu = cpu_open(3);
    cr_expect(scatter_advises(cpu, 1, false, false));
    cr_expect_not(scatter_advises(cpu, 2, false, false));
    cr_expect_not(scatter_advises(cpu, 1, true, false));
    cr_expect_not(scatter_advises(cpu, 1, false, true));
    cpu_set(cpu, "cpu_huge_pages", "off");
    cr_expect_not(scatter_advises(cpu, 1, false, false));
    cpu_close(cpu);
}
