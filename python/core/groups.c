#include "python/core/groups.h"

#include <stdlib.h>
#include <string.h>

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

/* Makes the groups, with `options`, if there are none yet. */
static bool sort_index(PyObject *index, struct grouping *grouping,
                       const strew_groups_options *options) {
    struct site site = {0};
    struct tensor tensor = {0};
    bool sorted =
        site_find(index, "index", &site) && tensor_borrow(index, "index", READING, &site, &tensor);
    if (sorted) {
        strew_stream *stream = site.stream->handle;
        PyThreadState *thread = stream_enter(site.stream);
        strew_status status =
            grouping->groups
                ? strew_groups_rebuild(stream, grouping->groups, &tensor.view)
                : strew_groups_create_with(stream, &tensor.view, grouping->destinations, options,
                                           &grouping->groups);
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
    strew_groups_options options =
        STREW_GROUPS_OPTIONS(.index = grouping->rules, .block_size = arguments.block_size,
                             .capacity = arguments.capacity, .label = arguments.options.label);
    PyObject *capsule = PyCapsule_New(grouping, "strew.groups", grouping_release);
    if (!capsule)
        free(grouping);
    else if (!sort_index(arguments.values[INDEX], grouping, &options))
        Py_CLEAR(capsule);
    return capsule;
}

static PyObject *groups_rebuild(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *index = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &index) || !grouping_of(capsule) ||
        !sort_index(index, grouping_of(capsule), NULL))
        return NULL;
    Py_RETURN_NONE;
}

/* NULL if the groups lack it. */
static const strew_tensor *find_array(const strew_groups *groups, const char *name) {
    static const struct {
        const char *name;
        const strew_tensor *(*get)(const strew_groups *groups);
    } arrays[] = {
        {"offsets", strew_groups_offsets},
        {"order", strew_groups_order},
        {"inverse", strew_groups_inverse},
        {"padded_offsets", strew_groups_padded_offsets},
        {"padded_order", strew_groups_padded_order},
        {"block_destinations", strew_groups_block_destinations},
    };
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (strcmp(name, arrays[i].name) == 0)
            return arrays[i].get(groups);
    return NULL;
}

static PyObject *groups_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    const char *name = NULL;
    if (!PyArg_ParseTuple(arguments, "Os", &capsule, &name) || !grouping_of(capsule))
        return NULL;
    const strew_tensor *array = find_array(grouping_of(capsule)->groups, name);
    if (!array)
        return PyErr_Format(PyExc_AttributeError,
                            "these Groups have no %s; make them with a block_size, which may be 1",
                            name);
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
