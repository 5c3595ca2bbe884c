/* The caller's CSR offsets, whose entries are in order as they are. */
#ifndef STREW_RUNTIME_CPU_PARTITION_OFFSETS_H
#define STREW_RUNTIME_CPU_PARTITION_OFFSETS_H

#include "runtime/base/bad_index.h"
#include "runtime/cpu/partition/sort.h"

int64_t offsets_bytes(const struct recipe *recipe);

/* Checks them, and copies them to `workspace`. A bad one only sets `met_bad_index`. */
struct sorted offsets_read(struct job *job, char *workspace);

/* As index_find_bad. */
bool offsets_find_bad(const struct problem *problem, const void *offsets, struct bad_index *bad);

#endif
