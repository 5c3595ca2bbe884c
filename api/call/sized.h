/* The caller's structs that start with their size. A program may have been built against shorter or
 * longer ones than this library's, so they are copied once, on the way in. */
#ifndef STREW_API_CALL_SIZED_H
#define STREW_API_CALL_SIZED_H

#include "strew.h"

/* Refuses a size that was never set, and fields that are newer than this library and not zero. */
strew_status sized_check(const char *type, const size_t *given, size_t known);

/* Checks, copies no more than the caller has, and zeroes the rest. */
strew_status sized_copy(const char *type, const size_t *given, void *copy, size_t known);

#define SIZED_COPY(type, given, copy) sized_copy(#type, &(given)->size, (copy), sizeof(type))

/* A call that points to its own copies of them, and always has options. */
struct whole_call {
    strew_call call;
    strew_options options;
    strew_gradients gradients;
    strew_reducer reducer;
};

strew_status call_make_whole(const strew_call *given, struct whole_call *whole);

#endif
