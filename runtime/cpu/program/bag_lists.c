/* Listing the rows of bags for their runner. */
#include <string.h>

#include "runtime/cpu/program/machine.h"

/* They lie in a worker's memory, at the instruction's `lists`. */
struct bag_lists {
    int64_t *offsets, *lengths;
    float *scales, *biases;
    char *zeros; /* a row that stands in for one which does not exist */
};

static int64_t list_room(const struct code *code) {
    return code_capacity(code, PER_MIDDLE) * BAG_STEPS;
}

int64_t bag_lists_bytes(const struct code *code) {
    return (2 * list_room(code) + code_capacity(code, PER_MIDDLE) + code->columns) *
           (int64_t)sizeof(int64_t);
}

static struct bag_lists lists_of(struct machine *machine, const struct instruction *instruction) {
    int64_t *offsets = machine_at(machine, instruction->lists), room = list_room(machine->code),
            *lengths = offsets + 2 * room;
    return (struct bag_lists){offsets, lengths, (float *)(offsets + room),
                              (float *)(offsets + room) + room,
                              (char *)(lengths + code_capacity(machine->code, PER_MIDDLE))};
}

/* Lists `count` of the chunk's rows from `first` on. Each is the next of a bag that has `room` in
 * the lists. They go to one bag, or each to its own. */
static inline void list_rows(struct machine *machine, const struct instruction *instruction,
                             int64_t first, int64_t count, int64_t *length, int64_t room) {
    const struct term *load = instruction->bag.load;
    const int64_t *offsets = machine_at(machine, instruction->args[BAG_OFFSET]),
                  *exists = machine_at(machine, instruction->args[BAG_EXISTS]),
                  *kept = machine_at(machine, instruction->args[BAG_KEPT]);
    const float *scales = machine_at(machine, instruction->args[BAG_SCALE]),
                *biases = machine_at(machine, instruction->args[BAG_BIAS]);
    struct bag_lists lists = lists_of(machine, instruction);
    for (int64_t i = first; i<first + count; i++, length += room> 0) {
        int64_t at = i * room + *length;
        lists.offsets[at] = offsets[i];
        lists.scales[at] = scales ? scales[i] : 1;
        lists.biases[at] = biases ? biases[i] : -0.0F;
        *length += !kept || kept[i];
        if (exists && !exists[i] && (!kept || kept[i])) {
            int64_t size = (int64_t)strew_dtype_size(load->dtype);
            memset(lists.zeros, 0, (size_t)(machine->code->columns * size));
            lists.offsets[at] = ((intptr_t)lists.zeros - machine->words[load->detail]) / size;
        }
    }
}

static void run_lists(struct machine *machine, const struct instruction *instruction, void *totals,
                      int64_t count) {
    struct bag_lists lists = lists_of(machine, instruction);
    instruction->bag.runner(&(struct run_rows){
        totals, lists.lengths, machine_address(machine, instruction->bag.load->detail),
        lists.offsets, lists.scales, count, count, machine->code->columns, lists.biases});
}

void bag_add_groups(struct machine *machine, const struct instruction *instruction, void *totals,
                    int64_t groups) {
    int64_t *lengths = lists_of(machine, instruction).lengths, count = 0;
    for (int64_t group = 0, first = 0; group < groups; first += machine->lengths[group++]) {
        int64_t before = count;
        list_rows(machine, instruction, first, machine->lengths[group], &count, 0);
        lengths[group] = count - before;
    }
    run_lists(machine, instruction, totals, count);
}

void bag_add_step(struct machine *machine, const struct instruction *instruction, int64_t step,
                  int64_t steps) {
    struct bag_lists lists = lists_of(machine, instruction);
    int64_t bags = machine->line_count * machine->width[PER_MIDDLE], room = least(steps, BAG_STEPS),
            count = 0;
    if (step % BAG_STEPS == 0)
        memset(lists.lengths, 0, (size_t)bags * sizeof *lists.lengths);
    list_rows(machine, instruction, 0, bags, lists.lengths, room);
    if ((step + 1) % BAG_STEPS != 0 && step + 1 < steps)
        return;
    for (int64_t bag = 0; bag < bags; count += lists.lengths[bag++]) {
        for (int64_t i = 0; i < lists.lengths[bag] && count < bag * room;
             i++) { /* closes any gaps */
            lists.offsets[count + i] = lists.offsets[bag * room + i];
            lists.scales[count + i] = lists.scales[bag * room + i];
            lists.biases[count + i] = lists.biases[bag * room + i];
        }
    }
    run_lists(machine, instruction, machine_at(machine, instruction->to), count);
}
