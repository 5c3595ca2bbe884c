/* Running and explaining formulas. */
#ifndef STREW_PYTHON_FORMULA_CALLS_H
#define STREW_PYTHON_FORMULA_CALLS_H

#include <Python.h>

extern PyMethodDef formula_call_functions[];

#endif
