#include "runtime/settings/file.h"

#include <ctype.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/error.h"
#include "runtime/base/text_file.h"

struct reader {
    const char *path;
    char *line; /* the whole of the one that inih is looking at */
    char *rest;
    int line_number;
    settings_pair_fn *take;
    void *user;
    strew_status status;
    int failed_line;
};

/* Gives inih the next line without its indent, which inih would take for a continuation. inih's
 * buffer is shorter than a path may be, so it gets the line's head and pair_take reads the rest. */
static char *line_next(char *buffer, int size, void *stream) {
    struct reader *reader = stream;
    if (!*reader->rest || reader->status != STREW_OK)
        return NULL;
    reader->line = text_file_next_line(&reader->rest);
    while (isspace((unsigned char)*reader->line)) /* inih's own test, in the same locale */
        reader->line++;
    reader->line_number++;
    snprintf(buffer, (size_t)size - 2, "%s", reader->line);
    return buffer;
}

static strew_status value_unquote(char **value, const char *closing) {
    char *end = strstr(*value, closing);
    if (!end)
        return FAIL(STREW_ERROR_SETTING, "the value lacks its closing quote");
    *end = '\0';
    end += strlen(closing);
    end += strspn(end, " \t");
    if (*end && !strchr("#;", *end))
        return FAIL(STREW_ERROR_SETTING, "\"%.100s\" follows the closing quote; quote all or none",
                    end);
    return STREW_OK;
}

/* Between $' and ', as in a shell, \xHH is any byte. */
static strew_status value_unescape(char *value) {
    char *to = value;
    for (const char *from = value; *from; to++) {
        *to = *from++;
        if (*to != '\\')
            continue;
        if (*from != 'x' || strspn(from + 1, "0123456789abcdefABCDEF") < 2 ||
            strncmp(from, "x00", 3) == 0)
            return FAIL(STREW_ERROR_SETTING, "the escapes in $'...' are \\x01 to \\xff");
        *to = (char)strtoul((char[]){from[1], from[2], '\0'}, NULL, 16);
        from += 3;
    }
    *to = '\0';
    return STREW_OK;
}

/* Drops the quotes around a value, or else the comment after it. */
static strew_status value_isolate(char **value) {
    static const char *const quotes[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    char *start = *value + strspn(*value, " \t");
    if (strncmp(start, "$'", 2) == 0) {
        *value = start + 2;
        TRY(value_unquote(value, "'"));
        return value_unescape(*value);
    }
    for (size_t i = 0; i < sizeof quotes / sizeof *quotes; i++) {
        if (strncmp(start, quotes[i][0], strlen(quotes[i][0])) == 0) {
            *value = start + strlen(quotes[i][0]);
            return value_unquote(value, quotes[i][1]);
        }
    }
    for (char *mark = start; (mark = strpbrk(mark, "#;")); mark++) {
        if (mark[-1] == ' ' || mark[-1] == '\t') {
            *mark = '\0';
            break;
        }
    }
    *value = start;
    return STREW_OK;
}

static strew_status pair_take(struct reader *reader, const char *section, const char *name) {
    if (*section && strcasecmp(section, "strew") != 0)
        return FAIL(STREW_ERROR_SETTING, "unknown section [%s]; use [strew] or none", section);
    char *value = strpbrk(reader->line, "=:");
    if (!value) /* some builds of inih allow that */
        return FAIL(STREW_ERROR_SETTING, "expected \"name = value\"");
    value++;
    TRY(value_isolate(&value));
    char origin[PATH_MAX + 16];
    snprintf(origin, sizeof origin, "%s:%d", reader->path, reader->line_number);
    return reader->take(reader->user, name, value, origin);
}

static int pair_handle(void *user, const char *section, const char *name, const char *head) {
    (void)head;
    struct reader *reader = user;
    reader->status = pair_take(reader, section, name);
    if (reader->status != STREW_OK)
        reader->failed_line = reader->line_number;
    return reader->status == STREW_OK;
}

/* It releases `text`. */
static strew_status lines_parse(const char *path, char *text, settings_pair_fn *take, void *user) {
    struct reader reader = {.path = path, .rest = text, .take = take, .user = user};
    int line = ini_parse_stream(line_next, &reader, pair_handle, &reader);
    free(text);
    if (line == 0)
        return STREW_OK;
    if (line < 0)
        return FAIL_NO_MEMORY();
    if (line == reader.failed_line)
        return FAIL(reader.status, "%s:%d: %s", path, line, strew_last_error());
    return FAIL(STREW_ERROR_SETTING, "%s:%d: expected \"name = value\", or a comment after # or ;",
                path, line);
}

strew_status settings_file_parse(const char *path, const void *bytes, size_t size,
                                 settings_pair_fn *take, void *user) {
    char *text = NULL;
    TRY(text_file_decode(path, bytes, size, STREW_ERROR_SETTING, &text));
    return lines_parse(path, text, take, user);
}

strew_status settings_file_read(const char *path, settings_pair_fn *take, void *user) {
    char *text = NULL;
    TRY(text_file_read(path, "settings", STREW_ERROR_SETTING, &text));
    return lines_parse(path, text, take, user);
}
