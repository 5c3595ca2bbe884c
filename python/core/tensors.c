#include "python/core/tensors.h"

#include <stdio.h>

#include <strew/dlpack.h>

static bool check_device(DLDevice where, const char *name, const struct site *site) {
    int device = 0;
    if (!device_from_dlpack(where, name, &device))
        return false;
    if (device == site->device)
        return true;
    char found[32] = "cpu";
    if (device != DEVICE_CPU)
        snprintf(found, sizeof found, "cuda:%d", device);
    return PyErr_Format(PyExc_ValueError, "%s is on %s and the call on %s; move it there", name,
                        found, strew_runtime_device(site->stream->runtime));
}

/* Copies the shape and strides, which another thread could change once the GIL is released. */
static bool describe(const DLTensor *source, const char *name, struct tensor *tensor) {
    tensor->view = strew_tensor_from_dlpack(source);
    if (!tensor->view.dtype)
        return PyErr_Format(PyExc_TypeError, "%s has an unsupported type: DLPack code %d, %d bits",
                            name, source->dtype.code, source->dtype.bits);
    if (source->ndim > STREW_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "%s has over %d dimensions", name, STREW_MAX_RANK);
    for (int axis = 0; axis < source->ndim; axis++) {
        tensor->shape[axis] = source->shape[axis];
        tensor->strides[axis] = source->strides ? source->strides[axis] : 0;
    }
    tensor->view.shape = tensor->shape;
    tensor->view.strides = source->strides ? tensor->strides : NULL;
    return true;
}

/* DLPack spells the default CUDA stream 1, and takes no stream for the CPU. */
static PyObject *stream_argument(const struct site *site) {
    if (site->device == DEVICE_CPU)
        return Py_NewRef(Py_None);
    return site->native_stream ? PyLong_FromVoidPtr(site->native_stream) : PyLong_FromLong(1);
}

/* The capsule is never marked as used, so its own destructor hands the tensor back. */
static const DLTensor *open_capsule(PyObject *capsule, const char *name, enum access access) {
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
        return managed ? &managed->dl_tensor : NULL;
    }
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    uint64_t unwritable = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        PyErr_Format(PyExc_BufferError, "%s has DLPack version %u", name, managed->version.major);
    else if (access == WRITING && managed->flags & unwritable)
        PyErr_Format(PyExc_ValueError, "%s is read-only", name);
    else
        return &managed->dl_tensor;
    return NULL;
}

/* Lets a library refuse what DLPack cannot express. Integer inputs have nothing to hide. */
static bool run_guard(PyObject *library, PyObject *object, const char *name, enum access access,
                      strew_dtype dtype) {
    if (access == FILLING || (access == READING && dtype <= STREW_U64))
        return true;
    PyObject *guard = library_hook(library, access == WRITING ? HOOK_WRITING : HOOK_READING);
    PyObject *result = guard ? PyObject_CallFunction(guard, "Os", object, name) : NULL;
    Py_XDECREF(result);
    return !guard || result;
}

bool tensor_borrow(PyObject *object, const char *name, enum access access, struct site *site,
                   struct tensor *tensor) {
    PyObject *library = tensor_library(object, name);
    if (!library)
        return false;
    site->must_wait |= library != site->library;
    const DLPackExchangeAPI *exchange = library == site->library ? library_exchange(library) : NULL;
    DLTensor exchanged;
    const DLTensor *source = &exchanged;
    if (!exchange) {
        tensor->capsule =
            PyObject_CallMethod(library, "export", "ON", object, stream_argument(site));
        source = tensor->capsule ? open_capsule(tensor->capsule, name, access) : NULL;
    } else if (exchange->dltensor_from_py_object_no_sync(object, &exchanged) != 0) {
        source = NULL;
    }
    return source && check_device(source->device, name, site) && describe(source, name, tensor) &&
           run_guard(library, object, name, access, tensor->view.dtype);
}

void tensor_release(struct tensor *tensor) {
    Py_CLEAR(tensor->capsule);
}
