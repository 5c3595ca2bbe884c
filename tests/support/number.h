/* The tests' own knowledge of the element types, written apart from the library's. */
#ifndef STREW_TESTS_SUPPORT_NUMBER_H
#define STREW_TESTS_SUPPORT_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

#include "strew/operations.h"

/* Holds every value of every integer type, and the difference of any two. */
typedef __int128 int128;

enum number_kind {
    NUMBER_BOOL,
    NUMBER_SIGNED,
    NUMBER_UNSIGNED,
    NUMBER_FLOAT,
    NUMBER_COMPLEX,
    NUMBER_FP8
};

struct number_type {
    const char *name;
    enum number_kind kind;
    size_t size;
    size_t part_size; /* half of `size` in complex types; pointers are aligned to it */
    int fraction_bits;
};

/* Integer types and bool use `integer`, and all others the two parts. */
struct number {
    int128 integer;
    double real;
    double imag;
};

const struct number_type *number_type(strew_dtype dtype);
bool number_is_whole(strew_dtype dtype);
bool number_can_reduce(strew_dtype dtype, strew_reduce reduce);

/* Of integer types. */
int128 number_lowest(strew_dtype dtype);
int128 number_highest(strew_dtype dtype);

struct number number_load(strew_dtype dtype, const void *element);

/* Integers wrap, floats round to nearest even, and fp8 saturates. */
void number_store(strew_dtype dtype, void *element, struct number number);

struct number number_of_scalar(strew_scalar scalar);

struct number_text {
    char chars[96];
};

struct number_text number_print(strew_dtype dtype, struct number number);

#endif
