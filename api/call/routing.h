/* The options that lay groups out in blocks. */
#ifndef STREW_API_CALL_ROUTING_H
#define STREW_API_CALL_ROUTING_H

#include "api/call/check.h"

/* Takes them as in strew_groups_options, for a call that has passed call_check_groups. */
strew_status call_add_routing(struct checked_call *build, int64_t block_size, int64_t capacity);

#endif
