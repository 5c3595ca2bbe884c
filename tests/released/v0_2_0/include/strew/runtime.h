/* Devices, streams and memory. Every destroy function accepts NULL. */
#ifndef STREW_RUNTIME_H
#define STREW_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#include "config.h"
#include "status.h"

/* One device, its loaded kernels and its counters. Any number of threads may use it. */
typedef struct strew_runtime strew_runtime;

/* A queue of calls, with scratch memory and a record of bad indices. One thread at a time. */
typedef struct strew_stream strew_stream;

/* `device` is one of:
 *   "cpu"
 *   "cuda:N"  that device, in the caller's current context if it is on N, else in the primary one
 *   "cuda"    the current context's device, else device 0; it never falls back to the CPU
 *   "auto"    "cuda" if there is one, else "cpu", for programs that allocate with strew_alloc
 *   "sm_90"   or any other architecture: plans compile into the cache, and nothing runs
 * `config` is copied. NULL stands for one made with no flags. */
STREW_API strew_status strew_runtime_create(const char *device, const strew_config *config,
                                            strew_runtime **runtime);

/* The device is released once the runtime's streams, plans and groups are destroyed too. */
STREW_API void strew_runtime_destroy(strew_runtime *runtime);

/* "cpu", "cuda:0" or "sm_90": what the runtime turned out to be. */
STREW_API const char *strew_runtime_device(const strew_runtime *runtime);

/* One line for people, such as "NVIDIA H100 80GB HBM3, sm_90, 132 multiprocessors". */
STREW_API const char *strew_runtime_description(const strew_runtime *runtime);

/* Changes a setting for later calls and plans. Those fixed at creation are refused. */
STREW_API strew_status strew_runtime_set(strew_runtime *runtime, const char *name,
                                         const char *value);

/* Waits for all work on the device, strew's or not, so no capture may be under way. It reports no
 * bad index. Until their next call, the runtime's streams can then be polled and destroyed even if
 * the CUDA streams that they wrap are gone. */
STREW_API strew_status strew_runtime_sync(strew_runtime *runtime);

/* The name of the i-th counter, or NULL past the last. */
STREW_API const char *strew_counter_name(size_t i);

/* Reads a counter, such as "compiles", "cache_hits" or "launches". */
STREW_API strew_status strew_runtime_counter(const strew_runtime *runtime, const char *name,
                                             uint64_t *value);

/* On a GPU this owns a CUDA stream that does not wait for the default stream. */
STREW_API strew_status strew_stream_create(strew_runtime *runtime, strew_stream **stream);

/* Queues on the caller's CUstream or cudaStream_t, which must outlive the wrapper. It belongs to
 * the runtime's context, or to a green context within that; any other is refused.
 *
 * NULL is the default stream, and the only value that the CPU accepts. At each call, it and the
 * other special handles name what they would in CUDA: the stream of the current green context, if
 * there is one, and for CU_STREAM_PER_THREAD that of the calling thread. The calls stay in order.
 */
STREW_API strew_status strew_stream_wrap(strew_runtime *runtime, void *cuda_stream,
                                         strew_stream **stream);

/* Waits for the stream's work first. Graphs captured from it stay valid. */
STREW_API void strew_stream_destroy(strew_stream *stream);

/* The CUstream behind a stream. NULL on the CPU. */
STREW_API void *strew_stream_native(const strew_stream *stream);

/* Waits for all queued work. Returns STREW_ERROR_INDEX if a call since the last report met a bad
 * index: the message names the earliest such call, its lowest bad position and the value. */
STREW_API strew_status strew_stream_sync(strew_stream *stream);

/* The same report without waiting. A bad call that may still be running is left for later. */
STREW_API strew_status strew_stream_poll(strew_stream *stream);

/* Memory on the runtime's device, aligned to 256 bytes. Zero bytes give NULL. */
STREW_API strew_status strew_alloc(strew_runtime *runtime, size_t bytes, void **memory);
STREW_API void strew_free(strew_runtime *runtime, void *memory);

/* Queues a copy between host and device memory, in any direction.
 * Sync the stream before reading `to`, or changing `from`, on the host. */
STREW_API strew_status strew_copy(strew_stream *stream, void *to, const void *from, size_t bytes);

#endif
