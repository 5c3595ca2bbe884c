/* A program as it is being built: its terms, its words and their order. Equal terms are one. */
#ifndef STREW_RUNTIME_FORMULA_BUILDER_H
#define STREW_RUNTIME_FORMULA_BUILDER_H

#include "runtime/formula/plan/plan.h"

struct builder {
    bool is_full; /* something had no room, so the program is of no use */
    struct program program;
    struct term terms[MOST_TERMS];
    struct word words[MOST_WORDS];
    /* Words are shared by what they stand for and not by value, so that equal sizes make no new
     * kernel. */
    int64_t word_keys[MOST_WORDS];
    int steps[4 * MOST_TERMS];
    bool is_placed[MOST_TERMS];
};

/* Works out `uses` from the arguments, on top of what the term has. */
int builder_term(struct builder *builder, struct term term);

int builder_constant(struct builder *builder, int64_t value);
int builder_operate(struct builder *builder, enum operation operation, int a, int b);

/* Returns the word's number. */
int builder_word(struct builder *builder, int64_t key, struct word word);

/* Orders the terms that the roots need, with each outside the loops that it does not depend on. */
void builder_order(struct builder *builder, const int *roots, int root_count);

/* Copies the program and its words. */
strew_status builder_finish(const struct builder *builder, struct pass *pass);

#endif
