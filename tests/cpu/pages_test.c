/* Large outputs, whose pages strew maps itself if they are new. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cpu/fixture.h"

static uint8_t *memory_map(size_t bytes) {
    uint8_t *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(memory, MAP_FAILED);
    return memory;
}

enum { PLACES = 7, WIDTH = 100, ENTRIES = 50000, GATHERED_BYTES = ENTRIES * WIDTH * 4 };

static void expect_right_gather(struct cpu cpu, uint8_t *out) {
    uint32_t table[PLACES][WIDTH];
    for (int i = 0; i < PLACES * WIDTH; i++)
        table[i / WIDTH][i % WIDTH] = i + 1;
    int32_t *index = require_memory(ENTRIES, sizeof *index);
    for (int e = 0; e < ENTRIES; e++)
        index[e] = e * 3 % PLACES;
    REQUIRE_OK(strew_gather(cpu.stream, &STREW_TENSOR(out, STREW_U32, ENTRIES, WIDTH),
                            &STREW_TENSOR(table, STREW_U32, PLACES, WIDTH),
                            &STREW_TENSOR(index, STREW_I32, ENTRIES), NULL));
    int wrong = 0;
    for (int e = 0; e < ENTRIES; e++)
        wrong += memcmp(out + e * sizeof table[0], table[index[e]], sizeof table[0]) != 0;
    cr_expect_eq(wrong, 0);
    free(index);
}

/* Used memory is written past the cache if it is aligned, and as usual if not. */
static void expect_right_in_any_memory(const char *strategy) {
    struct cpu cpu = cpu_open(3);
    cpu_force(cpu, strategy);
    for (int offset = 0; offset <= 4; offset += 4) {
        uint8_t *memory = memory_map(GATHERED_BYTES + offset);
        expect_right_gather(cpu, memory + offset);
        memset(memory, 0x55, GATHERED_BYTES + offset);
        expect_right_gather(cpu, memory + offset);
        munmap(memory, GATHERED_BYTES + offset);
    }
    cpu_close(cpu);
}

Test(pages, a_large_gather_is_right_in_any_memory) {
    expect_right_in_any_memory("");
    expect_right_in_any_memory("ordered");
}

static size_t pages_resident(uint8_t *first, size_t count) {
    size_t page = (size_t)getpagesize(), resident = 0;
    for (unsigned char state; count-- > 0; first += page) {
        cr_assert_eq(mincore(first, page, &state), 0);
        resident += state & 1;
    }
    return resident;
}

Test(pages, a_new_outputs_neighbours_keep_their_bytes_and_get_no_pages) {
    enum { MARGIN_PAGES = 600, OFFSET = 100 };
    size_t page = (size_t)getpagesize(), margin = MARGIN_PAGES * page;
    size_t inner = (OFFSET + GATHERED_BYTES + page) / page * page;
    uint8_t *memory = memory_map(inner + 2 * margin), *out = memory + margin + OFFSET;
    madvise(memory, inner + 2 * margin, MADV_NOHUGEPAGE); /* a system may default to them */
    out[-1] = out[GATHERED_BYTES] = 9;
    struct cpu cpu = cpu_open(3);
    expect_right_gather(cpu, out);
    cpu_close(cpu);
    cr_expect(out[-1] == 9 && out[GATHERED_BYTES] == 9);
    cr_expect_eq(pages_resident(memory, MARGIN_PAGES), 0);
    cr_expect_eq(pages_resident(memory + margin + inner, MARGIN_PAGES), 0);
    munmap(memory, inner + 2 * margin);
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
    uint8_t *memory = memory_map(bytes);
    if (is_used)
        memset(memory, 1, bytes);
    strew_tensor *out = &STREW_TENSOR(memory, STREW_U8, CELLS);
    out->strides = &stride;
    REQUIRE_OK(strew_scatter(cpu.stream, out, in_place ? out : NULL,
                             &STREW_TENSOR(&(int64_t){CELLS / 2}, STREW_I64, 1),
                             &STREW_TENSOR(&(uint8_t){7}, STREW_U8, 1), NULL));
    cr_expect(memory[bytes / 2] == 7 && memory[bytes / 4] == 0);
    bool advised = is_advised(memory + bytes / 2);
    munmap(memory, bytes);
    return advised;
}

Test(pages, only_a_new_output_that_is_written_whole_gets_huge_pages) {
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
