/* Statements, and what they do to the tensors that they write. */
#include "tests/formula/random/draw.h"
#include "tests/formula/random/elementwise.h"
#include "tests/formula/random/fold.h"

enum write { WRITE_ASSIGN, WRITE_ADD, WRITE_SUBTRACT, WRITE_MULTIPLY };

static const char *const SIGNS[] = {"=", "+=", "-=", "*="};

void add_statement(struct trial *trial, const char *target, const char *sign, struct value value) {
    const char *gap = RNG_PICK(&trial->rng, char *const, "\n", "\n", "; ", " # a; comment\n\n  ");
    trial->text =
        arena_print("%s%s%s %s %s", trial->text, *trial->text ? gap : "", target, sign, value.text);
}

struct value add_temporary(struct trial *trial, struct value value) {
    struct value named = add_name(trial, ROLE_TEMPORARY, value)->value;
    add_statement(trial, named.text, "=", value);
    return named;
}

static bool is_writable(const struct name *name) {
    return name->role == ROLE_TENSOR && !name->blocks[0].repeats;
}

/* An earlier tensor of this shape, or a new one. */
static struct name *draw_target(struct trial *trial, struct shape shape) {
    for (int i = 0; i < trial->name_count; i++)
        if (is_writable(&trial->names[i]) && shape_equals(trial->names[i].value.shape, shape) &&
            rng_one_in(&trial->rng, 2))
            return &trial->names[i];
    enum type type = rng_one_in(&trial->rng, 4) ? WHOLE : SINGLE;
    bool may_be_truth = !trial->profile->long_group && rng_one_in(&trial->rng, 16);
    strew_dtype dtype = draw_dtype(trial, may_be_truth ? TRUTH : type);
    return add_tensor(trial, ROLE_TENSOR, dtype, STRIDED, draw_contents(trial, dtype, shape));
}

static struct shape draw_result_shape(struct trial *trial, enum theme theme) {
    struct rng *rng = &trial->rng;
    if (trial->profile->long_group) {
        struct shape rows = shape_of_length(rng_between(rng, 1, 6));
        return rng_one_in(rng, 3) ? rows
                                  : shape_join(rows, shape_of_length(RNG_PICK(rng, int, 1, 3, 4)));
    }
    const struct name *old = &trial->names[rng_below(rng, trial->name_count)];
    if (trial->name_count > 0 && is_writable(old) && old->value.shape.rank < RANK_TO_STOP_AT)
        return old->value.shape;
    int rank = RNG_PICK(rng, int, theme == BY_GROUPS, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4);
    return draw_shape(trial, rank, (struct shape){0});
}

/* Floats are combined with an integer tensor only where their order cannot matter. */
static struct want want_for(struct trial *trial, const struct name *target, struct shape shape,
                            bool may_mix) {
    struct rng *rng = &trial->rng;
    enum type own = target->value.type == DOUBLE ? SINGLE : target->value.type;
    struct want want = {.shape = shape, .type = own, .exact = own != SINGLE};
    if (rng_one_in(rng, 6))
        want.type = own == WHOLE && may_mix ? SINGLE : WHOLE;
    int most = trial->profile->depth;
    want.depth = trial->profile->long_group ? most : (int)rng_between(rng, (most + 1) / 2, most);
    return want;
}

static enum write draw_write(struct trial *trial, int odds_of_assigning) {
    if (rng_below(&trial->rng, 4) < odds_of_assigning)
        return WRITE_ASSIGN;
    return RNG_PICK(&trial->rng, enum write, WRITE_ADD, WRITE_ADD, WRITE_SUBTRACT, WRITE_MULTIPLY);
}

/* Earlier values keep their cells. */
static void store(struct name *target, struct value value) {
    struct value stored = apply_cast(target->blocks[0].dtype, value);
    target->value.cells = value_broadcast(stored, target->value.shape).cells;
    target->is_written = true;
}

static void draw_whole_write(struct trial *trial, enum theme theme) {
    struct name *target = draw_target(trial, draw_result_shape(trial, theme));
    struct want want = want_for(trial, target, target->value.shape, true);
    enum write write = draw_write(trial, 3);
    want.reaches_output = true;
    struct value value = theme != ANYTHING            ? draw_themed(trial, want, theme)
                         : rng_one_in(&trial->rng, 8) ? draw_operand(trial, want)
                                                      : draw(trial, want);
    add_statement(trial, target->value.text, SIGNS[write], value);
    enum operation operation = write == WRITE_ADD        ? ADD
                               : write == WRITE_SUBTRACT ? SUBTRACT
                                                         : MULTIPLY;
    store(target, write == WRITE_ASSIGN ? value : APPLY(operation, target->value, value));
}

/* Floats may be combined in the precision of the tensor. */
static struct cell combine(enum write write, const struct name *target, struct cell old,
                           struct group arrivals, struct member *room) {
    enum type type = target->value.type == TRUTH ? WHOLE : target->value.type;
    room[0].cell = old;
    for (int64_t i = 0; i < arrivals.count; i++) {
        struct cell cell = arrivals.members[i].cell;
        struct cell converted = cell_convert(cell, arrivals.type, type);
        if (type >= SINGLE && isfinite(converted.real) &&
            converted.real != (arrivals.type <= WHOLE ? (double)cell.whole : cell.real))
            converted.slack += type_rounding(type) * fabs(converted.real) + type_tiny(type);
        if (write == WRITE_SUBTRACT) {
            converted.whole = (int64_t) - (uint64_t)converted.whole;
            converted.real = -converted.real;
        }
        room[i + 1].cell = converted;
    }
    struct cell total = fold_group(write == WRITE_MULTIPLY ? FOLD_PROD : FOLD_SUM,
                                   (struct group){type, arrivals.count + 1, room}, 0);
    return cell_narrow(total, type, target->blocks[0].dtype);
}

static void scatter(struct trial *trial, struct name *target, struct selection selection,
                    enum write write, struct value value) {
    add_statement(trial, arena_print("%s[%s]", target->value.text, selection.text), SIGNS[write],
                  value);
    value = value_broadcast(value, selection.places.shape);
    int64_t count = shape_count(value.shape), size = shape_count(selection.table);
    int64_t *homes = arena_take(count, sizeof *homes);
    for (int64_t at = 0; at < count; at++) {
        homes[at] = selection.places.cells[at].whole;
        trial->must_report = trial->must_report || homes[at] == REPORTED;
    }
    struct group *groups = groups_collect(value, homes, NULL, size);
    struct member *room = arena_take(count + 1, sizeof *room);
    struct cell *cells = arena_take(size, sizeof *cells);
    for (int64_t at = 0; at < size; at++) {
        struct group group = groups[at];
        if (group.count == 0)
            cells[at] = target->value.cells[at];
        else if (write == WRITE_ASSIGN)
            cells[at] = cell_narrow(group.members[group.count - 1].cell, value.type,
                                    target->blocks[0].dtype);
        else
            cells[at] = combine(write, target, target->value.cells[at], group, room);
        if (group.count > trial->longest_group)
            trial->longest_group = group.count;
    }
    target->value.cells = cells;
    target->is_written = true;
}

static struct selection draw_long_selection(struct trial *trial, struct shape table) {
    struct shape entries = shape_of_length(2 * trial->profile->long_group + 77);
    struct index index = draw_index(trial, entries, table.shape[0], ANY_ORDER, 0);
    return select_rows(trial, index, shape_part(table, 1, table.rank));
}

static void draw_scatter(struct trial *trial) {
    struct shape shape = draw_result_shape(trial, SCATTERS);
    struct selection selection =
        trial->profile->long_group
            ? draw_long_selection(trial, shape)
            : draw_selection(trial, shape, trial->options.unique ? DISTINCT : ANY_ORDER, 2);
    struct name *target = draw_target(trial, selection.table);
    enum write write = draw_write(trial, 1);
    struct want want = want_for(trial, target, selection.places.shape, write == WRITE_ASSIGN);
    want.depth--;
    scatter(trial, target, selection, write,
            rng_one_in(&trial->rng, 5) ? draw_operand(trial, want) : draw(trial, want));
}

/* Either a write at the distinct values, or a write of a row for each of them. */
static void draw_unique_write(struct trial *trial) {
    struct rng *rng = &trial->rng;
    struct shape row = draw_shape(trial, RNG_PICK(rng, int, 0, 1, 1, 2), shape_of_length(30));
    struct distinct distinct = draw_distinct(trial, row);
    struct value *values = &distinct.values.value;
    bool scatters = rng_one_in(rng, 2), is_named = rng_one_in(rng, 2);
    int64_t rows = scatters ? distinct.of.extent : values->shape.shape[0] + rng_below(rng, 4);
    struct name *target = draw_target(trial, shape_join(shape_of_length(rows), row));
    if (is_named) {
        *values = add_temporary(trial, *values);
        trial->names[trial->name_count - 1].is_hidden = true;
    }
    enum write write = scatters ? draw_write(trial, 1) : WRITE_ASSIGN;
    struct want want = want_for(trial, target, row, write == WRITE_ASSIGN);
    want.type = want.type == TRUTH ? WHOLE : want.type;
    struct value value = draw_distinct_rows(trial, distinct, want);
    if (scatters) {
        scatter(trial, target, select_rows(trial, distinct.values, row), write, value);
        return;
    }
    add_statement(trial, target->value.text, "=", value);
    struct value padded = value_create("", value.type, target->value.shape);
    for (int64_t at = 0; at < shape_count(value.shape); at++)
        padded.cells[at] = value.cells[at];
    store(target, padded);
}

void draw_statement(struct trial *trial, enum theme theme) {
    struct rng *rng = &trial->rng;
    if (theme == UNIQUE_ROWS || (theme == ANYTHING && may_use_unique(trial) && rng_one_in(rng, 10)))
        draw_unique_write(trial);
    else if (theme == SCATTERS || (theme == ANYTHING && rng_one_in(rng, 3)))
        draw_scatter(trial);
    else
        draw_whole_write(trial, theme);
}
