// The reduction REDUCE on single elements: widen, combine, narrow.
#pragma once

#include "access/load.cuh"

#ifndef REDUCE
#define REDUCE assign
#endif

enum class Reduce { assign, sum, prod, mean, min, max, custom };

constexpr Reduce reduction = Reduce::REDUCE;
constexpr bool assigns = reduction == Reduce::assign;
constexpr bool adds = reduction == Reduce::sum || reduction == Reduce::mean;

template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_complex = is_same<T, c64> || is_same<T, c128>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

template <class T> auto bits_of(T value) {
    return bit_cast<Select<sizeof(T) == 8, u64, u32>>(value);
}

// The value in the type that it accumulates in.
template <class T> auto widen(T value) {
    if constexpr (loads_floats)
        return Float(exact(value));
    else if constexpr (assigns || is_complex<T>)
        return value;
    else if constexpr (is_float<T> || is_same<T, f16> || is_same<T, bf16>)
        return exact(value);
    else if constexpr (reduction == Reduce::mean || sizeof(T) == 8)
        return Select<is_signed<T>, i64, u64>(value);
    else
        return Select<is_signed<T>, i32, u32>(value);
}

using Wide = decltype(widen(Element()));

template <class T> T add(T a, T b) {
    if constexpr (is_complex<T>)
        return {a.real + b.real, a.imag + b.imag};
    else if constexpr (is_same<T, i64>)
        return T(u64(a) + u64(b));
    else
        return a + b;
}

template <class T> T multiply(T a, T b) {
    if constexpr (is_complex<T>)
        return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
    else
        return a * b;
}

// The generated source has put a custom reduction into the namespace `custom`.
template <class T> T custom_combine(T a, T b);
template <class T> T custom_identity();

#ifdef REDUCER
template <class T> T custom_combine(T a, T b) {
    return custom::T(custom::combine(custom::T(a), custom::T(b)));
}

template <class T> T custom_identity() {
    u64 bits = IDENTITY;
    custom::T value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
#endif

template <class T> T combine(T a, T b) {
    if constexpr (assigns)
        return b;
    else if constexpr (reduction == Reduce::custom)
        return custom_combine(a, b);
    else if constexpr (adds)
        return add(a, b);
    else if constexpr (reduction == Reduce::prod)
        return multiply(a, b);
    else if constexpr (reduction == Reduce::min && is_float<T>)
        return min_or_nan(a, b);
    else if constexpr (reduction == Reduce::max && is_float<T>)
        return max_or_nan(a, b);
    else
        return reduction == Reduce::min ? lesser(a, b) : greater(a, b);
}

// Multiplying by 1 + 0i would disturb infinities and signed zeros.
constexpr bool has_identity = !assigns && !(is_complex<Wide> && reduction == Reduce::prod);

// The value that leaves every other unchanged, to the bit. For a float sum, that is -0.
template <class T = Wide> T identity() {
    if constexpr (!has_identity)
        return T();
    else if constexpr (reduction == Reduce::custom)
        return custom_identity<T>();
    else if constexpr (is_complex<T>)
        return {-0.0f, -0.0f};
    else if constexpr (adds)
        return is_float<T> ? T(-0.0) : T(0);
    else if constexpr (reduction == Reduce::prod)
        return T(1);
    else if constexpr (is_float<T>)
        return bit_cast<f32>(reduction == Reduce::min ? 0x7f800000u : 0xff800000u);
    else {
        T highest = T(~0ull >> (64 - 8 * sizeof(T) + is_signed<T>));
        return reduction == Reduce::min ? highest : ~highest;
    }
}

// The result of `count` contributions. Only a mean has more to do; its integers round down.
template <class T> T conclude(T sum, u64 count) {
    if constexpr (reduction != Reduce::mean)
        return sum;
    else if constexpr (is_complex<T>)
        return {conclude(sum.real, count), conclude(sum.imag, count)};
    else if constexpr (is_same<T, f32>)
        return count <= 1 << 24 ? sum / f32(count) : f32(f64(sum) / f64(count));
    else if constexpr (is_same<T, i64>)
        return sum < 0 ? ~i64(u64(~sum) / count) : i64(u64(sum) / count);
    else
        return sum / T(count);
}
