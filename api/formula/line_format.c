/* Writing a formula's call as a line. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/formula/call.h"
#include "api/formula/line.h"
#include "api/run/plan.h"
#include "api/text/line.h"

static strew_status append_options(struct text *line, const strew_formula_options *given,
                                   bool is_deterministic) {
    strew_formula_options options = {0};
    if (given)
        TRY(SIZED_COPY(strew_formula_options, given, &options));
    return options_append(
        line,
        &STREW_OPTIONS(.index = options.index, .unique = options.unique, .sorted = options.sorted,
                       .deterministic = options.deterministic || is_deterministic));
}

static strew_status append_tensors(struct text *line, const strew_binding *binding) {
    for (size_t i = 0; i == 0 || i < binding->table_count; i++) {
        struct view view;
        TRY(view_check(binding->name, &binding->tensor[i], &view));
        text_append(line, "%s", i ? "," : "");
        tensor_append(line, &view);
    }
    return STREW_OK;
}

static strew_status append_binding(struct text *line, const strew_binding *binding,
                                   int64_t destinations) {
    if (!binding->tensor && !binding->groups) {
        scalar_append(line, binding->name, &binding->number);
        return STREW_OK;
    }
    if (binding->groups)
        destinations = binding->groups->shape.destinations;
    text_append(line, " %s=%s", binding->name,
                destinations >= 0      ? WORD_GROUPS "("
                : binding->table_count ? WORD_LIST "("
                                       : "");
    if (binding->groups) {
        struct view index = binding->groups->build->call.views[OPERAND_INDEX];
        view_crop_to(&index, &binding->groups->shape.index);
        tensor_append(line, &index);
    } else {
        TRY(append_tensors(line, binding));
    }
    if (destinations >= 0)
        text_append(line, ",%" PRId64, destinations);
    text_append(line, "%s", destinations >= 0 || binding->table_count ? ")" : "");
    return STREW_OK;
}

/* Without the empty lines around it, so that its place in a file does not show. */
static strew_status append_text(struct text *line, const char *text) {
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length > 0 && strchr(spaces, text[length - 1]))
        length--;
    char *trimmed = strndup(text, length);
    if (!trimmed)
        return FAIL_NO_MEMORY();
    text_append(line, " ");
    quoted_append(line, trimmed);
    free(trimmed);
    return STREW_OK;
}

static strew_status append_call(struct text *line, const strew_formula_call *call,
                                bool is_deterministic) {
    text_append(line, WORD_FORMULA);
    TRY(append_options(line, call->options, is_deterministic));
    TRY(append_text(line, strew_formula_text(call->formula)));
    const char *name = NULL;
    for (size_t i = 0; (name = strew_formula_name(call->formula, i, NULL)); i++) {
        size_t at = binding_position(call->bindings, name);
        if (call->bindings[at].name)
            TRY(append_binding(line, &call->bindings[at], call_destinations(call, at)));
    }
    return STREW_OK;
}

strew_status formula_line_format(const strew_formula_call *call, bool is_deterministic,
                                 char **text) {
    struct text line = {0};
    strew_status status = append_call(&line, call, is_deterministic);
    if (status == STREW_OK)
        return text_finish(&line, text);
    free(line.chars);
    return status;
}

strew_status strew_formula_call_format(const strew_formula_call *call, char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(call);
    TRY(formula_call_check(call));
    return formula_line_format(call, false, text);
}

strew_status formula_note_outcome(strew_status status, const strew_formula_call *call,
                                  const struct settings *settings) {
    char *line = NULL;
    if (outcome_needs_line(status, settings))
        formula_line_format(call, settings->deterministic, &line);
    return line ? outcome_note(status, line, settings) : status;
}
