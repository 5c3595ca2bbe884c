#include "python/core/arguments.h"

#include "python/core/handles.h"

static const struct {
    const char *name;
    enum taken_by taken_by;
} parameters[] = {
#define X(constant, name, taken_by) {name, taken_by},
    PARAMETERS(X)
#undef X
};

/* From each parameter's name to its number. */
static PyObject *numbers;

bool arguments_init(void) {
    numbers = PyDict_New();
    for (int i = 0; numbers && i < PARAMETER_COUNT; i++) {
        PyObject *number = PyLong_FromLong(i);
        if (!number || PyDict_SetItemString(numbers, parameters[i].name, number) < 0)
            Py_CLEAR(numbers);
        Py_XDECREF(number);
    }
    return numbers;
}

const char *parameter_name(enum parameter parameter) {
    return parameters[parameter].name;
}

/* A list with the signature's parameter that is most like `name`, or an empty one. */
static PyObject *nearest_names(const struct signature *signature, PyObject *name) {
    PyObject *names = PyList_New(0);
    for (int i = 0; names && i < PARAMETER_COUNT; i++) {
        if (!(parameters[i].taken_by & signature->family))
            continue;
        PyObject *known = PyUnicode_FromString(parameters[i].name);
        if (!known || PyList_Append(names, known) < 0)
            Py_CLEAR(names);
        Py_XDECREF(known);
    }
    PyObject *difflib = names ? PyImport_ImportModule("difflib") : NULL;
    PyObject *nearest =
        difflib ? PyObject_CallMethod(difflib, "get_close_matches", "OOi", name, names, 1) : NULL;
    Py_XDECREF(names);
    Py_XDECREF(difflib);
    return nearest;
}

static bool refuse_keyword(const struct signature *signature, PyObject *name) {
    PyObject *nearest = nearest_names(signature, name);
    if (nearest && PyList_Size(nearest) > 0)
        PyErr_Format(PyExc_TypeError, "%s() has no parameter %R; the nearest is %R",
                     signature->name, name, PyList_GetItem(nearest, 0));
    else if (nearest)
        PyErr_Format(PyExc_TypeError, "%s() has no parameter %R", signature->name, name);
    Py_XDECREF(nearest);
    return false;
}

static bool match(const struct signature *signature, struct given given, PyObject **values) {
    if (given.positional_count > signature->positional_count)
        return PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments",
                            signature->name, signature->positional_count);
    for (Py_ssize_t i = 0; i < given.positional_count; i++)
        values[signature->positional[i]] = given.values[i];
    for (Py_ssize_t i = given.keywords ? PyTuple_Size(given.keywords) : 0; i-- > 0;) {
        PyObject *name = PyTuple_GetItem(given.keywords, i);
        PyObject *number = PyDict_GetItem(numbers, name);
        long parameter = number ? PyLong_AsLong(number) : 0;
        if (!number || !(parameters[parameter].taken_by & signature->family))
            return refuse_keyword(signature, name);
        if (values[parameter])
            return PyErr_Format(PyExc_TypeError, "%s() got %R twice", signature->name, name);
        values[parameter] = given.values[given.positional_count + i];
    }
    return true;
}

static bool read_i64(PyObject *object, int64_t *value) {
    *value = PyLong_AsLongLong(object);
    return *value != -1 || !PyErr_Occurred();
}

static bool read_i32(PyObject *object, int32_t *value) {
    int64_t wide = 0;
    if (!read_i64(object, &wide))
        return false;
    *value = (int32_t)wide;
    return *value == wide || PyErr_Format(PyExc_OverflowError, "%R is too large", object);
}

static bool read_flag(PyObject *object, bool *value) {
    int truth = PyObject_IsTrue(object);
    *value = truth > 0;
    return truth >= 0;
}

static bool read_integer_scalar(PyObject *integer, strew_scalar *scalar) {
    int overflow = 0;
    *scalar = strew_int(PyLong_AsLongLongAndOverflow(integer, &overflow));
    if (overflow)
        *scalar = strew_uint(PyLong_AsUnsignedLongLong(integer));
    return !PyErr_Occurred();
}

/* Integers stay exact. All else goes through complex(), as the scalars of array libraries can. */
bool scalar_read(PyObject *object, strew_scalar *scalar) {
    PyObject *number = PyNumber_Index(object);
    if (number) {
        bool was_read = read_integer_scalar(number, scalar);
        Py_DECREF(number);
        return was_read;
    }
    PyErr_Clear();
    number = PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, object, NULL);
    if (!number)
        return false;
    double real = PyComplex_RealAsDouble(number);
    double imag = PyComplex_ImagAsDouble(number);
    *scalar = imag != 0 || PyComplex_Check(object) ? strew_complex(real, imag) : strew_float(real);
    Py_DECREF(number);
    return true;
}

/* The text lives as long as the object. */
static bool read_text(PyObject *object, const char **text) {
    if (!PyUnicode_Check(object))
        return PyErr_Format(PyExc_TypeError, "%R is not a string", object);
    *text = PyUnicode_AsUTF8AndSize(object, NULL);
    return *text;
}

static bool read_choice(PyObject *object, const char *name, strew_options *options) {
    const char *text = NULL;
    return read_text(object, &text) && succeeded(strew_options_set(options, name, text));
}

static bool read_option(enum parameter parameter, PyObject *object, struct arguments *arguments) {
    strew_options *options = &arguments->options;
    switch (parameter) {
    case DESTINATIONS:
        return read_i64(object, &options->destinations);
    case AXIS:
        return read_i32(object, &options->axis);
    case AXIS_COUNT:
        return read_i32(object, &options->axis_count);
    case BATCH_DIMS:
        return read_i32(object, &options->batch_dims);
    case REDUCE:
    case BOUNDS:
        return read_choice(object, parameter_name(parameter), options);
    case SOURCE_BOUNDS:
        return read_choice(object, "source-bounds", options);
    case EXCLUDE_SELF:
        return read_flag(object, &options->exclude_self);
    case UNIQUE:
        return read_flag(object, &options->unique);
    case SORTED:
        return read_flag(object, &options->sorted);
    case DETERMINISTIC:
        return read_flag(object, &options->deterministic);
    case FILL:
        return scalar_read(object, &options->fill);
    case PADDING:
        return scalar_read(object, &options->index.padding);
    case INDEX_BASE:
        return read_i64(object, &options->index.base);
    case NO_NEGATIVE:
        return read_flag(object, &options->index.no_negative);
    case SOURCE_PADDING:
        return scalar_read(object, &options->source.padding);
    case SOURCE_BASE:
        return read_i64(object, &options->source.base);
    case SOURCE_NO_NEGATIVE:
        return read_flag(object, &options->source.no_negative);
    case BLOCK_SIZE:
        return read_i64(object, &arguments->block_size);
    case CAPACITY:
        /* To the library 0 is no limit, which a computed capacity must not become by accident. */
        return read_i64(object, &arguments->capacity) &&
               (arguments->capacity > 0 ||
                PyErr_Format(PyExc_ValueError, "capacity is %R; give None for no limit", object));
    case LABEL:
        return read_text(object, &options->label);
    case ACCUMULATE:
        return read_flag(object, &arguments->gradients.accumulate);
    default:
        return true;
    }
}

bool blame(const char *name) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyErr_Format(type, "%s: %S", name, value);
        Py_XDECREF(type);
        Py_XDECREF(value);
        Py_XDECREF(traceback);
    }
    return false;
}

bool arguments_read(const struct signature *signature, struct given given,
                    struct arguments *arguments) {
    *arguments = (struct arguments){.options = STREW_OPTIONS(), .gradients = STREW_GRADIENTS()};
    if (!match(signature, given, arguments->values))
        return false;
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        PyObject **value = &arguments->values[parameter];
        if (*value == Py_None)
            *value = NULL;
        if (*value && !read_option(parameter, *value, arguments))
            return blame(parameter_name(parameter));
    }
    return true;
}

bool shape_read(PyObject *object, int32_t *rank, int64_t shape[STREW_MAX_RANK]) {
    PyObject *tuple = PySequence_Check(object) ? PySequence_Tuple(object) : PyTuple_Pack(1, object);
    if (!tuple)
        return blame("shape");
    bool was_read = PyTuple_Size(tuple) <= STREW_MAX_RANK ||
                    PyErr_Format(PyExc_ValueError, "shape has over %d sizes", STREW_MAX_RANK);
    for (*rank = 0; was_read && *rank < PyTuple_Size(tuple); (*rank)++)
        was_read = read_i64(PyTuple_GetItem(tuple, *rank), &shape[*rank]) &&
                   (shape[*rank] >= 0 ||
                    PyErr_Format(PyExc_ValueError, "shape %R has a negative size", object));
    Py_DECREF(tuple);
    return was_read || blame("shape");
}

PyObject *shape_to_tuple(int32_t rank, const int64_t *shape) {
    PyObject *tuple = PyTuple_New(rank);
    for (int axis = 0; tuple && axis < rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(shape[axis]);
        if (!extent || PyTuple_SetItem(tuple, axis, extent) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}
