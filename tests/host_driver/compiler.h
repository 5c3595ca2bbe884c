/* Builds CUDA source into a shared object with the host's C++ compiler. */
#ifndef STREW_TESTS_HOST_DRIVER_COMPILER_H
#define STREW_TESTS_HOST_DRIVER_COMPILER_H

#include <stdbool.h>
#include <stddef.h>

/* With a NUL after the last byte. Release `bytes` with free(). */
struct blob {
    char *bytes;
    size_t size;
};

struct source_file {
    char *name;
    char *text;
};

/* The first file is the program, and the others its headers. Returns whether it compiled. */
bool compiler_build(const struct source_file *files, int count, int sm, struct blob *object,
                    struct blob *log);

#endif
