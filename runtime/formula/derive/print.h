/* Expressions as the text of a formula. */
#ifndef STREW_RUNTIME_FORMULA_DERIVE_PRINT_H
#define STREW_RUNTIME_FORMULA_DERIVE_PRINT_H

#include "runtime/formula/derive/expression.h"

/* A value to be written to a name. */
struct result {
    int name;
    int value;
    bool is_exact; /* the tensor loses nothing of it, so that it can be read back from there */
};

/* No temporary gets one of the `reserved` names of the formula. Release `*text` with free(). */
strew_status print_results(const struct expressions *all, const struct result *results, int count,
                           uint64_t reserved, char **text);

#endif
