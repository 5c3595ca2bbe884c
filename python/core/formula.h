/* What the C side keeps of a strew.Formula. */
#ifndef STREW_PYTHON_FORMULA_H
#define STREW_PYTHON_FORMULA_H

#include <Python.h>

#include "strew.h"

struct formula_name {
    PyObject *key; /* interned, as keywords are */
    const char *text;
    bool is_written;
};

/* A capsule owns it. It never changes. */
struct formula {
    strew_formula *parsed;
    strew_formula_options options;
    PyObject *label; /* holds the text of that in the options; or NULL */
    size_t name_count;
    struct formula_name names[STREW_FORMULA_MAX_NAMES];
    bool has_outputs; /* if not, a call returns None */
    size_t output_count;
    size_t outputs[STREW_FORMULA_MAX_NAMES]; /* positions in `names` */
};

const struct formula *formula_of(PyObject *capsule);

/* Where `key` is among the names, or `name_count`. */
size_t formula_position(const struct formula *formula, PyObject *key);

extern PyMethodDef formula_functions[];

#endif
