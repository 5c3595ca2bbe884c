/* One worker's state while it runs a program's instructions. It lies at the start of its memory. */
#ifndef STREW_RUNTIME_CPU_PROGRAM_MACHINE_H
#define STREW_RUNTIME_CPU_PROGRAM_MACHINE_H

#include "runtime/base/bad_index.h"
#include "runtime/cpu/program/code.h"

struct machine {
    const struct code *code;
    const int64_t *words;
    bool has_constants;
    struct bad_index bad; /* the first so far, if it has an operand */

    /* The chunk. */
    struct range middles, columns;
    int64_t width[LEVELS]; /* the elements of a line */
    int64_t line_count;
    int64_t coordinates[MOST_LINES]; /* on the first axis */
    int64_t entries[MOST_LINES];
    int64_t lengths[MOST_LINES]; /* in lines, of the groups that they belong to */
};

static inline void *machine_at(struct machine *machine, int64_t offset) {
    return offset ? (char *)machine + offset : NULL;
}

static inline void *machine_address(const struct machine *machine, int64_t word) {
    return (void *)(uintptr_t)machine->words[word];
}

void machine_set_tile(struct machine *machine, struct range middles, struct range columns);
void machine_run(struct machine *machine, const struct routine *routine);

/* access.c: a TERM_LOAD, a TERM_STORE or a TERM_ROUND. */
void machine_load(struct machine *machine, const struct instruction *instruction);
void machine_store(struct machine *machine, const struct instruction *instruction);
void machine_round(struct machine *machine, const struct instruction *instruction);

/* bag_lists.c. The first takes the chunk's lines as the machine's `lengths` divide them. */
void bag_add_groups(struct machine *machine, const struct instruction *instruction, void *totals,
                    int64_t groups);
void bag_add_step(struct machine *machine, const struct instruction *instruction, int64_t step,
                  int64_t steps);

#endif
