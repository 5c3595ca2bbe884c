/* Draws which of the optional operands a family has, and their types. */
#include "tests/conformance/trial.h"
#include "tests/support/number.h"

static const strew_dtype FLOATS[] = {STREW_F16, STREW_BF16,   STREW_F32,
                                     STREW_F64, STREW_F8E4M3, STREW_F8E5M2};
enum { FLOAT_COUNT = sizeof FLOATS / sizeof *FLOATS, PAIR_COUNT = FLOAT_COUNT * (FLOAT_COUNT - 1) };

static unsigned possible_extras(const struct trial *trial) {
    unsigned extras = WITH_CONVERSION;
    if (trial_is(trial, SCATTERS))
        extras |= WITH_COUNT | (ONLY(trial->options.reduce) & WINNERS ? WITH_ARG : 0);
    if (trial->op == STREW_SCATTER)
        extras |= WITH_SOURCE | WITH_WEIGHTS | (trial->with_groups ? 0 : WITH_OFFSETS);
    enum number_kind kind = number_type(trial->dtype)->kind;
    if (kind != NUMBER_FLOAT && kind != NUMBER_FP8)
        extras &= ~(WITH_WEIGHTS | WITH_CONVERSION);
    return extras;
}

static void deal_conversion(struct trial *trial, struct rng deck) {
    int pair = trial_deal(trial, deck, ONLY(PAIR_COUNT) - 1);
    int to = pair % FLOAT_COUNT;
    trial->input_dtype = FLOATS[(to + 1 + pair / FLOAT_COUNT) % FLOAT_COUNT];
    /* Long groups keep the profile's types, whose digits show the order. */
    if (number_can_reduce(FLOATS[to], trial->options.reduce) && !trial->profile->long_group)
        trial->dtype = FLOATS[to];
}

void trial_draw_extras(struct trial *trial, struct rng decks) {
    const struct profile *profile = trial->profile;
    struct rng *form = &trial->form;
    trial->input_dtype = trial->dtype;
    if (!profile->may_have && !profile->has)
        return;
    trial->extras = (profile->has | (profile->may_have & rng_next(form))) & possible_extras(trial);
    if (trial_has(trial, WITH_CONVERSION))
        deal_conversion(trial, decks);
    if (trial_has(trial, WITH_SOURCE))
        trial->source_dtype = rng_one_in(form, 2)
                                  ? RNG_PICK(form, strew_dtype, STREW_I32, STREW_I64)
                                  : (strew_dtype)rng_between(form, STREW_I8, STREW_U64);
    if (trial_has(trial, WITH_WEIGHTS))
        trial->weights_dtype =
            rng_one_in(form, 3) ? trial->input_dtype : FLOATS[rng_below(form, FLOAT_COUNT)];
}
