/* A program as instructions, each of which is one loop over a *chunk* that fits in the first-level
 * cache.
 *
 * A chunk has *lines*, which are steps along the domain's first axis, or in a load the entries of
 * groups. All lines have the same *tile*: some points of the axes in the middle, and some columns
 * of each. A value is held at the lowest *level* that it varies on, so an index is resolved once
 * for a whole line. */
#ifndef STREW_RUNTIME_CPU_PROGRAM_CODE_H
#define STREW_RUNTIME_CPU_PROGRAM_CODE_H

#include "runtime/cpu/job/job.h"
#include "runtime/cpu/program/bag.h"
#include "runtime/cpu/vectors/vectors.h"

enum level { PER_LINE, PER_MIDDLE, PER_COLUMN, LEVELS };

/* A loop has its value or its bag, and then these. */
enum { LOOP_EXTENT = BAG_PARTS, LOOP_STEP, INSTRUCTION_ARGS };

enum { MOST_LINES = 512, TREE_DEPTH = 7 };

/* Where a value is held is its offset in a worker's memory. */
struct instruction {
    enum { DO_TERM, DO_REPEAT, DO_OPEN_LOOP } action;
    const struct term *term;
    enum level level;
    enum level from;   /* the level that a repeat starts from, or that of an access's offsets */
    bool is_at_random; /* an access whose offsets were read from memory */
    int64_t to;
    int64_t args[INSTRUCTION_ARGS]; /* 0: none */
    struct bag bag; /* of a loop or a total that is one. The arguments then start with its parts */
    int64_t lists;
    int opener; /* of a loop, counted back from its end */
};

struct routine {
    struct instruction *list;
    int count;
};

/* A *bank* has a number of *slots*, each with a line's worth of every total. */
struct total {
    const struct folder *folder;
    int64_t size; /* of an element */
    enum level level;
    int64_t before;            /* the bytes that a slot has for earlier totals */
    struct instruction source; /* its first argument is what joins it, unless it is a bag */
};

struct code {
    const struct program *program;
    const struct loops *loops;
    const struct vectors *vectors;
    int first_middle_axis;           /* 0 if the domain has no axis of lines */
    int64_t lines, middles, columns; /* the most in a chunk */
    struct routine constants, load, store;
    struct total *totals;
    int total_count;
    int64_t slot_bytes;
    /* A worker's bank has a slot for each line, then for each run of a chunk, and then for the
     * tree. */
    int64_t first_run_slot, first_tree_slot, slots;
    int64_t bank, lists; /* offsets; the second is of room for two chunks of i64 */
    int64_t worker_bytes;
};

/* `reserved` bytes at the start of a worker's memory are the caller's. Release it even after a
 * failure. */
strew_status code_compile(const struct program *program, const struct loops *loops,
                          int64_t reserved, struct code *code);
void code_release(struct code *code);

/* That at which a bag has one row. */
static inline enum level bag_level(const struct bag *bag) {
    return bag->has_halves ? PER_LINE : PER_MIDDLE;
}

int64_t bag_lists_bytes(const struct code *code, const struct instruction *instruction);

static inline int64_t code_capacity(const struct code *code, enum level level) {
    return code->lines * (level >= PER_MIDDLE ? code->middles : 1) *
           (level == PER_COLUMN ? code->columns : 1);
}

#endif
