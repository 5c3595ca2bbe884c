/* The padded layout of groups, against a plain count. */
#include <inttypes.h>

#include "tests/faults/heap.h"
#include "tests/formula/fixture.h"
#include "tests/support/rng.h"

struct sizes {
    int64_t tokens, top, experts, block_size, capacity;
};

/* What the groups should hold. The arrays of entries are as long as the first index. */
struct expected {
    double *offsets, *order, *counts, *padded_offsets, *padded_order, *blocks, *inverse;
};

static double *filled(int64_t count, double value) {
    double *values = require_memory((size_t)count + 1, sizeof *values);
    for (int64_t i = 0; i <= count; i++)
        values[i] = value;
    return values;
}

static struct expected route(struct sizes sizes, const double *choice, int64_t entries,
                             int64_t slots) {
    int64_t room = sizes.tokens * sizes.top, block = sizes.block_size;
    int64_t capacity = sizes.capacity ? sizes.capacity : room;
    struct expected all = {filled(sizes.experts, 0), filled(room, -1),  filled(sizes.experts, 0),
                           filled(sizes.experts, 0), filled(slots, -1), filled(slots / block, -1),
                           filled(room, -1)};
    int64_t *seen = require_memory((size_t)sizes.experts + 1, sizeof *seen);
    for (int64_t entry = 0; entry < entries; entry++)
        if (choice[entry] >= 0)
            all.counts[(int64_t)choice[entry]]++;
    for (int64_t expert = 0; expert < sizes.experts; expert++) {
        int64_t count = (int64_t)all.counts[expert];
        int64_t blocks = ((count < capacity ? count : capacity) + block - 1) / block;
        all.offsets[expert + 1] = all.offsets[expert] + (double)count;
        all.padded_offsets[expert + 1] = all.padded_offsets[expert] + (double)(blocks * block);
    }
    REQUIRE(all.padded_offsets[sizes.experts] <= (double)slots, "there are too few slots");
    for (int64_t entry = 0; entry < entries; entry++) {
        int64_t expert = (int64_t)choice[entry];
        if (expert < 0)
            continue;
        int64_t rank = seen[expert]++, slot = (int64_t)all.padded_offsets[expert] + rank;
        all.order[(int64_t)all.offsets[expert] + rank] = (double)entry;
        if (rank >= capacity)
            continue;
        all.padded_order[slot] = (double)entry;
        all.blocks[slot / block] = (double)expert;
        all.inverse[entry] = (double)slot;
    }
    free(seen);
    return all;
}

/* Frees `values`. */
static bool holds(const strew_tensor *array, int64_t length, double *values) {
    strew_tensor whole = {.data = array->data, .dtype = array->dtype, .rank = 1, .shape = &length};
    bool is_right = length == 0 || tensor_holds(&whole, values, (size_t)length);
    free(values);
    return is_right;
}

/* A scatter reads what the arrays do not show, such as the pieces of long groups. */
static const strew_tensor *count_by(const strew_groups *groups, struct sizes sizes) {
    const strew_tensor *counts = FILLED(7, STREW_F32, sizes.experts);
    const strew_tensor *ones =
        FILLED(1, STREW_F32, strew_groups_inverse(groups)->shape[0], sizes.top);
    REQUIRE_OK(strew_scatter(rig.stream, counts, NULL, NULL, ones,
                             &STREW_OPTIONS(.reduce = STREW_SUM, .groups = groups)));
    return counts;
}

static bool are_right(const strew_groups *groups, struct sizes sizes, const double *choice,
                      int64_t tokens) {
    int64_t room = sizes.tokens * sizes.top, slots = strew_groups_padded_order(groups)->shape[0];
    cr_expect_eq(strew_groups_inverse(groups)->shape[0], tokens);
    cr_expect_eq(strew_groups_block_destinations(groups)->shape[0] * sizes.block_size, slots);
    struct expected all = route(sizes, choice, tokens * sizes.top, slots);
    bool right = holds(strew_groups_offsets(groups), sizes.experts + 1, all.offsets);
    right &= holds(strew_groups_order(groups), room, all.order);
    right &= holds(strew_groups_padded_offsets(groups), sizes.experts + 1, all.padded_offsets);
    right &= holds(strew_groups_padded_order(groups), slots, all.padded_order);
    right &= holds(strew_groups_block_destinations(groups), slots / sizes.block_size, all.blocks);
    right &= holds(strew_groups_inverse(groups), room, all.inverse);
    return holds(count_by(groups, sizes), sizes.experts, all.counts) && right;
}

enum spread { IN_TURN, SKEWED, ALL_TO_THE_LAST, SPREADS };

static double draw_expert(struct rng *rng, enum spread spread, int64_t entry, int64_t experts) {
    if (experts == 0 || (spread == SKEWED && rng_below(rng, 10) == 0))
        return -1;
    if (spread == SKEWED)
        return (double)rng_below(rng, rng_below(rng, 2) && experts > 3 ? 3 : experts);
    return (double)(spread == IN_TURN ? entry % experts : experts - 1);
}

static void build_and_rebuild(struct sizes sizes) {
    int64_t room = sizes.tokens * sizes.top;
    const strew_tensor *index = FILLED(-1, STREW_I32, sizes.tokens, sizes.top);
    strew_groups *groups = NULL;
    REQUIRE_OK(strew_groups_create_with(rig.stream, index, sizes.experts,
                                        &STREW_GROUPS_OPTIONS(.index.padding = strew_int(-1),
                                                              .block_size = sizes.block_size,
                                                              .capacity = sizes.capacity),
                                        &groups));
    struct rng rng = {(uint64_t)room};
    double *choice = filled(room, -1);
    const int64_t lengths[] = {sizes.tokens, sizes.tokens, sizes.tokens, 0, sizes.tokens * 2 / 3};
    for (size_t round = 0; round < COUNT_OF(lengths); round++) {
        for (int64_t entry = 0; entry < room; entry++)
            choice[entry] = draw_expert(&rng, round % SPREADS, entry, sizes.experts);
        tensor_fill(index, choice, (size_t)room);
        heap_fail_at(1);
        REQUIRE_OK(strew_groups_rebuild(
            rig.stream, groups, &STREW_TENSOR(index->data, STREW_I32, lengths[round], sizes.top)));
        cr_expect_not(heap_has_failed(), "a rebuild allocated");
        heap_fail_at(0);
        cr_expect(are_right(groups, sizes, choice, lengths[round]),
                  "%" PRId64 " tokens of %" PRId64 " for %" PRId64 " experts, in round %zu",
                  lengths[round], sizes.tokens, sizes.experts, round);
    }
    free(choice);
    strew_groups_destroy(groups);
}

FORMULA_TEST(layout, of_few_entries) {
    static const struct sizes all[] = {
        {64, 8, 256, 1, 0},   {64, 8, 256, 128, 0}, {33, 3, 5, 7, 10},
        {128, 8, 1024, 2, 1}, {1025, 1, 3, 1, 400}, {700, 6, 64, 16, 90},
        {1, 1, 1, 4, 9},      {0, 2, 4, 4, 0},      {5, 2, 0, 4, 0},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        build_and_rebuild(all[i]);
}

FORMULA_TEST(layout, of_a_long_prompt) {
    build_and_rebuild((struct sizes){8192, 8, 256, 64, 0});
}

FORMULA_TEST(layout, of_many_entries) {
    build_and_rebuild((struct sizes){8200, 8, 16, 48, 9000});
}

FORMULA_TEST(layout, of_many_groups) {
    build_and_rebuild((struct sizes){300, 2, 1025, 3, 0});
    build_and_rebuild((struct sizes){2500, 4, rig.host ? 70000 : 2000000, 4, 6});
}

FORMULA_TEST(layout, with_wide_offsets) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, "wide_offsets", "on"));
    build_and_rebuild((struct sizes){700, 3, 40, 8, 70});
    build_and_rebuild((struct sizes){700, 3, 4000, 8, 70});
}

FORMULA_TEST(layout, leaves_out_a_bad_index_and_reports_it) {
    strew_groups *groups = NULL;
    REQUIRE_OK(strew_groups_create_with(rig.stream, VECTOR(STREW_U8, 1, 9, 0, 1, 1), 2,
                                        &STREW_GROUPS_OPTIONS(.capacity = 2), &groups));
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX);
    EXPECT_ERROR_SAYS("groups: index[1] = 9 ");
    EXPECT_VALUES(strew_groups_inverse(groups), 1, -1, 0, 2, -1);
    EXPECT_VALUES(strew_groups_padded_order(groups), 2, 0, 3, -1);
    strew_groups_destroy(groups);
}

FORMULA_TEST(layout, is_absent_unless_asked_for) {
    strew_groups *groups = NULL;
    strew_groups_options older = {offsetof(strew_groups_options, block_size), .block_size = 4};
    REQUIRE_OK(strew_groups_create_with(rig.stream, VECTOR(STREW_I32, 1, 0), 2, &older, &groups));
    EXPECT_VALUES(strew_groups_order(groups), 1, 0);
    cr_expect(!strew_groups_inverse(groups) && !strew_groups_padded_order(groups));
    cr_expect(!strew_groups_padded_offsets(groups) && !strew_groups_block_destinations(groups));
    strew_groups_destroy(groups);
}

FORMULA_TEST(layout, refuses_sizes_that_it_cannot_have) {
    const struct {
        int64_t block_size, capacity;
        const char *words;
    } all[] = {{-1, 0, "block_size is -1"},
               {INT64_MAX, 0, "2^30"},
               {1, -2, "capacity is -2"},
               {1 << 30, 0, "lower block_size"}};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        strew_groups *groups = NULL;
        strew_groups_options options =
            STREW_GROUPS_OPTIONS(.block_size = all[i].block_size, .capacity = all[i].capacity);
        cr_expect_eq(
            strew_groups_create_with(rig.stream, VECTOR(STREW_I32, 1, 0), 2, &options, &groups),
            STREW_ERROR_ARGUMENT);
        EXPECT_ERROR_SAYS(all[i].words);
    }
}
