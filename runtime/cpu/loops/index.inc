/* Part of loops.inc: turning index values that are all in range into offsets. */

/* The arithmetic is unsigned, because it also runs on values that turn out to be bad. */
INLINE bool values_pair(struct plain_values run, bool is_wide, uint64_t place_stride,
                        int64_t *restrict table, int64_t *restrict gathered) {
    uint64_t table_at = (uint64_t)run.table.first;
    uint64_t gathered_at = (uint64_t)run.gathered.first;
    uint64_t signs = 0;
    for (int64_t i = 0; i < run.count; i++) {
        uint64_t value = (uint64_t)(is_wide ? ((const int64_t *)run.values)[i]
                                            : ((const int32_t *)run.values)[i]);
        uint64_t place = value - run.plain.base;
        signs |= place | (run.plain.extent - 1 - place) | -(uint64_t)(value == run.padding);
        table[i] = (int64_t)(table_at + place * place_stride);
        gathered[i] = (int64_t)gathered_at;
        table_at += (uint64_t)run.table.step;
        gathered_at += (uint64_t)run.gathered.step;
    }
    return signs >> 63 == 0;
}

/* Few vector units multiply 64 bits, so the commonest stride has a loop of its own. */
#define PAIR_DEFINE(name, is_wide)                                                                 \
    static bool name(const struct plain_values *run, int64_t *table, int64_t *gathered) {          \
        if (run->place_stride == 1)                                                                \
            return values_pair(*run, is_wide, 1, table, gathered);                                 \
        return values_pair(*run, is_wide, (uint64_t)run->place_stride, table, gathered);           \
    }

PAIR_DEFINE(pair_i32, false)
PAIR_DEFINE(pair_i64, true)
