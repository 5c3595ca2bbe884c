/* New tensors for results, in the library of a call's leading tensor and on its device. */
#ifndef STREW_PYTHON_RESULTS_H
#define STREW_PYTHON_RESULTS_H

#include "python/core/site.h"

/* `dtype` is the library's own, or NULL for that of `lead`. */
PyObject *result_make(PyObject *library, PyObject *lead, PyObject *shape, PyObject *dtype);
PyObject *result_like(PyObject *library, PyObject *lead, const strew_tensor *description);

/* What the caller gets for `made`, once it has been filled. */
PyObject *result_finish(PyObject *library, PyObject *lead, PyObject *made);

#endif
