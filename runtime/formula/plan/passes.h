/* A formula as a list of passes: sorts, bare scatters and fused programs. */
#ifndef STREW_RUNTIME_FORMULA_PASSES_H
#define STREW_RUNTIME_FORMULA_PASSES_H

#include "runtime/formula/check/check.h"
#include "runtime/problem/problem.h"

/* Where a run finds one of a program's words. */
struct word {
    enum { WORD_FIXED, WORD_ADDRESS, WORD_NUMBER, WORD_TABLE_OFFSET } kind;
    struct spot spot; /* of an address. The last two kinds have only its name */
    int64_t value;    /* a fixed one, or the number of a table */
};

struct formula_pass {
    const char *purpose;     /* for `explain` */
    struct program *program; /* NULL if the pass is a problem */
    struct word *words;
    struct problem *problem;
    struct spot operands[OPERAND_COUNT];
    struct spot offsets, order, places; /* of the problem's groups */
    struct step *step;                  /* the plan's */
};

struct formula_passes {
    struct formula_pass *list;
    int count;
    int64_t scratch_size; /* of the arrays that last from pass to pass */
    /* With a bit for each name. */
    uint64_t reads, writes;
    uint64_t packed;  /* a step may move it in vectors */
    uint64_t shaping; /* a number that must stay as it was planned */
};

/* The passes are the same for every device, but for `adds_atomically`. Release them even after a
 * failure; their steps are the caller's. */
strew_status formula_plan(const struct formula_task *task, struct formula_passes *passes);

/* The least that a pass must read and write. */
int64_t formula_pass_bytes(const struct formula_pass *pass);

void formula_passes_release(struct formula_passes *passes);

#endif
