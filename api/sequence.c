#include "api/sequence.h"

#include <stdlib.h>
#include <string.h>

#include "api/backward.h"
#include "api/lower.h"
#include "api/softmax.h"
#include "runtime/error.h"

static const unsigned ALL_TENSORS = (1U << TENSOR_COUNT) - 1;

strew_status sequence_add(struct sequence *sequence, const struct problem *problems, int count,
                          const struct location operands[VIEW_COUNT]) {
    if (count == 0)
        return STREW_OK;
    struct stage *stages = realloc(sequence->stages, (sequence->count + count) * sizeof *stages);
    if (!stages)
        return FAIL_NO_MEMORY();
    sequence->stages = stages;
    for (const struct problem *problem = problems; problem < problems + count; problem++) {
        struct stage *stage = &stages[sequence->count++];
        *stage = (struct stage){.problem = *problem};
        memcpy(stage->operands, operands, sizeof stage->operands);
        if (problem->direction == DIRECTION_SCATTER && problem->start == START_IN_PLACE)
            stage->operands[OPERAND_DATA] = operands[OPERAND_OUT];
    }
    for (int operand = 0; operand < VIEW_COUNT; operand++)
        sequence->uses |= 1U << operands[operand].base & ALL_TENSORS;
    sequence->writes |= 1U << operands[OPERAND_OUT].base & ALL_TENSORS;
    return STREW_OK;
}

static strew_status lower_plain(const struct checked_call *call, struct sequence *sequence) {
    struct problem problems[MAX_PROBLEMS];
    struct location operands[VIEW_COUNT];
    int count = 0;
    for (int operand = 0; operand < VIEW_COUNT; operand++) {
        operands[operand] = (struct location){.base = operand};
        sequence->packed |= (unsigned)operand_is_packed(operand) << operand;
    }
    TRY(call_lower(call, problems, &count));
    TRY(sequence_add(sequence, problems, count, operands));
    /* Addresses are checked even if there is nothing to do. */
    sequence->uses = ALL_TENSORS & ~((unsigned)call->in_place << OPERAND_DATA);
    sequence->writes = 1U << OPERAND_OUT | 1U << OPERAND_ARG | 1U << OPERAND_ARRIVALS;
    return STREW_OK;
}

strew_status sequence_make(const struct checked_call *call, struct sequence *sequence) {
    *sequence = (struct sequence){0};
    if (!call_is_composite(call))
        return lower_plain(call, sequence);
    sequence->packed = ~(1U << OPERAND_INDEX | 1U << OPERAND_OFFSETS | 1U << OPERAND_SOURCE);
    return (op_is_softmax(call->op) ? softmax_compose : backward_compose)(call, sequence);
}
