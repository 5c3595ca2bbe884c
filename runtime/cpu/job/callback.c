#include "runtime/cpu/job/callback.h"

#include "runtime/cpu/job/arithmetic.h"

/* A row of this width is worth a call of its own. */
enum { WIDE_ROW = 16 };

struct callback callback_make(const struct problem *problem, const struct loops *loops,
                              int64_t accumulator_size) {
    const struct mover *mover = &loops->movers[__builtin_ctzll((uint64_t)accumulator_size)];
    const struct converter *floats = &loops->converters[STREW_F32][true];
    bool converts = accumulator_size == sizeof(double) && strew_dtype_size(problem->type.out) < 8;
    struct callback callback = {
        .combine = problem->custom.combine,
        .user = problem->custom.user,
        .size = accumulator_size,
        .mover = mover,
        .converts = converts,
        .pack = converts ? floats->narrow : mover->move,
        .unpack = converts ? floats->widen : mover->move,
    };
    int64_t zero = 0;
    callback.unpack(
        &(struct rows){callback.identity, &zero, problem->custom.identity, &zero, 1, 1, 0});
    return callback;
}

void callback_clear(const struct callback *callback, void *accumulators, int64_t count) {
    callback->mover->copy(accumulators, 1, callback->identity, 0, count);
}

/* One call for the rows at these positions of the list, which all go to different rows. */
static void round_combine(const struct callback *callback, const struct rows *rows,
                          const int64_t *positions, int64_t count) {
    _Alignas(CACHE_LINE) char totals[STAGE_BYTES], values[STAGE_BYTES];
    int64_t to[STAGE_ROWS], from[STAGE_ROWS], packed[STAGE_ROWS];
    for (int64_t i = 0; i < count; i++) {
        to[i] = rows->to_offsets[positions[i]];
        from[i] = rows->from_offsets[positions[i]];
        packed[i] = i * rows->width;
    }
    callback->pack(&(struct rows){totals, packed, rows->to, to, count, rows->width, 0});
    callback->pack(&(struct rows){values, packed, rows->from, from, count, rows->width, 0});
    callback->combine(callback->user, totals, values, (size_t)(count * rows->width));
    callback->unpack(&(struct rows){rows->to, to, totals, packed, count, rows->width, 0});
}

/* Each round takes the next row for every total that has one left. */
static void rounds_combine(const struct callback *callback, const struct rows *rows) {
    const int64_t *to = rows->to_offsets;
    int64_t positions[STAGE_ROWS], count = 0;
    for (int64_t at = 0; at < rows->count; at++)
        if (at == 0 || to[at] != to[at - 1])
            positions[count++] = at;
    while (count > 0) {
        round_combine(callback, rows, positions, count);
        int64_t kept = 0;
        for (int64_t i = 0; i < count; i++) {
            int64_t next = positions[i] + 1;
            if (next < rows->count && to[next] == to[next - 1])
                positions[kept++] = next;
        }
        count = kept;
    }
}

void callback_accumulate(const struct callback *callback, const struct rows *rows) {
    if (callback->converts || (rows->width < WIDE_ROW && rows->count > 1)) {
        rounds_combine(callback, rows);
        return;
    }
    for (int64_t i = 0; i < rows->count; i++)
        callback->combine(callback->user, (char *)rows->to + rows->to_offsets[i] * callback->size,
                          (const char *)rows->from + rows->from_offsets[i] * callback->size,
                          (size_t)rows->width);
}
