/* What the binding asks of the CUDA driver itself, about streams of other libraries.
 * Nothing here needs the GIL once driver_load has returned, and nothing sets an exception. */
#ifndef STREW_PYTHON_DRIVER_H
#define STREW_PYTHON_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Finds the driver that the owner of a GPU tensor has loaded. Call it first, with the GIL. */
void driver_load(void);

/* This handle names another stream in each thread. */
bool driver_is_per_thread(void *stream);

/* A number that no other context ever has, or 0 for none. A default stream's is the current one. */
uint64_t driver_context_of(void *stream);

/* Likewise for the capture that the stream is in. */
uint64_t driver_capture_of(void *stream);

/* Memory in the order of the stream, or NULL. In a capture it belongs to the graph. */
void *driver_alloc(void *stream, size_t bytes);
void driver_free(void *stream, void *memory);

#endif
