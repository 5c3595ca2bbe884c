#include "python/core/handles.h"

#include <stdlib.h>
#include <string.h>

#include "python/core/driver.h"
#include "python/core/scratch.h"

bool succeeded_under(const char *label, strew_status status) {
    if (status == STREW_OK)
        return true;
    PyObject *type = status == STREW_ERROR_ARGUMENT || status == STREW_ERROR_SETTING
                         ? PyExc_ValueError
                     : status == STREW_ERROR_INDEX  ? PyExc_IndexError
                     : status == STREW_ERROR_MEMORY ? PyExc_MemoryError
                                                    : PyExc_RuntimeError;
    if (label && *label)
        PyErr_Format(type, "%s: %s", label, strew_last_error());
    else
        PyErr_Format(type, "%s", strew_last_error());
    return false;
}

bool succeeded(strew_status status) {
    return succeeded_under(NULL, status);
}

static strew_runtime *runtime_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, "strew.runtime");
}

static void runtime_release(PyObject *capsule) {
    strew_runtime_destroy(runtime_of(capsule));
}

static bool configure(strew_config *config, PyObject *settings) {
    PyObject *name = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(settings, &position, &name, &value);) {
        const char *name_text = PyUnicode_AsUTF8AndSize(name, NULL);
        const char *value_text = name_text ? PyUnicode_AsUTF8AndSize(value, NULL) : NULL;
        if (!value_text || !succeeded(strew_config_set(config, name_text, value_text)))
            return false;
    }
    return true;
}

static PyObject *runtime_create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *device = NULL;
    PyObject *settings = NULL;
    strew_config *config = NULL;
    strew_runtime *runtime = NULL;
    bool is_configured = PyArg_ParseTuple(arguments, "sO!", &device, &PyDict_Type, &settings) &&
                         succeeded(strew_config_create(0, &config)) && configure(config, settings);
    if (is_configured && strcmp(device, "cpu") != 0)
        scratch_install(config);
    bool created = is_configured && succeeded(strew_runtime_create(device, config, &runtime));
    strew_config_destroy(config);
    PyObject *capsule = created ? PyCapsule_New(runtime, "strew.runtime", runtime_release) : NULL;
    if (!capsule)
        strew_runtime_destroy(runtime);
    return capsule;
}

static PyObject *runtime_set(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *runtime = NULL;
    const char *name = NULL;
    const char *value = NULL;
    if (!PyArg_ParseTuple(arguments, "Oss", &runtime, &name, &value) || !runtime_of(runtime) ||
        !succeeded(strew_runtime_set(runtime_of(runtime), name, value)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *runtime_sync(PyObject *Py_UNUSED(module), PyObject *capsule) {
    strew_runtime *runtime = runtime_of(capsule);
    if (!runtime)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    strew_status status = strew_runtime_sync(runtime);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *runtime_counters(PyObject *Py_UNUSED(module), PyObject *capsule) {
    strew_runtime *runtime = runtime_of(capsule);
    PyObject *counters = runtime ? PyDict_New() : NULL;
    for (size_t i = 0; counters && strew_counter_name(i); i++) {
        const char *name = strew_counter_name(i);
        uint64_t count = 0;
        PyObject *value = succeeded(strew_runtime_counter(runtime, name, &count))
                              ? PyLong_FromUnsignedLongLong(count)
                              : NULL;
        if (!value || PyDict_SetItemString(counters, name, value) < 0)
            Py_CLEAR(counters);
        Py_XDECREF(value);
    }
    return counters;
}

struct stream *stream_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, "strew.stream");
}

static void stream_destroy(struct stream *stream) {
    strew_stream_destroy(stream->handle);
    strew_free(stream->runtime, stream->small_scratch.memory);
    strew_free(stream->runtime, stream->large_scratch.memory);
    Py_DECREF(stream->owner);
    free(stream);
}

static void stream_release(PyObject *capsule) {
    stream_destroy(stream_of(capsule));
}

static PyObject *stream_wrap(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *runtime = NULL;
    PyObject *address = NULL;
    PyObject *owner = NULL;
    if (!PyArg_ParseTuple(arguments, "OOO", &runtime, &address, &owner) || !runtime_of(runtime))
        return NULL;
    void *native = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred())
        return NULL;
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return PyErr_NoMemory();
    *stream = (struct stream){.runtime = runtime_of(runtime),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .owner = Py_NewRef(arguments)};
    PyObject *capsule = succeeded(strew_stream_wrap(stream->runtime, native, &stream->handle))
                            ? PyCapsule_New(stream, "strew.stream", stream_release)
                            : NULL;
    if (!capsule)
        stream_destroy(stream);
    return capsule;
}

PyThreadState *stream_enter(struct stream *stream) {
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&stream->lock);
    return thread;
}

bool stream_leave(struct stream *stream, PyThreadState *thread, strew_status status, bool wait) {
    if (status == STREW_OK && wait)
        status = strew_stream_sync(stream->handle);
    pthread_mutex_unlock(&stream->lock);
    PyEval_RestoreThread(thread);
    return succeeded(status);
}

static PyObject *stream_poll(PyObject *Py_UNUSED(module), PyObject *capsule) {
    struct stream *stream = stream_of(capsule);
    if (!stream)
        return NULL;
    PyThreadState *thread = stream_enter(stream);
    if (!stream_leave(stream, thread, strew_stream_poll(stream->handle), false))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *is_capturing(PyObject *Py_UNUSED(module), PyObject *address) {
    void *native = PyLong_AsVoidPtr(address);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(driver_capture_of(native) != 0);
}

/* The capsule's context is that of the runtime. */
static void memory_release(PyObject *capsule) {
    PyObject *runtime = PyCapsule_GetContext(capsule);
    strew_free(runtime_of(runtime), PyCapsule_GetPointer(capsule, "strew.memory"));
    Py_DECREF(runtime);
}

static PyObject *memory_create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *runtime = NULL;
    Py_ssize_t bytes = 0;
    void *memory = NULL;
    if (!PyArg_ParseTuple(arguments, "On", &runtime, &bytes) || !runtime_of(runtime) ||
        !succeeded(strew_alloc(runtime_of(runtime), bytes > 0 ? (size_t)bytes : 1, &memory)))
        return NULL;
    PyObject *capsule = PyCapsule_New(memory, "strew.memory", memory_release);
    if (!capsule) {
        strew_free(runtime_of(runtime), memory);
        return NULL;
    }
    PyCapsule_SetContext(capsule, Py_NewRef(runtime));
    return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(memory));
}

PyMethodDef handle_functions[] = {
    {"runtime_create", runtime_create, METH_VARARGS, NULL},
    {"runtime_set", runtime_set, METH_VARARGS, NULL},
    {"runtime_sync", runtime_sync, METH_O, NULL},
    {"runtime_counters", runtime_counters, METH_O, NULL},
    {"stream_wrap", stream_wrap, METH_VARARGS, NULL},
    {"stream_poll", stream_poll, METH_O, NULL},
    {"is_capturing", is_capturing, METH_O, NULL},
    {"memory_create", memory_create, METH_VARARGS, NULL},
    {0},
};
