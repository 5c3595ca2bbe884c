/* Where a call runs, which its leading tensor decides: the library, the device and the stream. */
#ifndef STREW_PYTHON_SITE_H
#define STREW_PYTHON_SITE_H

#include <Python.h>
#include <dlpack/dlpack.h>

#include "python/core/handles.h"

/* The first fields of a Library, in _libraries/hooks.py. */
enum hook {
    HOOK_EMPTY,
    HOOK_DTYPE,
    HOOK_EXPORT,
    HOOK_FINISH,
    HOOK_STREAM,
    HOOK_RESOLVE,
    HOOK_WRITING,
    HOOK_EXCHANGE,
    HOOK_SCRATCH,
};

/* These return borrowed references that live as long as the module. The library of strew.Groups is
 * None, which tensor_library refuses. A hook that a library lacks is NULL, without an exception. */
PyObject *library_of(PyObject *object, const char *name);
PyObject *tensor_library(PyObject *tensor, const char *name);
PyObject *library_hook(PyObject *library, enum hook hook);

/* DLPack's table of C functions, or NULL without an exception. Only PyTorch's is used. */
const DLPackExchangeAPI *library_exchange(PyObject *library);

/* A new reference to a tensor of the same values that DLPack describes in full. */
PyObject *library_resolve(PyObject *library, PyObject *tensor, const char *name, bool is_written);

enum { DEVICE_CPU = -1 }; /* other devices are CUDA's ordinals */

bool device_from_dlpack(DLDevice where, const char *name, int *device);
bool tensor_device(PyObject *tensor, const char *name, int *device);

/* Starts as {0}, and may be released whether or not it was found. */
struct site {
    PyObject *library;
    int device;
    void *native_stream;
    PyObject *stream_capsule;
    struct stream *stream;
    bool must_wait; /* on the CPU, and wherever an operand's owner cannot follow the stream */
};

bool site_find(PyObject *tensor, const char *name, struct site *site);
void site_release(struct site *site);

extern PyMethodDef site_functions[];

#endif
