#include "python/core/tensors.h"

#include <stdio.h>

#include <strew/dlpack.h>

#include "python/core/pytorch.h"

/* A GPU reads such memory in place. PyTorch describes it as the CPU's. */
static bool is_pinned(PyObject *object, DLDevice where) {
    PyObject *answer = PyObject_CallMethod(object, "is_pinned", NULL);
    bool says_so = answer == Py_True;
    Py_XDECREF(answer);
    PyErr_Clear();
    return says_so || where.device_type == kDLCUDAHost;
}

static bool check_device(PyObject *object, DLDevice where, const char *name,
                         const struct site *site) {
    int device = 0;
    if (!device_from_dlpack(where, name, &device))
        return false;
    if (device == site->device || (device == DEVICE_CPU && is_pinned(object, where)))
        return true;
    char found[32] = "cpu";
    if (device != DEVICE_CPU)
        snprintf(found, sizeof found, "cuda:%d", device);
    return PyErr_Format(PyExc_ValueError, "%s is on %s and the call on %s; move it there", name,
                        found, strew_runtime_device(site->stream->runtime));
}

/* CuPy divides a stride in bytes as if it had no sign. Multiplying back restores that. */
static int64_t signed_stride(int64_t stride, strew_dtype dtype) {
    if (stride < INT64_C(1) << 59)
        return stride;
    size_t size = strew_dtype_size(dtype);
    return (int64_t)((uint64_t)stride * size) / (int64_t)size;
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
        tensor->strides[axis] =
            source->strides ? signed_stride(source->strides[axis], tensor->view.dtype) : 0;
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

/* The fast way. It is false, without an exception, for a tensor that must go the other. */
static bool exchange_plain(PyObject *library, PyObject *object, enum access access,
                           DLTensor *exchanged) {
    const DLPackExchangeAPI *exchange = library_exchange(library);
    if (!exchange)
        return false;
    if (exchange->dltensor_from_py_object_no_sync(object, exchanged) != 0) {
        PyErr_Clear();
        return false;
    }
    if (access == FILLING && exchanged->data)
        return true;
    strew_tensor view = strew_tensor_from_dlpack(exchanged);
    return pytorch_is_plain(object, &view);
}

static PyObject *export_resolved(PyObject *library, PyObject *object, const char *name,
                                 enum access access, const struct site *site) {
    PyObject *resolved = library_resolve(library, object, name, access != READING);
    PyObject *capsule = resolved ? PyObject_CallFunction(library_hook(library, HOOK_EXPORT), "ON",
                                                         resolved, stream_argument(site))
                                 : NULL;
    Py_XDECREF(resolved);
    return capsule;
}

static bool announce_write(PyObject *library, PyObject *object, const char *name) {
    PyObject *hook = library_hook(library, HOOK_WRITING);
    PyObject *result = hook ? PyObject_CallFunction(hook, "Os", object, name) : NULL;
    Py_XDECREF(result);
    return !hook || result;
}

bool tensor_borrow(PyObject *object, const char *name, enum access access, struct site *site,
                   struct tensor *tensor) {
    PyObject *library = tensor_library(object, name);
    if (!library)
        return false;
    site->must_wait |= library != site->library;
    DLTensor exchanged;
    const DLTensor *source = &exchanged;
    if (library != site->library || !exchange_plain(library, object, access, &exchanged)) {
        tensor->capsule = export_resolved(library, object, name, access, site);
        source = tensor->capsule ? open_capsule(tensor->capsule, name, access) : NULL;
    }
    return source && check_device(object, source->device, name, site) &&
           describe(source, name, tensor) &&
           (access != WRITING || announce_write(library, object, name));
}

void tensor_release(struct tensor *tensor) {
    Py_CLEAR(tensor->capsule);
}
