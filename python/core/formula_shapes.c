#include "python/core/formula_shapes.h"

#include <stdlib.h>

#include "python/core/arguments.h"
#include "python/core/formula.h"
#include "python/core/groups.h"
#include "python/core/handles.h"

/* Bindings without addresses, from the specs of strew/_specs.py. */
struct shapes {
    const struct formula *formula;
    strew_binding list[STREW_FORMULA_MAX_NAMES + 1];
};

typedef const char *name_list[STREW_FORMULA_MAX_NAMES + 1];

/* `extents` has room for STREW_MAX_RANK. */
static bool read_tensor(PyObject *spec, strew_tensor *tensor, int64_t *extents) {
    const char *dtype = NULL;
    PyObject *shape = NULL;
    if (!PyArg_ParseTuple(spec, "sO!", &dtype, &PyTuple_Type, &shape))
        return false;
    *tensor = (strew_tensor){.dtype = strew_dtype_from_name(dtype),
                             .rank = (int32_t)PyTuple_Size(shape),
                             .shape = extents};
    for (int axis = 0; axis < tensor->rank && axis < STREW_MAX_RANK; axis++)
        extents[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    return !PyErr_Occurred();
}

static bool read_spec(PyObject *spec, strew_binding *binding) {
    if (PyCapsule_CheckExact(spec))
        return grouping_of(spec) && (binding->groups = grouping_of(spec)->groups);
    if (!PyTuple_Check(spec) && !PyList_Check(spec))
        return scalar_read(spec, &binding->number);
    binding->table_count = PyList_Check(spec) ? (size_t)PyList_Size(spec) : 0;
    size_t count = PyList_Check(spec) ? binding->table_count : 1;
    if (count == 0)
        return PyErr_Format(PyExc_ValueError, "%s is a list of no tables", binding->name);
    strew_tensor *tensors = calloc(count, sizeof *tensors + STREW_MAX_RANK * sizeof(int64_t));
    binding->tensor = tensors;
    if (!tensors)
        return PyErr_NoMemory();
    bool is_read = true;
    for (size_t i = 0; i < count && is_read; i++)
        is_read = read_tensor(PyList_Check(spec) ? PyList_GetItem(spec, (Py_ssize_t)i) : spec,
                              &tensors[i], (int64_t *)(tensors + count) + i * STREW_MAX_RANK);
    return is_read;
}

/* Release them whether or not this succeeds. */
static bool read_shapes(struct shapes *shapes, PyObject *capsule, PyObject *specs) {
    const struct formula *formula = shapes->formula = formula_of(capsule);
    strew_binding *binding = shapes->list;
    for (size_t i = 0; formula && i < formula->name_count; i++) {
        PyObject *spec = PyDict_GetItem(specs, formula->names[i].key);
        if (!spec || spec == Py_None)
            continue;
        binding->name = formula->names[i].text;
        if (!read_spec(spec, binding++))
            return false;
    }
    return formula;
}

static void release_shapes(const struct shapes *shapes) {
    for (const strew_binding *binding = shapes->list; binding->name; binding++)
        free((strew_tensor *)binding->tensor);
}

/* `names` is a tuple or None. */
static bool read_names(PyObject *names, name_list list) {
    Py_ssize_t count = names == Py_None ? 0 : PyTuple_Size(names);
    if (count > STREW_FORMULA_MAX_NAMES)
        return PyErr_Format(PyExc_ValueError, "a formula has at most %d names",
                            STREW_FORMULA_MAX_NAMES);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(names, i), "s", &list[i]))
            return false;
    return count >= 0;
}

static PyObject *take_text(strew_formula *formula) {
    PyObject *text = formula ? PyUnicode_FromString(strew_formula_text(formula)) : NULL;
    strew_formula_destroy(formula);
    return text;
}

static PyObject *formula_describe(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL, *specs = NULL, *shape = NULL;
    const char *name = NULL;
    struct shapes shapes = {0};
    strew_formula_result result = {0};
    if (PyArg_ParseTuple(arguments, "OO!s", &capsule, &PyDict_Type, &specs, &name) &&
        read_shapes(&shapes, capsule, specs) &&
        succeeded(strew_formula_describe(shapes.formula->parsed, shapes.list, name, &result)))
        shape = PyTuple_New(result.rank);
    release_shapes(&shapes);
    for (int axis = 0; shape && axis < result.rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(result.shape[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) < 0)
            Py_CLEAR(shape);
    }
    return shape ? Py_BuildValue("sN", strew_dtype_name(result.dtype), shape) : NULL;
}

static PyObject *formula_derive(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL, *specs = NULL, *inputs = NULL, *outputs = NULL;
    name_list input_names = {0}, output_names = {0};
    int forward = 0;
    strew_derivative wanted = STREW_DERIVATIVE();
    struct shapes shapes = {0};
    strew_formula *derived = NULL;
    if (PyArg_ParseTuple(arguments, "OO!OOpz", &capsule, &PyDict_Type, &specs, &inputs, &outputs,
                         &forward, &wanted.prefix) &&
        read_names(inputs, input_names) && read_names(outputs, output_names) &&
        read_shapes(&shapes, capsule, specs)) {
        wanted.inputs = inputs == Py_None ? NULL : input_names;
        wanted.outputs = outputs == Py_None ? NULL : output_names;
        wanted.forward = forward;
        succeeded(strew_formula_derive(shapes.formula->parsed, shapes.list,
                                       &shapes.formula->options, &wanted, &derived));
    }
    release_shapes(&shapes);
    return take_text(derived);
}

static PyObject *formula_find_sorts(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL, *specs = NULL;
    struct shapes shapes = {0};
    uint64_t positions = 0;
    bool found = PyArg_ParseTuple(arguments, "OO!", &capsule, &PyDict_Type, &specs) &&
                 read_shapes(&shapes, capsule, specs) &&
                 succeeded(strew_formula_find_sorts(shapes.formula->parsed, shapes.list,
                                                    &shapes.formula->options, &positions));
    release_shapes(&shapes);
    return found ? PyLong_FromUnsignedLongLong(positions) : NULL;
}

/* None if the samples must run one by one. */
static PyObject *formula_batch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL, *specs = NULL, *names = NULL;
    name_list list = {0};
    struct shapes shapes = {0};
    strew_formula *batched = NULL;
    strew_status status = STREW_OK;
    if (PyArg_ParseTuple(arguments, "OO!O", &capsule, &PyDict_Type, &specs, &names) &&
        read_names(names, list) && read_shapes(&shapes, capsule, specs))
        status = strew_formula_batch(shapes.formula->parsed, shapes.list, &shapes.formula->options,
                                     list, &batched);
    release_shapes(&shapes);
    if (status == STREW_ERROR_UNSUPPORTED)
        return Py_NewRef(Py_None);
    return succeeded(status) ? take_text(batched) : NULL;
}

PyMethodDef formula_shape_functions[] = {
    {"formula_describe", formula_describe, METH_VARARGS, NULL},
    {"formula_derive", formula_derive, METH_VARARGS, NULL},
    {"formula_find_sorts", formula_find_sorts, METH_VARARGS, NULL},
    {"formula_batch", formula_batch, METH_VARARGS, NULL},
    {0},
};
