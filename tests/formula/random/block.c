#include "tests/formula/random/block.h"

enum { GUARD = 64 };

/* Returns the number of elements from the lowest address to the highest. */
static int64_t draw_strides(struct rng *rng, struct block *block, enum layout layout) {
    int order[STREW_FORMULA_MAX_RANK] = {0};
    bool transposes = layout != PACKED && rng_one_in(rng, 2);
    for (int i = 0; i < block->shape.rank; i++) {
        int64_t other = transposes ? rng_below(rng, i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    int64_t span = 1;
    for (int i = block->shape.rank - 1; i >= 0; i--) {
        int64_t stride = span, extent = block->shape.shape[order[i]];
        if (layout != PACKED && rng_one_in(rng, 3))
            stride += span == 1 ? 1 : RNG_PICK(rng, int, 1, 2, 16);
        if (layout == REPEATING && rng_one_in(rng, 5))
            stride = 0;
        block->repeats = block->repeats || stride == 0;
        block->strides[order[i]] = layout != PACKED && rng_one_in(rng, 3) ? -stride : stride;
        span += extent > 1 ? stride * (extent - 1) : 0;
    }
    return span;
}

struct block block_create(struct rng *rng, strew_dtype dtype, enum layout layout,
                          struct value value) {
    struct block block = {.dtype = dtype, .shape = value.shape};
    size_t element = number_type(dtype)->size;
    block.is_packed = layout == PACKED || !rng_one_in(rng, 3);
    int64_t span = draw_strides(rng, &block, block.is_packed ? PACKED : layout);
    block.origin = GUARD + (rng_one_in(rng, 6) ? rng_between(rng, 1, 3) : 0) * element;
    block.size = block.origin + span * element + GUARD;
    for (int axis = 0; axis < block.shape.rank; axis++)
        if (block.strides[axis] < 0 && block.shape.shape[axis] > 0)
            block.origin += -block.strides[axis] * (block.shape.shape[axis] - 1) * element;

    block.bytes = arena_take(block.size, 1);
    for (size_t i = 0; i < block.size; i++)
        block.bytes[i] = (unsigned char)rng_next(rng);
    strew_tensor tensor = block_tensor(&block, block.bytes);
    FOR_EACH_POINT(point, &tensor) {
        cell_store(dtype, point_element(&tensor, point.at), value.cells[point.number]);
    }
    FOR_EACH_POINT(point, &tensor) {
        value.cells[point.number] = cell_load(dtype, point_element(&tensor, point.at));
    }
    return block;
}

strew_tensor block_tensor(const struct block *block, unsigned char *bytes) {
    return (strew_tensor){.data = bytes + block->origin,
                          .dtype = block->dtype,
                          .rank = block->shape.rank,
                          .shape = block->shape.shape,
                          .strides = block->is_packed ? NULL : block->strides};
}
