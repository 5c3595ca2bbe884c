#include "runtime/cpu/program/sweep.h"

#include "runtime/cpu/partition/sort.h"
#include "runtime/cpu/program/totals.h"

/* A group that is too much for one worker is shared in pieces, each a whole subtree. */
enum { PIECE = RUN * RUN };

struct domain_sweep {
    const struct code *code;
    const int64_t *words;
    char *workspace;
    int64_t lines, middles, columns;
    int64_t column_tiles, tiles;    /* a row that is reduced counts as one */
    int64_t line_parts, tile_parts; /* an item is one of each */
    int64_t longest;                /* of the groups that one worker takes */
    atomic_bool met_longer;
    /* While one of those is being reduced. */
    int64_t group, tile;
    struct slot pieces;
};

static int64_t piece_count(const struct code *code, int workers) {
    return workers > 1 ? divide_up(code->program->entries, PIECE) : 0;
}

int64_t sweep_workspace_bytes(const struct code *code, int workers) {
    return workers * code->worker_bytes + piece_count(code, workers) * code->slot_bytes;
}

static struct machine *machine_of(const struct domain_sweep *sweep, int worker) {
    return (struct machine *)(sweep->workspace + worker * sweep->code->worker_bytes);
}

static void enter_tile(const struct domain_sweep *sweep, struct machine *machine, int64_t tile) {
    machine_set_tile(machine,
                     range_piece(sweep->middles, sweep->code->middles, tile / sweep->column_tiles),
                     range_piece(sweep->columns, sweep->code->columns, tile % sweep->column_tiles));
}

static void enter_lines(struct machine *machine, struct range lines) {
    machine->line_count = range_size(lines);
    for (int64_t i = 0; i < range_size(lines); i++)
        machine->coordinates[i] = lines.begin + i;
}

static void run_chunk(const struct domain_sweep *sweep, struct machine *machine,
                      struct range lines) {
    const struct code *code = sweep->code;
    totals_clear(machine, own_slot(machine, 0), range_size(lines));
    if (program_has_groups(code->program))
        totals_add_groups(machine, lines);
    enter_lines(machine, lines);
    for (int64_t i = 0;
         code->program->reduces == REDUCES_ROWS && i * code->columns < sweep->columns; i++) {
        machine_set_tile(machine, machine->middles, range_piece(sweep->columns, code->columns, i));
        totals_add_rows(machine);
    }
    machine_run(machine, &code->store);
}

static struct range positions_of(const struct domain_sweep *sweep, int64_t group) {
    return group_positions(sweep->code->program, sweep->words, group);
}

/* Groups are shared by their entries too. */
static int64_t first_line_of(const struct domain_sweep *sweep, int64_t part) {
    if (part == 0 || part == sweep->line_parts || sweep->code->program->reduces != REDUCES_GROUPS)
        return range_part(sweep->lines, sweep->line_parts, part).begin;
    int64_t work = range_part(positions_of(sweep, sweep->lines - 1).end + sweep->lines,
                              sweep->line_parts, part)
                       .begin;
    struct range within = {0, sweep->lines};
    while (within.begin < within.end) {
        int64_t middle = (within.begin + within.end) / 2;
        within = positions_of(sweep, middle).begin + middle < work
                     ? (struct range){middle + 1, within.end}
                     : (struct range){within.begin, middle};
    }
    return within.begin;
}

/* Cuts the lines short ahead of a group that workers must share. */
static struct range ordinary_lines(struct domain_sweep *sweep, struct range lines) {
    for (int64_t group = lines.begin;
         group < lines.end && sweep->longest < sweep->code->program->entries; group++) {
        if (range_size(positions_of(sweep, group)) > sweep->longest) {
            sweep->met_longer = true;
            lines.end = group;
        }
    }
    return lines;
}

static void run_tiles(struct domain_sweep *sweep, struct machine *machine, struct range all,
                      struct range tiles) {
    for (int64_t line = all.begin; line < all.end;) {
        struct range lines =
            ordinary_lines(sweep, (struct range){line, least(line + sweep->code->lines, all.end)});
        for (int64_t tile = tiles.begin; tile < tiles.end && range_size(lines) > 0; tile++) {
            enter_tile(sweep, machine, tile);
            run_chunk(sweep, machine, lines);
        }
        line += most(range_size(lines), 1);
    }
}

static void run_item(void *context, int64_t item, int worker) {
    struct domain_sweep *sweep = context;
    int64_t part = item % sweep->line_parts;
    struct range lines = {first_line_of(sweep, part), first_line_of(sweep, part + 1)};
    struct range tiles = range_part(sweep->tiles, sweep->tile_parts, item / sweep->line_parts);
    int64_t together = sweep->code->program->has_inner_entries ? 1 : range_size(tiles);
    for (int64_t tile = tiles.begin; tile < tiles.end; tile += together)
        run_tiles(sweep, machine_of(sweep, worker), lines, (struct range){tile, tile + together});
}

static void run_piece(void *context, int64_t piece, int worker) {
    const struct domain_sweep *sweep = context;
    struct machine *machine = machine_of(sweep, worker);
    struct range all = positions_of(sweep, sweep->group),
                 own = range_piece(range_size(all), PIECE, piece);
    struct slot slot = {sweep->pieces.bank, sweep->pieces.slots, piece};
    enter_tile(sweep, machine, sweep->tile);
    totals_clear(machine, slot, 1);
    totals_add_span(machine, sweep->group,
                    (struct range){all.begin + own.begin, all.begin + own.end}, slot);
}

static void run_longer_groups(struct domain_sweep *sweep, struct team team, int workers) {
    struct machine *machine = machine_of(sweep, 0);
    sweep->pieces =
        (struct slot){(char *)machine_of(sweep, workers), piece_count(sweep->code, workers), 0};
    for (sweep->group = 0; sweep->group < sweep->lines; sweep->group++) {
        int64_t length = range_size(positions_of(sweep, sweep->group));
        for (sweep->tile = 0; sweep->tile < sweep->tiles && length > sweep->longest;
             sweep->tile++) {
            team_share(team, workers, run_piece, sweep, divide_up(length, PIECE));
            enter_tile(sweep, machine, sweep->tile);
            totals_clear(machine, own_slot(machine, 0), 1);
            totals_add_bank(machine, sweep->pieces, divide_up(length, PIECE), own_slot(machine, 0));
            enter_lines(machine, (struct range){sweep->group, sweep->group + 1});
            machine_run(machine, &sweep->code->store);
        }
    }
}

/* Returns false if the domain is empty. */
static bool cut_domain(struct domain_sweep *sweep, int workers) {
    const struct code *code = sweep->code;
    const struct program *program = code->program;
    int64_t leading = program->extent[0];
    if (program->length.dtype)
        leading =
            least(leading, number_get((const void *)(uintptr_t)sweep->words[program->length.word],
                                      0, program->length.dtype == STREW_I64));
    if (leading == 0)
        return false;
    sweep->lines = code->first_middle_axis ? leading : 1;
    sweep->columns = program->extent[program->rank - 1];
    sweep->middles =
        program_points(program) / program->extent[0] * leading / sweep->lines / sweep->columns;
    sweep->column_tiles =
        program->reduces == REDUCES_ROWS ? 1 : divide_up(sweep->columns, code->columns);
    sweep->tiles = divide_up(sweep->middles, code->middles) * sweep->column_tiles;
    sweep->line_parts = least(
        divide_up(items_for(workers), program->has_inner_entries ? sweep->tiles : 1), sweep->lines);
    sweep->tile_parts = least(divide_up(items_for(workers), sweep->line_parts), sweep->tiles);
    sweep->longest =
        workers > 1 ? most(PIECE, program->entries * sweep->tile_parts / (4 * (int64_t)workers))
                    : INT64_MAX;
    return true;
}

struct bad_index sweep_run(const struct code *code, struct team team, int workers,
                           const int64_t *words, char *workspace) {
    struct domain_sweep sweep = {.code = code, .words = words};
    struct bad_index first = {0};
    sweep.workspace = workspace;
    if (!cut_domain(&sweep, workers))
        return first;
    for (int worker = 0; worker < workers; worker++) {
        struct machine *machine = machine_of(&sweep, worker);
        machine->code = code;
        machine->words = words;
        machine->has_constants = false;
        machine->bad.operand = 0;
    }
    team_share(team, workers, run_item, &sweep, sweep.line_parts * sweep.tile_parts);
    if (sweep.met_longer)
        run_longer_groups(&sweep, team, workers);
    for (int worker = 0; worker < workers; worker++) {
        const struct bad_index *bad = &machine_of(&sweep, worker)->bad;
        if (bad->operand && (!first.operand || bad_index_precedes(bad, &first)))
            first = *bad;
    }
    return first;
}
