#include "tests/formula/random/arena.h"

#include <stdarg.h>

#include "tests/support/require.h"

struct piece {
    struct piece *older;
    _Alignas(16) unsigned char bytes[];
};

static struct piece *newest;

void *arena_take(size_t count, size_t size) {
    struct piece *piece = require_memory(1, sizeof *piece + count * size);
    piece->older = newest;
    newest = piece;
    return piece->bytes;
}

const char *arena_print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_take(size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_clear(void) {
    while (newest) {
        struct piece *older = newest->older;
        free(newest);
        newest = older;
    }
}
