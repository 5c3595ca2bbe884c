#include "runtime/cpu/job/arithmetic.h"

#include "runtime/cpu/job/range.h"

static bool dtype_is_half(strew_dtype dtype) {
    return dtype == STREW_F16 || dtype == STREW_BF16;
}

/* A custom reduction borrows the accumulators and conversions of a maximum. */
static const struct reducer *reducer_of(const struct loops *loops, strew_dtype dtype,
                                        strew_reduce reduce) {
    return loops->reducers[dtype][reduce == STREW_CUSTOM ? STREW_MAX : reduce];
}

static struct arithmetic arithmetic_of_one_type(const struct problem *problem,
                                                const struct loops *loops, bool reduces) {
    size_t size = strew_dtype_size(problem->type.out);
    if (!reduces)
        return (struct arithmetic){.size = (int64_t)size,
                                   .move = loops->movers[__builtin_ctzll(size)].move};
    const struct reducer *reducer = reducer_of(loops, problem->type.out, problem->reduce);
    return (struct arithmetic){.size = (int64_t)reducer->size,
                               .reducer = reducer,
                               .input_is_wide = reducer->is_native,
                               .widen_input = reducer->widen,
                               .widen_out = reducer->widen,
                               .narrow = reducer->narrow,
                               .accumulate = reducer->accumulate};
}

static struct arithmetic arithmetic_of_floats(const struct problem *problem,
                                              const struct loops *loops, bool reduces) {
    strew_dtype wide = problem_float_dtype(problem), input = problem_input_dtype(problem);
    strew_dtype weights = problem->type.weights;
    bool is_double = wide == STREW_F64;
    struct arithmetic arithmetic = {
        .size = (int64_t)strew_dtype_size(wide),
        .reducer = reduces ? reducer_of(loops, wide, problem->reduce) : NULL,
        .product = loops->reducers[wide][STREW_PROD],
        .input_is_wide = input == wide && !weights,
        .widen_input = loops->converters[input][is_double].widen,
        .widen_weights = loops->converters[weights][is_double].widen,
        .widen_out = loops->converters[problem->type.out][is_double].widen,
        .narrow = loops->converters[problem->type.out][is_double].narrow,
    };
    if (weights) {
        if (!is_double && (problem->reduce == STREW_SUM || problem->reduce == STREW_MEAN))
            arithmetic.weigh = loops->weighers[input];
    } else if (reduces) {
        if (input == wide || (dtype_is_half(input) && !is_double))
            arithmetic.accumulate = reducer_of(loops, input, problem->reduce)->accumulate;
    } else if (input == wide || problem->type.out == wide) {
        arithmetic.move = input == wide ? arithmetic.narrow : arithmetic.widen_input;
    }
    return arithmetic;
}

struct arithmetic arithmetic_choose(const struct problem *problem, const struct loops *loops) {
    bool reduces = problem->direction == DIRECTION_SCATTER && problem->reduce != STREW_ASSIGN;
    bool converts = problem_loads_floats(problem);
    struct arithmetic arithmetic = converts ? arithmetic_of_floats(problem, loops, reduces)
                                            : arithmetic_of_one_type(problem, loops, reduces);
    if (reduces && problem->type.arg) {
        bool widens = converts || dtype_is_half(problem->type.out);
        strew_dtype dtype = widens ? problem_float_dtype(problem) : problem->type.out;
        arithmetic.contest = loops->contests[dtype][problem->reduce == STREW_MAX];
        arithmetic.accumulate = NULL;
    }
    if (problem->reduce == STREW_CUSTOM) {
        arithmetic.callback = callback_make(problem, loops, arithmetic.size);
        arithmetic.accumulate = NULL;
    }
    if (!loops->runners)
        return arithmetic;
    const struct runners *runners = &loops->runners[problem_input_dtype(problem)];
    if (arithmetic.accumulate)
        arithmetic.runs = runners->plain[problem->reduce];
    else if (arithmetic.weigh)
        arithmetic.runs = runners->weighted;
    return arithmetic;
}

void arithmetic_clear(const struct arithmetic *arithmetic, void *accumulators, int64_t count) {
    if (arithmetic->callback.combine)
        callback_clear(&arithmetic->callback, accumulators, count);
    else
        arithmetic->reducer->clear(accumulators, count);
}

void arithmetic_merge(const struct arithmetic *arithmetic, void *to, const void *from,
                      int64_t width) {
    int64_t zero = 0;
    if (arithmetic->callback.combine)
        callback_accumulate(&arithmetic->callback,
                            &(struct rows){to, &zero, from, &zero, 1, width, 0});
    else
        arithmetic->reducer->merge(to, from, width);
}

void arithmetic_accumulate(const struct arithmetic *arithmetic, const struct rows *rows) {
    if (arithmetic->callback.combine)
        callback_accumulate(&arithmetic->callback, rows);
    else
        arithmetic->reducer->accumulate(rows);
}

void stage_init(struct stage *stage, int64_t width, int64_t size, int64_t count) {
    stage->capacity = least(STAGE_BYTES / (width * size), least(count, STAGE_ROWS));
    for (int64_t i = 0; i < stage->capacity; i++)
        stage->offsets[i] = i * width;
}

/* A row must fit the stage. */
static void rows_move_staged(const struct arithmetic *arithmetic, struct rows rows) {
    struct stage stage;
    stage_init(&stage, rows.width, arithmetic->size, rows.count);
    for (int64_t at = 0; at < rows.count; at += stage.capacity) {
        int64_t count = least(stage.capacity, rows.count - at);
        arithmetic->widen_input(&(struct rows){stage.values, stage.offsets, rows.from,
                                               rows.from_offsets + at, count, rows.width,
                                               rows.hints & FETCH_FROM});
        arithmetic->narrow(&(struct rows){rows.to, rows.to_offsets + at, stage.values,
                                          stage.offsets, count, rows.width, rows.hints & FETCH_TO});
    }
}

void arithmetic_move(const struct arithmetic *arithmetic, const struct rows *rows, int64_t to_size,
                     int64_t from_size) {
    if (arithmetic->move) {
        arithmetic->move(rows);
        return;
    }
    int64_t block = STAGE_BYTES / arithmetic->size;
    for (int64_t column = 0; column < rows->width; column += block) {
        struct rows part = *rows;
        part.to = (char *)rows->to + column * to_size;
        part.from = (const char *)rows->from + column * from_size;
        part.width = least(block, rows->width - column);
        rows_move_staged(arithmetic, part);
    }
}
