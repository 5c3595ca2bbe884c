// The float types that the hardware does not compute in, and conversions that round once.
#pragma once

#include "base/threads.cuh"

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

template <int MantissaBits, int Bias, u32 LargestCode> struct Fp8 {
    u8 bits;

    // Rounds to nearest even, and saturates.
    static Fp8 from(f32 value) {
        if constexpr (HAS_FP8)
            return {f32_to_fp8<MantissaBits>(value)};
        else
            return from_bits_of(value);
    }

    static Fp8 from_bits_of(f32 value) {
        constexpr int DROPPED = 23 - MantissaBits;
        u32 sign = bit_cast<u32>(value) >> 24 & 0x80;
        u32 bits = bit_cast<u32>(value) & 0x7fffffff;
        // Beside `anchor`, a float's last place is that of a subnormal here.
        f32 anchor = bit_cast<f32>(u32(128 - Bias + DROPPED) << 23);
        u32 subnormal = bit_cast<u32>(bit_cast<f32>(bits) + anchor) & 0xff;
        u32 normal =
            (bits - ((127 - Bias) << 23) + (1 << (DROPPED - 1)) - 1 + (bits >> DROPPED & 1)) >>
            DROPPED;
        u32 code = bits < u32(128 - Bias) << 23 ? subnormal : lesser(normal, LargestCode);
        return {u8(sign | (value != value ? 0x7f : code))};
    }
};

using f8e4m3 = Fp8<3, 7, 0x7e>;
using f8e5m2 = Fp8<2, 15, 0x7b>;

// Each of these is exact.
inline f64 exact(f64 value) { return value; }
inline f32 exact(f32 value) { return value; }
inline f32 exact(f16 value) { return f16_to_f32(value.bits); }
inline f32 exact(bf16 value) { return bit_cast<f32>(u32(value.bits) << 16); }
inline f32 exact(f8e5m2 value) { return f16_to_f32(u16(value.bits << 8)); }

inline f32 exact(f8e4m3 value) {
    u32 magnitude = value.bits & 0x7f;
    u32 bits = u32(value.bits & 0x80) << 24 | (magnitude == 0x7f ? 0x7fffffff : magnitude << 20);
    return bit_cast<f32>(bits) * 0x1p120f;
}

// Rounding to odd keeps what a second rounding, to fewer bits, needs to know.
inline f32 rounded_to_odd(f32 value) { return value; }

inline f32 rounded_to_odd(f64 value) {
    f32 nearest = f32(value);
    if (nearest == value || value != value)
        return nearest;
    bool overshoots = value < 0 ? nearest < value : nearest > value;
    return bit_cast<f32>((bit_cast<u32>(nearest) - overshoots) | 1);
}

template <class To, class From> To rounded(From value) {
    if constexpr (is_same<To, From>)
        return value;
    else if constexpr (is_same<To, f16>)
        return {f32_to_f16(rounded_to_odd(value))};
    else if constexpr (is_same<To, bf16>)
        return {f32_to_bf16(rounded_to_odd(value))};
    else if constexpr (is_same<To, f8e4m3> || is_same<To, f8e5m2>)
        return To::from(rounded_to_odd(value));
    else
        return To(value);
}
