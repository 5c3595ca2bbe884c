#include "runtime/cuda/program/expression.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define X(name, ...) #name,
static const char *const FUNCTIONS[] = {OPERATIONS(X)};
#undef X
#define X(name, sign) [OPERATION_##name] = #sign,
static const char *const SIGNS[OPERATION_COUNT] = {INFIX_OPERATIONS(X)};
#undef X

#define WRITE(...) text_append(&writer->text, __VA_ARGS__)

static bool is_leaf(const struct term *term) {
    return term->kind <= TERM_STEP && !term->args[0];
}

void writer_start(struct writer *writer, const struct program *program) {
    enum { DEEPEST = 2 };
    unsigned char users[MOST_TERMS] = {0}, depth[MOST_TERMS] = {0};
    *writer = (struct writer){.program = program};
    stages_divide(program, writer->stages);
    for (int step = 0; step < program->step_count; step++)
        for (int i = 0; i < TERM_ARGS && program->steps[step] > 0; i++) {
            unsigned char *count = &users[program->terms[program->steps[step]].args[i]];
            *count += *count < 2;
        }
    for (int number = 1; number < program->term_count; number++) {
        const struct term *term = &program->terms[number];
        for (int i = 0; i < TERM_ARGS; i++)
            if (depth[term->args[i]] > depth[number])
                depth[number] = depth[term->args[i]];
        writer->is_named[number] =
            !is_leaf(term) &&
            (term->kind >= TERM_REPORT || users[number] > 1 || writer->stages[number] & IS_FOUND ||
             depth[number] == DEEPEST) &&
            term->kind < TERM_LOOP;
        depth[number] = writer->is_named[number] || is_leaf(term) || term->kind >= TERM_LOOP
                            ? 0
                            : depth[number] + 1;
    }
}

const char *element_name(const struct term *term) {
    /* Integers wrap, and only unsigned ones may in C++. */
    return strew_dtype_name(term->dtype == STREW_BOOL                            ? STREW_U8
                            : term->dtype == STREW_I64 && term->kind == TERM_ADD ? STREW_U64
                                                                                 : term->dtype);
}

void write_name(struct writer *writer, int number) {
    const struct term *term = &writer->program->terms[number];
    bool is_place = term->kind == TERM_PLACE || term->kind == TERM_REPORT;
    WRITE("%s%d",
          term->kind == TERM_ADD    ? "adder"
          : term->kind >= TERM_LOOP ? "total"
          : is_place                ? "place"
          : term->type == STREW_I64 ? "n"
                                    : "x",
          number);
}

/* A real number gets the fewest digits that give it back. */
static void write_constant(struct writer *writer, const struct term *term) {
    double real = 0;
    memcpy(&real, &term->detail, sizeof real);
    const char *suffix = term->type == STREW_F32 ? "f" : "";
    if (term->type == STREW_I64 && term->detail == INT64_MIN) {
        WRITE("i64(1ULL << 63)");
    } else if (term->type == STREW_I64) {
        WRITE("%" PRId64 "LL", term->detail);
    } else if (!isfinite(real)) {
        WRITE("%s(%s)", strew_dtype_name(term->type),
              isnan(real) ? "NOT_A_NUMBER"
              : real < 0  ? "-INFINITE"
                          : "INFINITE");
    } else {
        char digits[40];
        for (int precision = 1; precision <= 17; precision++) {
            snprintf(digits, sizeof digits, "%#.*g", precision, real);
            if (term->type == STREW_F32 ? strtof(digits, NULL) == (float)real
                                        : strtod(digits, NULL) == real)
                break;
        }
        size_t whole = strspn(digits, "-0123456789"); /* the locale's decimal sign follows */
        WRITE("%.*s.%s%s", (int)whole, digits,
              digits + whole + strcspn(digits + whole, "0123456789e"), suffix);
    }
}

static void write_arguments(struct writer *writer, const int *args, int count) {
    for (int i = 0; i < count && args[i]; i++) {
        WRITE("%s", i ? ", " : "");
        write_value(writer, args[i]);
    }
    WRITE(")");
}

/* Two constants would get C's meaning of the sign. */
static bool is_infix(const struct writer *writer, const struct term *term) {
    const struct term *terms = writer->program->terms;
    return term->kind == TERM_OPERATION && SIGNS[term->detail] &&
           (terms[term->args[0]].kind != TERM_CONSTANT ||
            terms[term->args[1]].kind != TERM_CONSTANT);
}

static void write_operand(struct writer *writer, const struct term *user, int number) {
    const struct term *term = &writer->program->terms[number];
    bool binds_closer = term->detail == OPERATION_multiply &&
                        (user->detail == OPERATION_add || user->detail == OPERATION_subtract);
    bool needs_brackets = !writer->is_named[number] && is_infix(writer, term) && !binds_closer;
    WRITE("%s", needs_brackets ? "(" : "");
    write_value(writer, number);
    WRITE("%s", needs_brackets ? ")" : "");
}

static void write_operation(struct writer *writer, const struct term *term) {
    if (is_infix(writer, term)) {
        write_operand(writer, term, term->args[0]);
        WRITE(" %s ", SIGNS[term->detail]);
        write_operand(writer, term, term->args[1]);
    } else {
        WRITE("%s(", FUNCTIONS[term->detail]);
        write_arguments(writer, term->args, TERM_ARGS);
    }
}

static void write_access(struct writer *writer, int number) {
    const struct term *term = &writer->program->terms[number];
    if (term->kind == TERM_ADD)
        WRITE("adder%d.add(Array<%s>(words[%d]), point.column(), %s", number, element_name(term),
              (int)term->detail, term->is_along_row ? "each_column(column) + " : "");
    else
        WRITE("array%d.%s%s(", (int)term->detail, term->kind == TERM_LOAD ? "read" : "write",
              term->is_along_row ? "_row" : "");
    write_value(writer, term->args[0]);
    WRITE("%s", term->is_along_row && term->kind != TERM_ADD ? ", column" : "");
    for (int i = 2; i > 0; i--) {
        WRITE("%s", term->args[i] ? ", " : "");
        if (term->args[i])
            write_value(writer, term->args[i]);
    }
    WRITE(")");
}

void write_definition(struct writer *writer, int number) {
    const struct term *term = &writer->program->terms[number];
    int detail = (int)term->detail;
    switch (term->kind) {
    case TERM_CONSTANT:
        write_constant(writer, term);
        return;
    case TERM_WORD:
        WRITE(term->args[0]             ? "words.among(%d, "
              : term->type == STREW_I64 ? "words[%d]"
                                        : "words.real(%d)",
              detail);
        break;
    case TERM_COORDINATE:
        if (term_varies(term))
            WRITE("each_column(column)");
        else
            WRITE("point[%d]", detail);
        return;
    case TERM_ENTRY:
        WRITE("entry");
        return;
    case TERM_STEP:
        WRITE("step%d", detail);
        return;
    case TERM_OPERATION:
        write_operation(writer, term);
        return;
    case TERM_SELECT:
        WRITE("where(");
        break;
    case TERM_CONVERT:
        WRITE("convert<%s>(", strew_dtype_name(term->dtype == STREW_U64 ? STREW_U64 : term->type));
        break;
    case TERM_ROUND:
        WRITE("round_to<%s>(", element_name(term));
        break;
    case TERM_PLACE:
        WRITE("indices.place<%s>(", element_name(term));
        break;
    case TERM_REPORT:
        WRITE("indices.check(words[%d], ", detail);
        break;
    case TERM_LOOP:
        WRITE("total%d.value", number);
        return;
    case TERM_TOTAL:
        WRITE(writer->program->reduces == REDUCES_ROWS ? "first_lane(totals.total%d.value)"
                                                       : "totals.total%d.value",
              number);
        return;
    default:
        write_access(writer, number);
        return;
    }
    if (term->args[0])
        write_arguments(writer, term->args, TERM_ARGS);
}

void write_value(struct writer *writer, int number) {
    (writer->is_named[number] ? write_name : write_definition)(writer, number);
}
