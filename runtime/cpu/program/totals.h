/* A program's totals: over rows, and over groups in the tree of 64. */
#ifndef STREW_RUNTIME_CPU_PROGRAM_TOTALS_H
#define STREW_RUNTIME_CPU_PROGRAM_TOTALS_H

#include "runtime/cpu/program/machine.h"

struct slot {
    char *bank;
    int64_t slots; /* that the bank has */
    int64_t number;
};

/* The stores find the totals of line i in slot i of the worker's bank. */
static inline struct slot own_slot(struct machine *machine, int64_t number) {
    return (struct slot){machine_at(machine, machine->code->bank), machine->code->slots, number};
}

void totals_clear(struct machine *machine, struct slot first, int64_t count);

/* Runs the load on the chunk, and joins each row into its total. */
void totals_add_rows(struct machine *machine);

/* The positions of a group. */
struct range group_positions(const struct program *program, const int64_t *words, int64_t group);

/* Adds the entries of each group to the slots from 0 on. */
void totals_add_groups(struct machine *machine, struct range groups);

/* Adds any number of a group's entries, which start a subtree, to a slot that is clear. */
void totals_add_span(struct machine *machine, int64_t group, struct range positions,
                     struct slot to);

/* The same for all slots of a bank, which hold subtrees of one height. */
void totals_add_bank(struct machine *machine, struct slot first, int64_t count, struct slot to);

#endif
