/* The C side of strew.Groups. */
#ifndef STREW_PYTHON_GROUPS_H
#define STREW_PYTHON_GROUPS_H

#include <Python.h>

#include "strew.h"

/* A capsule owns it. */
struct grouping {
    strew_groups *groups;
    strew_index_rules rules;
    int64_t destinations;
    int32_t rank; /* of the index */
};

struct grouping *grouping_of(PyObject *capsule);

extern PyMethodDef groups_functions[];

#endif
