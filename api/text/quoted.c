/* Any text as one word of a line: in double quotes, with C's escapes. */
#include <string.h>

#include "api/text/line.h"

static const char SPECIAL[] = "\"\\\n\r\t";
static const char ESCAPES[] = "\"\\nrt";

void quoted_append(struct text *text, const char *string) {
    text_append(text, "\"");
    while (*string) {
        size_t plain = strcspn(string, SPECIAL);
        text_append(text, "%.*s", (int)plain, string);
        string += plain;
        if (*string)
            text_append(text, "\\%c", ESCAPES[strchr(SPECIAL, *string++) - SPECIAL]);
    }
    text_append(text, "\"");
}

size_t quoted_length(const char *word) {
    const char *at = word + 1;
    while (*at && *at != '"')
        at += *at == '\\' && at[1] ? 2 : 1;
    return (size_t)(at - word) + (*at == '"');
}

strew_status quoted_read(char *word) {
    const char *from = word;
    if (!word || *from++ != '"')
        return REFUSE("it needs text in double quotes, which a shell must not remove");
    for (; *from != '"'; from++) {
        bool is_escape = *from == '\\';
        from += is_escape;
        if (!*from)
            return REFUSE("its closing quote is missing");
        const char *escape = strchr(ESCAPES, *from);
        if (is_escape && !escape)
            return REFUSE("\\%c is no escape; write \\\\ for a backslash", *from);
        *word++ = *(is_escape ? &SPECIAL[escape - ESCAPES] : from);
    }
    *word = '\0';
    return from[1] ? REFUSE("\"%.64s\" cannot follow its closing quote", from + 1) : STREW_OK;
}
