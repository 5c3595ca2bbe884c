/* A multi-head graph attention layer, forward and backward, from strew's calls and two loops. */
#include <math.h>

#include "tests/training/fixture.h"

enum { NODES = 6, EDGES = 20, HEADS = 2, FEATURES = 3 };

static const double LEAK = 0.2;

struct attention {
    struct layer of_source, of_target; /* each edge's two scores */
    struct layer softmax, messages;
};

static struct array *random_floats(struct rng *rng, struct dims dims) {
    struct array *array = array_new(STREW_F64, dims, ROW_MAJOR);
    for (int64_t i = 0; i < array->size; i++)
        array->values[i] = 2 * rng_fraction(rng) - 1;
    return array;
}

static struct array *random_nodes(struct rng *rng, int64_t count) {
    struct array *index = array_new(STREW_I64, DIMS(EDGES), ROW_MAJOR);
    for (int64_t i = 0; i < EDGES; i++)
        index->values[i] = (double)rng_below(rng, count);
    return index;
}

static struct layer score_lookup(struct rng *rng, struct array *nodes) {
    return (struct layer){
        STREW_GATHER,
        .values = {random_floats(rng, DIMS(EDGES, HEADS)), random_floats(rng, DIMS(NODES, HEADS))},
        .index = nodes};
}

/* The last node has no edges coming in. */
static struct attention attention_make(struct rng *rng) {
    struct array *sources = random_nodes(rng, NODES), *targets = random_nodes(rng, NODES - 1);
    struct array *shares = random_floats(rng, DIMS(EDGES, HEADS));
    struct attention model = {.of_source = score_lookup(rng, sources)};
    model.of_target = score_lookup(rng, targets);
    model.softmax = (struct layer){STREW_SOFTMAX,
                                   {.destinations = NODES},
                                   {shares, [UPDATES] = array_copy(shares, STREW_F64)},
                                   .index = targets};
    struct array *features = random_floats(rng, DIMS(NODES, HEADS, FEATURES));
    model.messages = (struct layer){STREW_SCATTER,
                                    {.reduce = STREW_SUM},
                                    {array_copy(features, STREW_F64), NULL, features, shares},
                                    .index = targets,
                                    .source = sources};
    want_gradients(&model.messages, random_floats(rng, features->dims));
    want_gradients(&model.softmax, model.messages.gradients[WEIGHTS]);
    want_gradients(&model.of_source, model.softmax.gradients[UPDATES]);
    want_gradients(&model.of_target, model.softmax.gradients[UPDATES]);
    return model;
}

static void attention_forward(const struct attention *model, const struct rig *on) {
    layer_forward(&model->of_source, on);
    layer_forward(&model->of_target, on);
    for (int i = 0; i < EDGES * HEADS; i++) {
        double score =
            model->of_source.values[OUT]->values[i] + model->of_target.values[OUT]->values[i];
        model->softmax.values[UPDATES]->values[i] = fmax(score, LEAK * score);
    }
    layer_forward(&model->softmax, on);
    layer_forward(&model->messages, on);
}

static void attention_backward(const struct attention *model, const struct rig *on) {
    layer_backward(&model->messages, on);
    layer_backward(&model->softmax, on);
    for (int i = 0; i < EDGES * HEADS; i++)
        if (model->softmax.values[UPDATES]->values[i] < 0)
            model->softmax.gradients[UPDATES]->values[i] *= LEAK;
    layer_backward(&model->of_source, on);
    layer_backward(&model->of_target, on);
}

static double attention_loss(const void *model) {
    attention_forward(model, &cpu);
    return layer_loss(&((const struct attention *)model)->messages);
}

static void expect_slopes(const struct attention *model, const struct layer *layer, enum role role,
                          const char *what) {
    expect_close(layer->gradients[role],
                 finite_differences(layer->values[role], attention_loss, model), 1e-6, what, 0);
}

TRAINING_TEST(attention, gradients_match_finite_differences) {
    struct attention model = attention_make(&(struct rng){1});
    attention_forward(&model, &rig);
    attention_backward(&model, &rig);
    expect_slopes(&model, &model.messages, UPDATES, "features");
    expect_slopes(&model, &model.of_source, DATA, "scores as a source");
    expect_slopes(&model, &model.of_target, DATA, "scores as a target");
}
