/* What strew.jax asks of the extension. */
#ifndef STREW_PYTHON_XLA_H
#define STREW_PYTHON_XLA_H

#include <Python.h>

extern PyMethodDef xla_functions[];

#endif
