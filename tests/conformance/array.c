#include "tests/conformance/array.h"

#include <string.h>

#include "tests/support/points.h"
#include "tests/support/require.h"

/* Each axis with a chance of one in four. */
static uint32_t draw_axes(struct rng *rng) {
    uint64_t bits = rng_next(rng);
    return (uint32_t)(bits & bits >> 32);
}

struct array_layout array_layout_draw(struct rng *rng, bool may_broadcast) {
    struct array_layout layout = {0};
    layout.permutation = rng_one_in(rng, 2) ? rng_next(rng) : 0;
    layout.reversed = draw_axes(rng);
    layout.padded = draw_axes(rng);
    layout.broadcast = may_broadcast && rng_one_in(rng, 3) ? draw_axes(rng) : 0;
    layout.padding = RNG_PICK(rng, int, 1, 2, 16);
    layout.misalignment = RNG_PICK(rng, int, 0, 0, 1, 2, 3);
    return layout;
}

/* Returns the number of elements from the lowest address to the highest. */
static int64_t choose_strides(struct array *array, struct array_layout layout) {
    int order[STREW_MAX_RANK] = {0};
    struct rng shuffle = {layout.permutation};
    for (int i = 0; i < array->rank; i++) {
        int64_t other = layout.permutation ? rng_below(&shuffle, i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    int64_t span = 1;
    for (int i = array->rank - 1; i >= 0; i--) {
        int axis = order[i];
        int64_t stride = span;
        if (layout.padded >> axis & 1)
            stride += span == 1 ? 1 : layout.padding;
        if (layout.broadcast >> axis & 1)
            stride = 0;
        array->strides[axis] = layout.reversed >> axis & 1 ? -stride : stride;
        if (array->shape[axis] > 1)
            span += stride * (array->shape[axis] - 1);
    }
    return span;
}

void array_create(struct array *array, struct array_layout layout, size_t guard,
                  struct rng *noise) {
    const struct number_type *type = number_type(array->dtype);
    int64_t span = choose_strides(array, layout);
    array->omits_strides =
        !(layout.permutation | layout.reversed | layout.padded | layout.broadcast);
    array->origin = guard + layout.misalignment * type->part_size;
    if (points_count(array->rank, array->shape) > 0) {
        array->bytes = array->origin + span * type->size + guard;
        for (int axis = 0; axis < array->rank; axis++)
            if (array->strides[axis] < 0)
                array->origin += -array->strides[axis] * (array->shape[axis] - 1) * type->size;
    } else {
        array->bytes = guard ? array->origin + guard : 0;
    }

    size_t words = array->bytes / sizeof(uint64_t) + 1;
    uint64_t *block = require_memory(words, sizeof *block);
    for (size_t i = 0; i < words; i++)
        block[i] = rng_next(noise);
    array->host = (unsigned char *)block;
}

void array_destroy(struct array *array, const struct rig *rig) {
    free(array->host);
    if (array->device)
        strew_free(rig->runtime, array->device);
}

void array_upload(struct array *array, const struct rig *rig, const void *block) {
    if (array->bytes == 0)
        return;
    if (!array->device) {
        void *device = NULL;
        REQUIRE_OK(strew_alloc(rig->runtime, array->bytes, &device));
        array->device = device;
    }
    REQUIRE_OK(strew_copy(rig->stream, array->device, block, array->bytes));
}

void array_download(const struct array *array, const struct rig *rig, void *block) {
    if (array->bytes > 0)
        REQUIRE_OK(strew_copy(rig->stream, block, array->device, array->bytes));
}

strew_tensor array_tensor(const struct array *array, unsigned char *block) {
    return (strew_tensor){.data = array->bytes > 0 && block ? block + array->origin : NULL,
                          .dtype = array->dtype,
                          .rank = array->rank,
                          .shape = array->shape,
                          .strides = array->omits_strides ? NULL : array->strides};
}
