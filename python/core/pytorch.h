/* Telling PyTorch's ordinary tensors from the others, faster than Python can. */
#ifndef STREW_PYTHON_PYTORCH_H
#define STREW_PYTHON_PYTORCH_H

#include <Python.h>

#include "strew.h"

/* Whether `view` says all about `tensor`: its values lie in that memory, and no gradient is being
 * recorded for it. In any doubt it is false, and it never leaves an exception. */
bool pytorch_is_plain(PyObject *tensor, const strew_tensor *view);

#endif
