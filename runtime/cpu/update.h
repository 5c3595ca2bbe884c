/* Applying updates straight to `out`. */
#ifndef STREW_RUNTIME_CPU_UPDATE_H
#define STREW_RUNTIME_CPU_UPDATE_H

#include "runtime/cpu/walk.h"

/* Why a problem cannot be run this way, or NULL. */
const char *update_obstacle(const struct problem *problem, const struct recipe *recipe);

/* Every stripe reads the whole index, which soon costs more than its share of narrow rows. */
enum { MAX_STRIPES = 8 };

/* The sweep that a single stripe can use, or NULL. */
sweep_fn *update_sweep(const struct problem *problem, const struct recipe *recipe);

/* Applies the region's updates to the rows of one stripe out of `stripes`, each of which is a
 * scattering of pages of `out`. See reset.h for `resets`. */
void update_region(struct job *job, int worker, struct region region, bool resets, int stripe,
                   int stripes);

#endif
