/* Part of loops.inc: the skeleton of the sweeps. An entry takes only a few instructions, so each
 * one that the usual layout makes needless is worth a loop without it. */

enum sweep_kind { SWEEP_GATHER, SWEEP_ASSIGN, SWEEP_FLAG, SWEEP_COUNT };

/* What is known when a sweep is compiled. */
struct sweeper {
    enum sweep_kind kind;
    int64_t table_size; /* of an element */
    int64_t gathered_size;
    int64_t width;
    row_fn *row;
    int64_t length; /* for `row` */
};

/* A number, because it may point outside the tensor. */
INLINE uintptr_t trail_ahead(const struct trail *trail, int64_t i) {
    return (uintptr_t)trail->first + (uintptr_t)(i * trail->step + trail->ahead);
}

INLINE void address_fetch(uintptr_t address) {
    __builtin_prefetch((const void *)address);
}

INLINE uint64_t value_at(const void *values, int64_t i, bool is_wide) {
    return (uint64_t)(is_wide ? ((const int64_t *)values)[i] : ((const int32_t *)values)[i]);
}

INLINE void entry_apply(struct sweeper sweeper, char *table, void *tallies, int64_t at,
                        char *gathered) {
    if (sweeper.kind == SWEEP_GATHER)
        sweeper.row(gathered, table + at * sweeper.table_size, sweeper.length);
    else
        sweeper.row(table + at * sweeper.table_size, gathered, sweeper.length);
    if (sweeper.kind == SWEEP_FLAG && tallies)
        ((uint8_t *)tallies)[at] = 1;
    if (sweeper.kind == SWEEP_COUNT)
        ((int64_t *)tallies)[at]++;
}

INLINE void places_fetch(struct sweeper sweeper, const char *table, const char *values,
                         int64_t block, bool is_wide) {
    int64_t row_bytes = sweeper.width * sweeper.table_size;
#pragma GCC unroll 8
    for (int64_t j = 0; j < SWEEP_BLOCK; j++) {
        uintptr_t row =
            (uintptr_t)table + value_at(values, block + j, is_wide) * (uint64_t)row_bytes;
        if (sweeper.length == 1)
            line_fetch((const char *)row, SECOND_LEVEL);
        else
            short_row_fetch(row, row_bytes);
    }
}

/* Whole blocks, with everything packed and no base. */
INLINE int64_t sweep_packed(const struct sweep *sweep, struct sweeper sweeper, bool is_wide) {
    const char *values = sweep->index.first;
    char *gathered = sweep->gathered.first, *table = sweep->table;
    void *tallies = sweep->tallies;
    uint64_t extent = sweep->plain.extent;
    int64_t row_bytes = sweeper.width * sweeper.gathered_size;
    int64_t end = sweep->count - sweep->count % SWEEP_BLOCK, next_step = sweep->next.step;
    uintptr_t values_ahead = trail_ahead(&sweep->index, 0), next = trail_ahead(&sweep->next, 0);
    uintptr_t gathered_ahead = trail_ahead(&sweep->gathered, 0);
    int64_t fetch_end = sweep->fetches_places ? end - FETCH_ELEMENTS : 0;
    for (int64_t block = 0; block < end; block += SWEEP_BLOCK) {
        if (block < fetch_end)
            places_fetch(sweeper, table, values, block + FETCH_ELEMENTS, is_wide);
        address_fetch(values_ahead + (uintptr_t)block * (is_wide ? 8 : 4));
        address_fetch(gathered_ahead + (uintptr_t)(block * row_bytes));
        address_fetch(next + (uintptr_t)(block * next_step));
#pragma GCC unroll 8
        for (int64_t j = 0; j < SWEEP_BLOCK; j++) {
            uint64_t place = value_at(values, block + j, is_wide);
            if (__builtin_expect(place >= extent, 0))
                return block + j;
            entry_apply(sweeper, table, tallies, (int64_t)place * sweeper.width,
                        gathered + (block + j) * row_bytes);
        }
    }
    return end;
}

INLINE int64_t sweep_strided(const struct sweep *sweep, struct sweeper sweeper, int64_t i) {
    const struct sweep at = *sweep;
    const char *value = at.index.first + i * at.index.step;
    char *gathered = at.gathered.first + i * at.gathered.step;
    for (int64_t lane = i * at.lane_step; i < at.count; i++) {
        if (i % SWEEP_BLOCK == 0) {
            address_fetch(trail_ahead(&sweep->index, i));
            address_fetch(trail_ahead(&sweep->gathered, i));
            address_fetch(trail_ahead(&sweep->next, i));
        }
        uint64_t place = value_at(value, 0, at.is_wide) - at.plain.base;
        if (__builtin_expect(place >= at.plain.extent, 0))
            break;
        entry_apply(sweeper, at.table, at.tallies, (int64_t)place * at.place_stride + lane,
                    gathered);
        value += at.index.step;
        gathered += at.gathered.step;
        lane += at.lane_step;
    }
    return i;
}

/* Lanes that share one index value. */
INLINE int64_t sweep_lanes(const struct sweep *sweep, struct sweeper sweeper) {
    const struct sweep at = *sweep;
    uint64_t place = value_at(at.index.first, 0, at.is_wide) - at.plain.base;
    if (place >= at.plain.extent)
        return 0;
    for (int64_t i = 0; i < at.count; i += SWEEP_BLOCK)
        address_fetch(trail_ahead(&at.gathered, i));
#pragma GCC unroll 4
    for (int64_t i = 0, cell = (int64_t)place * at.place_stride; i < at.count; i++)
        entry_apply(sweeper, at.table, at.tallies, cell + i * at.lane_step,
                    at.gathered.first + i * at.gathered.step);
    return at.count;
}

INLINE int64_t sweep_lines(const struct sweep *sweep, struct sweeper sweeper, bool is_wide) {
    const struct sweep at = *sweep;
    int64_t row_bytes = sweeper.width * sweeper.gathered_size;
    for (int64_t i = 0, line = 0; i < at.count; line += at.lane_step) {
#pragma GCC unroll 4
        for (int64_t end = i + at.line_length; i < end; i++) {
            uint64_t place = value_at(at.index.first, i, is_wide) - at.plain.base;
            if (__builtin_expect(place >= at.plain.extent, 0))
                return i;
            entry_apply(sweeper, at.table, at.tallies, (int64_t)place * at.place_stride + line,
                        at.gathered.first + i * row_bytes);
        }
    }
    return at.count;
}

INLINE int64_t sweep_apply(const struct sweep *sweep, struct sweeper sweeper) {
    if (sweep->line_length)
        return sweep->is_wide ? sweep_lines(sweep, sweeper, true)
                              : sweep_lines(sweep, sweeper, false);
    if (sweeper.length == 1 && sweep->index.step == 0)
        return sweep_lanes(sweep, sweeper);
    int64_t done = 0;
    if (sweep_is_packed(sweep, sweeper.width * sweeper.gathered_size))
        done = sweep->is_wide ? sweep_packed(sweep, sweeper, true)
                              : sweep_packed(sweep, sweeper, false);
    return done == sweep->count ? done : sweep_strided(sweep, sweeper, done);
}
