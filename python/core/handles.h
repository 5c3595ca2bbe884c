/* The library's handles, each owned by a capsule.
 *
 * Throughout this extension, a function that returns false or NULL has set a Python exception. */
#ifndef STREW_PYTHON_HANDLES_H
#define STREW_PYTHON_HANDLES_H

#include <Python.h>
#include <pthread.h>

#include "strew.h"

/* Raises the exception that suits a status, with the library's message. */
bool succeeded(strew_status status);

/* The same for a step of a call that does not add the call's label itself. That may be NULL. */
bool succeeded_under(const char *label, strew_status status);

struct buffer {
    void *memory;
    size_t size;
};

/* Calls release the GIL, so the lock keeps a stream to one thread at a time. */
struct stream {
    strew_stream *handle;
    strew_runtime *runtime;
    pthread_mutex_t lock;
    PyObject *owner; /* of the CUDA stream and the runtime */
    struct buffer small_scratch;
    struct buffer large_scratch; /* for libraries without an allocator, whose calls all wait */
};

struct stream *stream_of(PyObject *capsule);
PyThreadState *stream_enter(struct stream *stream);

/* Takes the status of what was queued, and if asked waits for it. */
bool stream_leave(struct stream *stream, PyThreadState *thread, strew_status status, bool wait);

extern PyMethodDef handle_functions[];

#endif
