// The host twin of kernel_templates/primitives.cuh, which says what each of these does.
#pragma once

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

struct alignas(16) u128 {
    u64 low, high;
};

template <class To, class From> To bit_cast(From from) {
    return __builtin_bit_cast(To, from);
}

// Integers

inline int count_ones(u32 bits) {
    return __builtin_popcount(bits);
}
inline int lowest_one(u32 bits) {
    return __builtin_ffs(bits) - 1;
}
inline u32 multiply_high(u32 a, u32 b) {
    return (u64)a * b >> 32;
}
inline u64 multiply_high(u64 a, u64 b) {
    return (unsigned __int128)a * b >> 64;
}

// Minimum and maximum

template <class T> T min_or_nan(T a, T b) {
    return a != a || a < b || (a == b && __builtin_signbit(a)) ? a : b;
}
template <class T> T max_or_nan(T a, T b) {
    return a != a || a > b || (a == b && !__builtin_signbit(a)) ? a : b;
}

// 16-bit floats

inline f32 f16_to_f32(u16 bits) {
    u32 shifted = (bits & 0x7fff) << 13;
    f32 magnitude = (bits & 0x7c00) == 0x7c00 ? bit_cast<f32>(shifted | 0x7f800000)
                                              : bit_cast<f32>(shifted) * 0x1p112f;
    return bits >> 15 ? -magnitude : magnitude;
}

inline u16 f32_to_f16(f32 value) {
    u32 sign = bit_cast<u32>(value) >> 16 & 0x8000;
    u32 bits = bit_cast<u32>(value) & 0x7fffffff;
    if (value != value)
        return 0x7fff;
    if (bit_cast<f32>(bits) >= 65520)
        return sign | 0x7c00;
    if (bit_cast<f32>(bits) < 0x1p-14f) // beside 0.5, a float's last place is that of a subnormal
        return sign | (bit_cast<u32>(bit_cast<f32>(bits) + 0.5f) & 0x7ff);
    return sign | (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
}

inline u16 f32_to_bf16(f32 value) {
    u32 bits = bit_cast<u32>(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// 8-bit floats are left to the templates.

constexpr bool HAS_FP8 = false;

template <int MantissaBits> u8 f32_to_fp8(f32 value);

// Global memory. Wherever threads may meet, another one gets a turn first.

template <class Word> Word load_once(const Word *from) {
    return *from;
}
template <class Word> Word load_constant(const Word *from) {
    return *from;
}
template <class Word> void store_once(Word *to, Word value) {
    *to = value;
}

template <class Word> Word load_fresh(const Word *from) {
    host_kernel.machine.yield(false);
    return *from;
}

template <class Word> void store_fresh(Word *to, Word value) {
    host_kernel.machine.yield(false);
    *to = value;
}

template <class Word> Word load_recent(const Word *from) {
    return load_fresh(from);
}

inline void fence() {}
inline void device_fence() {}
inline void relax() {
    host_kernel.machine.yield(true);
}

// Atomics

template <class T> T atomic_add(T *at, T value) {
    T old = load_fresh(at);
    if constexpr (T(0.5) == 0)
        *at = T((u64)old + (u64)value);
    else
        *at = old + value;
    return old;
}

template <class T> T atomic_or(T *at, T value) {
    T old = load_fresh(at);
    *at = old | value;
    return old;
}

template <class T> T atomic_min(T *at, T value) {
    T old = load_fresh(at);
    *at = value < old ? value : old;
    return old;
}

template <class T> T atomic_max(T *at, T value) {
    T old = load_fresh(at);
    *at = value > old ? value : old;
    return old;
}

template <class T> T atomic_swap(T *at, T value) {
    T old = load_fresh(at);
    *at = value;
    return old;
}

template <class T> T atomic_compare_swap(T *at, T expected, T value) {
    T old = load_fresh(at);
    *at = old == expected ? value : old;
    return old;
}

template <class T, int Lanes> void global_add(T *at, const T (&values)[Lanes]) {
    if ((u64)at % sizeof values)
        __builtin_trap();
    for (int i = 0; i < Lanes; i++)
        atomic_add(at + i, values[i]);
}

// Blocks

inline void block_sync() {
    host_kernel.machine.block_sync();
}
inline u32 block_count(bool vote) {
    return host_kernel.machine.block_count(vote);
}
// Blocks run one at a time, so only a grid of one is resident as a whole.
inline void grid_sync() {
    if (gridDim.x > 1)
        __builtin_trap();
    block_sync();
}
inline u8 *shared_memory() {
    return host_kernel.machine.dynamic_shared;
}

// Warps

inline void warp_sync() {
    host_kernel.machine.warp_exchange("warp_sync", 0);
}

inline u32 warp_ballot(bool vote) {
    const u32 *votes = host_kernel.machine.warp_exchange("warp_ballot", vote);
    return votes[HOST_WARP_SIZE];
}

inline u32 warp_agree(u32 value, int bit) {
    return warp_ballot(value >> bit & 1) ^ (value >> bit & 1 ? 0 : ~0u);
}

template <class Key> u32 warp_match(Key key) {
    u32 equal = ~0u;
    for (size_t shift = 0; shift < 8 * sizeof key; shift += 32) {
        const u32 *words = host_kernel.machine.warp_exchange("warp_match", u32(key >> shift));
        for (int lane = 0; lane < HOST_WARP_SIZE; lane++)
            equal &= ~(u32(words[lane] != u32(key >> shift)) << lane);
    }
    return equal;
}

inline u32 warp_read(u32 value, int lane) {
    return host_kernel.machine.warp_exchange("warp_read", value)[lane & (HOST_WARP_SIZE - 1)];
}
