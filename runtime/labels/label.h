/* The name that a user gives to a call. It is only ever copied and printed. */
#ifndef STREW_RUNTIME_LABELS_LABEL_H
#define STREW_RUNTIME_LABELS_LABEL_H

#include "strew/operations.h"

struct label {
    char chars[STREW_LABEL_MAX_LENGTH + 1]; /* empty: none */
};

/* `text` may be NULL. One that is too long is cut between two characters of UTF-8. */
struct label label_from(const char *text);

/* Puts any label ahead of the message of a failure. */
strew_status label_fail(const char *text, strew_status status);

#endif
