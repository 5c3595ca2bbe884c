/* Applying updates straight to `out`, with no scratch memory. */
#ifndef STREW_RUNTIME_CPU_UPDATE_H
#define STREW_RUNTIME_CPU_UPDATE_H

#include "runtime/cpu/walk.h"

/* Why a problem cannot be run this way, or NULL. */
const char *update_obstacle(const struct problem *problem, const struct recipe *recipe);

/* Whether the cells that updates reach must first be set to the identity, in a pass of its own. */
bool update_needs_reset(const struct problem *problem, const struct recipe *recipe);

/* Applies the region's updates to the rows of one stripe out of `stripes`, each of which is a
 * scattering of pages of `out`. */
void update_region(struct job *job, struct region region, int stripe, int stripes);

#endif
