/* What strategies know of a card. */
#ifndef STREW_RUNTIME_CUDA_MODEL_GPU_H
#define STREW_RUNTIME_CUDA_MODEL_GPU_H

struct gpu {
    int sm; /* 90 for sm_90 */
    int multiprocessors;
    int l2_bytes;
    int shared_per_block; /* with the opt-in */
    int shared_per_multiprocessor;
    int threads_per_multiprocessor;
    int clock_khz;
    int memory_clock_khz;
    int memory_bus_bits;
};

/* A typical card of an architecture, for compiling where there is none. */
struct gpu gpu_typical(int sm);

#endif
