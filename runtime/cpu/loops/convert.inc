/* Part of loops.inc: changes of float type, weights, and the search for winners. */

typedef uint8_t e4m3;
typedef uint8_t e5m2;

INLINE f32 e4m3_to_f32(e4m3 value) {
    u32 magnitude = value & 0x7fu;
    u32 normal = u32_select(magnitude == 0x7f, 0x7fc00000, (magnitude << 20) + (120u << 23));
    u32 subnormal = f32_bits((f32)(i32)magnitude * 0x1p-9f);
    return f32_from_bits((value & 0x80u) << 24 | u32_select(magnitude < 8, subnormal, normal));
}

INLINE f32 e5m2_to_f32(e5m2 value) {
    return f16_to_f32((f16)(value << 8));
}

/* Saturates at the code `largest`. */
INLINE u8 fp8_from_f32(f32 value, u32 mantissa_bits, u32 bias, u32 largest) {
    u32 bits = f32_bits(value), magnitude = bits & 0x7fffffff, shift = 23 - mantissa_bits;
    u32 half = (1u << (shift - 1)) - 1 + (magnitude >> shift & 1);
    u32 normal = (magnitude - ((127 - bias) << 23) + half) >> shift;
    /* The anchor's last place is the smallest subnormal, so the sum does the rounding. */
    u32 anchor = (128 - bias + shift) << 23;
    u32 subnormal = f32_bits(f32_from_bits(magnitude) + f32_from_bits(anchor)) - anchor;
    u32 code = u32_min(u32_select(magnitude < (128 - bias) << 23, subnormal, normal), largest);
    return (u8)((bits >> 24 & 0x80) | u32_select(magnitude > 0x7f800000, 0x7f, code));
}

INLINE e4m3 e4m3_from_f32(f32 value) {
    return fp8_from_f32(value, 3, 7, 0x7e);
}

INLINE e5m2 e5m2_from_f32(f32 value) {
    return fp8_from_f32(value, 2, 15, 0x7b);
}

/* Rounds to odd, after which rounding to a narrower type is as good as rounding once. */
INLINE f32 f64_to_odd_f32(f64 value) {
    f32 nearest = (f32)value;
    u32 toward_zero = f32_bits(nearest) - (fabs((f64)nearest) > fabs(value));
    return f32_from_bits(toward_zero | ((f64)nearest != value));
}

CONVERSION_DEFINE(e4m3, f32, e4m3_to_f32, e4m3_from_f32)
CONVERSION_DEFINE(e5m2, f32, e5m2_to_f32, e5m2_from_f32)
CONVERSION_DEFINE(f32, f64, (f64), (f32))

/* Between f64 and the small floats, which is too rare to be worth fetching ahead. */
#define PLAIN_LIST_DEFINE(name, to_type, from_type, expression)                                    \
    ROW_DEFINE(name##_row, to_type, from_type, expression)                                         \
    static void name(const struct rows *rows) {                                                    \
        for (int64_t i = 0; i < rows->count; i++)                                                  \
            name##_row((to_type *)rows->to + rows->to_offsets[i],                                  \
                       (const from_type *)rows->from + rows->from_offsets[i], rows->width);        \
    }

#define SMALL_FLOATS(X) X(F16, f16) X(BF16, bf16) X(F8E4M3, e4m3) X(F8E5M2, e5m2)

#define X(dtype, type)                                                                             \
    PLAIN_LIST_DEFINE(type##_widen_f64, f64, type, type##_to_f32(f[j]))                            \
    PLAIN_LIST_DEFINE(type##_narrow_f64, type, f64, type##_from_f32(f64_to_odd_f32(f[j])))
SMALL_FLOATS(X)
#undef X

#define SMALL_CONVERTER_ENTRY(dtype, type)                                                         \
    [STREW_##dtype] = {{type##_widen, type##_narrow}, {type##_widen_f64, type##_narrow_f64}},

#define INTEGER_CONVERTER_ENTRIES(bits)                                                            \
    [STREW_I##bits] = {{i##bits##_widen, i##bits##_narrow}},                                       \
    [STREW_U##bits] = {{u##bits##_widen, u##bits##_narrow}},

#define CONVERTER_ENTRIES                                                                          \
    INTEGER_CONVERTER_ENTRIES(8)                                                                   \
    INTEGER_CONVERTER_ENTRIES(16)                                                                  \
    INTEGER_CONVERTER_ENTRIES(32)                                                                  \
    [STREW_BOOL] = {{u8_widen, u8_narrow}}, [STREW_I64] = {{move_8, move_8}},                      \
    [STREW_U64] = {{move_8, move_8}}, [STREW_F32] = {{move_4, move_4}, {f32_widen, f32_narrow}},   \
    [STREW_F64] = {{NULL, NULL}, {move_8, move_8}}, SMALL_FLOATS(SMALL_CONVERTER_ENTRY)

/* Weighted sums in f32. */

INLINE void f32_weigh_row(void *restrict to, const void *restrict from, int64_t width, f32 weight) {
    for (int64_t j = 0; j < width; j++)
        ((f32 *)to)[j] += ((const f32 *)from)[j] * weight;
}

#define WEIGH_ROW_DEFINE(type)                                                                     \
    INLINE void type##_weigh_row(void *restrict to, const void *restrict from, int64_t width,      \
                                 f32 weight) {                                                     \
        f32 block[16];                                                                             \
        int64_t j = 0;                                                                             \
        for (; j + 16 <= width; j += 16) {                                                         \
            type##_widen_row(block, (const type *)from + j, 16);                                   \
            f32_weigh_row((f32 *)to + j, block, 16, weight);                                       \
        }                                                                                          \
        for (; j < width; j++)                                                                     \
            ((f32 *)to)[j] += type##_to_f32(((const type *)from)[j]) * weight;                     \
    }

WEIGH_ROW_DEFINE(f16)
WEIGH_ROW_DEFINE(bf16)

#define WEIGHERS(X) X(F16, f16) X(BF16, bf16) X(F32, f32)
#define WEIGHER_ENTRY(dtype, type) [STREW_##dtype] = type##_weigh,

#define X(dtype, type)                                                                             \
    static void type##_weigh(const struct rows *rows, const float *weights) {                      \
        struct action action = {.weigh = type##_weigh_row, .weights = weights};                    \
        if (rows->width == 1)                                                                      \
            elements_act(*rows, sizeof(f32), sizeof(type), action);                                \
        else                                                                                       \
            rows_act(*rows, sizeof(f32), sizeof(type), action, 1);                                 \
    }
WEIGHERS(X)
#undef X

INLINE int64_t weigh_sweep_as(struct sweep at, int64_t width, bool is_wide) {
    const f32 *updates = (const f32 *)at.gathered.first, *weights = (const f32 *)at.next.first;
    for (int64_t i = 0; i < at.count; i++) {
        uint64_t place = value_at(at.index.first, i, is_wide) - at.plain.base;
        if (__builtin_expect(place >= at.plain.extent, 0))
            return i;
        f32_weigh_row((f32 *)at.table + place * width, updates + i * width, width, weights[i]);
        if (at.tallies)
            ((uint8_t *)at.tallies)[place] = 1;
    }
    return at.count;
}

static int64_t weigh_sweep(const struct sweep *sweep) {
#define CASE(width)                                                                                \
    case width:                                                                                    \
        return sweep->is_wide ? weigh_sweep_as(*sweep, width, true)                                \
                              : weigh_sweep_as(*sweep, width, false);
    switch (sweep->width) { CASE(1) CASE(2) CASE(3) CASE(4) default : return 0; }
#undef CASE
}

/* A value wins if it changes the accumulator, which nothing does to a NaN. */

#define INTEGER_CHANGES(type, old, next) ((old) != (next))
#define FLOAT_CHANGES(type, old, next) (!isnan(old) & (type##_bits(old) != type##_bits(next)))

typedef void contest_row_fn(void *restrict to, int64_t *restrict winners, const void *restrict from,
                            int64_t ordinal, int64_t width);

INLINE void contest_apply(struct rows rows, int64_t width, int64_t *winners,
                          const int64_t *ordinals, int64_t size, contest_row_fn *row) {
    for (int64_t i = 0; i < rows.count; i++)
        row((char *)rows.to + rows.to_offsets[i] * size, winners + rows.to_offsets[i],
            (const char *)rows.from + rows.from_offsets[i] * size, ordinals[i], width);
}

#define CONTEST_DEFINE(type, operation, CHANGES)                                                   \
    INLINE void type##_##operation##_contest_row(void *restrict to, int64_t *restrict winners,     \
                                                 const void *restrict from, int64_t ordinal,       \
                                                 int64_t width) {                                  \
        for (int64_t j = 0; j < width; j++) {                                                      \
            type old = ((type *)to)[j], next = type##_##operation(old, ((const type *)from)[j]);   \
            int64_t wins = CHANGES(type, old, next) | (winners[j] == WINNER_NONE);                 \
            winners[j] ^= (winners[j] ^ ordinal) & -wins;                                          \
            ((type *)to)[j] = next;                                                                \
        }                                                                                          \
    }                                                                                              \
    static void type##_##operation##_contest(const struct rows *list, int64_t *winners,            \
                                             const int64_t *ordinals) {                            \
        struct rows rows = *list;                                                                  \
        if (rows.width == 1)                                                                       \
            contest_apply(rows, 1, winners, ordinals, sizeof(type),                                \
                          type##_##operation##_contest_row);                                       \
        else                                                                                       \
            contest_apply(rows, rows.width, winners, ordinals, sizeof(type),                       \
                          type##_##operation##_contest_row);                                       \
    }

#define INTEGER_CONTESTS(X, bits)                                                                  \
    X(I##bits, i##bits, INTEGER_CHANGES) X(U##bits, u##bits, INTEGER_CHANGES)

#define CONTESTS(X)                                                                                \
    INTEGER_CONTESTS(X, 8)                                                                         \
    INTEGER_CONTESTS(X, 16)                                                                        \
    INTEGER_CONTESTS(X, 32)                                                                        \
    INTEGER_CONTESTS(X, 64)                                                                        \
    X(F32, f32, FLOAT_CHANGES)                                                                     \
    X(F64, f64, FLOAT_CHANGES)

#define CONTEST_ENTRY(dtype, type, ...) [STREW_##dtype] = {type##_min_contest, type##_max_contest},

#define X(dtype, type, CHANGES)                                                                    \
    CONTEST_DEFINE(type, min, CHANGES) CONTEST_DEFINE(type, max, CHANGES)
CONTESTS(X)
#undef X
