#include "runtime/formula/plan/builder.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"

/* What changes from one evaluation of the load to the next. */
static unsigned load_scope(const struct program *program) {
    return program->reduces == REDUCES_ROWS ? USES_COLUMN : USES_ENTRY;
}

int builder_term(struct builder *builder, struct term term) {
    int *count = &builder->program.term_count;
    for (int i = 0; i < TERM_ARGS; i++)
        term.uses |= builder->terms[term.args[i]].uses;
    if (term.kind == TERM_LOOP || term.kind == TERM_TOTAL)
        term.uses &= ~(term.kind == TERM_TOTAL ? load_scope(&builder->program)
                                               : (unsigned)USES_LOOP << term.detail);
    bool has_effect = term.kind == TERM_STORE || term.kind == TERM_ADD;
    for (int i = *count - 1; i > 0 && !has_effect; i--)
        if (memcmp(&builder->terms[i], &term, sizeof term) == 0)
            return i;
    builder->is_full |= *count == MOST_TERMS;
    if (builder->is_full)
        return 0;
    builder->terms[*count] = term;
    return (*count)++;
}

int builder_constant(struct builder *builder, int64_t value) {
    return builder_term(builder, (struct term){TERM_CONSTANT, STREW_I64, .detail = value});
}

int builder_operate(struct builder *builder, enum operation operation, int a, int b) {
    return builder_term(
        builder, (struct term){TERM_OPERATION, STREW_I64, .args = {a, b}, .detail = operation});
}

int builder_word(struct builder *builder, int64_t key, struct word word) {
    int *count = &builder->program.word_count;
    for (int i = 0; i < *count; i++)
        if (builder->word_keys[i] == key)
            return i;
    builder->is_full |= *count == MOST_WORDS;
    if (builder->is_full)
        return 0;
    builder->word_keys[*count] = key;
    builder->words[*count] = word;
    return (*count)++;
}

static void add_step(struct builder *builder, int step) {
    builder->is_full |=
        builder->program.step_count == sizeof builder->steps / sizeof *builder->steps;
    if (!builder->is_full)
        builder->steps[builder->program.step_count++] = step;
}

static void place(struct builder *builder, int number);

/* Places the parts of a term that use nothing in `scope`. */
static void hoist(struct builder *builder, int number, unsigned scope) {
    if (!(builder->terms[number].uses & scope))
        place(builder, number);
    else
        for (int i = 0; i < TERM_ARGS; i++)
            hoist(builder, builder->terms[number].args[i], scope);
}

static void place(struct builder *builder, int number) {
    const struct term *term = &builder->terms[number];
    if (number == 0 || builder->is_placed[number])
        return;
    if (term->kind == TERM_LOOP) {
        unsigned own = (unsigned)USES_LOOP << term->detail;
        place(builder, term->args[1]);
        hoist(builder, term->args[0], 0 - own);
        add_step(builder, -number);
        builder->is_placed[term->args[2]] = true;
        place(builder, term->args[0]);
        for (int i = 1; i < builder->program.term_count; i++)
            builder->is_placed[i] &= !(builder->terms[i].uses & own);
    } else {
        for (int i = 0; i < TERM_ARGS; i++)
            place(builder, term->args[i]);
    }
    builder->is_placed[number] = true;
    add_step(builder, number);
}

void builder_order(struct builder *builder, const int *roots, int root_count) {
    struct program *program = &builder->program;
    for (int i = 1; i < program->term_count; i++)
        for (int arg = 0; arg < TERM_ARGS && builder->terms[i].kind == TERM_TOTAL; arg++)
            hoist(builder, builder->terms[i].args[arg], 0U - load_scope(program));
    program->load_begin = program->step_count;
    for (int i = 1; i < program->term_count; i++)
        if (builder->terms[i].kind == TERM_TOTAL)
            place(builder, i);
    program->store_begin = program->step_count;
    /* A store may change what another reads of its own cell, so all values come first. */
    for (int i = 0; i < root_count; i++)
        for (int arg = 0; arg < TERM_ARGS; arg++)
            place(builder, builder->terms[roots[i]].args[arg]);
    for (int i = 0; i < root_count; i++)
        place(builder, roots[i]);
}

static void *copy_of(const void *items, int count, size_t size) {
    void *copy = malloc((size_t)count * size + 1);
    return copy ? memcpy(copy, items, (size_t)count * size) : NULL;
}

strew_status builder_finish(const struct builder *builder, struct pass *pass) {
    const struct program *program = &builder->program;
    if (builder->is_full)
        return FAIL(STREW_ERROR_ARGUMENT, "formula: a statement reads too many tensors or tables "
                                          "for one kernel; bind a part of it to a tensor");
    pass->words = copy_of(builder->words, program->word_count, sizeof *builder->words);
    pass->program = copy_of(program, 1, sizeof *program);
    if (!pass->program)
        return FAIL_NO_MEMORY();
    pass->program->terms = copy_of(builder->terms, program->term_count, sizeof *builder->terms);
    pass->program->steps = copy_of(builder->steps, program->step_count, sizeof *builder->steps);
    return pass->words && pass->program->terms && pass->program->steps ? STREW_OK
                                                                       : FAIL_NO_MEMORY();
}
