#include "runtime/cpu/partition/routes.h"

#include <string.h>

static void fill_with_none(void *numbers, int64_t count, bool is_wide) {
    memset(numbers, -1, (size_t)count * (is_wide ? sizeof(int64_t) : sizeof(int32_t)));
}

void routes_write(const struct job *job, const struct sorted *sorted) {
    const struct routing routing = job->problem->routing;
    const struct routes routes = job->buffers->groups.routes;
    const void *offsets = job->buffers->groups.offsets;
    bool is_wide = sorted->is_wide;
    fill_with_none(routes.inverse, job->recipe->entries, is_wide);
    fill_with_none(routes.order, routing.blocks * routing.block_size, is_wide);
    fill_with_none(routes.block_places, routing.blocks, is_wide);

    int64_t block = 0;
    for (int64_t place = 0; place < job->recipe->places; place++) {
        int64_t first_slot = block * routing.block_size;
        int64_t begin = number_get(offsets, place, is_wide);
        int64_t admitted = least(number_get(offsets, place + 1, is_wide) - begin, routing.capacity);
        number_set(routes.offsets, place, first_slot, is_wide);
        for (int64_t rank = 0; rank < admitted; rank++) {
            int64_t entry = number_get(sorted->order, begin + rank, is_wide);
            number_set(routes.order, first_slot + rank, entry, is_wide);
            number_set(routes.inverse, entry, first_slot + rank, is_wide);
        }
        for (int64_t rank = 0; rank < admitted; rank += routing.block_size)
            number_set(routes.block_places, block++, place, is_wide);
    }
    number_set(routes.offsets, job->recipe->places, block * routing.block_size, is_wide);
}
