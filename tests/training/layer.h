/* One call with its operands and their gradients, which can run on any rig. */
#ifndef STREW_TESTS_TRAINING_LAYER_H
#define STREW_TESTS_TRAINING_LAYER_H

#include "tests/support/rng.h"
#include "tests/training/array.h"

/* The float tensors. */
enum role { OUT, DATA, UPDATES, WEIGHTS, ROLE_COUNT };

struct layer {
    strew_op op;
    strew_options options; /* without tensors */
    struct array *values[ROLE_COUNT];
    struct array *gradients[ROLE_COUNT];
    struct array *index, *offsets, *source, *arg;
    int64_t places; /* along the axis */
    bool by_groups; /* the index is sorted first */
    bool in_place;
    bool accumulates;
};

/* A layer's tensors on a device, as a call. */
struct bound_layer {
    strew_call call;
    strew_options options;
    strew_gradients gradients;
    strew_groups *groups;
    strew_tensor unread[ROLE_COUNT];
};

static inline bool layer_is_softmax(const struct layer *layer) {
    return layer->op >= STREW_SOFTMAX;
}

/* A backward call gets no address for a tensor that backward.h says it does not read. */
void layer_bind(const struct layer *layer, const struct rig *rig, bool is_backward,
                struct bound_layer *bound);
void layer_fetch(const struct layer *layer, bool is_backward);

/* Bind, run and fetch. */
void layer_forward(const struct layer *layer, const struct rig *rig);
void layer_backward(const struct layer *layer, const struct rig *rig);

/* With float tensors of its own, all of type `dtype` unless that is 0. */
struct layer layer_copy(const struct layer *layer, strew_dtype dtype);

enum draw {
    DRAW_SMOOTH, /* small and f64, with zeros under prod and no ties */
    DRAW_COARSE, /* larger, of mixed types, and full of ties; sums are exact in f32 */
};

struct layer layer_draw(struct rng *rng, enum draw draw);

#endif
