#include <stdlib.h>
#include <string.h>

#include "api/call/require.h"
#include "api/call/sized.h"
#include "api/formula/call.h"
#include "runtime/formula/derive/derive.h"
#include "runtime/formula/plan/plan.h"

/* Takes the text that was derived, and releases what it was derived from. */
static strew_status finish(strew_status status, struct checked_formula *checked, char *text,
                           strew_formula **made) {
    if (status == STREW_OK && (status = strew_formula_create(text, made)) == STREW_ERROR_ARGUMENT)
        error_set("formula: the derived text, which has a name for each derivative too, is past a "
                  "limit: %s",
                  strstr(strew_last_error() + strlen("formula"), ": ") + 2);
    free(text);
    checked_formula_destroy(checked);
    return status;
}

strew_status strew_formula_derive(const strew_formula *formula, const strew_binding *bindings,
                                  const strew_formula_options *options,
                                  const strew_derivative *wanted, strew_formula **derived) {
    REQUIRE(derived);
    *derived = NULL;
    strew_derivative whole = {0};
    if (wanted)
        TRY(formula_call_fail(SIZED_COPY(strew_derivative, wanted, &whole)));
    struct checked_formula *checked = NULL;
    TRY(checked_formula_create(&(strew_formula_call){formula, bindings, options, NULL}, &checked));
    checked->task.only_describes = true;
    char *text = NULL;
    strew_status status = formula_derive(&checked->task, &whole, &text);
    return finish(status, checked, text, derived);
}

strew_status strew_formula_find_sorts(const strew_formula *formula, const strew_binding *bindings,
                                      const strew_formula_options *options, uint64_t *positions) {
    REQUIRE(positions);
    *positions = 0;
    struct checked_formula *checked = NULL;
    struct passes passes = {0};
    TRY(checked_formula_create(&(strew_formula_call){formula, bindings, options, NULL}, &checked));
    strew_status status = formula_plan(&checked->task, &passes);
    for (int i = 0; i < passes.count && status == STREW_OK; i++) {
        const struct pass *pass = &passes.list[i];
        struct spot index = pass->operands[OPERAND_INDEX];
        if (pass->problem && pass->problem->direction == DIRECTION_GROUP && index.home == IN_TENSOR)
            *positions |= UINT64_C(1) << index.name;
    }
    passes_release(&passes);
    checked_formula_destroy(checked);
    return status;
}

strew_status strew_formula_batch(const strew_formula *formula, const strew_binding *bindings,
                                 const strew_formula_options *options, const char *const *names,
                                 strew_formula **batched) {
    REQUIRE(batched);
    *batched = NULL;
    struct checked_formula *checked = NULL;
    TRY(checked_formula_create(&(strew_formula_call){formula, bindings, options, NULL}, &checked));
    char *text = NULL;
    strew_status status = formula_batch(&checked->task, names, &text);
    return finish(status, checked, text, batched);
}
