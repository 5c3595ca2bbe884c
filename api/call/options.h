/* The checks of options that need no tensor's shape. */
#ifndef STREW_API_CALL_OPTIONS_H
#define STREW_API_CALL_OPTIONS_H

#include "api/call/check.h"

strew_status check_options(const struct whole_call *given, enum form form);
strew_status check_rules(const strew_index_rules *rules);
strew_status check_destination_count(int64_t destinations);

#endif
