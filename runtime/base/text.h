/* A growing string. Running out of memory is noticed once, at the end. */
#ifndef STREW_RUNTIME_BASE_TEXT_H
#define STREW_RUNTIME_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "strew/status.h"

/* Starts as {0}. */
struct text {
    char *chars;
    size_t length;
    size_t capacity;
    bool failed;
};

__attribute__((format(printf, 2, 3))) void text_append(struct text *text, const char *format, ...);

/* The fewest digits that read back as `value`, and never as an integer, in any locale. */
void text_append_real(struct text *text, double value, bool with_sign);

/* Hands the string over, to be released with free(), and leaves `text` empty. */
strew_status text_finish(struct text *text, char **chars);

#endif
