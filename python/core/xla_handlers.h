/* What XLA calls to run a call of strew.jax: from any of its threads, and without the GIL. */
#ifndef STREW_PYTHON_XLA_HANDLERS_H
#define STREW_PYTHON_XLA_HANDLERS_H

#include "python/core/xla_abi.h"

/* The frame's one attribute is the text that xla_plans.h describes. */
struct xla_error *xla_handle_cpu(struct xla_frame *frame);
struct xla_error *xla_handle_cuda(struct xla_frame *frame);

#endif
