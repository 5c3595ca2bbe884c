#include "python/core/groups.h"

#include <stdlib.h>

#include "python/core/arguments.h"
#include "python/core/tensors.h"

struct grouping *grouping_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, "strew.groups");
}

static void grouping_release(PyObject *capsule) {
    struct grouping *grouping = grouping_of(capsule);
    strew_groups_destroy(grouping->groups);
    free(grouping);
}

/* Makes the groups if there are none yet. */
static bool sort_index(PyObject *index, struct grouping *grouping) {
    struct site site = {0};
    struct tensor tensor = {0};
    bool sorted =
        site_find(index, "index", &site) && tensor_borrow(index, "index", READING, &site, &tensor);
    if (sorted) {
        strew_stream *stream = site.stream->handle;
        PyThreadState *thread = stream_enter(site.stream);
        strew_status status =
            grouping->groups ? strew_groups_rebuild(stream, grouping->groups, &tensor.view)
                             : strew_groups_create(stream, &tensor.view, grouping->destinations,
                                                   &grouping->rules, &grouping->groups);
        if (status == STREW_OK)
            grouping->rank = tensor.view.rank;
        sorted = stream_leave(site.stream, thread, status, site.must_wait);
    }
    tensor_release(&tensor);
    site_release(&site);
    return sorted;
}

static PyObject *groups_create(PyObject *Py_UNUSED(module), PyObject *const *values,
                               Py_ssize_t count, PyObject *keywords) {
    static const struct signature signature = {"Groups", BY_GROUPS, 2, {INDEX, DESTINATIONS}};
    struct arguments arguments;
    if (!arguments_read(&signature, (struct given){values, count, keywords}, &arguments))
        return NULL;
    if (!arguments.values[INDEX] || !arguments.values[DESTINATIONS])
        return PyErr_Format(PyExc_TypeError, "Groups() needs an index and its destinations");
    struct grouping *grouping = malloc(sizeof *grouping);
    if (!grouping)
        return PyErr_NoMemory();
    *grouping = (struct grouping){.rules = arguments.options.index,
                                  .destinations = arguments.options.destinations};
    PyObject *capsule = PyCapsule_New(grouping, "strew.groups", grouping_release);
    if (!capsule)
        free(grouping);
    else if (!sort_index(arguments.values[INDEX], grouping))
        Py_CLEAR(capsule);
    return capsule;
}

static PyObject *groups_rebuild(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *index = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &index) || !grouping_of(capsule) ||
        !sort_index(index, grouping_of(capsule)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *groups_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    int wants_order = 0;
    if (!PyArg_ParseTuple(arguments, "Op", &capsule, &wants_order) || !grouping_of(capsule))
        return NULL;
    const strew_tensor *array =
        (wants_order ? strew_groups_order : strew_groups_offsets)(grouping_of(capsule)->groups);
    return Py_BuildValue("NsN", PyLong_FromVoidPtr(array->data), strew_dtype_name(array->dtype),
                         shape_to_tuple(array->rank, array->shape));
}

PyMethodDef groups_functions[] = {
    {"groups_create", (PyCFunction)(void (*)(void))groups_create, METH_FASTCALL | METH_KEYWORDS,
     NULL},
    {"groups_rebuild", groups_rebuild, METH_VARARGS, NULL},
    {"groups_array", groups_array, METH_VARARGS, NULL},
    {0},
};
