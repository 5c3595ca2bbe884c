#include "tests/support/lowered.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/lower.h"
#include "strew.h"

bool lowered_from(struct problem *problem, const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    strew_call *call = NULL;
    struct checked_call checked;
    struct problem problems[MAX_PROBLEMS];
    int count = 0;
    bool is_lowered = strew_call_parse(line, &call, NULL) == STREW_OK &&
                      call_check(call, &checked) == STREW_OK &&
                      call_lower(&checked, problems, &count) == STREW_OK && count > 0;
    if (is_lowered)
        *problem = problems[count - 1];
    free(call);
    return is_lowered;
}
