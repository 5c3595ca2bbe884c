/* Tensors from any library that speaks DLPack. */
#ifndef STREW_PYTHON_TENSORS_H
#define STREW_PYTHON_TENSORS_H

#include "python/core/site.h"

/* Release it only if `capsule` was NULL beforehand. It must not be moved. */
struct tensor {
    PyObject *capsule; /* keeps the memory alive, where the object alone is not known to */
    strew_tensor view;
    int64_t shape[STREW_MAX_RANK];
    int64_t strides[STREW_MAX_RANK];
};

enum access { READING, WRITING, FILLING /* a result that was just made */ };

/* Orders the site's stream after the tensor's own where they differ. Only a tensor that
 * DLPack cannot describe is copied. */
bool tensor_borrow(PyObject *object, const char *name, enum access access, struct site *site,
                   struct tensor *tensor);
void tensor_release(struct tensor *tensor);

#endif
