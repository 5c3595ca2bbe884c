/* The parameters of the operations, matched by hand because Python's own parser takes longer than
 * a launch. */
#ifndef STREW_PYTHON_ARGUMENTS_H
#define STREW_PYTHON_ARGUMENTS_H

#include <Python.h>

#include "strew.h"

enum taken_by {
    BY_GATHERS = 1,
    BY_SCATTERS = 2,
    BY_SOFTMAXES = 4,
    BY_GROUPS = 8,
    BY_BACKWARD = 16, /* on top of the operation's own */
    BY_FORMULAS = 32,
    BY_MOVES = BY_GATHERS | BY_SCATTERS,
    BY_REDUCTIONS = BY_SCATTERS | BY_SOFTMAXES,
    BY_OPERATIONS = BY_MOVES | BY_SOFTMAXES,
    BY_ALL = BY_OPERATIONS | BY_GROUPS | BY_FORMULAS,
};

/* The tensors come first, and end with OUT. */
#define PARAMETERS(X)                                                                              \
    X(DATA, "data", BY_MOVES)                                                                      \
    X(INDEX, "index", BY_OPERATIONS | BY_GROUPS)                                                   \
    X(UPDATES, "updates", BY_REDUCTIONS)                                                           \
    X(OFFSETS, "offsets", BY_REDUCTIONS)                                                           \
    X(SOURCE_INDEX, "source_index", BY_SCATTERS)                                                   \
    X(WEIGHTS, "weights", BY_SCATTERS)                                                             \
    X(ARG, "arg", BY_SCATTERS)                                                                     \
    X(COUNT, "count", BY_SCATTERS)                                                                 \
    X(GRAD_OUT, "grad_out", BY_BACKWARD)                                                           \
    X(GRAD_DATA, "grad_data", BY_BACKWARD)                                                         \
    X(GRAD_UPDATES, "grad_updates", BY_BACKWARD)                                                   \
    X(GRAD_WEIGHTS, "grad_weights", BY_BACKWARD)                                                   \
    X(OUT, "out", BY_OPERATIONS)                                                                   \
    X(SHAPE, "shape", BY_SCATTERS)                                                                 \
    X(DTYPE, "dtype", BY_OPERATIONS)                                                               \
    X(DESTINATIONS, "destinations", BY_GROUPS | BY_SOFTMAXES)                                      \
    X(AXIS, "axis", BY_OPERATIONS)                                                                 \
    X(AXIS_COUNT, "axis_count", BY_MOVES)                                                          \
    X(BATCH_DIMS, "batch_dims", BY_MOVES)                                                          \
    X(REDUCE, "reduce", BY_SCATTERS)                                                               \
    X(EXCLUDE_SELF, "exclude_self", BY_SCATTERS)                                                   \
    X(UNIQUE, "unique", BY_MOVES | BY_FORMULAS)                                                    \
    X(SORTED, "sorted", BY_OPERATIONS | BY_FORMULAS)                                               \
    X(DETERMINISTIC, "deterministic", BY_MOVES | BY_FORMULAS)                                      \
    X(FILL, "fill", BY_OPERATIONS)                                                                 \
    X(BOUNDS, "bounds", BY_ALL)                                                                    \
    X(PADDING, "padding", BY_ALL)                                                                  \
    X(INDEX_BASE, "index_base", BY_ALL)                                                            \
    X(NO_NEGATIVE, "no_negative", BY_ALL)                                                          \
    X(SOURCE_BOUNDS, "source_bounds", BY_SCATTERS)                                                 \
    X(SOURCE_PADDING, "source_padding", BY_SCATTERS)                                               \
    X(SOURCE_BASE, "source_base", BY_SCATTERS)                                                     \
    X(SOURCE_NO_NEGATIVE, "source_no_negative", BY_SCATTERS)                                       \
    X(BLOCK_SIZE, "block_size", BY_GROUPS)                                                         \
    X(CAPACITY, "capacity", BY_GROUPS)                                                             \
    X(LABEL, "label", BY_ALL)                                                                      \
    X(ACCUMULATE, "accumulate", BY_BACKWARD)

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
    strew_gradients gradients;
    int64_t block_size, capacity; /* of groups */
};

bool arguments_init(void);
bool arguments_read(const struct signature *signature, struct given given,
                    struct arguments *arguments);

const char *parameter_name(enum parameter parameter);

/* Puts a name into Python's own complaint, as the library's messages have one. Always false. */
bool blame(const char *name);

bool scalar_read(PyObject *object, strew_scalar *scalar);

/* An integer, or a sequence of them. */
bool shape_read(PyObject *object, int32_t *rank, int64_t shape[STREW_MAX_RANK]);
PyObject *shape_to_tuple(int32_t rank, const int64_t *shape);

#endif
