/* A fusion as a program: its domain and its writes. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/formula/plan/lowering.h"

/* A check has no store, and its value is the root. */
static int written(struct lowering *lowering, const struct write *write, const int *at) {
    const struct effect *effect = &write->effect;
    const struct node *target = &lowering->nodes[effect->target];
    struct term term = {effect->kind == EFFECT_ADD ? TERM_ADD : TERM_STORE,
                        .args[2] = element_of(lowering, effect->value, at, 0)};
    int array = effect->target, in_table[MOST_AXES] = {0};
    if (effect->kind == EFFECT_CHECK)
        return term.args[2];
    if (!array) /* negated, so that its words are not those of a tensor that it is a copy of */
        return add_access(lowering, -effect->value, &write->scratch, at, term);
    if (target->kind == NODE_GATHER) {
        term.args[1] = follow_places(lowering, target, at, 0, in_table);
        array = target->args[0];
        if (extents_size(&lowering->nodes[array].shape, 0) == 0)
            return term.args[1];
    }
    term.args[1] = joined(lowering, OPERATION_both, term.args[1],
                          effect->condition ? element_of(lowering, effect->condition, at, 0) : 0);
    return add_store(lowering, array, target->kind == NODE_GATHER ? in_table : at, term);
}

/* Groups and a length need an axis of their own ahead of the row. A row that is reduced comes on
 * top. Otherwise a leading axis that is the innermost in memory becomes the row. */
static void set_domain(struct lowering *lowering, const struct fusion *fusion, int *at) {
    struct builder *builder = &lowering->builder;
    struct program *program = &builder->program;
    const struct extents *domain = &fusion->domain;
    const struct node *partition = &lowering->nodes[fusion->partition];
    program->reduces = partition->detail ? REDUCES_ROWS : REDUCES_NOTHING;
    program->rank =
        (domain->rank ? domain->rank : 1) +
        (partition->detail || (domain->rank == 1 && (partition->args[2] || domain->length)));
    bool rotates = fusion->is_rotated && !fusion->partition && !domain->length && domain->rank > 1;
    int coordinates[MOST_AXES + 1] = {0};
    program->has_inner_entries = fusion->is_rotated && partition->args[2];
    for (int axis = 0; axis < program->rank; axis++) {
        int own = rotates ? (axis + 1) % domain->rank : axis;
        program->extent[axis] = axis < domain->rank             ? domain->of[own]
                                : partition->detail && axis > 0 ? partition->number
                                                                : 1;
        builder_word(builder, word_key(0, OF_DOMAIN, axis),
                     (struct word){.value = program->extent[axis]});
        struct term coordinate = {TERM_COORDINATE, STREW_I64, .detail = axis,
                                  .uses = axis == program->rank - 1 ? USES_COLUMN : 0};
        at[own] = coordinates[axis] = program->extent[axis] == 1 && axis > 0
                                          ? constant(lowering, 0)
                                          : builder_term(builder, coordinate);
    }
    builder_word(builder, word_key(0, OF_DOMAIN, program->rank), (struct word){0});
    program->length = table_list_of(lowering, domain->length);
    program->lanes = 1 << __builtin_ctzll((uint64_t)program->extent[program->rank - 1] | 8);
    lowering->group = at[0];
    lowering->column = program->extent[program->rank - 1] > 1 ? coordinates[program->rank - 1] : -1;
    lowering->points = (double)extents_size(domain, 0);
    lowering->narrowest = 4;
}

static struct rules_argument rules_for(const strew_index_rules *given) {
    struct index_rules rules = index_rules_of(given, STREW_I64);
    return (struct rules_argument){
        rules.padding,     rules.base,     index_rules_of(given, STREW_U64).has_padding,
        rules.has_padding, rules.from_end, outside_of(rules.bounds)};
}

/* For writes that are too much for one program. They do not depend on each other. */
__attribute__((noinline)) static void add_halves(struct formula_planner *planner,
                                                 const struct fusion *fusion) {
    struct fusion half = *fusion;
    half.count /= 2;
    add_program(planner, &half);
    memcpy(half.writes, fusion->writes + half.count,
           (size_t)(fusion->count - half.count) * sizeof *half.writes);
    half.count = fusion->count - half.count;
    add_program(planner, &half);
}

void add_program(struct formula_planner *planner, const struct fusion *fusion) {
    struct lowering *lowering = calloc(1, sizeof *lowering);
    if (!lowering) {
        planner->graph->status = FAIL_NO_MEMORY();
        return;
    }
    struct program *program = &lowering->builder.program;
    int at[MOST_AXES + 1] = {0}, roots[MOST_WRITES];
    lowering->planner = planner;
    lowering->nodes = planner->graph->nodes;
    program->term_count = 1;
    program->rules = rules_for(&planner->task->options.index);
    set_domain(lowering, fusion, at);
    for (int i = 0; i < fusion->count; i++)
        roots[i] = written(lowering, &fusion->writes[i], at);
    builder_order(&lowering->builder, roots, fusion->count);
    double runs = (double)program->entries /
                  (program->reduces == REDUCES_GROUPS ? (double)program->extent[0] : 1) / RUN;
    program->is_wide |= (double)program_points(program) * (1 + 2 * runs) >= INT32_MAX / 2;
    for (const struct word *word = lowering->builder.words;
         word < lowering->builder.words + program->word_count; word++)
        program->is_wide |= word->value >= INT32_MAX / 2 || word->value <= INT32_MIN;
    program->most_lanes = lowering->narrowest < 4 ? 8 : 4;
    if (program->lanes > program->most_lanes)
        program->lanes = program->most_lanes;
    if (program->is_wide && program->lanes < 4)
        program->lanes = 1; /* too rare to be worth kernels of their own */
    if (lowering->builder.is_full && fusion->count > 1) {
        free(lowering);
        add_halves(planner, fusion);
        return;
    }
    bool is_for_later =
        fusion->writes[0].effect.kind != EFFECT_CHECK && !fusion->writes[0].effect.target;
    struct pass *pass = add_pass(
        planner, is_for_later ? "computes a value for later passes" : "computes and writes", false);
    if (pass)
        planner->graph->status = builder_finish(&lowering->builder, pass);
    free(lowering);
}
