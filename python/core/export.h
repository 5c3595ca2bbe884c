/* Memory of strew's own, as DLPack capsules. */
#ifndef STREW_PYTHON_EXPORT_H
#define STREW_PYTHON_EXPORT_H

#include <Python.h>

extern PyMethodDef export_functions[];

#endif
