#include "runtime/cpu/program/code.h"

#include <stdlib.h>

#include "runtime/base/error.h"

/* A term has a value at its own level, and may have one at each higher level too. Until memory is
 * handed out, instructions name values by their numbers here. */
struct value {
    enum level level;
    int made, last_used; /* by which instructions */
    int64_t at;          /* 0 until it has memory */
    bool is_fixed;       /* its memory never serves another */
};

struct term_state {
    enum level level;
    bool is_read; /* it depends on memory */
    bool is_needed;
    int values[LEVELS];
    int opener;
    struct bag bag;
};

struct compiler {
    struct code *code;
    struct routine *routine;
    struct term_state *terms;
    struct value *values;
    int value_count;
};

static bool is_constant(const struct term *term) {
    return term->kind == TERM_CONSTANT || (term->kind == TERM_WORD && !term->args[0]);
}

static bool is_access(const struct term *term) {
    return term->kind == TERM_LOAD || term->kind == TERM_STORE || term->kind == TERM_ADD;
}

/* A runner takes whole rows, and a group's one after another. */
static struct bag bag_in_chunk(const struct code *code, const struct term *total) {
    const struct program *program = code->program;
    struct bag bag = bag_find(program, code->loops, total);
    bool fits = bag.has_halves ? code->middles == program->extent[1]
                               : total->kind == TERM_LOOP || code->middles == 1;
    return fits && code->columns == program->extent[program->rank - 1] ? bag : (struct bag){0};
}

static bool has_only_bags(const struct code *code) {
    const struct program *program = code->program;
    int bags = 0, others = 0;
    for (const struct term *term = program->terms; term < program->terms + program->term_count;
         term++)
        if ((term->kind == TERM_LOOP || term->kind == TERM_TOTAL) && term_varies(term))
            *(bag_in_chunk(code, term).runner ? &bags : &others) += 1;
    return bags > 0 && others == 0;
}

static void choose_chunk(struct code *code) {
    enum { CHUNK = 4096 };
    const struct program *program = code->program;
    int64_t middles = 1;
    code->first_middle_axis = program->rank > 1 && program->reduces != REDUCES_ONE_GROUP;
    for (int axis = code->first_middle_axis; axis < program->rank - 1; axis++)
        middles *= program->extent[axis];
    code->columns = least(program->extent[program->rank - 1], CHUNK);
    code->middles = least(middles, CHUNK / code->columns);
    if (program->has_inner_entries) {
        /* Few enough to stay cached, but enough to share the cost of listing the entries. */
        int64_t points = CHUNK / MOST_LINES;
        code->columns = least(code->columns, points);
        code->middles = least(middles, points / code->columns);
    }
    int64_t lines = most(code->first_middle_axis ? program->extent[0] : 1, program->entries);
    /* Rows that go straight to their totals leave room for more, over which indices cost less. */
    int64_t chunk = !has_only_bags(code) ? CHUNK : program->reduces ? 16 * CHUNK : 2 * CHUNK;
    code->lines = least(least(lines, MOST_LINES), chunk / code->columns / code->middles);
    code->first_run_slot = code->lines;
    code->first_tree_slot = code->lines + divide_up(code->lines, RUN);
    code->slots = code->first_tree_slot + TREE_DEPTH;
}

static void find_levels(struct compiler *compiler) {
    const struct program *program = compiler->code->program;
    for (int number = 1; number < program->term_count; number++) {
        const struct term *term = &program->terms[number];
        struct term_state *own = &compiler->terms[number];
        own->level =
            term->kind == TERM_COORDINATE && term->detail >= compiler->code->first_middle_axis
                ? PER_MIDDLE
                : PER_LINE;
        own->is_read =
            term->kind == TERM_LOAD || (term->kind == TERM_ENTRY && program->order.dtype);
        for (int i = 0; i < TERM_ARGS; i++) {
            own->level = (enum level)most(own->level, compiler->terms[term->args[i]].level);
            own->is_read |= compiler->terms[term->args[i]].is_read;
        }
        if (term->kind == TERM_TOTAL && program->reduces == REDUCES_ROWS)
            own->level = PER_MIDDLE;
        if (term_varies(term))
            own->level = PER_COLUMN;
        if (term->kind == TERM_LOOP || term->kind == TERM_TOTAL)
            own->bag = bag_in_chunk(compiler->code, term);
        for (int part = 0; part < BAG_PARTS; part++)
            if (compiler->terms[own->bag.parts[part]].level > bag_level(&own->bag))
                own->bag = (struct bag){0};
    }
}

static int64_t take_memory(struct code *code, enum level level) {
    /* One more cache line, or neighbours would be a multiple of 4 KB apart and evict each other. */
    return workspace_add(&code->worker_bytes,
                         code_capacity(code, level) + CACHE_LINE / sizeof(int64_t),
                         sizeof(int64_t));
}

static int new_value(struct compiler *compiler, enum level level) {
    compiler->values[compiler->value_count] =
        (struct value){level, compiler->routine->count, compiler->routine->count, 0, false};
    return compiler->value_count++;
}

static void emit(struct compiler *compiler, struct instruction instruction) {
    for (int i = 0; i < INSTRUCTION_ARGS; i++)
        compiler->values[instruction.args[i]].last_used = compiler->routine->count;
    compiler->routine->list[compiler->routine->count++] = instruction;
}

/* The value of a term that has been evaluated. Constants are laid out once, and then stay. */
static int value_at(struct compiler *compiler, int number, enum level level) {
    struct code *code = compiler->code;
    const struct term *term = &code->program->terms[number];
    struct term_state *state = &compiler->terms[number];
    if (number == 0 || state->values[level])
        return state->values[level];
    if (!is_constant(term) && code_capacity(code, level) == code_capacity(code, state->level))
        return state->values[state->level];
    int value = state->values[level] = new_value(compiler, level);
    if (is_constant(term)) {
        compiler->values[value] =
            (struct value){level, .at = take_memory(code, level), .is_fixed = true};
        code->constants.list[code->constants.count++] =
            (struct instruction){DO_TERM, term, level, .to = compiler->values[value].at};
    } else {
        emit(compiler, (struct instruction){DO_REPEAT, term, level, state->level, .to = value,
                                            .args = {state->values[state->level]}});
    }
    return value;
}

static void set_value(struct compiler *compiler, int number, int value) {
    struct term_state *state = &compiler->terms[number];
    for (int level = 0; level < LEVELS; level++)
        state->values[level] = level == (int)state->level ? value : 0;
}

static void open_loop(struct compiler *compiler, int number) {
    const struct term *term = &compiler->code->program->terms[number];
    struct term_state *state = &compiler->terms[number];
    set_value(compiler, term->args[2], new_value(compiler, PER_LINE));
    set_value(compiler, number, new_value(compiler, state->level));
    state->opener = compiler->routine->count;
    emit(compiler,
         (struct instruction){DO_OPEN_LOOP, term, state->level, .to = state->values[state->level],
                              .args[LOOP_STEP] = value_at(compiler, term->args[2], PER_LINE)});
}

/* Finds what joins a loop's or a group's total. */
static struct instruction join_instruction(struct compiler *compiler, int number,
                                           enum level level) {
    struct code *code = compiler->code;
    struct instruction join = {DO_TERM, &code->program->terms[number], level,
                               .bag = compiler->terms[number].bag};
    if (!join.bag.runner) {
        join.args[0] = value_at(compiler, join.term->args[0], level);
        return join;
    }
    for (int part = 0; part < BAG_PARTS; part++)
        join.args[part] = value_at(compiler, join.bag.parts[part], bag_level(&join.bag));
    join.lists = workspace_add(&code->worker_bytes, bag_lists_bytes(code, &join), 1);
    return join;
}

/* What a loop takes from ahead of it is needed until its end. */
static void close_loop(struct compiler *compiler, int number) {
    const struct term *term = &compiler->code->program->terms[number];
    const struct term_state *state = &compiler->terms[number];
    struct instruction end = join_instruction(compiler, number, state->level);
    end.to = state->values[state->level];
    end.args[LOOP_EXTENT] = value_at(compiler, term->args[1], PER_LINE);
    end.args[LOOP_STEP] = value_at(compiler, term->args[2], PER_LINE);
    end.opener = compiler->routine->count - state->opener;
    for (struct value *value = compiler->values; value < compiler->values + compiler->value_count;
         value++)
        if (value->made <= state->opener && value->last_used >= state->opener)
            value->last_used = compiler->routine->count;
    emit(compiler, end);
}

static void evaluate(struct compiler *compiler, int number) {
    const struct term *term = &compiler->code->program->terms[number];
    enum level level = compiler->terms[number].level;
    struct instruction instruction = {DO_TERM, term, level, term->is_along_row ? PER_MIDDLE : level,
                                      .is_at_random = compiler->terms[term->args[0]].is_read};
    for (int i = 0; i < TERM_ARGS; i++)
        instruction.args[i] =
            value_at(compiler, term->args[i], is_access(term) && i < 2 ? instruction.from : level);
    instruction.to = new_value(compiler, level);
    set_value(compiler, number, (int)instruction.to);
    emit(compiler, instruction);
}

/* The load leaves a value for each total, and the stores find the total in the bank. */
static void add_total(struct compiler *compiler, int number) {
    struct code *code = compiler->code;
    const struct term *term = &code->program->terms[number];
    enum level level = compiler->terms[number].level;
    struct instruction source = join_instruction(
        compiler, number, code->program->reduces == REDUCES_ROWS ? PER_COLUMN : level);
    code->totals[code->total_count++] =
        (struct total){&code->vectors->of[value_type_of(term->type)].folders[term->reduce],
                       (int64_t)strew_dtype_size(term->type), level, code->slot_bytes, source};
    set_value(compiler, number, new_value(compiler, level));
    compiler->values[compiler->value_count - 1] =
        (struct value){level, .at = code->bank + code->slots * code->slot_bytes, .is_fixed = true};
    code->slot_bytes += code_capacity(code, level) / code->lines * (int64_t)sizeof(int64_t);
}

/* Gives a value the memory of one that is of no more use, if there is one. */
static int64_t locate(struct compiler *compiler, int64_t number, int first_value) {
    struct value *value = &compiler->values[number];
    for (struct value *other = compiler->values + first_value; other < value && !value->at;
         other++) {
        if (other->at && !other->is_fixed && other->level == value->level &&
            other->last_used < value->made) {
            value->at = other->at;
            other->is_fixed = true; /* it has handed on its memory */
        }
    }
    if (number && !value->at)
        value->at = take_memory(compiler->code, value->level);
    return value->at;
}

static void hand_out_memory(struct compiler *compiler, int first_value) {
    const struct routine *routine = compiler->routine;
    for (struct instruction *instruction = routine->list;
         instruction < routine->list + routine->count; instruction++) {
        for (int i = 0; i < INSTRUCTION_ARGS; i++)
            instruction->args[i] = locate(compiler, instruction->args[i], first_value);
        instruction->to = locate(compiler, instruction->to, first_value);
    }
}

/* The roots are the totals, or else the steps that no term uses: stores and checks. */
static void mark_needed(struct compiler *compiler, int begin, int end) {
    const struct program *program = compiler->code->program;
    struct term_state *terms = compiler->terms;
    bool is_load = compiler->routine == &compiler->code->load;
    for (int number = 0; number < program->term_count; number++)
        terms[number].is_needed = is_load && program->terms[number].kind == TERM_TOTAL;
    for (int step = begin; step < end && !is_load; step++)
        terms[abs(program->steps[step])].is_needed = true;
    for (int step = begin; step < end && !is_load; step++)
        for (int i = 0; i < TERM_ARGS; i++)
            terms[program->terms[abs(program->steps[step])].args[i]].is_needed = false;
    for (int number = program->term_count - 1; number > 0; number--) {
        const struct bag *bag = &terms[number].bag;
        if (!terms[number].is_needed || (!is_load && program->terms[number].kind == TERM_TOTAL))
            continue;
        for (int i = bag->runner != NULL; i < TERM_ARGS; i++)
            terms[program->terms[number].args[i]].is_needed = true;
        for (int part = 0; part < BAG_PARTS && bag->runner; part++)
            terms[bag->parts[part]].is_needed = true;
    }
}

/* Of the steps from `begin` to `end`, and what those need of the steps that serve both load and
 * stores. */
static void compile_routine(struct compiler *compiler, int begin, int end,
                            struct routine *routine) {
    struct code *code = compiler->code;
    const struct program *program = code->program;
    int first_value = compiler->value_count;
    compiler->routine = routine;
    mark_needed(compiler, begin, end);
    for (int step = 0; step < end; step++) {
        int number = abs(program->steps[step]);
        const struct term *term = &program->terms[number];
        if (!compiler->terms[number].is_needed || is_constant(term) ||
            (step >= program->load_begin && step < begin))
            step = program_step_end(program, step);
        else if (program->steps[step] < 0)
            open_loop(compiler, number);
        else
            (term->kind == TERM_LOOP    ? close_loop
             : term->kind == TERM_TOTAL ? add_total
                                        : evaluate)(compiler, number);
    }
    for (int i = 0; i < code->total_count && routine == &code->load; i++)
        for (int part = 0; part < BAG_PARTS; part++)
            compiler->values[code->totals[i].source.args[part]].last_used = routine->count;
    hand_out_memory(compiler, first_value);
}

static void compile(struct compiler *compiler) {
    struct code *code = compiler->code;
    const struct program *program = code->program;
    int64_t slot_elements = 0;
    choose_chunk(code);
    find_levels(compiler);
    for (int number = 1; number < program->term_count; number++)
        if (program->terms[number].kind == TERM_TOTAL)
            slot_elements += code_capacity(code, compiler->terms[number].level) / code->lines;
    code->bank = workspace_add(&code->worker_bytes, code->slots * slot_elements, sizeof(int64_t));
    code->lists =
        workspace_add(&code->worker_bytes, 2 * code_capacity(code, PER_COLUMN), sizeof(int64_t));
    compile_routine(compiler, program->load_begin, program->store_begin, &code->load);
    for (int i = 0; i < code->total_count; i++)
        for (int64_t *arg = code->totals[i].source.args;
             arg < code->totals[i].source.args + BAG_PARTS; arg++)
            *arg = compiler->values[*arg].at;
    compile_routine(compiler, program->store_begin, program->step_count, &code->store);
}

strew_status code_compile(const struct program *program, const struct loops *loops,
                          int64_t reserved, struct code *code) {
    size_t terms = (size_t)program->term_count,
           most_instructions = (size_t)program->step_count * (1 + INSTRUCTION_ARGS) + 1;
    *code = (struct code){program, loops, vectors_for(loops),
                          .totals = malloc(terms * sizeof *code->totals)};
    workspace_add(&code->worker_bytes, reserved, 1);
    code->constants.list = calloc(terms * LEVELS, sizeof *code->constants.list);
    code->load.list = calloc(most_instructions, sizeof *code->load.list);
    code->store.list = calloc(most_instructions, sizeof *code->store.list);
    struct compiler compiler = {code, .terms = calloc(terms, sizeof *compiler.terms),
                                .values = calloc(2 * most_instructions, sizeof *compiler.values),
                                .value_count = 1};
    bool has_memory = code->totals && code->constants.list && code->load.list && code->store.list &&
                      compiler.terms && compiler.values;
    if (has_memory)
        compile(&compiler);
    free(compiler.terms);
    free(compiler.values);
    return has_memory ? STREW_OK : FAIL_NO_MEMORY();
}

void code_release(struct code *code) {
    free(code->totals);
    free(code->constants.list);
    free(code->load.list);
    free(code->store.list);
}
