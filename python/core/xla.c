#include "python/core/xla.h"

#include <stdlib.h>

#include "python/core/arguments.h"
#include "python/core/handles.h"
#include "python/core/xla_handlers.h"
#include "python/core/xla_streams.h"

/* By XLA's names for its platforms. */
static PyObject *xla_handlers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("{sNsN}", "Host", PyCapsule_New((void *)xla_handle_cpu, NULL, NULL),
                         "CUDA", PyCapsule_New((void *)xla_handle_cuda, NULL, NULL));
}

static PyObject *xla_attach(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int device = 0;
    PyObject *capsule = NULL;
    strew_runtime *runtime = PyArg_ParseTuple(arguments, "iO", &device, &capsule)
                                 ? PyCapsule_GetPointer(capsule, "strew.runtime")
                                 : NULL;
    if (!runtime)
        return NULL;
    if (!xla_runtime_attach(device, runtime))
        return PyErr_Format(PyExc_ValueError, "strew.jax cannot serve device %d", device);
    Py_INCREF(capsule); /* XLA may still be running as Python exits */
    Py_RETURN_NONE;
}

/* Checks a line, and gives the shape of an operation's result. */
static PyObject *xla_describe(PyObject *Py_UNUSED(module), PyObject *text) {
    const char *line = NULL;
    if (!PyArg_Parse(text, "s", &line))
        return NULL;
    if (xla_is_formula(line)) {
        strew_formula_call *call = NULL;
        bool is_good = succeeded(strew_formula_call_parse(line, &call));
        strew_formula_call_destroy(call);
        return is_good ? Py_NewRef(Py_None) : NULL;
    }
    strew_call *call = NULL;
    PyObject *shape = succeeded(strew_call_parse(line, &call, NULL))
                          ? shape_to_tuple(call->out->rank, call->out->shape)
                          : NULL;
    free(call);
    return shape;
}

static PyObject *xla_forget_plans(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    xla_settings_changed();
    Py_RETURN_NONE;
}

static PyObject *xla_check(PyObject *Py_UNUSED(module), PyObject *wait) {
    int must_wait = PyObject_IsTrue(wait);
    if (must_wait < 0)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    strew_status status = xla_streams_check(must_wait);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef xla_functions[] = {
    {"xla_handlers", xla_handlers, METH_NOARGS, NULL},
    {"xla_attach", xla_attach, METH_VARARGS, NULL},
    {"xla_describe", xla_describe, METH_O, NULL},
    {"xla_forget_plans", xla_forget_plans, METH_NOARGS, NULL},
    {"xla_check", xla_check, METH_O, NULL},
    {0},
};
