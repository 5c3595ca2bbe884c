/* The plans of the calls in XLA's programs. Nothing here needs the GIL or sets an exception.
 *
 * A program holds a call as a text of three lines, so it means the same in any process:
 *
 *     gather data=f32[9,4] index=i32[5] out=f32[5,4]    as in call_text.h or formula_text.h
 *     data index out                                    a name for each operand, then each result
 *     lookup                                            the label, which may be empty
 *
 * The tables of a list follow each other under one name. A buffer called - is passed over. */
#ifndef STREW_PYTHON_XLA_PLANS_H
#define STREW_PYTHON_XLA_PLANS_H

#include "python/core/xla_abi.h"
#include "strew.h"

struct xla_plan;

/* One thread at a time. Starts as {0}. */
struct xla_plans {
    struct xla_plan *buckets[256];
    size_t count;
};

bool xla_is_formula(const char *line);

/* The plan lasts until the next call of this or of xla_plans_clear. If there is none though the
 * status is STREW_OK, the host's memory ran out. */
strew_status xla_plans_find(struct xla_plans *plans, strew_runtime *runtime, struct xla_text text,
                            const struct xla_plan **plan);
void xla_plans_clear(struct xla_plans *plans);

size_t xla_plan_buffer_count(const struct xla_plan *plan);
size_t xla_plan_workspace_size(const struct xla_plan *plan);

/* With a NULL workspace, the stream gives scratch. */
strew_status xla_plan_run(const struct xla_plan *plan, strew_stream *stream, void *const *addresses,
                          void *workspace);

#endif
