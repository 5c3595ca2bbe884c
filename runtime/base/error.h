/* Failing with a status and a message for strew_last_error. */
#ifndef STREW_RUNTIME_BASE_ERROR_H
#define STREW_RUNTIME_BASE_ERROR_H

#include "strew/status.h"

/* Room for a compiler's log. */
enum { ERROR_MESSAGE_SIZE = 4096 };

/* Sets this thread's message. The current message may be one of the arguments. */
__attribute__((format(printf, 1, 2), cold)) void error_set(const char *format, ...);

/* A macro, so that the compiler and the analyser see which status comes back. */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (status))

#define FAIL_NO_MEMORY() FAIL(STREW_ERROR_MEMORY, "out of host memory")

#define TRY(call)                                                                                  \
    do {                                                                                           \
        strew_status try_status = (call);                                                          \
        if (try_status != STREW_OK)                                                                \
            return try_status;                                                                     \
    } while (0)

#endif
