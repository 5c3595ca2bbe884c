#include "runtime/base/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"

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

strew_status text_file_decode(const char *path, const void *bytes, size_t size,
                              strew_status refusal, char **text) {
    char *decoded = malloc(2 * size + 1);
    if (!decoded)
        return FAIL_NO_MEMORY();
    if (!text_decode(bytes, size, decoded)) {
        free(decoded);
        return FAIL(refusal, "%s is not text; save it as UTF-8", path);
    }
    spaces_normalise(decoded);
    *text = decoded;
    return STREW_OK;
}

strew_status text_file_read(const char *path, const char *kind, strew_status refusal, char **text) {
    char *bytes = malloc(TEXT_FILE_MOST_BYTES + 1);
    if (!bytes)
        return FAIL_NO_MEMORY();
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(bytes, 1, TEXT_FILE_MOST_BYTES + 1, file) : 0;
    strew_status status;
    if (!file || ferror(file))
        status = FAIL(STREW_ERROR_IO, "cannot read %s from %s: %s", kind, path, strerror(errno));
    else if (size > TEXT_FILE_MOST_BYTES)
        status = FAIL(refusal, "%s is over 1 MiB, too large for a file of %s", path, kind);
    else
        status = text_file_decode(path, bytes, size, refusal, text);
    if (file)
        fclose(file);
    free(bytes);
    return status;
}

char *text_file_next_line(char **rest) {
    char *line = *rest;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line;
}
