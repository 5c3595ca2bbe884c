/* A formula's call as a line of text. */
#ifndef STREW_API_FORMULA_LINE_H
#define STREW_API_FORMULA_LINE_H

#include "runtime/settings/settings.h"
#include "strew/formula_text.h"

#define WORD_FORMULA "formula"
#define WORD_LIST "list"

/* Whether a line is for strew_formula_call_parse, and not for strew_call_parse. */
bool line_is_formula(const char *line);

/* strew_formula_call_format without its check. `is_deterministic` adds that option. */
strew_status formula_line_format(const strew_formula_call *call, bool is_deterministic,
                                 char **text);

/* Takes the outcome of planning a call that has passed its check, and returns it. Adds the call to
 * any manifest, and names it in the message if it lacks a kernel. */
strew_status formula_note_outcome(strew_status status, const strew_formula_call *call,
                                  const struct settings *settings);

#endif
