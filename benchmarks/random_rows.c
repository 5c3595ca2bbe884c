/* What this machine charges for a row at random, as the table grows. It uses nothing of strew's.
 *
 * One thread fetches every cache line of each row well ahead, and reads a word of it. That is less
 * than any gather does, so growth that shows here is the memory system's. */
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "benchmarks/timing.h"

enum { LINE_BYTES = 64, ROW_BYTES = 256, ROWS_AHEAD = 24, READS = 1 << 19, ROUNDS = 15 };

static const size_t table_megabytes[] = {128, 256, 512, 1280, 2560};

enum { SIZES = sizeof table_megabytes / sizeof *table_megabytes };

static volatile uint64_t sink;

static char *table_map(size_t bytes, bool is_huge) {
    char *table = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        err(1, "cannot map %zu bytes", bytes);
    if (madvise(table, bytes, is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) != 0)
        warn("the system chooses the size of the pages");
    return memset(table, 1, bytes);
}

static double nanoseconds_a_row(const char *table, size_t bytes) {
    static const char *rows[READS + ROWS_AHEAD];
    for (int i = 0; i < READS + ROWS_AHEAD; i++)
        rows[i] = table + (size_t)random() % (bytes / ROW_BYTES) * ROW_BYTES;
    uint64_t sum = 0;
    double start = now_us();
    for (int i = 0; i < READS; i++) {
#pragma GCC unroll 4
        for (int at = 0; at < ROW_BYTES; at += LINE_BYTES) {
            __builtin_prefetch(rows[i + ROWS_AHEAD] + at, 0, 2);
            sum += *(const uint64_t *)(rows[i] + at);
        }
    }
    sink = sum;
    return (now_us() - start) * 1e3 / READS;
}

/* The sizes take turns, because a shared machine changes its pace. */
static void print_medians(bool is_huge) {
    size_t bytes = table_megabytes[SIZES - 1] << 20;
    char *table = table_map(bytes, is_huge);
    double times[SIZES][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        for (int size = 0; size < SIZES; size++) {
            size_t part = table_megabytes[size] << 20;
            times[size][round] = nanoseconds_a_row(table + round % (bytes / part) * part, part);
        }
    }
    munmap(table, bytes);
    printf("| %s pages |", is_huge ? "huge" : "small");
    for (int size = 0; size < SIZES; size++)
        printf(" %.0f |", median(times[size], ROUNDS));
    printf("\n");
}

int main(void) {
    printf("| nanoseconds for %d bytes |", ROW_BYTES);
    for (int size = 0; size < SIZES; size++)
        printf(" %zu MB |", table_megabytes[size]);
    printf("\n|---|");
    for (int size = 0; size < SIZES; size++)
        printf("--:|");
    printf("\n");
    print_medians(false);
    print_medians(true);
    return 0;
}
