#include "api/formula/formula.h"

#include <stdlib.h>
#include <string.h>

#include "api/call/require.h"

strew_status strew_formula_create(const char *text, strew_formula **formula) {
    static _Atomic uint64_t created;
    REQUIRE(formula);
    *formula = NULL;
    REQUIRE(text);
    size_t length = strnlen(text, STREW_FORMULA_MAX_LENGTH + 1);
    strew_formula *made = calloc(1, sizeof *made + length + 1);
    if (!made)
        return FAIL_NO_MEMORY();
    made->serial = ++created;
    strew_status status = syntax_parse(memcpy(made->text, text, length), &made->syntax);
    if (status == STREW_OK)
        *formula = made;
    else
        strew_formula_destroy(made);
    return status;
}

void strew_formula_destroy(strew_formula *formula) {
    if (formula)
        free(formula->syntax.phrases);
    free(formula);
}

const char *strew_formula_text(const strew_formula *formula) {
    return formula ? formula->text : NULL;
}

const char *strew_formula_name(const strew_formula *formula, size_t position, unsigned *uses) {
    bool exists = formula && position < (size_t)formula->syntax.name_count;
    if (uses)
        *uses = exists ? formula->syntax.uses[position] : 0;
    return exists ? formula->syntax.names[position] : NULL;
}
