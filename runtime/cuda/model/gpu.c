#include "runtime/cuda/model/gpu.h"

#include "kernel_templates/abi/arguments.h"

struct gpu gpu_typical(int sm) {
    enum { KIB = 1024, MIB = KIB * KIB };
    int threads = RESIDENT_THREADS_OF(sm);
    if (sm < 80) /* a T4, an A100, an H100, and a large card for desktops */
        return (struct gpu){sm, 40, 4 * MIB, 64 * KIB, 64 * KIB, threads, 1590000, 5001000, 256};
    if (sm == 80 || sm == 87)
        return (struct gpu){sm,      108,     40 * MIB, 163 * KIB, 164 * KIB,
                            threads, 1410000, 1593000,  5120};
    if (sm >= 90 && sm < 120)
        return (struct gpu){sm,      132,     50 * MIB, 227 * KIB, 228 * KIB,
                            threads, 1980000, 2619000,  5120};
    return (struct gpu){sm, 84, 48 * MIB, 99 * KIB, 100 * KIB, threads, 2520000, 10501000, 384};
}
