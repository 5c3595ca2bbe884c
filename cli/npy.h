/* NumPy's .npy files: versions 1 to 3, in either byte order and either memory order. */
#ifndef STREW_CLI_NPY_H
#define STREW_CLI_NPY_H

#include <stdio.h>

#include "cli/npy_header.h"

/* Starts as {0}, and may be released whether or not it was read. It must not be moved. */
struct npy_array {
    strew_tensor tensor; /* in host memory and byte order; Fortran order shows as strides */
    struct npy_header header;
    int64_t strides[STREW_MAX_RANK];
};

/* Never allocates much more than the file holds, whatever its header claims. */
enum outcome npy_read(FILE *file, struct npy_array *array);
enum outcome npy_load(const char *path, struct npy_array *array);
void npy_release(struct npy_array *array);

/* `tensor` is in host memory, in C or Fortran order. Errors of the file are left to ferror(). */
enum outcome npy_write(FILE *file, const strew_tensor *tensor);

#endif
