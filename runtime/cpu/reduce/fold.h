/* Reducing sorted entries into `out`, in the deterministic order.
 *
 * The order is a tree of runs of 64. A group that is too long for one thread is cut into *pieces*
 * that are whole subtrees, whose results are joined afterwards, so the cut never shows. */
#ifndef STREW_RUNTIME_CPU_REDUCE_FOLD_H
#define STREW_RUNTIME_CPU_REDUCE_FOLD_H

#include "runtime/cpu/partition/sort.h"

/* The workspace of a fold that is shared by up to `workers` threads. */
int64_t fold_bytes(const struct recipe *recipe, int workers);

/* Writes the cells that the entries of one point of the batch reach, and no others. The cells' own
 * values are read from `out`. Any arg and count are written for the same cells. */
void fold_groups(struct job *job, int64_t batch, const struct sorted *sorted, int workers,
                 char *workspace);

#endif
