#include "api/call/routing.h"

#include <inttypes.h>

/* As many groups as can be get one entry, which takes a block. The other entries fill theirs. */
static int64_t most_blocks(int64_t entries, int64_t places, const struct routing *routing) {
    int64_t reached = entries < places ? entries : places;
    int64_t blocks = reached + (entries - reached) / routing->block_size;
    int64_t each = (routing->capacity + routing->block_size - 1) / routing->block_size, all = 0;
    return __builtin_mul_overflow(reached, each, &all) || blocks < all ? blocks : all;
}

strew_status call_add_routing(struct checked_call *build, int64_t block_size, int64_t capacity) {
    if (block_size < 0 || block_size > 1 << 30)
        return REFUSE("block_size is %" PRId64 "; it must be 0 to 2^30", block_size);
    if (capacity < 0)
        return REFUSE("capacity is %" PRId64 "; give 0 for no limit", capacity);
    if (block_size == 0 && capacity == 0)
        return STREW_OK;
    int64_t entries = shape_size(&build->views[OPERAND_INDEX].shape), places = call_places(build);
    struct routing *routing = &build->routing;
    routing->block_size = block_size ? block_size : 1;
    routing->capacity = capacity && capacity < entries ? capacity : entries;
    routing->blocks = most_blocks(entries, places, routing);
    int64_t most_slots =
        problem_groups_dtype(entries, places) == STREW_I32 ? INT32_MAX : INT64_C(1) << 56;
    if (routing->blocks > most_slots / routing->block_size)
        return REFUSE("%" PRId64 " blocks of %" PRId64 " may be needed, which is over %" PRId64
                      " slots; lower block_size",
                      routing->blocks, routing->block_size, most_slots);
    return STREW_OK;
}
