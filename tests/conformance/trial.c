#include "tests/conformance/trial.h"

#include <inttypes.h>

#include "tests/support/points.h"
#include "tests/support/require.h"

int trial_deal(const struct trial *trial, struct rng shuffle, uint32_t set) {
    int deck[32] = {0};
    int count = 0;
    shuffle = rng_fork(shuffle, trial->id.family / __builtin_popcount(set));
    for (int member = 0; member < 32; member++) {
        if (set & ONLY(member)) {
            int64_t other = rng_below(&shuffle, count + 1);
            deck[count++] = deck[other];
            deck[other] = member;
        }
    }
    return deck[trial->id.family % __builtin_popcount(set)];
}

static uint32_t span_of(int first, int last) {
    return ONLY(last + 1) - ONLY(first);
}

static uint32_t narrowed(uint32_t all, uint32_t wanted) {
    return wanted ? all & wanted : all;
}

static void deal_types(struct trial *trial, struct rng decks) {
    const struct profile *profile = trial->profile;
    trial->op = trial_deal(trial, rng_fork(decks, 0), narrowed(GATHERS | SCATTERS, profile->ops));
    trial->dtype = trial_deal(trial, rng_fork(decks, 1),
                              narrowed(span_of(STREW_BOOL, STREW_F8E5M2), profile->dtypes));
    trial->index_dtype = rng_one_in(&trial->form, 2) || profile->long_group
                             ? RNG_PICK(&trial->form, strew_dtype, STREW_I32, STREW_I64)
                             : (strew_dtype)rng_between(&trial->form, STREW_I8, STREW_U64);
    if (trial_is(trial, GATHERS))
        return;
    trial->options.reduce = trial_deal(
        trial, rng_fork(decks, 2), narrowed(span_of(STREW_ASSIGN, STREW_MAX), profile->reductions));
    if (!number_can_reduce(trial->dtype, trial->options.reduce))
        trial->dtype = RNG_PICK(&trial->form, strew_dtype, STREW_F16, STREW_BF16, STREW_F32);
}

static bool happens(struct trial *trial, enum frequency frequency, int one_in) {
    return frequency == SOMETIMES ? rng_one_in(&trial->form, one_in) : frequency == ALWAYS;
}

static void draw_scatter_options(struct trial *trial) {
    const struct profile *profile = trial->profile;
    trial->has_data = !rng_one_in(&trial->form, 3);
    trial->in_place = trial->has_data && rng_one_in(&trial->form, 2);
    trial->options.exclude_self = rng_one_in(&trial->form, 3);
    trial->options.unique = happens(trial, profile->unique, 10);
    trial->options.sorted = happens(trial, profile->sorted, 6);
    trial->options.deterministic = happens(trial, profile->deterministic, 2);
    trial->with_groups = trial->op == STREW_SCATTER && happens(trial, profile->groups, 4);
}

static void draw_way(struct trial *trial) {
    trial->way = (enum trial_way)rng_below(&trial->luck, WAY_COUNT);
    trial->rebuilds_groups = trial->with_groups && rng_one_in(&trial->luck, 2);
    bool can_shorten = trial->with_groups ? trial->rebuilds_groups : trial->way >= WAY_PLAN;
    const struct axes *entry = &trial->axes[AXES_ENTRY];
    trial->length = -1;
    if (can_shorten && entry->rank > 0 && !trial->profile->long_group &&
        rng_one_in(&trial->luck, 2))
        trial->length = rng_between(&trial->luck, 0, entry->shape[0]);
}

static void create_arrays(struct trial *trial) {
    bool all_packed = rng_one_in(&trial->form, 3);
    /* An index expanded over the other axes is how frameworks spell a scatter of slices. */
    bool expands_index = trial_is(trial, ELEMENT_FORMS) && rng_one_in(&trial->form, 4);
    trial->guard = rng_one_in(&trial->luck, 2) ? 64 : 0;
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++) {
        if (operand > TRIAL_UPDATES && !trial->arrays[operand].dtype)
            continue;
        struct array_layout layout = {0};
        if (!all_packed && !rng_one_in(&trial->form, 3))
            layout =
                array_layout_draw(&trial->form, !trial_writes(operand) && operand != TRIAL_OFFSETS);
        if (operand == TRIAL_INDEX && (trial->options.unique || trial->profile->long_group))
            layout.broadcast = 0;
        if (operand == TRIAL_INDEX && expands_index)
            layout.broadcast = ~ONLY(trial_entry_axis(trial));
        if (trial->arrays[operand].dtype)
            array_create(&trial->arrays[operand], layout, trial->guard, &trial->luck);
    }
}

void trial_create(struct trial *trial, const struct profile *profile, struct trial_id id) {
    struct rng root = {id.seed};
    for (const char *letter = profile->name; *letter; letter++)
        root = rng_fork(root, (unsigned char)*letter);
    struct rng family = rng_fork(rng_fork(root, 0), id.family);
    *trial = (struct trial){.profile = profile,
                            .id = id,
                            .form = rng_fork(family, 0),
                            .luck = rng_fork(family, 1 + id.number),
                            .options.size = sizeof(strew_options),
                            .has_data = true};
    deal_types(trial, rng_fork(root, 1));
    if (trial_is(trial, SCATTERS))
        draw_scatter_options(trial);
    trial_draw_extras(trial, rng_fork(root, 2));
    trial->wide_offsets = rng_one_in(&trial->form, 6);
    if (rng_one_in(&trial->form, 6))
        trial->block_threads = RNG_PICK(&trial->form, int, 32, 96, 1024);
    trial_draw_shapes(trial);
    create_arrays(trial);
    draw_way(trial);
    if (trial_has(trial, WITH_OFFSETS))
        trial_draw_offsets(trial);
    else
        trial_draw_index(trial);
    if (trial_has(trial, WITH_SOURCE))
        trial_draw_source(trial);
    trial_draw_values(trial);
}

void trial_destroy(struct trial *trial, const struct rig *rig) {
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++)
        array_destroy(&trial->arrays[operand], rig);
}

int64_t trial_count(const struct trial *trial, enum axis_role role) {
    return points_count(trial->axes[role].rank, trial->axes[role].shape);
}

const char *trial_operand_name(enum trial_operand operand) {
    static const char *const NAMES[TRIAL_OPERANDS] = {
        "out", "data", "index", "updates", "offsets", "source_index", "weights", "arg", "count"};
    return NAMES[operand];
}

static void describe_list(FILE *file, const char *label, int count, const int64_t *values) {
    (void)fprintf(file, "%s[", label);
    for (int i = 0; i < count; i++)
        (void)fprintf(file, "%s%" PRId64, i ? "," : "", values[i]);
    (void)fputc(']', file);
}

static void describe_array(FILE *file, const char *name, const struct array *array) {
    if (!array->dtype)
        return;
    (void)fprintf(file, "  %-13s", name);
    describe_list(file, number_type(array->dtype)->name, array->rank, array->shape);
    describe_list(file, " strides", array->rank, array->strides);
    (void)fprintf(file, " at byte %zu of %zu\n", array->origin, array->bytes);
}

static void describe_rules(FILE *file, const char *name, const strew_index_rules *rules) {
    (void)fprintf(file, "  %s: bounds=%s base=%" PRId64 " padding=%s%s\n", name,
                  strew_bounds_name(rules->bounds), rules->base,
                  rules->padding.kind
                      ? number_print(STREW_I64, number_of_scalar(rules->padding)).chars
                      : "none",
                  rules->no_negative ? " no_negative" : "");
}

void trial_describe(const struct trial *trial, FILE *file) {
    const strew_options *options = &trial->options;
    (void)fprintf(file, "  %s reduce=%s axis=%d axis_count=%d batch_dims=%d fill=%s%s%s%s%s%s\n",
                  strew_op_name(trial->op), strew_reduce_name(options->reduce), options->axis,
                  options->axis_count, options->batch_dims,
                  number_print(trial->dtype, number_of_scalar(options->fill)).chars,
                  trial->in_place ? " in_place" : "", options->exclude_self ? " exclude_self" : "",
                  options->unique ? " unique" : "", options->sorted ? " sorted" : "",
                  options->deterministic ? " deterministic" : "");
    describe_rules(file, "index", &options->index);
    if (trial_has(trial, WITH_SOURCE))
        describe_rules(file, "source", &options->source);
    static const char *const WAYS[] = {"direct", "direct with a workspace", "plan",
                                       "plan with a workspace"};
    (void)fprintf(file, "  %s%s%s%s", WAYS[trial->way], trial->wide_offsets ? ", wide_offsets" : "",
                  trial->with_groups ? ", groups" : "", trial->rebuilds_groups ? " rebuilt" : "");
    if (trial->block_threads)
        (void)fprintf(file, ", block_threads=%d", trial->block_threads);
    if (trial->length >= 0)
        (void)fprintf(file, ", shortened to %" PRId64, trial->length);
    (void)fputc('\n', file);
    for (int operand = 0; operand < TRIAL_OPERANDS; operand++)
        describe_array(file, trial_operand_name(operand), &trial->arrays[operand]);
}
