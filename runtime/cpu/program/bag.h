/* A total of rows that are only read, and perhaps scaled, shifted or left out, as in an embedding
 * bag. The runners of the six operations reduce those in registers, so their terms need no
 * instructions. */
#ifndef STREW_RUNTIME_CPU_PROGRAM_BAG_H
#define STREW_RUNTIME_CPU_PROGRAM_BAG_H

#include "runtime/cpu/loops/loops.h"
#include "runtime/problem/program.h"

/* What each row has. None varies along it. */
enum bag_part { BAG_OFFSET, BAG_EXISTS, BAG_SCALE, BAG_BIAS, BAG_KEPT, BAG_PARTS };

/* The steps of a loop whose rows are listed before they are reduced. */
enum { BAG_STEPS = 32 };

struct bag {
    runs_fn *runner; /* NULL if the total is no bag */
    const struct term *load;
    bool has_halves; /* its rows are the middle axis, of bytes, and the last, of their halves */
    const struct term *scale,
        *bias;            /* the loads that the runner does itself, whose parts are then offsets */
    int parts[BAG_PARTS]; /* terms, or 0 */
};

/* Of a TERM_LOOP or a TERM_TOTAL. */
struct bag bag_find(const struct program *program, const struct loops *loops,
                    const struct term *total);

#endif
