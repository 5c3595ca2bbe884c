// All that the templates use of CUDA beyond plain C++, its double-underscore qualifiers,
// and the x of threadIdx, blockIdx, blockDim and gridDim. Tests swap this file for a host twin.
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

// The widest word that one instruction moves.
struct alignas(16) u128 {
    u64 low, high;
};

template <class To, class From> To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// Integers

inline int count_ones(u32 bits) { return __popc(bits); }
inline int lowest_one(u32 bits) { return __ffs(bits) - 1; }
inline u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
inline u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

// Minimum and maximum, where a NaN wins and -0 is below +0.

inline f64 min_or_nan(f64 a, f64 b) { return a != a || b != b ? a + b : fmin(a, b); }
inline f64 max_or_nan(f64 a, f64 b) { return a != a || b != b ? a + b : fmax(a, b); }

#if __CUDA_ARCH__ >= 800
inline f32 min_or_nan(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

inline f32 max_or_nan(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
inline f32 min_or_nan(f32 a, f32 b) { return a != a || b != b ? a + b : fminf(a, b); }
inline f32 max_or_nan(f32 a, f32 b) { return a != a || b != b ? a + b : fmaxf(a, b); }
#endif

// 16-bit floats, as their bits. Narrowing rounds to nearest even.

inline f32 f16_to_f32(u16 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

inline u16 f32_to_f16(f32 value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

inline u16 f32_to_bf16(f32 value) {
#if __CUDA_ARCH__ >= 800
    u16 bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    u32 bits = bit_cast<u32>(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// 8-bit floats, as their bits. Narrowing rounds to nearest even, and saturates.

constexpr bool HAS_FP8 = __CUDA_ARCH__ >= 900;

template <int MantissaBits> u8 f32_to_fp8(f32 value) {
    u16 pair;
    if constexpr (MantissaBits == 3)
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    else
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    return u8(pair);
}

// Global memory, in words u8 to u128 at their natural alignment.

// For memory that no thread of this launch writes, and that is read once: it leaves the caches
// to the data that is read again.
template <class Word> Word load_once(const Word *from) { return __ldcs(from); }
inline u128 load_once(const u128 *from) { return bit_cast<u128>(__ldcs((const uint4 *)from)); }

// For memory that no thread of this launch writes.
template <class Word> Word load_constant(const Word *from) { return __ldg(from); }
inline u128 load_constant(const u128 *from) { return bit_cast<u128>(__ldg((const uint4 *)from)); }

// For results that this launch does not read back.
template <class Word> void store_once(Word *to, Word value) { __stcs(to, value); }
inline void store_once(u128 *to, u128 value) { __stcs((uint4 *)to, bit_cast<uint4>(value)); }

// For 32- and 64-bit words, shared or global, that other threads change meanwhile.
template <class Word> Word load_fresh(const Word *from) { return *(const volatile Word *)from; }
inline u128 load_fresh(const u128 *from) { // of global memory, and not as one
    u128 word;
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(word.low), "=l"(word.high)
                 : "l"(from));
    return word;
}
template <class Word> void store_fresh(Word *to, Word value) { *(volatile Word *)to = value; }

// The same, where an older value is good enough: hot words are then served by the nearest cache.
template <class Word> Word load_recent(const Word *from) { return __ldca(from); }

// Orders this thread's earlier accesses before its later ones, as the device and the host see them.
inline void fence() { __threadfence_system(); }

// The same for the device alone, which costs less.
inline void device_fence() { __threadfence(); }

// Call in every turn of a loop that waits for another thread.
inline void relax() { __nanosleep(20); }

// Atomics on shared or global memory. Each returns the old value.

template <class T> T atomic_add(T *at, T value) { return atomicAdd(at, value); }
template <class T> T atomic_min(T *at, T value) { return atomicMin(at, value); }
template <class T> T atomic_max(T *at, T value) { return atomicMax(at, value); }
template <class T> T atomic_or(T *at, T value) { return atomicOr(at, value); }
template <class T> T atomic_swap(T *at, T value) { return atomicExch(at, value); }
template <class T> T atomic_compare_swap(T *at, T expected, T value) {
    return atomicCAS(at, expected, value);
}

// Adds to neighbouring cells of global memory, which are aligned as a whole, and does not wait for
// the old values. In a kernel that holds a fence, atomicAdd would.
inline void global_add(f32 *at, const f32 (&v)[1]) {
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(at), "f"(v[0]) : "memory");
}

inline void global_add(f64 *at, const f64 (&v)[1]) {
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(at), "d"(v[0]) : "memory");
}

inline void global_add(u32 *at, const u32 (&v)[1]) {
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(at), "r"(v[0]) : "memory");
}

inline void global_add(u64 *at, const u64 (&v)[1]) {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(at), "l"(v[0]) : "memory");
}

inline void global_add(i64 *at, const i64 (&v)[1]) { global_add((u64 *)at, {u64(v[0])}); }

// Vector atomics came with sm_90, but NVRTC 12.0 does not know them.
#if __CUDA_ARCH__ >= 900 && (__CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ > 0)
inline void global_add(f32 *at, const f32 (&v)[2]) {
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(at), "f"(v[0]), "f"(v[1])
                 : "memory");
}

inline void global_add(f32 *at, const f32 (&v)[4]) {
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(at), "f"(v[0]), "f"(v[1]),
                 "f"(v[2]), "f"(v[3])
                 : "memory");
}
#else
template <int N> void global_add(f32 *at, const f32 (&v)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++)
        global_add(at + i, {v[i]});
}
#endif

// Blocks

inline void block_sync() { __syncthreads(); }

// The same, and how many threads voted yes.
inline u32 block_count(bool vote) { return __syncthreads_count(vote); }

// A barrier for all threads of a cooperative launch. The driver lends such a launch a word, whose
// lower 31 bits must be 0 between barriers. So the blocks' shares add up to its top bit.
inline void grid_sync() {
    block_sync();
    if (threadIdx.x == 0) {
        u32 *lent, before, now;
        asm("{ .reg .b32 l, h; mov.b32 l, %%envreg2; mov.b32 h, %%envreg1; mov.b64 %0, {l, h}; }"
            : "=l"(lent));
        u32 share = blockIdx.x == 0 ? (1u << 31) - gridDim.x + 1 : 1;
        asm volatile("atom.release.gpu.add.u32 %0, [%1 + 4], %2;"
                     : "=r"(before)
                     : "l"(lent), "r"(share)
                     : "memory");
        do
            asm volatile("ld.acquire.gpu.u32 %0, [%1 + 4];" : "=r"(now) : "l"(lent) : "memory");
        while (now >> 31 == before >> 31);
    }
    block_sync();
}

// The launch's dynamic shared memory, aligned to 16 bytes.
inline u8 *shared_memory() {
    extern __shared__ u128 dynamic_shared[];
    return (u8 *)dynamic_shared;
}

// Warps. All 32 lanes must call each of these together.

inline void warp_sync() { __syncwarp(); }
inline u32 warp_ballot(bool vote) { return __ballot_sync(~0u, vote); }
// The lanes that agree with this one on a bit of `value`. Left to itself, the compiler takes seven
// instructions. And if it sees a mask, ptxas 13.0 may move seven bits into predicates at once, and
// then fail for lack of an eighth.
inline u32 warp_agree(u32 value, int bit) {
    i32 shifted = i32(value << (31 - bit));
    asm("" : "+r"(shifted));
    u32 lanes = warp_ballot(shifted < 0);
    return shifted < 0 ? lanes : ~lanes;
}
// The lanes whose key equals this one's. Slow when many keys differ.
template <class Key> u32 warp_match(Key key) { return __match_any_sync(~0u, key); }
inline u32 warp_read(u32 value, int lane) { return __shfl_sync(~0u, value, lane); }
