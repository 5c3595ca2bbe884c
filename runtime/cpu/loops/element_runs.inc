/* Part of loops.inc: reducing runs of single elements, the only ones too narrow for AVX2. */

INLINE f32 element_load(struct runner runner, const void *from, int64_t offset) {
    if (runner.dtype == STREW_F32)
        return ((const f32 *)from)[offset];
    u16 half = ((const u16 *)from)[offset];
    return runner.dtype == STREW_F16 ? f16_to_f32(half) : bf16_to_f32(half);
}

INLINE f32 element_combine(struct runner runner, f32 sum, f32 value) {
    if (runner.reduce == STREW_SUM)
        return sum + value;
    return runner.reduce == STREW_MIN ? f32_min(sum, value) : f32_max(sum, value);
}

INLINE void narrow_runs_apply(struct runner runner, struct run_rows rows) {
    for (int64_t i = 0; i < rows.count; rows.to++) {
        f32 sum = *rows.to;
        for (int64_t end = i + *rows.lengths++; i < end; i++) {
            if (i + FETCH_ELEMENTS < rows.listed)
                __builtin_prefetch((const char *)rows.from +
                                   rows.from_offsets[i + FETCH_ELEMENTS] * runner.size);
            f32 value = element_load(runner, rows.from, rows.from_offsets[i]);
            sum = element_combine(runner, sum, runner.weighs ? value * rows.weights[i] : value);
        }
        *rows.to = sum;
    }
}
