/* Part of loops.inc: the skeleton of the sweeps. An entry takes only a few instructions, so each
 * one that the usual layout makes needless is worth a loop without it. */

enum sweep_kind { SWEEP_GATHER, SWEEP_ASSIGN, SWEEP_FLAG, SWEEP_COUNT };

/* What is known when a sweep is compiled. */
struct sweeper {
    enum sweep_kind kind;
    int64_t table_size; /* of an element */
    int64_t gathered_size;
    row_fn *row;
    int64_t length; /* for `row` */
};

INLINE void trail_fetch(const struct trail *trail, int64_t i) {
    uintptr_t address = (uintptr_t)trail->first + (uintptr_t)(i * trail->step + trail->ahead);
    __builtin_prefetch((const void *)address);
}

INLINE void sweep_fetch(const struct sweep *sweep, int64_t i) {
    trail_fetch(&sweep->index, i);
    trail_fetch(&sweep->gathered, i);
    trail_fetch(&sweep->next, i);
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

/* Whole blocks of single elements, with everything packed and no base. */
INLINE int64_t sweep_packed(const struct sweep *sweep, struct sweeper sweeper, bool is_wide) {
    const char *values = sweep->index.first;
    char *gathered = sweep->gathered.first, *table = sweep->table;
    void *tallies = sweep->tallies;
    uint64_t extent = sweep->plain.extent;
    int64_t block = 0;
    for (; block + SWEEP_BLOCK <= sweep->count; block += SWEEP_BLOCK) {
        sweep_fetch(sweep, block);
#pragma GCC unroll 4
        for (int64_t i = block; i < block + SWEEP_BLOCK; i++) {
            uint64_t place = value_at(values, i, is_wide);
            if (__builtin_expect(place >= extent, 0))
                return i;
            entry_apply(sweeper, table, tallies, (int64_t)place,
                        gathered + i * sweeper.gathered_size);
        }
    }
    return block;
}

INLINE int64_t sweep_strided(const struct sweep *sweep, struct sweeper sweeper, int64_t i) {
    const struct sweep at = *sweep;
    const char *value = at.index.first + i * at.index.step;
    char *gathered = at.gathered.first + i * at.gathered.step;
    for (int64_t lane = i * at.lane_step; i < at.count; i++) {
        if (i % SWEEP_BLOCK == 0)
            sweep_fetch(sweep, i);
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

INLINE int64_t elements_sweep(const struct sweep *sweep, struct sweeper sweeper) {
    int64_t done = 0;
    if (sweep->index.step == (sweep->is_wide ? 8 : 4) &&
        sweep->gathered.step == sweeper.gathered_size && sweep->place_stride == 1 &&
        sweep->lane_step == 0 && sweep->plain.base == 0)
        done = sweep->is_wide ? sweep_packed(sweep, sweeper, true)
                              : sweep_packed(sweep, sweeper, false);
    return done == sweep->count ? done : sweep_strided(sweep, sweeper, done);
}
