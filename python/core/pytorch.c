#include "python/core/pytorch.h"

/* The GIL guards them. */
static struct {
    PyObject *is_neg, *is_conj, *storage_offset, *is_grad_enabled, *requires_grad_name;
} torch;

static bool load(void) {
    PyObject *module = PyImport_ImportModule("torch");
    PyObject *type = module ? PyObject_GetAttrString(module, "Tensor") : NULL;
    bool loaded = type && (torch.is_neg = PyObject_GetAttrString(type, "is_neg")) &&
                  (torch.is_conj = PyObject_GetAttrString(type, "is_conj")) &&
                  (torch.storage_offset = PyObject_GetAttrString(type, "storage_offset")) &&
                  (torch.is_grad_enabled = PyObject_GetAttrString(module, "is_grad_enabled")) &&
                  (torch.requires_grad_name = PyUnicode_InternFromString("requires_grad"));
    Py_XDECREF(module);
    Py_XDECREF(type);
    return loaded;
}

/* Takes the reference. */
static bool is_false(PyObject *answer) {
    bool result = answer == Py_False;
    Py_XDECREF(answer);
    return result;
}

static PyObject *ask(PyObject *method, PyObject *tensor) {
    return PyObject_CallFunctionObjArgs(method, tensor, NULL);
}

/* A view of a storage that has no memory gives its offset as its address. */
static bool has_memory(PyObject *tensor, const strew_tensor *view) {
    PyObject *number = ask(torch.storage_offset, tensor);
    long long offset = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    return offset >= 0 && (uintptr_t)view->data > (size_t)offset * strew_dtype_size(view->dtype);
}

static bool is_lazy(PyObject *tensor, strew_dtype dtype) {
    bool is_complex = dtype == STREW_C64 || dtype == STREW_C128;
    return !is_false(ask(torch.is_neg, tensor)) ||
           (is_complex && !is_false(ask(torch.is_conj, tensor)));
}

static bool is_recorded(PyObject *tensor, strew_dtype dtype) {
    return dtype > STREW_U64 && !is_false(PyObject_GetAttr(tensor, torch.requires_grad_name)) &&
           (PyErr_Occurred() || !is_false(PyObject_CallNoArgs(torch.is_grad_enabled)));
}

bool pytorch_is_plain(PyObject *tensor, const strew_tensor *view) {
    if ((torch.requires_grad_name || load()) && has_memory(tensor, view) &&
        !is_lazy(tensor, view->dtype) && !is_recorded(tensor, view->dtype))
        return true;
    PyErr_Clear();
    return false;
}
