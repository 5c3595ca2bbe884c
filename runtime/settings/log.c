#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/settings/settings.h"

void log_line(const struct settings *settings, strew_log_level level, const char *format, ...) {
    if (level > settings->log)
        return;
    char text[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* A compiler's log has many lines, and a logger is promised one at a time. */
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (settings->hooks.log)
            settings->hooks.log(settings->hooks.log_user, level, line);
        else
            fprintf(stderr, "strew: %s%s\n", level == STREW_LOG_WARNING ? "warning: " : "", line);
    }
}
