#include "python/core/results.h"

#include "python/core/arguments.h"

/* Given a shape by position, PyTorch raises and clears an exception, in a third of its time. */
PyObject *result_make(PyObject *library, PyObject *lead, PyObject *shape, PyObject *dtype) {
    static PyObject *size_name; /* the GIL guards it */
    if (!size_name)
        size_name = PyUnicode_InternFromString("size");
    PyObject *empty = library_hook(library, HOOK_EMPTY);
    PyObject *positional = size_name ? PyTuple_Pack(1, lead) : NULL;
    PyObject *keywords = positional ? PyDict_New() : NULL;
    bool is_ready = keywords && PyDict_SetItem(keywords, size_name, shape) == 0 &&
                    (!dtype || PyDict_SetItemString(keywords, "dtype", dtype) == 0);
    PyObject *result = is_ready ? PyObject_Call(empty, positional, keywords) : NULL;
    Py_XDECREF(positional);
    Py_XDECREF(keywords);
    return result;
}

PyObject *result_like(PyObject *library, PyObject *lead, const strew_tensor *description) {
    PyObject *dtype = PyObject_CallFunction(library_hook(library, HOOK_DTYPE), "s",
                                            strew_dtype_name(description->dtype));
    PyObject *shape = dtype ? shape_to_tuple(description->rank, description->shape) : NULL;
    PyObject *result = shape ? result_make(library, lead, shape, dtype) : NULL;
    Py_XDECREF(dtype);
    Py_XDECREF(shape);
    return result;
}

PyObject *result_finish(PyObject *library, PyObject *lead, PyObject *made) {
    PyObject *finish = library_hook(library, HOOK_FINISH);
    return finish ? PyObject_CallFunctionObjArgs(finish, lead, made, NULL) : Py_NewRef(made);
}
