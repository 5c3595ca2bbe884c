#include "runtime/jit/source/spec.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

/* Every new shape makes its specs, and snprintf would take longer than all the rest of that.
 * Defines that fill the room may have been cut short, so such a spec is refused when it is built.
 */
void spec_define(struct kernel_spec *spec, const char *name, const char *value) {
    char *end = spec->defines + strlen(spec->defines),
         *last = spec->defines + sizeof spec->defines - 1;
    const char *parts[] = {end > spec->defines ? " " : "", name, "=", value};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        for (const char *letter = parts[i]; *letter && end < last; letter++)
            *end++ = *letter;
    *end = '\0';
}

void spec_define_number(struct kernel_spec *spec, const char *name, unsigned value) {
    char digits[12] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    spec_define(spec, name, first);
}

uint64_t spec_hash(const struct kernel_spec *spec) {
    return XXH3_64bits_withSeed(spec->defines, strlen(spec->defines),
                                XXH3_64bits(spec->name, strlen(spec->name)));
}

bool spec_equal(const struct kernel_spec *a, const struct kernel_spec *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(a->defines, b->defines) == 0;
}

struct entry_point spec_entry_point(const struct kernel_spec *spec) {
    struct entry_point name;
    snprintf(name.chars, sizeof name.chars, "strew_%s", spec->name);
    for (char *slash; (slash = strchr(name.chars, '/'));)
        *slash = '_';
    return name;
}
