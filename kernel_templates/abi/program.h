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

/* Up to RUN entries of a group that has more. A group's runs are listed one after another. */
struct run_record {
    long long group; /* -1 where the list had no room for all of them */
    long long number;
};

enum { WHOLE_GROUPS = -1 };

struct program_argument {
    struct rules_argument rules;
    unsigned long long call;
    struct fault_claim *claim;
    struct fault_report *report;
    unsigned long long items;       /* packs of the domain */
    unsigned long long outer_items; /* of those, for each step along its first axis */
    /* The rest is for a pass that reduces groups. A launch takes WHOLE_GROUPS, and lists the runs of
     * longer ones. The next reduces those, at level 0, and each further level joins RUN of the last. */
    int level;
    unsigned long long run_room;
    unsigned long long *run_count;
    struct run_record *runs;
    void *partials; /* for each run and item */
};

#endif
