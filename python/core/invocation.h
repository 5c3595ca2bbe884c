/* One call of an operation: from Python's arguments to a strew_call, with its tensors borrowed. */
#ifndef STREW_PYTHON_INVOCATION_H
#define STREW_PYTHON_INVOCATION_H

#include "python/core/arguments.h"
#include "python/core/groups.h"
#include "python/core/tensors.h"

enum pass { FORWARD, BACKWARD };

/* Groups that were given for an index. */
struct given_groups {
    PyObject *capsule;
    PyObject *index; /* their values, where the call cannot take them sorted */
};

struct invocation {
    enum pass pass;
    struct arguments arguments;
    struct site site;
    struct tensor tensors[OUT + 1]; /* by parameter */
    PyObject *lead;                 /* the operand that decides the site */
    struct given_groups groups, source_groups;
    PyObject *made; /* the result, if the caller gave no `out` */
    strew_call call;
};

/* Release it whether or not this succeeds. It must not be moved. */
bool invocation_prepare(struct invocation *invocation, strew_op op, enum pass pass,
                        struct given given);
void invocation_release(struct invocation *invocation);

/* What the caller gets once the call has run. */
PyObject *invocation_result(const struct invocation *invocation);

#endif
