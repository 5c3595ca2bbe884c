/* Named formulas in files. */
#ifndef STREW_PYTHON_FORMULA_FILES_H
#define STREW_PYTHON_FORMULA_FILES_H

#include <Python.h>

extern PyMethodDef formula_file_functions[];

#endif
