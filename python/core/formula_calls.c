#include "python/core/formula_calls.h"

#include <stdlib.h>

#include "python/core/bindings.h"
#include "python/core/scratch.h"

static strew_status queue(strew_stream *stream, const void *work) {
    const struct bindings *bindings = work;
    const struct formula *formula = bindings->formula;
    return strew_formula_run(stream, formula->parsed, bindings->list, &formula->options);
}

static PyObject *formula_run(PyObject *Py_UNUSED(module), PyObject *const *values,
                             Py_ssize_t count) {
    if (count != 2 || !PyDict_Check(values[1]))
        return PyErr_Format(PyExc_TypeError, "formula_run() takes a formula and a dict");
    const struct formula *formula = formula_of(values[0]);
    if (!formula)
        return NULL;
    struct bindings bindings;
    bool ran = bindings_prepare(&bindings, formula, values[1], FOR_RUNNING) &&
               run_with_scratch(&bindings.site, queue, &bindings);
    PyObject *result = ran ? bindings_result(&bindings) : NULL;
    bindings_release(&bindings);
    return result;
}

/* Other threads go on meanwhile, since planning may compile. */
static PyObject *describe_plan(const struct bindings *bindings, unsigned flags) {
    const struct formula *formula = bindings->formula;
    strew_formula_plan *plan = NULL;
    char *text = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    strew_status status = strew_formula_plan_create(bindings->site.stream->runtime, formula->parsed,
                                                    bindings->list, &formula->options, &plan);
    PyEval_RestoreThread(thread);
    PyObject *result = NULL;
    if (succeeded(status) && succeeded(strew_formula_plan_explain(plan, flags, &text)))
        result = Py_BuildValue("sn", text, (Py_ssize_t)strew_formula_plan_workspace_size(plan));
    free(text);
    strew_formula_plan_destroy(plan);
    return result;
}

static PyObject *formula_plan(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *keywords = NULL;
    int with_source = 0;
    if (!PyArg_ParseTuple(arguments, "OO!p", &capsule, &PyDict_Type, &keywords, &with_source) ||
        !formula_of(capsule))
        return NULL;
    struct bindings bindings;
    PyObject *result = bindings_prepare(&bindings, formula_of(capsule), keywords, FOR_PLANNING)
                           ? describe_plan(&bindings, with_source ? STREW_EXPLAIN_SOURCE : 0)
                           : NULL;
    bindings_release(&bindings);
    return result;
}

PyMethodDef formula_call_functions[] = {
    {"formula_run", (PyCFunction)(void (*)(void))formula_run, METH_FASTCALL, NULL},
    {"formula_plan", formula_plan, METH_VARARGS, NULL},
    {0},
};
