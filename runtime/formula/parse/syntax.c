#include "runtime/formula/parse/syntax.h"

#include <stdarg.h>
#include <stdio.h>

#include "runtime/base/error.h"

#define X(name) #name,
const char *const FUNCTION_NAMES[] = {FUNCTIONS(X)}, *const KEYWORD_NAMES[] = {"", KEYWORDS(X)};
#undef X

#define X(name, arity, typing, ...) {#name, arity, typing},
const struct operation_facts OPERATION_FACTS[] = {OPERATIONS(X)};
#undef X

const struct infix INFIXES[] = {
    {"==", PRECEDENCE_COMPARISON, OPERATION_equal},
    {"!=", PRECEDENCE_COMPARISON, OPERATION_unequal},
    {"<", PRECEDENCE_COMPARISON, OPERATION_below},
    {"<=", PRECEDENCE_COMPARISON, OPERATION_at_most},
    {">", PRECEDENCE_COMPARISON, OPERATION_above},
    {">=", PRECEDENCE_COMPARISON, OPERATION_at_least},
    {"|", 2, OPERATION_either},
    {"^", 3, OPERATION_differ},
    {"&", 4, OPERATION_both},
    {"<<", 5, OPERATION_shift_left},
    {">>", 5, OPERATION_shift_right},
    {"+", 6, OPERATION_add},
    {"-", 6, OPERATION_subtract},
    {"*", 7, OPERATION_multiply},
    {"/", 7, OPERATION_divide},
    {"//", 7, OPERATION_floor_divide},
    {"%", 7, OPERATION_modulo},
    {"**", PRECEDENCE_POWER, OPERATION_power},
    {NULL, 0, 0},
};

int phrase_argument(const struct syntax *syntax, int call, enum keyword keyword) {
    int part = syntax->phrases[call].first;
    while (part && syntax->phrases[part].keyword != keyword)
        part = syntax->phrases[part].next;
    return part;
}

bool phrases_match(const struct syntax *syntax, int a, int b) {
    const struct phrase *phrases = syntax->phrases;
    if (phrases[a].kind != phrases[b].kind || phrases[a].code != phrases[b].code ||
        phrases[a].integer != phrases[b].integer)
        return false;
    for (a = phrases[a].first, b = phrases[b].first; a && b;
         a = phrases[a].next, b = phrases[b].next)
        if (phrases[a].keyword != phrases[b].keyword || !phrases_match(syntax, a, b))
            return false;
    return a == b;
}

int formula_fail(strew_status *status, struct text_place place, const char *format, ...) {
    if (*status != STREW_OK)
        return 0;
    char reason[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    *status = FAIL(STREW_ERROR_ARGUMENT, "formula %d:%d: %s", place.line, place.column, reason);
    return 0;
}
