/* A custom reduction: the caller's function, given as many values at a time as can be gathered. */
#ifndef STREW_RUNTIME_CPU_JOB_CALLBACK_H
#define STREW_RUNTIME_CPU_JOB_CALLBACK_H

#include "runtime/cpu/loops/loops.h"
#include "runtime/problem/problem.h"

struct callback {
    strew_combine_fn *combine; /* NULL for a built-in reduction */
    void *user;
    _Alignas(8) unsigned char identity[8]; /* an accumulator */
    int64_t size;                          /* of an accumulator */
    const struct mover *mover;
    bool converts; /* accumulators are f64 and the function takes f32 */
    rows_fn *pack; /* accumulators to the function's values */
    rows_fn *unpack;
};

struct callback callback_make(const struct problem *problem, const struct loops *loops,
                              int64_t accumulator_size);

void callback_clear(const struct callback *callback, void *accumulators, int64_t count);

/* Combines rows of accumulators, in the list's order. They must fit a stage, and those that go to
 * one row must be neighbours. */
void callback_accumulate(const struct callback *callback, const struct rows *rows);

#endif
