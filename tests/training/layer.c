#include "tests/training/layer.h"

#include <string.h>

#include "tests/support/require.h"

static bool backward_reads(const struct layer *layer, enum role role) {
    strew_reduce reduce = layer->options.reduce;
    bool is_extreme = reduce == STREW_MIN || reduce == STREW_MAX;
    switch (role) {
    case OUT:
        return is_extreme || layer->op == STREW_SOFTMAX || layer->op == STREW_LOG_SOFTMAX;
    case DATA:
        return is_extreme || reduce == STREW_PROD;
    case UPDATES:
        return is_extreme || reduce == STREW_PROD || layer->op == STREW_LOGSUMEXP ||
               layer->gradients[WEIGHTS];
    default:
        return true;
    }
}

static void bind_values(const struct layer *layer, const struct rig *rig, bool is_backward,
                        struct bound_layer *bound) {
    const strew_tensor *tensors[ROLE_COUNT];
    if (layer->in_place && !is_backward)
        memcpy(layer->values[OUT]->values, layer->values[DATA]->values,
               (size_t)layer->values[OUT]->size * sizeof(double));
    for (int role = 0; role < ROLE_COUNT; role++) {
        tensors[role] = array_send(layer->values[role], rig);
        if (tensors[role] && is_backward && !backward_reads(layer, role)) {
            bound->unread[role] = *tensors[role];
            bound->unread[role].data = NULL;
            tensors[role] = &bound->unread[role];
        }
    }
    bound->call.out = tensors[OUT];
    bound->call.data = tensors[layer->in_place ? OUT : DATA];
    bound->call.updates = tensors[UPDATES];
    bound->options.weights = tensors[WEIGHTS];
}

void layer_bind(const struct layer *layer, const struct rig *rig, bool is_backward,
                struct bound_layer *bound) {
    *bound =
        (struct bound_layer){{layer->op, .options = &bound->options}, .options = layer->options};
    bound->options.size = sizeof bound->options;
    bind_values(layer, rig, is_backward, bound);
    bound->call.index = array_send(layer->index, rig);
    bound->options.offsets = array_send(layer->offsets, rig);
    bound->options.source_index = array_send(layer->source, rig);
    bound->options.arg = array_send(layer->arg, rig);
    if (layer->by_groups) {
        REQUIRE_OK(strew_groups_create(rig->stream, bound->call.index, layer->places,
                                       &layer->options.index, &bound->groups));
        bound->options.groups = bound->groups;
        bound->options.index = (strew_index_rules){0};
        bound->call.index = NULL;
    }
    if (is_backward) {
        struct array *const *of = layer->gradients;
        bound->gradients =
            STREW_GRADIENTS(.out = array_send(of[OUT], rig), .data = array_send(of[DATA], rig),
                            .updates = array_send(of[UPDATES], rig),
                            .weights = array_send(of[WEIGHTS], rig),
                            .accumulate = layer->accumulates);
    }
}

/* Inputs too, which shows that they were left alone. */
void layer_fetch(const struct layer *layer, bool is_backward) {
    for (int role = 0; role < ROLE_COUNT; role++)
        array_fetch(is_backward ? layer->gradients[role] : layer->values[role]);
}

static void run(const struct layer *layer, const struct rig *rig, bool is_backward) {
    struct bound_layer bound;
    layer_bind(layer, rig, is_backward, &bound);
    REQUIRE_OK(is_backward ? strew_backward(rig->stream, &bound.call, &bound.gradients)
                           : strew_run(rig->stream, &bound.call));
    layer_fetch(layer, is_backward);
    strew_groups_destroy(bound.groups);
}

void layer_forward(const struct layer *layer, const struct rig *rig) {
    run(layer, rig, false);
}

void layer_backward(const struct layer *layer, const struct rig *rig) {
    run(layer, rig, true);
}

static struct array *copy_as(const struct array *array, strew_dtype dtype) {
    return array ? array_copy(array, dtype ? dtype : array->tensor.dtype) : NULL;
}

struct layer layer_copy(const struct layer *layer, strew_dtype dtype) {
    struct layer copy = *layer;
    for (int role = 0; role < ROLE_COUNT; role++) {
        copy.values[role] = copy_as(layer->values[role], dtype);
        copy.gradients[role] = copy_as(layer->gradients[role], dtype);
    }
    return copy;
}
