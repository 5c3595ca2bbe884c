#include "runtime/cuda/program/stages.h"

#include <string.h>

/* Such arithmetic on offsets costs less than passing its results on. A loop's total has no name to
 * pass. */
static bool is_repeated(const struct term *term) {
    bool is_cheap = term->detail == OPERATION_add || term->detail == OPERATION_multiply ||
                    term->detail == OPERATION_at_least || term->detail == OPERATION_both;
    return term->kind == TERM_LOOP ||
           (term->kind == TERM_OPERATION && term->type == STREW_I64 && is_cheap);
}

/* Returns how many terms are passed on. */
static int mark(const struct program *program, const bool *may_be_found, unsigned char *stages) {
    int found = 0;
    memset(stages, 0, (size_t)program->term_count);
    for (int number = program->term_count - 1; number > 0; number--) {
        const struct term *term = &program->terms[number];
        if (stages[number] & IN_LOAD && may_be_found[number]) {
            stages[number] = IN_FIND | IS_FOUND;
            found++;
        }
        for (int i = 0; i < TERM_ARGS; i++)
            stages[term->args[i]] |=
                term->kind == TERM_TOTAL ? IN_LOAD : stages[number] & ~IS_FOUND;
    }
    return found;
}

void stages_divide(const struct program *program, unsigned char *stages) {
    enum { MOST_FOUND = 12 }; /* for the sake of shared memory */
    bool has_coordinate[MOST_TERMS] = {false}, may_be_found[MOST_TERMS] = {false};
    for (int number = 1; number < program->term_count; number++) {
        const struct term *term = &program->terms[number];
        has_coordinate[number] = term->kind == TERM_COORDINATE;
        for (int i = 0; i < TERM_ARGS; i++)
            has_coordinate[number] |= has_coordinate[term->args[i]];
        may_be_found[number] =
            term->uses == USES_ENTRY && !has_coordinate[number] && !is_repeated(term);
        has_coordinate[number] |= term_varies(term);
    }
    if (mark(program, may_be_found, stages) <= MOST_FOUND)
        return;
    for (int number = 1; number < program->term_count; number++)
        may_be_found[number] = program->terms[number].kind == TERM_ENTRY;
    mark(program, may_be_found, stages);
}
