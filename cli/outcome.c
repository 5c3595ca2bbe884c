#include "cli/outcome.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char message[8192];

void message_set(const char *format, ...) {
    char next[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next, sizeof next, format, arguments);
    va_end(arguments);
    memcpy(message, next, sizeof message);
}

const char *message_get(void) {
    return message;
}
