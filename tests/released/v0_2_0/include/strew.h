/* strew: scatter and gather on tensors, on CUDA devices and on the CPU.
 *
 * Include this header for the whole API. It needs no CUDA header and compiles as C99 and C++.
 * docs/operations.md defines every result. */
#ifndef STREW_H
#define STREW_H

#include "strew/backward.h"
#include "strew/cache.h"
#include "strew/call_text.h"
#include "strew/compile.h"
#include "strew/config.h"
#include "strew/derivative.h"
#include "strew/formula.h"
#include "strew/formula_text.h"
#include "strew/groups.h"
#include "strew/operations.h"
#include "strew/plan.h"
#include "strew/reducer.h"
#include "strew/runtime.h"
#include "strew/softmax.h"
#include "strew/status.h"
#include "strew/tensor.h"
#include "strew/tune.h"

#endif
