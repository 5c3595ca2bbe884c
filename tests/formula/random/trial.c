#include "tests/formula/random/trial.h"

#include <inttypes.h>

#include "tests/formula/random/draw.h"

enum { MAX_SHOWN = 24 };

static void draw_options(struct trial *trial) {
    struct rng *rng = &trial->rng;
    strew_formula_options *options = &trial->options;
    *options = STREW_FORMULA_OPTIONS();
    options->deterministic = trial->profile->deterministic || rng_one_in(rng, 3);
    options->unique = !trial->profile->long_group && rng_one_in(rng, 6);
    options->sorted = rng_one_in(rng, 6);
    options->index.bounds = rng_one_in(rng, 3) ? STREW_BOUNDS_SKIP : STREW_BOUNDS_ERROR;
    if (trial->profile->theme != UNIQUE_ROWS && rng_one_in(rng, 3)) {
        options->index.bounds = (strew_bounds)rng_below(rng, 4);
        options->index.base = RNG_PICK(rng, int, 0, 0, 1, 3);
        options->index.no_negative = rng_one_in(rng, 3);
        if (rng_one_in(rng, 3))
            options->index.padding = strew_int(RNG_PICK(rng, int, -1, 1, 100));
    }
    trial->is_planned = rng_one_in(rng, 2);
    trial->is_split = rng_one_in(rng, 2);
    trial->has_wide_offsets = rng_one_in(rng, 8);
}

static void draw_extents(struct trial *trial) {
    struct rng *rng = &trial->rng;
    trial->extents[0] = rng_between(rng, 2, 5);
    trial->extents[1] = RNG_PICK(rng, int, 1, 2, 3, 4, 7, 8, 16, 20);
    trial->extents[2] = rng_one_in(rng, 10) ? 0 : rng_between(rng, 1, 12);
    trial->extents[3] = RNG_PICK(rng, int, 6, 9, 32, 33, 64, 65, 100, 128, 300, 1100);
}

struct trial *trial_create(const struct profile *profile, struct rng rng) {
    struct trial *trial = arena_take(1, sizeof *trial);
    trial->rng = rng;
    trial->profile = profile;
    trial->text = "";
    draw_options(trial);
    draw_extents(trial);
    trial->has_bad_indices =
        trial->options.index.bounds != STREW_BOUNDS_ERROR || rng_one_in(&trial->rng, 3);
    trial->has_special_values = !profile->long_group && rng_one_in(&trial->rng, 4);

    int64_t statements = rng_between(&trial->rng, 1, profile->statements);
    for (int i = 0; i < statements && trial->name_count < NAMES_TO_STOP_AT; i++)
        draw_statement(trial, i == 0 ? profile->theme : ANYTHING);
    for (int i = 0; i < trial->name_count; i++) {
        const struct name *name = &trial->names[i];
        for (int64_t at = 0; name->is_written && at < shape_count(name->value.shape); at++)
            trial->must_report = trial->must_report || name->value.cells[at].tainted;
    }
    return trial;
}

static void describe_list(const int64_t *list, int count, FILE *file) {
    (void)fputc('[', file);
    for (int i = 0; i < count; i++)
        (void)fprintf(file, "%s%" PRId64, i ? "," : "", list[i]);
    (void)fputc(']', file);
}

static void describe_block(const struct block *block, FILE *file) {
    strew_tensor tensor = block_tensor(block, block->bytes);
    (void)fprintf(file, " %s", number_type(block->dtype)->name);
    describe_list(tensor.shape, tensor.rank, file);
    if (tensor.strides) {
        (void)fputs(" strides ", file);
        describe_list(tensor.strides, tensor.rank, file);
    }
    if (block->origin % 16 != 0)
        (void)fprintf(file, " at 16n+%zu", block->origin % 16);
    if (shape_count(block->shape) > MAX_SHOWN)
        return;
    (void)fputs(" =", file);
    FOR_EACH_POINT(point, &tensor) {
        struct cell cell = cell_load(tensor.dtype, point_element(&tensor, point.at));
        if (number_is_whole(tensor.dtype))
            (void)fprintf(file, " %" PRId64, cell.whole);
        else
            (void)fprintf(file, " %.9g", cell.real);
    }
}

static void describe_name(const struct name *name, FILE *file) {
    (void)fprintf(file, "  %s:", name->value.text);
    if (name->role == ROLE_NUMBER && name->value.type == WHOLE)
        (void)fprintf(file, " the integer %" PRId64, name->value.cells[0].whole);
    else if (name->role == ROLE_NUMBER)
        (void)fprintf(file, " the real number %.17g", name->value.cells[0].real);
    else if (name->role == ROLE_GROUPS)
        (void)fprintf(file, " %" PRId64 " groups from", name->extent);
    for (int i = 0; i < name->block_count; i++)
        describe_block(&name->blocks[i], file);
    (void)fputc('\n', file);
}

void trial_describe(const struct trial *trial, FILE *file) {
    const strew_formula_options *options = &trial->options;
    (void)fprintf(file, "%s\n", trial->text);
    for (int i = 0; i < trial->name_count; i++)
        if (trial->names[i].role != ROLE_TEMPORARY)
            describe_name(&trial->names[i], file);
    (void)fprintf(file, "  bounds=%s base=%" PRId64,
                  (const char *[]){"error", "skip", "clamp", "wrap"}[options->index.bounds],
                  options->index.base);
    if (options->index.padding.kind)
        (void)fprintf(file, " padding=%" PRId64, (int64_t)options->index.padding.integer);
    (void)fprintf(file, "%s%s%s%s%s%s%s\n", options->index.no_negative ? " no_negative" : "",
                  options->deterministic ? " deterministic" : "", options->unique ? " unique" : "",
                  options->sorted ? " sorted" : "", trial->is_planned ? " planned" : "",
                  trial->is_split ? " cpu_always_split" : "",
                  trial->has_wide_offsets ? " wide_offsets" : "");
}
