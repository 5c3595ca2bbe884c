/* How the program's functions fail: with the exit status, and a message for main to print. */
#ifndef STREW_CLI_OUTCOME_H
#define STREW_CLI_OUTCOME_H

#include "strew.h"

enum outcome { DONE = 0, FAILED = 1, MISUSED = 2 };

/* The current message may be one of the arguments. */
__attribute__((format(printf, 1, 2))) void message_set(const char *format, ...);
const char *message_get(void);

#define FAIL(...) (message_set(__VA_ARGS__), FAILED)
#define MISUSE(...) (message_set(__VA_ARGS__), MISUSED)
#define FAIL_NO_MEMORY() FAIL("out of memory")

#define TRY(call)                                                                                  \
    do {                                                                                           \
        enum outcome try_outcome = (call);                                                         \
        if (try_outcome != DONE)                                                                   \
            return try_outcome;                                                                    \
    } while (0)

static inline enum outcome outcome_of(strew_status status) {
    return status == STREW_OK ? DONE : FAIL("%s", strew_last_error());
}

#define TRY_STREW(call) TRY(outcome_of(call))

#endif
