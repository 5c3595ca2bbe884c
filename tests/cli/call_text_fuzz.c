/* Whatever parses must format, and its line must parse and format to itself. */
#include <stdlib.h>
#include <string.h>

#include "strew.h"

static char *respell(const char *line) {
    strew_call *call = NULL;
    strew_formula_call *formula = NULL;
    unsigned flags = 0;
    char *text = NULL;
    if (strew_call_parse(line, &call, &flags) == STREW_OK &&
        strew_call_format(call, flags, &text) != STREW_OK)
        abort();
    if (strew_formula_call_parse(line, &formula) == STREW_OK &&
        strew_formula_call_format(formula, &text) != STREW_OK)
        abort();
    strew_formula_call_destroy(formula);
    free(call);
    return text;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
    char *line = strndup(bytes, size);
    char *first = respell(line);
    char *second = first ? respell(first) : NULL;
    if (first && (!second || strcmp(first, second) != 0))
        abort();
    free(second);
    free(first);
    free(line);
    return 0;
}
