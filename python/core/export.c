#include "python/core/export.h"

#include <stdlib.h>

#include <strew/dlpack.h>

#include "python/core/arguments.h"
#include "python/core/tensors.h"

struct exported {
    DLManagedTensor managed;
    int64_t shape[STREW_MAX_RANK];
};

/* A consumer may call this from any thread, and even after Python has shut down. */
static void exported_delete(DLManagedTensor *managed) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF((PyObject *)managed->manager_ctx);
        PyGILState_Release(state);
    }
    free(managed);
}

/* A consumer that takes the tensor renames the capsule. */
static void capsule_release(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        exported_delete(PyCapsule_GetPointer(capsule, "dltensor"));
}

static bool read_view(PyObject *arguments, struct exported *exported) {
    DLTensor *view = &exported->managed.dl_tensor;
    PyObject *owner, *address, *shape;
    const char *type_name = NULL;
    int device_type = 0;
    if (!PyArg_ParseTuple(arguments, "OOsO(ii)", &owner, &address, &type_name, &shape, &device_type,
                          &view->device.device_id) ||
        !shape_read(shape, &view->ndim, exported->shape))
        return false;
    view->data = PyLong_AsVoidPtr(address);
    view->device.device_type = (DLDeviceType)device_type;
    view->dtype = strew_dtype_to_dlpack(strew_dtype_from_name(type_name));
    view->shape = exported->shape;
    return !PyErr_Occurred();
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct exported *exported = calloc(1, sizeof *exported);
    if (!exported)
        return PyErr_NoMemory();
    exported->managed.manager_ctx = Py_NewRef(arguments);
    exported->managed.deleter = exported_delete;
    PyObject *capsule = read_view(arguments, exported)
                            ? PyCapsule_New(exported, "dltensor", capsule_release)
                            : NULL;
    if (!capsule)
        exported_delete(&exported->managed);
    return capsule;
}

static PyObject *element_type(PyObject *Py_UNUSED(module), PyObject *object) {
    struct site site = {0};
    struct tensor tensor = {0};
    bool found =
        site_find(object, "data", &site) && tensor_borrow(object, "data", READING, &site, &tensor);
    tensor_release(&tensor);
    site_release(&site);
    strew_dtype dtype = tensor.view.dtype;
    return found ? Py_BuildValue("sn", strew_dtype_name(dtype), strew_dtype_size(dtype)) : NULL;
}

PyMethodDef export_functions[] = {
    {"to_dlpack", to_dlpack, METH_VARARGS, NULL},
    {"element_type", element_type, METH_O, NULL},
    {0},
};
