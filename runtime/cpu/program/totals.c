#include "runtime/cpu/program/totals.h"

#include "runtime/cpu/partition/sort.h"

#define EACH_TOTAL(total, machine)                                                                 \
    for (const struct total *total = (machine)->code->totals;                                      \
         total < (machine)->code->totals + (machine)->code->total_count; total++)

static void *total_in(const struct machine *machine, const struct total *total, struct slot slot) {
    return slot.bank + slot.slots * total->before +
           slot.number * machine->width[total->level] * total->size;
}

void totals_clear(struct machine *machine, struct slot first, int64_t count) {
    EACH_TOTAL (total, machine)
        total->folder->clear(total_in(machine, total, first), count * machine->width[total->level]);
}

static void totals_join(struct machine *machine, struct slot to, struct slot from) {
    EACH_TOTAL (total, machine)
        total->folder->down(total_in(machine, total, to), total_in(machine, total, from),
                            &(int64_t){1}, 1, machine->width[total->level]);
}

void totals_add_rows(struct machine *machine) {
    machine_run(machine, &machine->code->load);
    EACH_TOTAL (total, machine)
        total->folder->across(total_in(machine, total, own_slot(machine, 0)),
                              machine_at(machine, total->source.args[0]),
                              machine->line_count * machine->width[PER_MIDDLE],
                              range_size(machine->columns));
}

static const void *list_address(struct list list, const int64_t *words) {
    return (const void *)(uintptr_t)words[list.word];
}

struct range group_positions(const struct program *program, const int64_t *words, int64_t group) {
    if (!program->offsets.dtype)
        return (struct range){0, program->entries};
    const void *offsets = list_address(program->offsets, words);
    bool is_wide = program->offsets.dtype == STREW_I64;
    return (struct range){number_get(offsets, group, is_wide),
                          number_get(offsets, group + 1, is_wide)};
}

/* Entries on their way into a chunk. They go to slots in a row: the machine's lengths[i] of them to
 * `first_slot` + i. */
struct batch {
    struct machine *machine;
    int64_t first_slot, slot_count;
};

static struct batch batch_start(struct machine *machine) {
    machine->line_count = 0;
    return (struct batch){.machine = machine};
}

static void batch_flush(struct batch *batch) {
    struct machine *machine = batch->machine;
    if (machine->line_count == 0)
        return;
    machine_run(machine, &machine->code->load);
    EACH_TOTAL (total, machine) {
        void *totals = total_in(machine, total, own_slot(machine, batch->first_slot));
        if (total->source.bag.runner)
            bag_add_groups(machine, &total->source, totals, batch->slot_count);
        else
            total->folder->down(totals, machine_at(machine, total->source.args[0]),
                                machine->lengths, batch->slot_count, machine->width[total->level]);
    }
    machine->line_count = batch->slot_count = 0;
}

static void batch_add(struct batch *batch, int64_t slot, int64_t group, struct range positions) {
    struct machine *machine = batch->machine;
    struct list order = machine->code->program->order;
    const void *entries = list_address(order, machine->words);
    while (positions.begin < positions.end) {
        int64_t first = machine->line_count,
                count = least(range_size(positions), machine->code->lines - first);
        batch->first_slot = first == 0 ? slot : batch->first_slot;
        while (batch->first_slot + batch->slot_count < slot)
            machine->lengths[batch->slot_count++] = 0;
        machine->lengths[batch->slot_count++] = count;
        for (int64_t i = 0; i < count; i++) {
            machine->coordinates[first + i] = group;
            machine->entries[first + i] =
                order.dtype ? number_get(entries, positions.begin + i, order.dtype == STREW_I64)
                            : positions.begin + i;
        }
        positions.begin += count;
        machine->line_count += count;
        if (machine->line_count == machine->code->lines)
            batch_flush(batch);
    }
}

/* The tree's open nodes, one for each height. */
struct tree {
    struct machine *machine;
    int top;
    int children[TREE_DEPTH];
};

static struct slot tree_node(const struct tree *tree, int height) {
    return own_slot(tree->machine, tree->machine->code->first_tree_slot + height);
}

static struct tree tree_start(struct machine *machine, int64_t leaves) {
    struct tree tree = {.machine = machine};
    for (int64_t reach = RUN; reach < leaves; reach *= RUN)
        tree.top++;
    totals_clear(machine, tree_node(&tree, 0), tree.top + 1);
    return tree;
}

static void tree_add(struct tree *tree, int height, struct slot child) {
    totals_join(tree->machine, tree_node(tree, height), child);
    if (height == tree->top || ++tree->children[height] < RUN)
        return;
    tree_add(tree, height + 1, tree_node(tree, height));
    totals_clear(tree->machine, tree_node(tree, height), 1);
    tree->children[height] = 0;
}

static void tree_finish(struct tree *tree, struct slot to) {
    for (int height = 0; height < tree->top; height++)
        tree_add(tree, height + 1, tree_node(tree, height));
    totals_join(tree->machine, to, tree_node(tree, tree->top));
}

void totals_add_span(struct machine *machine, int64_t group, struct range positions,
                     struct slot to) {
    const struct code *code = machine->code;
    struct tree tree = tree_start(machine, divide_up(range_size(positions), RUN));
    struct batch batch = batch_start(machine);
    while (positions.begin < positions.end) {
        int64_t runs = least(divide_up(range_size(positions), RUN),
                             code->first_tree_slot - code->first_run_slot);
        totals_clear(machine, own_slot(machine, code->first_run_slot), runs);
        for (int64_t run = 0; run < runs; run++, positions.begin += RUN)
            batch_add(&batch, code->first_run_slot + run, group,
                      (struct range){positions.begin, least(positions.begin + RUN, positions.end)});
        batch_flush(&batch);
        for (int64_t run = 0; run < runs; run++)
            tree_add(&tree, 0, own_slot(machine, code->first_run_slot + run));
    }
    tree_finish(&tree, to);
}

void totals_add_bank(struct machine *machine, struct slot first, int64_t count, struct slot to) {
    struct tree tree = tree_start(machine, count);
    for (; first.number < count; first.number++)
        tree_add(&tree, 0, first);
    tree_finish(&tree, to);
}

void totals_add_groups(struct machine *machine, struct range groups) {
    struct batch batch = batch_start(machine);
    for (int64_t group = groups.begin; group < groups.end; group++) {
        struct range positions = group_positions(machine->code->program, machine->words, group);
        if (range_size(positions) <= RUN) {
            batch_add(&batch, group - groups.begin, group, positions);
        } else {
            batch_flush(&batch);
            totals_add_span(machine, group, positions, own_slot(machine, group - groups.begin));
        }
    }
    batch_flush(&batch);
}
