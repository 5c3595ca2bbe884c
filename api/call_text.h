/* What reading and writing a call's line have in common. */
#ifndef STREW_API_CALL_TEXT_H
#define STREW_API_CALL_TEXT_H

#include "runtime/problem.h"
#include "runtime/text.h"
#include "strew/call_text.h"

#define WORD_IN_PLACE "in-place"
#define WORD_GROUPS "groups"

/* As lines spell it: "source-index". */
const char *operand_word(enum operand operand);

/* Appends " name=value" or " name" for each option that is not at its default. */
strew_status options_append(struct text *text, const strew_options *options);

#endif
