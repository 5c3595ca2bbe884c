/* What names a kernel, and the code that is made from it. */
#ifndef STREW_RUNTIME_JIT_SOURCE_SPEC_H
#define STREW_RUNTIME_JIT_SOURCE_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_KERNELS = 8 }; /* of one step */

/* The generated source is any reducer, then a #define for each of `defines`, then
 * one of KERNEL as the entry point, then `#include "<name>.cu"`. The first two fields tell kernels
 * apart. The others may be NULL, and are read only while a kernel is built. */
struct kernel_spec {
    const char *name;         /* of the template, as "flat/gather"; a static string */
    char defines[512];        /* "ELEMENT=f32 REDUCE=sum RANK=2"; no value holds a space */
    const char *reducer;      /* the source of a custom reduction */
    const char *reducer_type; /* its T, as C++ spells it */
    const char *formula;      /* generated code, which the template includes as "formula.cuh" */
    const char *problem;      /* for a failure to name */
};

void spec_define(struct kernel_spec *spec, const char *name, const char *value);
void spec_define_number(struct kernel_spec *spec, const char *name, unsigned value);
uint64_t spec_hash(const struct kernel_spec *spec);
bool spec_equal(const struct kernel_spec *a, const struct kernel_spec *b);

/* As "strew_flat_gather". */
struct entry_point {
    char chars[64];
} spec_entry_point(const struct kernel_spec *spec);

struct jit_target {
    int sm;             /* 90 for sm_90 */
    int driver_version; /* as cuDriverGetVersion gives it; 0 if there is no driver */
};

/* A cubin, or PTX with its final NUL. Release `bytes` with free(). */
struct kernel_image {
    void *bytes;
    size_t size;
    bool from_cache;
};

#endif
