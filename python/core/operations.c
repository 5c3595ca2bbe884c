#include "python/core/operations.h"

#include <stdlib.h>

#include "python/core/arguments.h"
#include "python/core/tensors.h"

static const struct signature signatures[] = {
    [STREW_GATHER] = {"gather", BY_GATHERS, 3, {DATA, INDEX, AXIS}},
    [STREW_GATHER_ELEMENTS] = {"gather_elements", BY_GATHERS, 3, {DATA, INDEX, AXIS}},
    [STREW_GATHER_ND] = {"gather_nd", BY_GATHERS, 3, {DATA, INDEX, BATCH_DIMS}},
    [STREW_SCATTER] = {"scatter", BY_SCATTERS, 4, {DATA, INDEX, UPDATES, AXIS}},
    [STREW_SCATTER_ELEMENTS] = {"scatter_elements", BY_SCATTERS, 4, {DATA, INDEX, UPDATES, AXIS}},
    [STREW_SCATTER_ND] = {"scatter_nd", BY_SCATTERS, 4, {DATA, INDEX, UPDATES, BATCH_DIMS}},
};

struct invocation {
    struct arguments arguments;
    struct site site;
    struct tensor data, index, updates, out;
    PyObject *groups;
    PyObject *result; /* what `out` was borrowed from */
    strew_call call;
};

static bool check_operands(const struct signature *signature, PyObject *const *values) {
    const char *fault = NULL;
    if (!values[INDEX])
        fault = "needs an index";
    else if (signature->family == BY_GATHERS)
        fault = values[DATA] ? NULL : "needs data";
    else if (!values[UPDATES])
        fault = "needs updates";
    else if (!values[SHAPE] == !(values[DATA] || values[OUT]))
        fault = "needs data or out, or else a shape";
    return !fault || PyErr_Format(PyExc_TypeError, "%s() %s", signature->name, fault);
}

static bool borrow_input(struct invocation *invocation, enum parameter which, struct tensor *tensor,
                         const strew_tensor **operand) {
    PyObject *object = invocation->arguments.values[which];
    if (!object)
        return true;
    *operand = &tensor->view;
    return tensor_borrow(object, parameter_name(which), READING, &invocation->site, tensor);
}

static bool borrow_index(struct invocation *invocation) {
    PyObject *index = invocation->arguments.values[INDEX];
    PyObject *library = library_of(index, "index");
    if (library != Py_None)
        return library &&
               borrow_input(invocation, INDEX, &invocation->index, &invocation->call.index);
    invocation->groups = PyObject_GetAttrString(index, "_handle");
    invocation->arguments.options.groups =
        invocation->groups ? groups_of(invocation->groups) : NULL;
    return invocation->arguments.options.groups;
}

static PyObject *make_result(struct invocation *invocation, PyObject *like) {
    const strew_call *call = &invocation->call;
    int64_t shape[STREW_MAX_RANK];
    int32_t rank = 0;
    PyObject *tuple = NULL;
    if (call->updates && call->data)
        tuple = shape_to_tuple(call->data->rank, call->data->shape);
    else if (call->updates ? shape_read(invocation->arguments.values[SHAPE], &rank, shape)
                           : succeeded(strew_gathered_shape(call, &rank, shape)))
        tuple = shape_to_tuple(rank, shape);
    PyObject *empty = library_hook(invocation->site.library, HOOK_EMPTY);
    PyObject *result = tuple ? PyObject_CallFunctionObjArgs(empty, like, tuple, NULL) : NULL;
    Py_XDECREF(tuple);
    return result;
}

static enum parameter leading_operand(PyObject *const *values) {
    return values[OUT] ? OUT : values[DATA] ? DATA : UPDATES;
}

static bool prepare(struct invocation *invocation, strew_op op, struct given given) {
    PyObject *const *values = invocation->arguments.values;
    strew_call *call = &invocation->call;
    *call = (strew_call){.op = op, .options = &invocation->arguments.options};
    if (!arguments_read(&signatures[op], given, &invocation->arguments) ||
        !check_operands(&signatures[op], values))
        return false;

    enum parameter lead = leading_operand(values);
    if (!site_find(values[lead], parameter_name(lead), &invocation->site) ||
        !borrow_index(invocation) ||
        !borrow_input(invocation, UPDATES, &invocation->updates, &call->updates))
        return false;
    if (values[DATA] && values[DATA] == values[OUT])
        call->data = &invocation->out.view;
    else if (!borrow_input(invocation, DATA, &invocation->data, &call->data))
        return false;

    invocation->result =
        lead == OUT ? Py_NewRef(values[OUT]) : make_result(invocation, values[lead]);
    call->out = &invocation->out.view;
    return invocation->result &&
           tensor_borrow(invocation->result, "out", lead == OUT ? WRITING : FILLING,
                         &invocation->site, &invocation->out);
}

static PyObject *execute(struct invocation *invocation) {
    struct site *site = &invocation->site;
    PyThreadState *thread = stream_enter(site->stream);
    strew_status status = strew_run(site->stream->handle, &invocation->call);
    if (!stream_leave(site->stream, thread, status, site->must_wait))
        return NULL;

    PyObject *const *values = invocation->arguments.values;
    PyObject *finish = values[OUT] ? NULL : library_hook(site->library, HOOK_FINISH);
    if (!finish)
        return Py_NewRef(invocation->result);
    return PyObject_CallFunctionObjArgs(finish, values[leading_operand(values)], invocation->result,
                                        NULL);
}

static PyObject *describe_plan(struct invocation *invocation) {
    strew_plan *plan = NULL;
    char *text = NULL;
    bool explained =
        succeeded(strew_plan_create(invocation->site.stream->runtime, &invocation->call, &plan)) &&
        succeeded(strew_plan_explain(plan, 0, &text));
    PyObject *result = explained ? PyUnicode_FromString(text) : NULL;
    free(text);
    strew_plan_destroy(plan);
    return result;
}

static PyObject *invoke(strew_op op, struct given given, PyObject *(*act)(struct invocation *)) {
    struct invocation invocation = {0};
    PyObject *result = prepare(&invocation, op, given) ? act(&invocation) : NULL;
    tensor_release(&invocation.out);
    tensor_release(&invocation.updates);
    tensor_release(&invocation.index);
    tensor_release(&invocation.data);
    Py_XDECREF(invocation.result);
    Py_XDECREF(invocation.groups);
    site_release(&invocation.site);
    return result;
}

#define FASTCALL(name)                                                                             \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t count,  \
                          PyObject *keywords)

#define OPERATIONS(X)                                                                              \
    X(gather, STREW_GATHER, "data, index, axis=0",                                                 \
      "Takes slices along `axis`: the result's shape is data[:axis] + index + data[axis+1:].")     \
    X(gather_elements, STREW_GATHER_ELEMENTS, "data, index, axis=0",                               \
      "Takes one element per index entry, as torch.gather and numpy.take_along_axis do.")          \
    X(gather_nd, STREW_GATHER_ND, "data, index, batch_dims=0",                                     \
      "Takes slices at the coordinates in the index's last dimension.")                            \
    X(scatter, STREW_SCATTER, "data, index, updates, axis=0",                                      \
      "The reverse of gather. Pass out=data to work in place, or data=None and a shape.")          \
    X(scatter_elements, STREW_SCATTER_ELEMENTS, "data, index, updates, axis=0",                    \
      "The reverse of gather_elements.")                                                           \
    X(scatter_nd, STREW_SCATTER_ND, "data, index, updates, batch_dims=0",                          \
      "The reverse of gather_nd.")

#define X(name, op, parameters, summary)                                                           \
    FASTCALL(name) {                                                                               \
        return invoke(op, (struct given){values, count, keywords}, execute);                       \
    }
OPERATIONS(X)
#undef X

/* The first argument is the operation's name. */
FASTCALL(explain) {
    for (strew_op op = STREW_GATHER; count > 0 && op <= STREW_SCATTER_ND; op++)
        if (PyUnicode_Check(values[0]) &&
            PyUnicode_CompareWithASCIIString(values[0], signatures[op].name) == 0)
            return invoke(op, (struct given){values + 1, count - 1, keywords}, describe_plan);
    return PyErr_Format(PyExc_TypeError, "explain() takes an operation, such as strew.gather");
}

/* Makes new groups if `*groups` is NULL. */
static bool sort_index(PyObject *index, int64_t destinations, const strew_index_rules *rules,
                       strew_groups **groups) {
    struct site site = {0};
    struct tensor tensor = {0};
    bool sorted =
        site_find(index, "index", &site) && tensor_borrow(index, "index", READING, &site, &tensor);
    if (sorted) {
        strew_stream *stream = site.stream->handle;
        PyThreadState *thread = stream_enter(site.stream);
        strew_status status =
            *groups ? strew_groups_rebuild(stream, *groups, &tensor.view)
                    : strew_groups_create(stream, &tensor.view, destinations, rules, groups);
        sorted = stream_leave(site.stream, thread, status, site.must_wait);
    }
    tensor_release(&tensor);
    site_release(&site);
    return sorted;
}

FASTCALL(groups_create) {
    static const struct signature signature = {"Groups", BY_GROUPS, 2, {INDEX, DESTINATIONS}};
    struct arguments arguments;
    if (!arguments_read(&signature, (struct given){values, count, keywords}, &arguments))
        return NULL;
    if (!arguments.values[INDEX] || !arguments.values[DESTINATIONS])
        return PyErr_Format(PyExc_TypeError, "Groups() needs an index and its destinations");
    int64_t destinations = PyLong_AsLongLong(arguments.values[DESTINATIONS]);
    strew_groups *groups = NULL;
    if (!PyErr_Occurred() &&
        sort_index(arguments.values[INDEX], destinations, &arguments.options.index, &groups))
        return groups_to_capsule(groups);
    strew_groups_destroy(groups);
    return NULL;
}

static PyObject *groups_rebuild(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule = NULL;
    PyObject *index = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &index))
        return NULL;
    strew_groups *groups = groups_of(capsule);
    return groups && sort_index(index, 0, NULL, &groups) ? Py_NewRef(Py_None) : NULL;
}

#define METHOD(name, doc)                                                                          \
    { #name, (PyCFunction)(void (*)(void))name, METH_FASTCALL | METH_KEYWORDS, doc }

PyMethodDef operation_functions[] = {
    METHOD(explain, NULL),
    METHOD(groups_create, NULL),
    {"groups_rebuild", groups_rebuild, METH_VARARGS, NULL},
#define X(name, op, parameters, summary)                                                           \
    METHOD(name, #name "(" parameters ", *, out=None, **options)\n--\n\n" summary),
    OPERATIONS(X)
#undef X
        {0},
};
