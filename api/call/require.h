/* Refusing a caller's arguments. */
#ifndef STREW_API_CALL_REQUIRE_H
#define STREW_API_CALL_REQUIRE_H

#include "runtime/base/error.h"

#define REFUSE(...) FAIL(STREW_ERROR_ARGUMENT, __VA_ARGS__)

#define REQUIRE(argument)                                                                          \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return REFUSE("%s: %s is NULL", __func__, #argument);                                  \
    } while (0)

#endif
