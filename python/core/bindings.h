/* One call of a formula: from Python's keywords to strew's bindings, with the tensors borrowed. */
#ifndef STREW_PYTHON_BINDINGS_H
#define STREW_PYTHON_BINDINGS_H

#include "python/core/formula.h"
#include "python/core/tensors.h"

/* A plan writes nothing, so its outputs get no memory. */
enum purpose { FOR_RUNNING, FOR_PLANNING };

struct bindings {
    const struct formula *formula;
    enum purpose purpose;
    struct site site;
    PyObject *lead;           /* the tensor that decides the site */
    struct operand *operands; /* by the name's position */
    strew_binding *list;
    size_t count;
};

/* Nothing may change `keywords` meanwhile. Release the bindings whether or not this succeeds. */
bool bindings_prepare(struct bindings *bindings, const struct formula *formula, PyObject *keywords,
                      enum purpose purpose);
void bindings_release(struct bindings *bindings);

/* What the caller gets once the formula has run. */
PyObject *bindings_result(const struct bindings *bindings);

#endif
