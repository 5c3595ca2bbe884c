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

int phrase_argument(const struct syntax *syntax, int call, enum keyword keyword) {
    int part = syntax->phrases[call].first;
    while (part && syntax->phrases[part].keyword != keyword)
        part = syntax->phrases[part].next;
    return part;
}

bool phrases_match(const struct syntax *syntax, int a, int b) {
    const struct phrase *phrases = syntax->phrases;
    if (phrases[a].kind != phrases[b].kind || phrases[a].code != phrases[b].code ||
        phrases[a].integer != phrases[b].integer || phrases[a].keyword != phrases[b].keyword)
        return false;
    for (a = phrases[a].first, b = phrases[b].first; a && b;
         a = phrases[a].next, b = phrases[b].next)
        if (!phrases_match(syntax, a, b))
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
