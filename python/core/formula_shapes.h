/* What needs only the types and shapes of a formula's bindings, so that tracers can ask for it. */
#ifndef STREW_PYTHON_FORMULA_SHAPES_H
#define STREW_PYTHON_FORMULA_SHAPES_H

#include <Python.h>

extern PyMethodDef formula_shape_functions[];

#endif
