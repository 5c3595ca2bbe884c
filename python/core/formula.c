#include "python/core/formula.h"

#include <stdlib.h>

#include "python/core/arguments.h"
#include "python/core/handles.h"

const struct formula *formula_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, "strew.formula");
}

size_t formula_position(const struct formula *formula, PyObject *key) {
    size_t position = 0;
    while (position < formula->name_count &&
           PyUnicode_Compare(formula->names[position].key, key) != 0)
        position++;
    return position;
}

static void formula_destroy(struct formula *formula) {
    for (size_t i = 0; i < formula->name_count; i++)
        Py_DECREF(formula->names[i].key);
    Py_XDECREF(formula->label);
    strew_formula_destroy(formula->parsed);
    free(formula);
}

static void formula_release(PyObject *capsule) {
    formula_destroy(PyCapsule_GetPointer(capsule, "strew.formula"));
}

static bool read_options(struct formula *formula, struct given given) {
    static const struct signature signature = {.name = "Formula", .family = BY_FORMULAS};
    struct arguments arguments;
    if (!arguments_read(&signature, given, &arguments))
        return false;
    const strew_options *read = &arguments.options;
    formula->options =
        STREW_FORMULA_OPTIONS(.index = read->index, .deterministic = read->deterministic,
                              .unique = read->unique, .sorted = read->sorted, .label = read->label);
    formula->label = Py_XNewRef(arguments.values[LABEL]);
    return true;
}

static bool parse(struct formula *formula, PyObject *object) {
    const char *text = NULL;
    if (!PyUnicode_Check(object))
        return PyErr_Format(PyExc_TypeError, "a formula is a string, not %R", Py_TYPE(object));
    return PyArg_Parse(object, "s", &text) &&
           succeeded(strew_formula_create(text, &formula->parsed));
}

static bool read_names(struct formula *formula) {
    unsigned uses = 0;
    for (const char *text;
         (text = strew_formula_name(formula->parsed, formula->name_count, &uses));) {
        PyObject *key = PyUnicode_InternFromString(text);
        if (!key)
            return false;
        formula->names[formula->name_count++] =
            (struct formula_name){key, text, uses & STREW_NAME_WRITTEN};
    }
    return true;
}

static bool add_output(struct formula *formula, PyObject *key) {
    if (!PyUnicode_Check(key))
        return PyErr_Format(PyExc_TypeError, "outputs holds names, and %R is none", key);
    size_t position = formula_position(formula, key);
    if (position == formula->name_count || !formula->names[position].is_written)
        return PyErr_Format(PyExc_ValueError, "outputs has %R, which the text never assigns", key);
    for (size_t i = 0; i < formula->output_count; i++)
        if (formula->outputs[i] == position)
            return PyErr_Format(PyExc_ValueError, "outputs has %R twice", key);
    formula->outputs[formula->output_count++] = position;
    return true;
}

static bool read_outputs(struct formula *formula, PyObject *outputs) {
    formula->has_outputs = outputs != Py_None;
    Py_ssize_t count = formula->has_outputs ? PyTuple_Size(outputs) : 0;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!add_output(formula, PyTuple_GetItem(outputs, i)))
            return false;
    return count >= 0;
}

static PyObject *formula_create(PyObject *Py_UNUSED(module), PyObject *const *values,
                                Py_ssize_t count, PyObject *keywords) {
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "formula_create() takes a text and its outputs");
    struct formula *formula = calloc(1, sizeof *formula);
    if (!formula)
        return PyErr_NoMemory();
    bool is_read = read_options(formula, (struct given){values + count, 0, keywords}) &&
                   parse(formula, values[0]) && read_names(formula) &&
                   read_outputs(formula, values[1]);
    PyObject *capsule = is_read ? PyCapsule_New(formula, "strew.formula", formula_release) : NULL;
    if (!capsule)
        formula_destroy(formula);
    return capsule;
}

static PyObject *formula_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const struct formula *formula = formula_of(capsule);
    PyObject *names = formula ? PyTuple_New((Py_ssize_t)formula->name_count) : NULL;
    for (size_t i = 0; names && i < formula->name_count; i++) {
        unsigned uses = 0;
        strew_formula_name(formula->parsed, i, &uses);
        PyObject *pair = Py_BuildValue("OI", formula->names[i].key, uses);
        if (!pair || PyTuple_SetItem(names, (Py_ssize_t)i, pair) < 0)
            Py_CLEAR(names);
    }
    return names;
}

PyMethodDef formula_functions[] = {
    {"formula_create", (PyCFunction)(void (*)(void))formula_create, METH_FASTCALL | METH_KEYWORDS,
     NULL},
    {"formula_names", formula_names, METH_O, NULL},
    {0},
};
