// An update of at most 32 bits and its ordinal as one integer, which is highest for the update that
// wins a minimum or a maximum: the best value or a NaN, and of those the first. It is never 0.
#pragma once

#include "arithmetic.cuh"

template <class T, Reduce By> struct Standing {
    static constexpr bool is_real = is_same<T, f32> || is_same<T, f16> || is_same<T, bf16>;
    static constexpr u32 SIGN = 1u << 31;
    static constexpr u32 REVERSAL = By == Reduce::min ? ~0u : 0;

    u64 bits;

    explicit Standing(u64 stored) : bits(stored) {}
    Standing(T value, i64 ordinal) : bits(u64(rank_of(value)) << 32 | ~u32(ordinal)) {}

    static u32 rank_of(T value) {
        if constexpr (is_real) {
            f32 real = exact(value);
            u32 word = bit_cast<u32>(real);
            return real != real ? ~0u : (word & SIGN ? ~word : word | SIGN) ^ REVERSAL;
        } else {
            return u32(value) ^ (is_signed<T> ? SIGN : 0) ^ REVERSAL;
        }
    }

    T value() const {
        u32 rank = u32(bits >> 32) ^ REVERSAL;
        if constexpr (is_real)
            return rounded<T>(bit_cast<f32>(rank & SIGN ? rank ^ SIGN : ~rank));
        else
            return T(rank ^ (is_signed<T> ? SIGN : 0));
    }

    u32 ordinal() const { return ~u32(bits); }
};
