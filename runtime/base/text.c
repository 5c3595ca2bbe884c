#include "runtime/base/text.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"

static bool reserve(struct text *text, size_t needed) {
    if (needed <= text->capacity)
        return true;
    char *grown = realloc(text->chars, 2 * needed);
    if (!grown)
        return false;
    text->chars = grown;
    text->capacity = 2 * needed;
    return true;
}

void text_append(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int added = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (text->failed || added < 0 || !reserve(text, text->length + (size_t)added + 1)) {
        text->failed = true;
        return;
    }
    va_start(arguments, format);
    vsnprintf(text->chars + text->length, (size_t)added + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)added;
}

void text_append_real(struct text *text, double value, bool with_sign) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    text->failed |= !plain;
    if (!plain)
        return;
    locale_t callers = uselocale(plain);
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, with_sign ? "%+.*g" : "%.*g", precision,
                 isnan(value) ? NAN : value);
        if (strtod(digits, NULL) == value)
            break;
    }
    uselocale(callers);
    freelocale(plain);
    text_append(text, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

strew_status text_finish(struct text *text, char **chars) {
    text_append(text, "%s", ""); /* an empty text still needs its terminator */
    struct text finished = *text;
    *text = (struct text){0};
    if (finished.failed) {
        free(finished.chars);
        return FAIL_NO_MEMORY();
    }
    *chars = finished.chars;
    return STREW_OK;
}
