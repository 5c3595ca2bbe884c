#include "runtime/cpu/program/machine.h"

#include "kernel_templates/abi/integers.h"

static const struct typed_vectors *typed(const struct machine *machine, strew_dtype type) {
    return &machine->code->vectors->of[value_type_of(type)];
}

static void lay_out_constants(struct machine *machine) {
    const struct routine *constants = &machine->code->constants;
    for (const struct instruction *each = constants->list;
         each < constants->list + constants->count; each++) {
        union {
            int64_t bits;
            double wide;
            float narrow;
        } value = {each->term->kind == TERM_WORD ? machine->words[each->term->detail]
                                                 : each->term->detail};
        if (each->term->type == STREW_F32)
            value.narrow = (float)value.wide;
        typed(machine, each->term->type)
            ->repeat(machine_at(machine, each->to), &value, 1,
                     code_capacity(machine->code, each->level));
    }
    machine->has_constants = true;
}

void machine_set_tile(struct machine *machine, struct range middles, struct range columns) {
    if (!machine->has_constants)
        lay_out_constants(machine);
    machine->middles = middles;
    machine->columns = columns;
    machine->width[PER_LINE] = 1;
    machine->width[PER_MIDDLE] = range_size(middles);
    machine->width[PER_COLUMN] = range_size(middles) * range_size(columns);
}

static void find_middle_coordinates(const struct machine *machine, int axis, int64_t *to) {
    const struct program *program = machine->code->program;
    struct range points = machine->middles;
    int64_t period = 1;
    for (int inner = axis + 1; inner < program->rank - 1; inner++)
        period *= program->extent[inner];
    int64_t coordinate = points.begin / period % program->extent[axis],
            left = period - points.begin % period;
    for (int64_t i = 0; i < range_size(points); i++) {
        to[i] = coordinate;
        if (--left == 0) {
            left = period;
            coordinate = coordinate + 1 < program->extent[axis] ? coordinate + 1 : 0;
        }
    }
}

/* Of an axis in the middle, or of the row. They repeat from line to line. */
static void find_coordinates(const struct machine *machine, int axis, int64_t *to, int64_t count) {
    bool is_row = axis == machine->code->program->rank - 1;
    int64_t done = range_size(is_row ? machine->columns : machine->middles);
    if (is_row)
        machine->code->vectors->count_from(to, machine->columns.begin, done);
    else
        find_middle_coordinates(machine, axis, to);
    for (; done < count; done *= 2)
        memcpy(to + done, to, (size_t)least(done, count - done) * sizeof *to);
}

static void find_places(const struct machine *machine, bool is_u64, int64_t *places,
                        const int64_t *values, const int64_t *extents, int64_t count) {
    struct rules_argument rules = machine->code->program->rules;
    if (rules.base == 0 && machine->code->vectors->are_plain(
                               values, extents, rules.pads_others ? rules.padding : -1, count))
        memcpy(places, values, (size_t)count * sizeof *places);
    else
        for (int64_t i = 0; i < count; i++)
            places[i] = place_of(rules, values[i], extents[i], is_u64);
}

/* The arguments are those of a TERM_REPORT. */
static void note_bad_places(struct machine *machine, int site, const int64_t *const *args,
                            int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        struct bad_index bad = {
            .operand = site, .value = args[1][i], .extent = args[2][i], .position = args[3][i]};
        if (args[0][i] == BAD_PLACE &&
            (!machine->bad.operand || bad_index_precedes(&bad, &machine->bad)))
            machine->bad = bad;
    }
}

static void evaluate(struct machine *machine, const struct instruction *instruction,
                     int64_t count) {
    const struct term *term = instruction->term;
    const struct typed_vectors *of_first =
        typed(machine, machine->code->program->terms[term->args[0]].type);
    const int64_t *args[TERM_ARGS];
    int64_t *to = machine_at(machine, instruction->to);
    for (int i = 0; i < TERM_ARGS; i++)
        args[i] = machine_at(machine, instruction->args[i]);
    switch (term->kind) {
    case TERM_WORD:
        for (int64_t i = 0; i < count; i++)
            to[i] = machine->words[term->detail + args[0][i]];
        break;
    case TERM_COORDINATE:
        if (instruction->level == PER_LINE)
            memcpy(to, machine->coordinates, (size_t)count * sizeof *to);
        else
            find_coordinates(machine, (int)term->detail, to, count);
        break;
    case TERM_ENTRY:
        memcpy(to, machine->entries, (size_t)count * sizeof *to);
        break;
    case TERM_OPERATION:
        of_first->operate[term->detail](to, args[0], args[1], args[2], count);
        break;
    case TERM_SELECT:
        typed(machine, term->type)->select(to, args[0], args[1], args[2], count);
        break;
    case TERM_CONVERT:
        (term->dtype == STREW_U64
             ? of_first->convert_to_u64
             : of_first->convert[value_type_of(term->type)])(to, args[0], NULL, NULL, count);
        break;
    case TERM_PLACE:
        find_places(machine, term->dtype == STREW_U64, to, args[0], args[1], count);
        break;
    case TERM_REPORT:
        memcpy(to, args[0], (size_t)count * sizeof *to);
        if (machine->code->vectors->contains(to, BAD_PLACE, count))
            note_bad_places(machine, (int)machine->words[term->detail], args, count);
        break;
    default:
        (term->kind == TERM_LOAD    ? machine_load
         : term->kind == TERM_ROUND ? machine_round
                                    : machine_store)(machine, instruction);
    }
}

/* At either end of a loop. Returns whether another step is due. */
static bool advance_loop(struct machine *machine, const struct instruction *instruction,
                         int64_t count) {
    const struct folder *folder =
        &typed(machine, instruction->term->type)->folders[instruction->term->reduce];
    int64_t *steps = machine_at(machine, instruction->args[LOOP_STEP]),
            step = instruction->action == DO_OPEN_LOOP ? 0 : steps[0] + 1;
    const int64_t *extent = machine_at(machine, instruction->args[LOOP_EXTENT]);
    if (step == 0)
        folder->clear(machine_at(machine, instruction->to), count);
    else if (instruction->bag.runner)
        bag_add_step(machine, instruction, step - 1, *extent);
    else
        folder->down(machine_at(machine, instruction->to),
                     machine_at(machine, instruction->args[0]), &(int64_t){1}, 1, count);
    typed(machine, STREW_I64)->repeat(steps, &step, 1, machine->line_count);
    return step == 0 || step < *extent;
}

void machine_run(struct machine *machine, const struct routine *routine) {
    for (int next = 0; next < routine->count; next++) {
        const struct instruction *instruction = &routine->list[next];
        int64_t lines = machine->line_count, width = machine->width[instruction->level];
        if (instruction->action == DO_REPEAT) {
            int64_t narrower = machine->width[instruction->from];
            typed(machine, instruction->term->type)
                ->repeat(machine_at(machine, instruction->to),
                         machine_at(machine, instruction->args[0]), lines * narrower,
                         width / narrower);
        } else if (instruction->term->kind != TERM_LOOP) {
            evaluate(machine, instruction, lines * width);
        } else if (advance_loop(machine, instruction, lines * width)) {
            next -= instruction->opener;
        }
    }
}
