/* A kind of random problem, shaped so that one strategy serves most of them. */
#ifndef STREW_TESTS_CONFORMANCE_PROFILE_H
#define STREW_TESTS_CONFORMANCE_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

#include "strew.h"
#include "tests/host_driver/control.h"

/* Sets of operations, reductions and types have a bit for each. */
#define ONLY(value) (1U << (value))
#define GATHERS (ONLY(STREW_GATHER) | ONLY(STREW_GATHER_ELEMENTS) | ONLY(STREW_GATHER_ND))
#define SCATTERS (ONLY(STREW_SCATTER) | ONLY(STREW_SCATTER_ELEMENTS) | ONLY(STREW_SCATTER_ND))
#define ELEMENT_FORMS (ONLY(STREW_GATHER_ELEMENTS) | ONLY(STREW_SCATTER_ELEMENTS))
#define ND_FORMS (ONLY(STREW_GATHER_ND) | ONLY(STREW_SCATTER_ND))
#define SUM_MIN_MAX (ONLY(STREW_SUM) | ONLY(STREW_MIN) | ONLY(STREW_MAX))
#define WORD_TYPES                                                                                 \
    (ONLY(STREW_I32) | ONLY(STREW_I64) | ONLY(STREW_U32) | ONLY(STREW_U64) | ONLY(STREW_F32) |     \
     ONLY(STREW_F64))

#define FLOAT_TYPES (ONLY(STREW_F16) | ONLY(STREW_BF16) | ONLY(STREW_F32) | ONLY(STREW_F64))
#define NARROW_TYPES (ONLY(STREW_F64) - ONLY(STREW_BOOL) - ONLY(STREW_I64) - ONLY(STREW_U64))
#define REAL_TYPES (ONLY(STREW_F64 + 1) - ONLY(STREW_I8))
#define WINNERS (ONLY(STREW_ASSIGN) | ONLY(STREW_MIN) | ONLY(STREW_MAX))

/* What a call may have beyond the plain operands. */
enum extra {
    WITH_OFFSETS = 1,
    WITH_SOURCE = 2,
    WITH_WEIGHTS = 4,
    WITH_ARG = 8,
    WITH_COUNT = 16,
    WITH_CONVERSION = 32,
    WITH_LOADS = WITH_SOURCE | WITH_WEIGHTS | WITH_CONVERSION,
    WITH_ANY = 63
};

enum frequency { SOMETIMES, ALWAYS, NEVER };

/* Zero leaves a field to chance, or to a default that suits most strategies. */
struct profile {
    const char *name;
    const char *strategy; /* forced; NULL lets the library choose */
    /* The cases of one family share their types, options and layouts, and so mostly their kernels.
     * Sizes, values, index rules and the way of calling change from case to case. */
    int families;
    int cases;
    uint32_t ops;
    uint32_t reductions;
    uint32_t dtypes;
    enum frequency unique;
    enum frequency sorted;
    enum frequency deterministic;
    enum frequency groups;
    unsigned may_have; /* extras that half of the families get, if their call can take them */
    unsigned has;      /* and those that all get */
    bool as_custom;    /* sums and products are given to the library as custom reductions */
    bool no_batch;
    bool single_elements; /* the table has no other axis than those that the index addresses */
    bool highest_rank;
    bool odd_rows;                /* of an odd number of elements or of pairs, and at least 9 */
    const struct host_card *card; /* for the host driver, in place of its own */
    int64_t min_entries;          /* of one line */
    int64_t max_entries;
    int64_t min_places;
    int64_t max_places;
    int64_t max_lines; /* the product of the axes that the index does not address */
    int64_t max_elements;
    int64_t long_group; /* more updates than this meet in one cell */
};

#endif
