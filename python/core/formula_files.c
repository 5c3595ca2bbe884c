#include "python/core/formula_files.h"

#include "python/core/handles.h"

static PyObject *formula_file_text(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *path = NULL;
    const char *name = NULL;
    if (!PyArg_ParseTuple(arguments, "O&s", PyUnicode_FSConverter, &path, &name))
        return NULL;
    strew_formula *formula = NULL;
    PyObject *text = succeeded(strew_formula_load(PyBytes_AsString(path), name, &formula))
                         ? PyUnicode_FromString(strew_formula_text(formula))
                         : NULL;
    strew_formula_destroy(formula);
    Py_DECREF(path);
    return text;
}

/* `*user` is a list, and becomes NULL with the first exception. */
static void append_name(void *user, const char *name) {
    PyObject **names = user;
    PyObject *item = *names ? PyUnicode_FromString(name) : NULL;
    if (!item || PyList_Append(*names, item) < 0)
        Py_CLEAR(*names);
    Py_XDECREF(item);
}

static PyObject *formula_file_names(PyObject *Py_UNUSED(module), PyObject *file) {
    PyObject *path = NULL;
    if (!PyUnicode_FSConverter(file, &path))
        return NULL;
    PyObject *names = PyList_New(0);
    strew_status status = strew_formula_list(PyBytes_AsString(path), append_name, &names);
    if (names && !succeeded(status))
        Py_CLEAR(names);
    Py_DECREF(path);
    return names;
}

PyMethodDef formula_file_functions[] = {
    {"formula_file_text", formula_file_text, METH_VARARGS, NULL},
    {"formula_file_names", formula_file_names, METH_O, NULL},
    {0},
};
