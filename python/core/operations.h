/* The operations. */
#ifndef STREW_PYTHON_OPERATIONS_H
#define STREW_PYTHON_OPERATIONS_H

#include <Python.h>

extern PyMethodDef operation_functions[];

#endif
