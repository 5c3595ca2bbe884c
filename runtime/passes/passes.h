/* What carries out a call, in order. A pass is a problem, for which a back end chooses a strategy,
 * or a fused program. Passes know the call's tensors by number, as its *names*. */
#ifndef STREW_RUNTIME_PASSES_PASSES_H
#define STREW_RUNTIME_PASSES_PASSES_H

#include "runtime/problem/problem.h"
#include "runtime/problem/program.h"

/* Where an array lies. The last four are parts of the prepared groups that a name stands for. */
enum home { NO_HOME, IN_SCRATCH, IN_TENSOR, IN_OFFSETS, IN_ORDER, IN_PLACES, IN_ENTRY_PLACES };

struct spot {
    enum home home;
    int name;
    int64_t offset; /* in bytes */
};

/* Where a run finds one of a program's words. */
struct word {
    enum { WORD_FIXED, WORD_ADDRESS, WORD_NUMBER, WORD_TABLE_OFFSET } kind;
    struct spot
        spot; /* the last two kinds take its name, and a table's `offset` is its element's size */
    int64_t value; /* a fixed one, or the number of a table */
};

struct pass {
    const char *purpose;     /* for `explain`; may be NULL */
    struct program *program; /* NULL if the pass is a problem */
    struct word *words;
    struct problem *problem;
    struct spot operands[OPERAND_COUNT];
    struct spot offsets, order,
        places;        /* of the problem's groups. Prepared ones need only the first */
    struct step *step; /* see steps.h */
};

/* Starts as {0}. */
struct passes {
    struct pass *list;
    int count;
    size_t scratch_size; /* of the arrays that last from pass to pass, which come first in the
                            workspace */
    /* With a bit for each name. */
    uint64_t uses, writes;
    uint64_t packed;  /* a step may move it in vectors, which need `alignment` */
    uint64_t shaping; /* a number that must stay as it was planned */
    /* Of all steps. */
    size_t workspace_size, alignment;
};

/* Keeps arrays on cache lines of their own, and aligned for any kernel. */
static inline size_t workspace_padded(size_t bytes) {
    return (bytes + 255) / 256 * 256;
}

/* Appends a pass that is zero, but for the room of any problem. It lasts until the next is added.
 */
strew_status passes_add(struct passes *passes, bool is_problem, struct pass **pass);
void passes_drop_last(struct passes *passes);

/* With any steps. */
void passes_release(struct passes *passes);

#endif
