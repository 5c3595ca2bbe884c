/* The parameters of the operations, matched by hand because Python's own parser takes longer than
 * a launch. */
#ifndef STREW_PYTHON_ARGUMENTS_H
#define STREW_PYTHON_ARGUMENTS_H

#include <Python.h>

#include "strew.h"

enum taken_by { BY_GATHERS = 1, BY_SCATTERS = 2, BY_GROUPS = 4, BY_OPERATIONS = 3, BY_ALL = 7 };

#define PARAMETERS(X)                                                                              \
    X(DATA, "data", BY_OPERATIONS)                                                                 \
    X(INDEX, "index", BY_ALL)                                                                      \
    X(UPDATES, "updates", BY_SCATTERS)                                                             \
    X(OUT, "out", BY_OPERATIONS)                                                                   \
    X(SHAPE, "shape", BY_SCATTERS)                                                                 \
    X(DESTINATIONS, "destinations", BY_GROUPS)                                                     \
    X(AXIS, "axis", BY_OPERATIONS)                                                                 \
    X(AXIS_COUNT, "axis_count", BY_OPERATIONS)                                                     \
    X(BATCH_DIMS, "batch_dims", BY_OPERATIONS)                                                     \
    X(REDUCE, "reduce", BY_SCATTERS)                                                               \
    X(EXCLUDE_SELF, "exclude_self", BY_SCATTERS)                                                   \
    X(UNIQUE, "unique", BY_OPERATIONS)                                                             \
    X(SORTED, "sorted", BY_OPERATIONS)                                                             \
    X(DETERMINISTIC, "deterministic", BY_OPERATIONS)                                               \
    X(FILL, "fill", BY_OPERATIONS)                                                                 \
    X(BOUNDS, "bounds", BY_ALL)                                                                    \
    X(PADDING, "padding", BY_ALL)                                                                  \
    X(INDEX_BASE, "index_base", BY_ALL)                                                            \
    X(NO_NEGATIVE, "no_negative", BY_ALL)

enum parameter {
#define X(constant, name, taken_by) constant,
    PARAMETERS(X)
#undef X
        PARAMETER_COUNT
};

struct signature {
    const char *name;
    enum taken_by family;
    int positional_count;
    enum parameter positional[4];
};

/* A call as METH_FASTCALL | METH_KEYWORDS passes it. */
struct given {
    PyObject *const *values;
    Py_ssize_t positional_count;
    PyObject *keywords;
};

struct arguments {
    PyObject *values[PARAMETER_COUNT]; /* borrowed; NULL if left out or None */
    strew_options options;
};

bool arguments_init(void);
bool arguments_read(const struct signature *signature, struct given given,
                    struct arguments *arguments);

const char *parameter_name(enum parameter parameter);

/* An integer, or a sequence of them. */
bool shape_read(PyObject *object, int32_t *rank, int64_t shape[STREW_MAX_RANK]);
PyObject *shape_to_tuple(int32_t rank, const int64_t *shape);

#endif
