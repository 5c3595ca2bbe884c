/* Listing the rows of bags for their runner. */
#include <string.h>

#include "runtime/cpu/program/machine.h"

/* They lie in a worker's memory, at the instruction's `lists`. */
struct bag_lists {
    int64_t *offsets, *scale_offsets, *bias_offsets;
    float *scales, *biases; /* unless the runner reads those from their tensors */
    int64_t *lengths;
    char *zeros; /* a row that stands in for one which does not exist */
};

static int64_t most_bags(const struct code *code, const struct bag *bag) {
    return code_capacity(code, bag_level(bag));
}

static int64_t row_width(const struct code *code, const struct bag *bag) {
    return code->columns * (bag->has_halves ? code->middles : 1);
}

static int64_t list_room(const struct code *code, const struct instruction *instruction) {
    return most_bags(code, &instruction->bag) *
           (instruction->term->kind == TERM_LOOP ? BAG_STEPS : 1);
}

int64_t bag_lists_bytes(const struct code *code, const struct instruction *instruction) {
    return (4 * list_room(code, instruction) + most_bags(code, &instruction->bag) +
            row_width(code, &instruction->bag)) *
           (int64_t)sizeof(int64_t);
}

static struct bag_lists lists_of(struct machine *machine, const struct instruction *instruction) {
    int64_t *first = (int64_t *)((char *)machine + instruction->lists),
            room = list_room(machine->code, instruction), *lengths = first + 4 * room;
    float *scales = (float *)(first + 3 * room);
    return (struct bag_lists){first,
                              first + room,
                              first + 2 * room,
                              scales,
                              scales + room,
                              lengths,
                              (char *)(lengths + most_bags(machine->code, &instruction->bag))};
}

static int64_t offset_of_zeros(const struct machine *machine, const struct bag_lists *lists,
                               const struct term *load) {
    return ((intptr_t)lists->zeros - machine->words[load->detail]) /
           (int64_t)strew_dtype_size(load->dtype);
}

/* Lists `count` of the chunk's rows from `first` on. With a `room`, each goes to a bag of its own
 * that has so much of the lists, and `length` is an array. Without, they follow one another. */
static inline void list_rows(struct machine *machine, const struct instruction *instruction,
                             int64_t first, int64_t count, int64_t *length, int64_t room) {
    const struct bag bag = instruction->bag;
    const int64_t *offsets = machine_at(machine, instruction->args[BAG_OFFSET]),
                  *exists = machine_at(machine, instruction->args[BAG_EXISTS]),
                  *kept = machine_at(machine, instruction->args[BAG_KEPT]);
    const void *scales = machine_at(machine, instruction->args[BAG_SCALE]),
               *biases = machine_at(machine, instruction->args[BAG_BIAS]);
    const struct bag_lists lists = lists_of(machine, instruction);
    for (int64_t i = first; i < first + count; i++, length += (room > 0)) {
        int64_t at = i * room + *length;
        bool is_missing = exists && !exists[i];
        if (kept && !kept[i])
            continue;
        ++*length;
        if (is_missing)
            memset(lists.zeros, 0, (size_t)row_width(machine->code, &bag) * sizeof(float));
        lists.offsets[at] = is_missing ? offset_of_zeros(machine, &lists, bag.load) : offsets[i];
        if (bag.scale) {
            lists.scale_offsets[at] = is_missing ? offset_of_zeros(machine, &lists, bag.scale)
                                                 : ((const int64_t *)scales)[i];
            lists.bias_offsets[at] = is_missing ? offset_of_zeros(machine, &lists, bag.bias)
                                                : ((const int64_t *)biases)[i];
        } else {
            lists.scales[at] = scales ? ((const float *)scales)[i] : 1;
            lists.biases[at] = biases ? ((const float *)biases)[i] : -0.0F;
        }
    }
}

static void run_lists(const struct machine *machine, const struct bag *bag, struct bag_lists lists,
                      void *totals, int64_t count) {
    struct decoding decoding = {lists.scales, lists.biases, lists.scale_offsets,
                                lists.scale_offsets};
    if (bag->scale)
        decoding = (struct decoding){machine_address(machine, bag->scale->detail),
                                     machine_address(machine, bag->bias->detail),
                                     lists.scale_offsets, lists.bias_offsets};
    for (int64_t i = 0; i < count && !bag->scale && bag->load->type == STREW_I64; i++)
        lists.scale_offsets[i] = i;
    bag->runner(&(struct run_rows){
        totals, lists.lengths, machine_address(machine, bag->load->detail), lists.offsets,
        lists.scales, count, count, row_width(machine->code, bag), &decoding});
}

/* Whether the chunk's own arrays will do. */
static bool needs_no_lists(struct machine *machine, const struct instruction *instruction) {
    const int64_t *args = instruction->args;
    return (instruction->bag.load->type != STREW_I64 || instruction->bag.scale) &&
           !args[BAG_KEPT] &&
           !(args[BAG_EXISTS] &&
             machine->code->vectors->contains(machine_at(machine, args[BAG_EXISTS]), 0,
                                              machine->line_count));
}

void bag_add_groups(struct machine *machine, const struct instruction *instruction, void *totals,
                    int64_t groups) {
    if (needs_no_lists(machine, instruction)) {
        void *scales = machine_at(machine, instruction->args[BAG_SCALE]);
        struct bag_lists own = {machine_at(machine, instruction->args[BAG_OFFSET]), scales,
                                machine_at(machine, instruction->args[BAG_BIAS]), scales,
                                .lengths = machine->lengths};
        run_lists(machine, &instruction->bag, own, totals, machine->line_count);
        return;
    }
    struct bag_lists lists = lists_of(machine, instruction);
    int64_t count = 0;
    for (int64_t group = 0, first = 0; group < groups; first += machine->lengths[group++]) {
        int64_t before = count;
        list_rows(machine, instruction, first, machine->lengths[group], &count, 0);
        lists.lengths[group] = count - before;
    }
    run_lists(machine, &instruction->bag, lists, totals, count);
}

/* Returns the rows that are listed. */
static int64_t close_gaps(const struct bag *bag, const struct bag_lists *lists, int64_t bags,
                          int64_t room) {
    int64_t count = 0;
    for (int64_t number = 0; number < bags; count += lists->lengths[number++]) {
        for (int64_t to = count, from = number * room;
             to < from && to < count + lists->lengths[number]; to++, from++) {
            lists->offsets[to] = lists->offsets[from];
            if (bag->scale) {
                lists->scale_offsets[to] = lists->scale_offsets[from];
                lists->bias_offsets[to] = lists->bias_offsets[from];
            } else {
                lists->scales[to] = lists->scales[from];
                lists->biases[to] = lists->biases[from];
            }
        }
    }
    return count;
}

void bag_add_step(struct machine *machine, const struct instruction *instruction, int64_t step,
                  int64_t steps) {
    struct bag_lists lists = lists_of(machine, instruction);
    int64_t bags = machine->line_count * machine->width[bag_level(&instruction->bag)],
            room = least(steps, BAG_STEPS);
    if (step % BAG_STEPS == 0)
        memset(lists.lengths, 0, (size_t)bags * sizeof *lists.lengths);
    list_rows(machine, instruction, 0, bags, lists.lengths, room);
    if ((step + 1) % BAG_STEPS == 0 || step + 1 == steps)
        run_lists(machine, &instruction->bag, lists, machine_at(machine, instruction->to),
                  close_gaps(&instruction->bag, &lists, bags, room));
}
