#include "cli/json.h"

#include <stdio.h>

/* Of the character that starts here, or 0 if it is not valid UTF-8. */
static int character_length(const unsigned char *bytes) {
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    int length =
        bytes[0] >= 0xf8 ? 0 : (bytes[0] >= 0xc0) * 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    unsigned code = bytes[0] & (0x7fu >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0
                                                                                        : length;
}

void json_print_string(const char *before, const char *text) {
    printf("%s%s", before, text ? "\"" : "null");
    if (!text)
        return;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = character_length(at);
        if (length == 0 || *at < ' ' || *at == '"' || *at == '\\')
            printf("\\u%04x", length ? *at : 0xfffd);
        else
            fwrite(at, 1, (size_t)length, stdout);
        at += length ? length : 1;
    }
    putchar('"');
}
