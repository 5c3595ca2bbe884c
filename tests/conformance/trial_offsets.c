/* Draws a trial's CSR offsets. */
#include <math.h>
#include <sys/param.h>

#include "tests/conformance/trial.h"
#include "tests/support/points.h"

enum bags { EVEN_BAGS, RAGGED_BAGS, FEW_BAGS, ONE_HUGE_BAG, SINGLE_BAGS };

static enum bags draw_bags(struct trial *trial) {
    if (trial->profile->long_group)
        return ONE_HUGE_BAG;
    if (trial->options.unique && !rng_one_in(&trial->luck, 6))
        return SINGLE_BAGS;
    return (enum bags)rng_between(&trial->luck, EVEN_BAGS, ONE_HUGE_BAG);
}

/* The size of the next bag, when `entries` are left for `places`. */
static int64_t draw_bag(struct rng *luck, enum bags bags, int64_t entries, int64_t places) {
    switch (bags) {
    case EVEN_BAGS:
        return entries / places;
    case RAGGED_BAGS:
        return (int64_t)(-log1p(-rng_fraction(luck)) * (double)entries / (double)places + 0.5);
    case FEW_BAGS:
        return rng_below(luck, places) < 4 ? rng_between(luck, 0, entries) : 0;
    case ONE_HUGE_BAG:
        return rng_one_in(luck, places) ? entries - entries / 32 : rng_one_in(luck, 1 + places / 4);
    default:
        return !rng_one_in(luck, 4);
    }
}

static void spoil_an_offset(struct trial *trial, const strew_tensor *offsets, int64_t entries) {
    struct rng *luck = &trial->luck;
    int64_t last = offsets->shape[0] - 1;
    int64_t at =
        RNG_PICK(luck, int64_t, 0, last, rng_between(luck, 0, last), rng_between(luck, 0, last));
    void *element = point_element(offsets, &at);
    int128 good = number_load(offsets->dtype, element).integer;
    int128 value =
        RNG_PICK(luck, int128, -1, 0, good / 2, entries, entries + 1, good + ((int128)1 << 32),
                 good - ((int128)1 << 32), good + ((int128)1 << 63), number_lowest(offsets->dtype),
                 number_highest(offsets->dtype));
    number_store(offsets->dtype, element, (struct number){.integer = value});
}

void trial_draw_offsets(struct trial *trial) {
    struct rng *luck = &trial->luck;
    const struct array *array = &trial->arrays[TRIAL_OFFSETS];
    strew_tensor offsets = array_tensor(array, array->host);
    int64_t places = trial_count(trial, AXES_ADDRESSED);
    int64_t entries = trial->length >= 0 ? trial->length : trial_count(trial, AXES_ENTRY);
    int64_t end = (int64_t)MIN(entries, number_highest(array->dtype));
    int64_t most_unused = trial->profile->long_group ? 16 : end / 3;
    int64_t offset = rng_one_in(luck, 3) ? rng_between(luck, 0, most_unused) : 0;
    end -= rng_one_in(luck, 3) ? rng_between(luck, 0, most_unused) : 0;

    enum bags bags = draw_bags(trial);
    for (int64_t place = 0; place <= places; place++) {
        number_store(array->dtype, point_element(&offsets, &place),
                     (struct number){.integer = offset});
        int64_t size = place < places ? draw_bag(luck, bags, end - offset, places - place) : 0;
        offset = MIN(offset + size, end);
    }
    if (!trial->profile->long_group && rng_one_in(luck, 5))
        for (int64_t left = rng_between(luck, 1, 3); left > 0; left--)
            spoil_an_offset(trial, &offsets, entries);
}
