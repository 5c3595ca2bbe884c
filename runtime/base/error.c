#include "runtime/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[ERROR_MESSAGE_SIZE];

void error_set(const char *format, ...) {
    char message[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
}

const char *strew_last_error(void) {
    return last_message;
}

const char *strew_version(void) {
    return STREW_VERSION;
}

#define STATUSES(X)                                                                                \
    X(STREW_OK)                                                                                    \
    X(STREW_ERROR_ARGUMENT)                                                                        \
    X(STREW_ERROR_INDEX)                                                                           \
    X(STREW_ERROR_UNSUPPORTED)                                                                     \
    X(STREW_ERROR_MEMORY)                                                                          \
    X(STREW_ERROR_SETTING)                                                                         \
    X(STREW_ERROR_IO)                                                                              \
    X(STREW_ERROR_NO_DEVICE)                                                                       \
    X(STREW_ERROR_COMPILER)                                                                        \
    X(STREW_ERROR_NOT_CACHED)                                                                      \
    X(STREW_ERROR_DRIVER)                                                                          \
    X(STREW_ERROR_CONTEXT_LOST)

const char *strew_status_name(strew_status status) {
    switch (status) {
#define X(name)                                                                                    \
    case name:                                                                                     \
        return #name;
        STATUSES(X)
#undef X
    }
    return "an unknown status";
}
