/* Views, gathers, and reads from lists of tables. */
#include <inttypes.h>
#include <string.h>

#include "tests/formula/random/draw.h"

enum { MAX_INDICES = 3, MAX_PARTS = 3 * STREW_FORMULA_MAX_RANK, CONSTANT = -1 };

/* A subscript as it is built, part by part. */
struct key {
    struct index indices[MAX_INDICES];
    int index_count;
    struct shape entries; /* what the indices broadcast to */
    const char *parts[MAX_PARTS];
    int part_count;
    struct shape table;
    /* For each axis of the table that no index addresses. */
    int64_t starts[STREW_FORMULA_MAX_RANK];
    int result_axes[STREW_FORMULA_MAX_RANK]; /* or CONSTANT */
};

static void add_part(struct key *key, const char *text, int64_t extent, int64_t start,
                     int result_axis) {
    key->parts[key->part_count++] = text;
    key->starts[key->table.rank] = start;
    key->result_axes[key->table.rank] = result_axis;
    key->table.shape[key->table.rank++] = extent;
}

static void add_index_part(struct key *key, struct index index) {
    key->indices[key->index_count++] = index;
    add_part(key, index.value.text, index.extent, 0, CONSTANT);
}

static void draw_position(struct trial *trial, struct key *key) {
    int64_t extent = rng_between(&trial->rng, 1, 3), at = rng_below(&trial->rng, extent);
    add_part(key, arena_print("%" PRId64, rng_one_in(&trial->rng, 3) ? at - extent : at), extent,
             at, CONSTANT);
}

static void draw_slice(struct trial *trial, struct key *key, int64_t length, int result_axis) {
    struct rng *rng = &trial->rng;
    int64_t start = RNG_PICK(rng, int, 0, 1, 2, 4), after = RNG_PICK(rng, int, 0, 1, 3);
    int64_t extent = start + length + after;
    const char *from = "", *to = "";
    if (start < extent && rng_one_in(rng, 4))
        from = arena_print("%" PRId64, start - extent);
    else if (start > 0)
        from = draw_constant(trial, start);
    if (after > 0)
        to = draw_constant(trial, rng_one_in(rng, 3) ? -after : start + length);
    else if (rng_one_in(rng, 4))
        to = arena_print("%" PRId64, extent + 5);
    add_part(key, arena_print("%s:%s", from, to), extent, start, result_axis);
}

static bool is_colon(const struct key *key, int part) {
    return part < key->part_count && strcmp(key->parts[part], ":") == 0;
}

/* Whole axes at the end may go unsaid, or one run of them may become an ellipsis. */
static const char *spell(struct trial *trial, struct key *key) {
    int first = 0;
    while (first < key->part_count && !is_colon(key, first))
        first++;
    if (key->part_count == 0 || rng_one_in(&trial->rng, 4)) {
        int end = first;
        while (is_colon(key, end))
            end++;
        memmove(key->parts + first + 1, key->parts + end,
                (key->part_count - end) * sizeof *key->parts);
        key->parts[first] = "...";
        key->part_count += first + 1 - end;
    } else {
        while (key->part_count > 1 && is_colon(key, key->part_count - 1))
            key->part_count--;
    }
    const char *text = key->parts[0];
    for (int i = 1; i < key->part_count; i++)
        text = arena_print("%s, %s", text, key->parts[i]);
    return text;
}

/* The cell, of a table without the other axes, that each entry names. */
static struct value locate_entries(struct trial *trial, const struct key *key) {
    struct value rows = value_create("", WHOLE, key->entries);
    for (int i = 0; i < key->index_count; i++) {
        struct value index = value_broadcast(key->indices[i].value, key->entries);
        for (int64_t at = 0; at < shape_count(key->entries); at++) {
            struct cell *row = &rows.cells[at];
            int64_t place = resolve(trial, index.cells[at].whole, key->indices[i].extent);
            if (place < 0 || row->whole < 0)
                row->whole = place < row->whole ? place : row->whole;
            else
                row->whole = row->whole * key->indices[i].extent + place;
            row->tainted = row->tainted || index.cells[at].tainted;
        }
    }
    return rows;
}

static struct selection select_by(struct trial *trial, struct key *key, struct shape result) {
    struct value rows = locate_entries(trial, key), places = value_create("", WHOLE, result);
    FOR_EACH_POINT(point, &result) {
        struct cell place = rows.cells[point_number(key->entries.rank, result.shape, point.at)];
        for (int axis = key->index_count; axis < key->table.rank && place.whole >= 0; axis++) {
            int64_t step =
                key->result_axes[axis] == CONSTANT ? 0 : point.at[key->result_axes[axis]];
            place.whole = place.whole * key->table.shape[axis] + key->starts[axis] + step;
        }
        places.cells[point.number] = place;
    }
    return (struct selection){spell(trial, key), key->table, places};
}

static void draw_indices(struct trial *trial, struct key *key, struct shape result,
                         enum order order, int depth) {
    struct rng *rng = &trial->rng;
    int rank = RNG_PICK(rng, int, 1, 1, 1, 1, 1, 1, 2, 2, 3, 0);
    key->entries = shape_part(result, 0, rank < result.rank ? rank : result.rank);
    struct shape row = shape_part(result, key->entries.rank, result.rank);
    int count = result.rank >= RANK_TO_STOP_AT || trial->name_count >= NAMES_TO_STOP_AT
                    ? 1
                    : RNG_PICK(rng, int, 1, 1, 1, 1, 2, 2, MAX_INDICES);
    for (int i = 0; i < count; i++) {
        struct shape shape = i == 0 ? key->entries : draw_narrower(trial, key->entries);
        enum order own = i == 0 ? order : ANY_ORDER;
        struct name *old = i == 0 ? find_index(trial, ROLE_INDEX, shape, FREE, own) : NULL;
        int64_t extent = own == DISTINCT ? shape_count(shape) + rng_below(rng, 4)
                                         : draw_extent(trial, shape_join(key->table, row));
        add_index_part(key,
                       old ? index_of_name(old) : draw_index(trial, shape, extent, own, depth));
    }
}

struct selection draw_selection(struct trial *trial, struct shape result, enum order order,
                                int depth) {
    struct rng *rng = &trial->rng;
    struct key key = {0};
    if (!rng_one_in(rng, 3))
        draw_indices(trial, &key, result, order, depth);
    int odds = key.index_count ? 6 : 2;
    for (int axis = key.entries.rank; axis <= result.rank; axis++) {
        if (key.table.rank + result.rank - axis < RANK_TO_STOP_AT && rng_one_in(rng, 2 * odds))
            draw_position(trial, &key);
        if (axis == result.rank)
            break;
        if (result.shape[axis] == 1 && !rng_one_in(rng, 3))
            key.parts[key.part_count++] = "None";
        else if (rng_one_in(rng, odds))
            draw_slice(trial, &key, result.shape[axis], axis);
        else
            add_part(&key, ":", result.shape[axis], 0, axis);
    }
    return select_by(trial, &key, result);
}

struct selection select_rows(struct trial *trial, struct index index, struct shape row) {
    struct key key = {.entries = index.value.shape};
    add_index_part(&key, index);
    for (int axis = 0; axis < row.rank; axis++)
        add_part(&key, ":", row.shape[axis], 0, key.entries.rank + axis);
    return select_by(trial, &key, shape_join(key.entries, row));
}

struct value read_selection(struct value table, struct selection selection) {
    const char *text = arena_print("%s[%s]", value_text(table, ATOM), selection.text);
    struct value result = value_create(text, table.type, selection.places.shape);
    for (int64_t at = 0; at < shape_count(result.shape); at++) {
        struct cell place = selection.places.cells[at];
        if (place.whole >= 0)
            result.cells[at] = table.cells[place.whole];
        result.cells[at].tainted |= place.tainted || place.whole == REPORTED;
    }
    return result;
}

struct value draw_read(struct trial *trial, struct want want) {
    struct selection selection = draw_selection(trial, want.shape, ANY_ORDER, want.depth);
    struct want table = want_below(want, want.type, selection.table);
    return read_selection(rng_one_in(&trial->rng, 2) ? draw_leaf(trial, table) : draw(trial, table),
                          selection);
}

struct value draw_list_read(struct trial *trial, struct want want) {
    struct rng *rng = &trial->rng;
    int rank = want.shape.rank > 1 && rng_one_in(rng, 3) ? 2 : 1;
    struct shape entries = shape_part(want.shape, 0, rank);
    struct shape row = shape_part(want.shape, rank, want.shape.rank);
    int64_t count = rng_between(rng, 1, MAX_TABLES), shortest = draw_extent(trial, row);
    strew_dtype dtype = draw_dtype(trial, want.type);
    struct name *list = add_name(trial, ROLE_TABLES, (struct value){0});
    struct value *tables = arena_take(count, sizeof *tables);
    for (int i = 0; i < count; i++) {
        struct shape length = shape_of_length(shortest + rng_below(rng, 3));
        tables[i] = draw_contents(trial, dtype, shape_join(length, row));
        list->blocks[list->block_count++] = block_create(rng, dtype, PACKED, tables[i]);
    }
    struct value which =
        draw_index(trial, draw_narrower(trial, entries), count, ANY_ORDER, want.depth).value;
    struct value rows = draw_index(trial, entries, shortest, ANY_ORDER, want.depth).value;
    struct value result =
        value_create(arena_print("%s[%s, %s]", list->value.text, which.text, rows.text),
                     type_of(dtype), want.shape);

    which = value_broadcast(which, entries);
    int64_t width = shape_count(row);
    for (int64_t entry = 0; entry < shape_count(entries); entry++) {
        int64_t table = resolve(trial, which.cells[entry].whole, count);
        int64_t place = table < 0
                            ? table
                            : resolve(trial, rows.cells[entry].whole, tables[table].shape.shape[0]);
        /* With no table, the row may be checked against any of them or none. */
        for (int i = 0; table < 0 && i < count; i++)
            resolve(trial, rows.cells[entry].whole, tables[i].shape.shape[0]);
        for (int64_t i = 0; i < width; i++)
            result.cells[entry * width + i] = place < 0
                                                  ? (struct cell){.tainted = place == REPORTED}
                                                  : tables[table].cells[place * width + i];
    }
    return result;
}
