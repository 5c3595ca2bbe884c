/* The Python dictionary at the head of a .npy file. */
#ifndef STREW_CLI_NPY_HEADER_H
#define STREW_CLI_NPY_HEADER_H

#include "cli/outcome.h"

struct npy_header {
    strew_dtype dtype;
    bool swapped; /* its byte order is not this machine's */
    bool fortran_order;
    int32_t rank;
    int64_t shape[STREW_MAX_RANK];
};

enum outcome npy_header_parse(const char *text, struct npy_header *header);

enum { NPY_HEADER_CAPACITY = 1024 };

/* For a tensor in C or Fortran order, and this machine's byte order. The text is not padded. */
enum outcome npy_header_format(const strew_tensor *tensor, char text[NPY_HEADER_CAPACITY]);

#endif
