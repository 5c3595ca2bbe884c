/* What stands behind a formula's handle. */
#ifndef STREW_API_FORMULA_FORMULA_H
#define STREW_API_FORMULA_FORMULA_H

#include <stdatomic.h>

#include "runtime/formula/parse/syntax.h"

struct strew_formula {
    struct syntax syntax;
    uint64_t serial; /* no other in the process has it, as a later one may have its address */
    _Atomic uint64_t
        shaping; /* the numbers that any of its direct calls was planned for, by position */
    char text[];
};

#endif
