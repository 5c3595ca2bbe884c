#include "python/core/operations.h"

#include <stdlib.h>

#include "python/core/invocation.h"
#include "python/core/scratch.h"

static strew_status queue(strew_stream *stream, const void *call) {
    return strew_run(stream, call);
}

static PyObject *execute(struct invocation *invocation) {
    bool ran = run_with_scratch(&invocation->site, queue, &invocation->call);
    return ran ? invocation_result(invocation) : NULL;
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

typedef PyObject *action(struct invocation *);

static PyObject *invoke(strew_op op, enum pass pass, struct given given, action *act) {
    struct invocation invocation;
    PyObject *result = invocation_prepare(&invocation, op, pass, given) ? act(&invocation) : NULL;
    invocation_release(&invocation);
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
      "The reverse of gather_nd.")                                                                 \
    X(softmax, STREW_SOFTMAX, "updates, index, axis=0",                                            \
      "Softmax over the updates that share a destination. An index needs `destinations`.")         \
    X(log_softmax, STREW_LOG_SOFTMAX, "updates, index, axis=0", "The logarithm of softmax.")       \
    X(logsumexp, STREW_LOGSUMEXP, "updates, index, axis=0",                                        \
      "log(sum(exp(updates))) for each destination, or `fill` where there are none.")

#define X(name, op, parameters, summary)                                                           \
    FASTCALL(name) {                                                                               \
        return invoke(op, FORWARD, (struct given){values, count, keywords}, execute);              \
    }
OPERATIONS(X)
#undef X

#define FUNCTION(name) ((PyCFunction)(void (*)(void))(name))

static bool starts_with(struct given given, PyCFunction function) {
    return given.positional_count > 0 && PyCFunction_Check(given.values[0]) &&
           PyCFunction_GetFunction(given.values[0]) == function;
}

static struct given without_first(struct given given) {
    return (struct given){given.values + 1, given.positional_count - 1, given.keywords};
}

/* Invokes the operation that is the first argument on the others. */
static PyObject *invoke_first(const char *caller, enum pass pass, struct given given, action *act) {
#define X(name, op, parameters, summary)                                                           \
    if (starts_with(given, FUNCTION(name)))                                                        \
        return invoke(op, pass, without_first(given), act);
    OPERATIONS(X)
#undef X
    return PyErr_Format(PyExc_TypeError, "%s() takes an operation, such as strew.gather", caller);
}

FASTCALL(backward) {
    return invoke_first("backward", BACKWARD, (struct given){values, count, keywords}, execute);
}

FASTCALL(explain) {
    struct given given = {values, count, keywords};
    if (starts_with(given, FUNCTION(backward)))
        return invoke_first("backward", BACKWARD, without_first(given), describe_plan);
    return invoke_first("explain", FORWARD, given, describe_plan);
}

#define METHOD(name, doc)                                                                          \
    { #name, FUNCTION(name), METH_FASTCALL | METH_KEYWORDS, doc }

PyMethodDef operation_functions[] = {
    METHOD(backward,
           "backward(operation, /, *operands, grad_out, grad_data=None, grad_updates=None, "
           "grad_weights=None, accumulate=False, **options)\n--\n\n"
           "Writes the gradients of operation(*operands, **options), whose result is `out`."),
    METHOD(explain, NULL),
#define X(name, op, parameters, summary)                                                           \
    METHOD(name, #name "(" parameters ", *, out=None, **options)\n--\n\n" summary),
    OPERATIONS(X)
#undef X
        {0},
};
