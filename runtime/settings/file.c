#include "runtime/settings/file.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <ini.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/base/error.h"

enum { MOST_FILE_BYTES = 1 << 20 };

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
    reader->line = reader->rest;
    char *end = reader->line + strcspn(reader->line, "\r\n");
    reader->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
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

/* Windows tools save UTF-16. `text` has room for twice `size`. */
static bool utf16_decode(const char *bytes, size_t size, char *text, size_t *length) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((long)converter == -1)
        return false;
    char *from = (char *)bytes, *to = text;
    size_t room = 2 * size;
    bool decoded = iconv(converter, &from, &size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    *length = (size_t)(to - text);
    return decoded;
}

/* Fills `text` with a UTF-8 string. False if the bytes are not text. */
static bool text_decode(const char *bytes, size_t size, char *text) {
    size_t length = size;
    if (size < 2 || (memcmp(bytes, "\xff\xfe", 2) != 0 && memcmp(bytes, "\xfe\xff", 2) != 0))
        memcpy(text, bytes, size);
    else if (!utf16_decode(bytes, size, text, &length))
        return false;
    text[length] = '\0';
    return strlen(text) == length;
}

/* Pasting from web pages, and joining files, leave spaces that are not ASCII. */
static void spaces_normalise(char *text) {
    static const char *const spaces[] = {"\u00a0", "\u200b", "\u202f", "\ufeff"};
    char *to = text;
    while (*text) {
        size_t skipped = 0;
        for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
            if (strncmp(text, spaces[i], strlen(spaces[i])) == 0)
                skipped = strlen(spaces[i]);
        *to++ = (char)(skipped ? ' ' : *text);
        text += skipped ? skipped : 1;
    }
    *to = '\0';
}

static strew_status lines_parse(struct reader *reader) {
    int line = ini_parse_stream(line_next, reader, pair_handle, reader);
    if (line == 0)
        return STREW_OK;
    if (line < 0)
        return FAIL_NO_MEMORY();
    if (line == reader->failed_line)
        return FAIL(reader->status, "%s:%d: %s", reader->path, line, strew_last_error());
    return FAIL(STREW_ERROR_SETTING, "%s:%d: expected \"name = value\", or a comment after # or ;",
                reader->path, line);
}

strew_status settings_file_parse(const char *path, const void *bytes, size_t size,
                                 settings_pair_fn *take, void *user) {
    char *text = malloc(2 * size + 1);
    if (!text)
        return FAIL_NO_MEMORY();
    strew_status status;
    if (text_decode(bytes, size, text)) {
        spaces_normalise(text);
        status =
            lines_parse(&(struct reader){.path = path, .rest = text, .take = take, .user = user});
    } else {
        status = FAIL(STREW_ERROR_SETTING, "%s is not text; save it as UTF-8", path);
    }
    free(text);
    return status;
}

static strew_status bytes_read(const char *path, char *bytes, size_t *size) {
    FILE *file = fopen(path, "re");
    *size = file ? fread(bytes, 1, MOST_FILE_BYTES + 1, file) : 0;
    strew_status status = STREW_OK;
    if (!file || ferror(file))
        status = FAIL(STREW_ERROR_IO, "cannot read settings from %s: %s", path, strerror(errno));
    else if (*size > MOST_FILE_BYTES)
        status = FAIL(STREW_ERROR_SETTING, "%s is over 1 MiB, too large for a settings file", path);
    if (file)
        fclose(file);
    return status;
}

strew_status settings_file_read(const char *path, settings_pair_fn *take, void *user) {
    char *bytes = malloc(MOST_FILE_BYTES + 1);
    if (!bytes)
        return FAIL_NO_MEMORY();
    size_t size;
    strew_status status = bytes_read(path, bytes, &size);
    if (status == STREW_OK)
        status = settings_file_parse(path, bytes, size, take, user);
    free(bytes);
    return status;
}
