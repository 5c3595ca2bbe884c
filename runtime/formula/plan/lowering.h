/* What the parts that turn a fusion into a program share. */
#ifndef STREW_RUNTIME_FORMULA_PLAN_LOWERING_H
#define STREW_RUNTIME_FORMULA_PLAN_LOWERING_H

#include "runtime/formula/plan/builder.h"
#include "runtime/formula/plan/planner.h"

struct lowering {
    struct formula_planner *planner;
    const struct node *nodes;
    struct builder builder;
    int column;           /* the term of the last coordinate */
    int group;            /* and of the first */
    int keys;             /* within a fold over groups: its keys, */
    int entry[MOST_AXES]; /* and the coordinates of its entry */
    int depth;            /* of the loops around the term in hand */
    double points;        /* at which that is evaluated */
    int narrowest;        /* of the elements that are moved along the row, in bytes */
};

/* What a word is to its node, beside the axis that it is for. */
enum role { OF_DOMAIN, OF_ADDRESS, OF_STRIDE, OF_EXTENT, OF_START, OF_VALUE, OF_TABLES };

static inline int64_t word_key(int node, enum role role, int64_t axis) {
    return ((int64_t)node * 8 + role) * 1024 + axis;
}

static inline int word_term(struct lowering *lowering, int64_t key, struct word word,
                            strew_dtype type) {
    return builder_term(
        &lowering->builder,
        (struct term){TERM_WORD, type, .detail = builder_word(&lowering->builder, key, word)});
}

static inline int fixed(struct lowering *lowering, int node, enum role role, int axis,
                        int64_t value) {
    return word_term(lowering, word_key(node, role, axis), (struct word){.value = value},
                     STREW_I64);
}

static inline int constant(struct lowering *lowering, int64_t value) {
    return builder_constant(&lowering->builder, value);
}

/* Of offsets and of truths, where 0 stands for one that changes nothing. */
static inline int joined(struct lowering *lowering, enum operation operation, int a, int b) {
    return a && b && (a != b || operation == OPERATION_add)
               ? builder_operate(&lowering->builder, operation, a, b)
           : a ? a
               : b;
}

static inline int choose(struct lowering *lowering, int truth, int a, int b) {
    return truth ? builder_term(&lowering->builder,
                                (struct term){TERM_SELECT, lowering->builder.terms[a].type,
                                              .args = {truth, a, b}})
                 : a;
}

static inline strew_dtype term_type(strew_dtype type) {
    return type == STREW_BOOL ? STREW_I64 : type;
}

static inline int zero_of(struct lowering *lowering, strew_dtype type) {
    return builder_term(&lowering->builder,
                        (struct term){TERM_CONSTANT, term_type(type), .detail = 0});
}

/* access.c */

/* Counts each element once, however often it is broadcast or gathered. */
int add_access(struct lowering *lowering, int node, const struct storage *storage, const int *at,
               struct term term);

int add_load(struct lowering *lowering, int node, const int *at, int offset, int truth);
int add_store(struct lowering *lowering, int array, const int *at, struct term term);
struct list table_list_of(struct lowering *lowering, int node);

/* terms.c */

/* `guard` is the truth under which guarded places report. Without one they are silent. */
int element_of(struct lowering *lowering, int number, const int *at, int guard);

/* Sets the coordinates in a gather's table, and returns the truth that they are places, or 0 if
 * that is sure. */
int follow_places(struct lowering *lowering, const struct node *gather, const int *at, int guard,
                  int *in_table);

#endif
