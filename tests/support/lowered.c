#include "tests/support/lowered.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/lower/passes.h"
#include "strew.h"

bool lowered_from(struct problem *problem, const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    strew_call *call = NULL;
    struct checked_call checked;
    struct passes passes = {0};
    bool is_lowered =
        strew_call_parse(line, &call, NULL) == STREW_OK && call_check(call, &checked) == STREW_OK &&
        passes_make(&checked, &(struct backend){0}, &passes) == STREW_OK && passes.count > 0;
    if (is_lowered)
        *problem = *passes.list[passes.count - 1].problem;
    passes_release(&passes);
    free(call);
    return is_lowered;
}
