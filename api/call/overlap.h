/* Overlap of views. Deciding it in general is NP-hard, so these answer "yes" only with a proof,
 * and interleaved views of one buffer stay legal. */
#ifndef STREW_API_CALL_OVERLAP_H
#define STREW_API_CALL_OVERLAP_H

#include "api/call/view.h"

bool view_overlaps_itself(const struct view *view);

bool views_overlap(const struct view *a, const void *a_address, const struct view *b,
                   const void *b_address);

#endif
