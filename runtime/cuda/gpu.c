#include "runtime/cuda/gpu.h"

#include <math.h>

#include "kernel_templates/arguments.h"

struct gpu gpu_typical(int sm) {
    enum { KIB = 1024, MIB = KIB * KIB };
    int threads = RESIDENT_THREADS_OF(sm);
    if (sm < 80)
        return (struct gpu){sm, 40, 4 * MIB, 64 * KIB, 64 * KIB, threads};
    if (sm == 80 || sm == 87)
        return (struct gpu){sm, 108, 40 * MIB, 163 * KIB, 164 * KIB, threads};
    if (sm >= 90 && sm < 120)
        return (struct gpu){sm, 132, 50 * MIB, 227 * KIB, 228 * KIB, threads};
    return (struct gpu){sm, 84, 48 * MIB, 99 * KIB, 100 * KIB, threads};
}

double gpu_time(const struct gpu *gpu, double count, double picoseconds) {
    return count * picoseconds * 1e-6 * 132 / gpu->multiprocessors;
}

double gpu_stream_time(const struct gpu *gpu, double bytes) {
    return gpu_time(gpu, bytes, 0.35);
}

double gpu_miss_rate(const struct gpu *gpu, double footprint) {
    double usable = 0.6 * gpu->l2_bytes;
    return footprint > usable ? 1 - usable / footprint : 0;
}

double gpu_queueing(double footprint) {
    return 1100 / (footprint / 128 + 20);
}

double gpu_random_time(const struct gpu *gpu, double bytes, double run_bytes, double footprint) {
    double hit = fmax(7.5, 0.2 * run_bytes);
    double miss = fmax(32, 0.35 * run_bytes + 12);
    return gpu_time(gpu, bytes / run_bytes, hit + (miss - hit) * gpu_miss_rate(gpu, footprint));
}
