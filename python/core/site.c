#include "python/core/site.h"

#include "python/core/driver.h"

/* A handle alone does not tell streams apart. A default one follows the current context, and
 * perhaps the thread, and that of a destroyed stream may come back in another context. */
struct stream_name {
    int device;
    void *native;
    uint64_t context;
    uint64_t thread;
};

/* What the package's Python half answers, and its remembered answers. The GIL guards them. */
static struct {
    PyObject *find_library;
    PyObject *find_stream;
    PyObject *libraries; /* by type */
    PyObject *last_stream;
    struct stream_name last_name;
    uint64_t threads_seen;
} package;

static PyObject *connect_package(PyObject *Py_UNUSED(module), PyObject *arguments) {
    if (!PyArg_ParseTuple(arguments, "OO", &package.find_library, &package.find_stream))
        return NULL;
    Py_INCREF(package.find_library);
    Py_INCREF(package.find_stream);
    package.libraries = PyDict_New();
    return package.libraries ? Py_NewRef(Py_None) : NULL;
}

static PyObject *forget_stream(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    Py_CLEAR(package.last_stream);
    Py_RETURN_NONE;
}

PyMethodDef site_functions[] = {
    {"connect", connect_package, METH_VARARGS, NULL},
    {"forget_stream", forget_stream, METH_NOARGS, NULL},
    {0},
};

PyObject *library_of(PyObject *object, const char *name) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject *library = PyDict_GetItem(package.libraries, type);
    if (library)
        return library;
    library = PyObject_CallFunction(package.find_library, "Os", type, name);
    bool is_kept = library && PyDict_SetItem(package.libraries, type, library) == 0;
    Py_XDECREF(library);
    return is_kept ? library : NULL;
}

PyObject *library_hook(PyObject *library, enum hook hook) {
    PyObject *value = PyTuple_GetItem(library, hook);
    return value == Py_None ? NULL : value;
}

const DLPackExchangeAPI *library_exchange(PyObject *library) {
    static const char name[] = "dlpack_exchange_api";
    PyObject *capsule = library_hook(library, HOOK_EXCHANGE);
    if (!capsule || !PyCapsule_IsValid(capsule, name))
        return NULL;
    const DLPackExchangeAPIHeader *header = PyCapsule_GetPointer(capsule, name);
    while (header && header->version.major != DLPACK_MAJOR_VERSION)
        header = header->prev_api;
    const DLPackExchangeAPI *exchange = (const DLPackExchangeAPI *)header;
    return exchange && exchange->dltensor_from_py_object_no_sync ? exchange : NULL;
}

PyObject *library_resolve(PyObject *library, PyObject *tensor, const char *name, bool is_written) {
    PyObject *resolve = library_hook(library, HOOK_RESOLVE);
    if (!resolve)
        return Py_NewRef(tensor);
    return PyObject_CallFunction(resolve, "OsO", tensor, name, is_written ? Py_True : Py_False);
}

bool device_from_dlpack(DLDevice where, const char *name, int *device) {
    if (where.device_type == kDLCPU || where.device_type == kDLCUDAHost)
        *device = DEVICE_CPU;
    else if (where.device_type == kDLCUDA || where.device_type == kDLCUDAManaged)
        *device = where.device_id;
    else
        return PyErr_Format(PyExc_ValueError,
                            "%s is on DLPack's device type %d; move it to the CPU or to CUDA", name,
                            (int)where.device_type);
    return true;
}

static bool locate(PyObject *tensor, const DLPackExchangeAPI *exchange, DLDevice *where) {
    if (exchange) {
        DLTensor view;
        if (exchange->dltensor_from_py_object_no_sync(tensor, &view) != 0)
            return false;
        *where = view.device;
        return true;
    }
    int type = 0;
    PyObject *pair = PyObject_CallMethod(tensor, "__dlpack_device__", NULL);
    bool found = pair && PyArg_ParseTuple(pair, "ii", &type, &where->device_id);
    where->device_type = (DLDeviceType)type;
    Py_XDECREF(pair);
    return found;
}

/* Where a tensor cannot tell, its library has a tensor that can, or words for what is wrong. */
static bool locate_or_resolve(PyObject *tensor, const char *name, PyObject *library,
                              const DLPackExchangeAPI *exchange, DLDevice *where) {
    if (locate(tensor, exchange, where))
        return true;
    if (!library_hook(library, HOOK_RESOLVE))
        return false;
    PyErr_Clear();
    PyObject *resolved = library_resolve(library, tensor, name, false);
    bool found = resolved && locate(resolved, exchange, where);
    Py_XDECREF(resolved);
    return found;
}

/* `*owner` is whatever keeps the stream alive, or NULL. */
static bool find_native_stream(struct site *site, const DLPackExchangeAPI *exchange,
                               PyObject **owner) {
    PyObject *hook = library_hook(site->library, HOOK_STREAM);
    site->must_wait = site->device == DEVICE_CPU || !hook;
    if (site->must_wait)
        return true;
    if (exchange)
        return exchange->current_work_stream(kDLCUDA, site->device, &site->native_stream) == 0;
    *owner = PyObject_CallFunction(hook, "i", site->device);
    PyObject *address = *owner ? PyTuple_GetItem(*owner, 0) : NULL;
    site->native_stream = address ? PyLong_AsVoidPtr(address) : NULL;
    return !PyErr_Occurred();
}

/* The system's own numbers for threads are reused. */
static uint64_t thread_number(void) {
    static _Thread_local uint64_t number;
    if (!number)
        number = ++package.threads_seen;
    return number;
}

static struct stream_name name_stream(const struct site *site) {
    struct stream_name name = {.device = site->device, .native = site->native_stream};
    if (site->device != DEVICE_CPU) {
        driver_load();
        name.context = driver_context_of(name.native);
        name.thread = driver_is_per_thread(name.native) ? thread_number() : 0;
    }
    return name;
}

static bool is_last_stream(struct stream_name name) {
    struct stream_name last = package.last_name;
    return package.last_stream && name.device == last.device && name.native == last.native &&
           name.context == last.context && name.thread == last.thread;
}

static bool find_stream(struct site *site, PyObject *owner) {
    struct stream_name name = name_stream(site);
    if (is_last_stream(name)) {
        site->stream_capsule = Py_NewRef(package.last_stream);
        return true;
    }
    site->stream_capsule = PyObject_CallFunction(
        package.find_stream, "iNKKO", name.device, PyLong_FromVoidPtr(name.native),
        (unsigned long long)name.context, (unsigned long long)name.thread, owner ? owner : Py_None);
    if (!site->stream_capsule)
        return false;
    PyObject *previous = package.last_stream;
    package.last_stream = Py_NewRef(site->stream_capsule);
    package.last_name = name;
    Py_XDECREF(previous);
    return true;
}

PyObject *tensor_library(PyObject *tensor, const char *name) {
    PyObject *library = library_of(tensor, name);
    if (library == Py_None)
        return PyErr_Format(PyExc_TypeError, "%s must be a tensor, not Groups", name);
    return library;
}

bool tensor_device(PyObject *tensor, const char *name, int *device) {
    PyObject *library = tensor_library(tensor, name);
    DLDevice where;
    return library && locate_or_resolve(tensor, name, library, library_exchange(library), &where) &&
           device_from_dlpack(where, name, device);
}

bool site_find(PyObject *tensor, const char *name, struct site *site) {
    site->library = tensor_library(tensor, name);
    if (!site->library)
        return false;
    const DLPackExchangeAPI *exchange = library_exchange(site->library);
    DLDevice where;
    PyObject *owner = NULL;
    bool found = locate_or_resolve(tensor, name, site->library, exchange, &where) &&
                 device_from_dlpack(where, name, &site->device) &&
                 find_native_stream(site, exchange, &owner) && find_stream(site, owner);
    Py_XDECREF(owner);
    site->stream = found ? stream_of(site->stream_capsule) : NULL;
    return site->stream;
}

void site_release(struct site *site) {
    Py_CLEAR(site->stream_capsule);
}
