/* The checks of a scatter's optional operands: offsets, source_index, weights, arg and count. */
#ifndef STREW_API_CHECK_FUSED_H
#define STREW_API_CHECK_FUSED_H

#include "api/check.h"

strew_status check_integers(const char *name, const strew_tensor *tensor, struct view *view);
strew_status check_computable(const struct view *view);
strew_status check_shape(const char *name, const strew_tensor *tensor, const struct shape *shape,
                         struct view *view);
strew_status check_output(const char *name, const strew_tensor *tensor, const struct shape *shape,
                          struct view *view);
strew_status check_rules(const strew_index_rules *rules);
strew_status check_destination_count(int64_t destinations);

/* Refuses the optional operands that the operation does not take. */
strew_status check_fused_options(const struct checked_call *call);

/* Checks the index, or gives it the shape of whatever stands in for it. */
strew_status check_destinations(const strew_call *given, struct checked_call *call);

/* Call once the axes are known and out has been checked. */
strew_status check_fused_operands(struct checked_call *call);

/* All cells of a slice have one count, so the count has no axes for them. */
struct shape count_shape(const struct checked_call *call, const struct shape *out);

#endif
