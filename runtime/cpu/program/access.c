/* Loads and stores, through the loops that the six operations move and convert rows with. */
#include <string.h>

#include "runtime/cpu/program/machine.h"

static const struct converter *converter_of(const struct machine *machine, strew_dtype dtype,
                                            strew_dtype type) {
    return &machine->code->loops->converters[dtype][type == STREW_F64];
}

/* The pieces of an access that its truth lets through. */
struct pieces {
    char *memory;
    const int64_t *in_memory, *in_chunk;
    int64_t count, width;
    bool are_all;
};

static struct pieces pieces_of(struct machine *machine, const struct instruction *instruction) {
    const struct term *term = instruction->term;
    const int64_t *offsets = machine_at(machine, instruction->args[0]),
                  *truths = machine_at(machine, instruction->args[1]);
    int64_t *in_chunk = machine_at(machine, machine->code->lists),
            *kept = in_chunk + code_capacity(machine->code, PER_COLUMN);
    int64_t each = machine->width[instruction->from], count = machine->line_count * each;
    struct pieces pieces = {machine_address(machine, term->detail),
                            offsets,
                            in_chunk,
                            count,
                            1,
                            !truths || !machine->code->vectors->contains(truths, 0, count)};
    if (term->is_along_row) {
        pieces.memory += machine->columns.begin * (int64_t)strew_dtype_size(term->dtype);
        pieces.width = range_size(machine->columns);
    }
    if (!pieces.are_all) {
        pieces.in_memory = kept;
        pieces.count = 0;
        for (int64_t i = 0; i < count; pieces.count += truths[i++] != 0) {
            kept[pieces.count] = offsets[i];
            in_chunk[pieces.count] = i * pieces.width;
        }
        return pieces;
    }
    const struct vectors *vectors = machine->code->vectors;
    if (count > 1 && !instruction->is_at_random &&
        vectors->are_lines_whole(offsets, 1, count, pieces.width)) {
        pieces = (struct pieces){pieces.memory, offsets, in_chunk, 1, pieces.width * count, true};
    } else if (each > 1 &&
               vectors->are_lines_whole(offsets, machine->line_count, each, pieces.width)) {
        pieces = (struct pieces){pieces.memory,       kept, in_chunk, machine->line_count,
                                 pieces.width * each, true};
        for (int64_t line = 0; line < pieces.count; line++)
            kept[line] = offsets[line * each];
    }
    /* Elements of the working type need no list of where they go. */
    pieces.in_chunk = term->kind == TERM_LOAD && term->dtype == term->type ? NULL : in_chunk;
    for (int64_t i = 0, at = 0; i < pieces.count && pieces.in_chunk; i++, at += pieces.width)
        in_chunk[i] = at;
    return pieces;
}

void machine_load(struct machine *machine, const struct instruction *instruction) {
    const struct term *term = instruction->term;
    struct pieces pieces = pieces_of(machine, instruction);
    void *to = machine_at(machine, instruction->to);
    if (!pieces.in_chunk) {
        machine->code->vectors->of[value_type_of(term->type)].collect(
            to, pieces.memory, pieces.in_memory, pieces.count, pieces.width,
            instruction->is_at_random);
        return;
    }
    if (!pieces.are_all)
        memset(to, 0,
               (size_t)(machine->line_count * machine->width[instruction->level]) *
                   strew_dtype_size(term->type));
    converter_of(machine, term->dtype, term->type)
        ->widen(&(struct rows){to, pieces.in_chunk, pieces.memory, pieces.in_memory, pieces.count,
                               pieces.width, instruction->is_at_random ? FETCH_FROM : 0});
}

void machine_store(struct machine *machine, const struct instruction *instruction) {
    const struct term *term = instruction->term;
    struct pieces pieces = pieces_of(machine, instruction);
    converter_of(machine, term->dtype, machine->code->program->terms[term->args[2]].type)
        ->narrow(&(struct rows){
            pieces.memory, pieces.in_memory, machine_at(machine, instruction->args[2]),
            pieces.in_chunk, pieces.count, pieces.width, instruction->is_at_random ? FETCH_TO : 0});
}

void machine_round(struct machine *machine, const struct instruction *instruction) {
    const struct term *term = instruction->term;
    const int64_t start = 0, count = machine->line_count * machine->width[instruction->level];
    void *rounded = machine_at(machine, machine->code->lists);
    converter_of(machine, term->dtype, machine->code->program->terms[term->args[0]].type)
        ->narrow(&(struct rows){rounded, &start, machine_at(machine, instruction->args[0]), &start,
                                1, count, 0});
    converter_of(machine, term->dtype, term->type)
        ->widen(&(struct rows){machine_at(machine, instruction->to), &start, rounded, &start, 1,
                               count, 0});
}
