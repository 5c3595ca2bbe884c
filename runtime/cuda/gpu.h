/* What strategies know of a card, and what work on it costs. */
#ifndef STREW_RUNTIME_CUDA_GPU_H
#define STREW_RUNTIME_CUDA_GPU_H

#include <stddef.h>

struct gpu {
    int sm; /* 90 for sm_90 */
    int multiprocessors;
    int l2_bytes;
    int shared_per_block; /* with the opt-in */
    int shared_per_multiprocessor;
    int threads_per_multiprocessor;
};

/* A typical card of an architecture, for compiling where there is none. */
struct gpu gpu_typical(int sm);

/* Times are in microseconds. They only rank strategies, so they are rough: fitted on an H100, and
 * scaled by the number of multiprocessors. */

/* What a launch costs the host, which is what bounds small calls. */
#define LAUNCH_TIME 4.0

/* Of a barrier between two phases of one launch. */
#define PHASE_TIME 1.25

/* Of a load from memory that the next one must wait for. */
#define LOAD_TIME 1.0

/* Of `count` operations, each of which takes an H100 `picoseconds` at full throughput. */
double gpu_time(const struct gpu *gpu, double count, double picoseconds);

double gpu_stream_time(const struct gpu *gpu, double bytes);

/* The share of random accesses within `footprint` bytes that the L2 cache misses. */
double gpu_miss_rate(const struct gpu *gpu, double footprint);

/* The picoseconds that a random atomic within `footprint` bytes waits, since those on one cache
 * line take turns. */
double gpu_queueing(double footprint);

/* Of reading `bytes` in runs of `run_bytes`, at random places within `footprint` bytes. */
double gpu_random_time(const struct gpu *gpu, double bytes, double run_bytes, double footprint);

#endif
