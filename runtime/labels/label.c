#include "runtime/labels/label.h"

#include <string.h>

#include "runtime/base/error.h"

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

struct label label_from(const char *text) {
    struct label label = {{0}};
    if (!text)
        return label;
    size_t length = strnlen(text, STREW_LABEL_MAX_LENGTH);
    while (length > 0 && continues_character(text[length]))
        length--;
    memcpy(label.chars, text, length);
    return label;
}

strew_status label_fail(const char *text, strew_status status) {
    if (status == STREW_OK || !text || !*text)
        return status;
    return FAIL(status, "%s: %s", label_from(text).chars, strew_last_error());
}
