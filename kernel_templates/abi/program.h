/* The arguments of a formula's generated kernels. */
#ifndef STREW_KERNEL_ABI_PROGRAM_H
#define STREW_KERNEL_ABI_PROGRAM_H

#include "abi/arguments.h"

enum { NO_PLACE = -1, BAD_PLACE = -2 };

struct rules_argument {
    long long padding;
    long long base;
    int pads_u64; /* whether such an index can hold the padding */
    int pads_others;
    int from_end;
    int outside;
};

/* A group of over RUN entries is cut into *runs* of so many. Each window of RUN positions has two
 * slots for those that start in it: one for a group's first run, and one for any other. */
struct run_record {
    long long group; /* -1: the slot is empty */
    long long number;
};

enum { FORMULA_THREADS = 128, MOST_DIVIDED_AXES = 8 };

struct program_argument {
    struct rules_argument rules;
    unsigned long long call;
    struct fault_claim *claim;
    struct fault_report *report;
    unsigned long long items;      /* one for each thread, or for each team of them */
    unsigned long long slot_items; /* the packs that one group has */
    unsigned long long
        multipliers[MOST_DIVIDED_AXES]; /* for all axes but the first, as in axis_argument */
    unsigned char shifts[MOST_DIVIDED_AXES];
    unsigned share;            /* the lines that a thread takes in turn, or the threads in a team */
    unsigned share_multiplier; /* 2^16 over that, rounded up */
    unsigned teams;            /* in a warp */
    unsigned slots_are_inner;  /* neighbouring teams have the same packs, and not the same group */
    unsigned parts;            /* the teams that one group has */
    /* A first launch takes the short groups, and finds the longest of the rest. */
    int level; /* of the tree, in the launches that follow */
    unsigned long long *longest;
    struct run_record *runs;
    void *partials; /* for each slot and pack */
};

#endif
