// Small helpers for types, warps and blocks.
#pragma once

#include "abi/arguments.h"
#include "base/primitives.cuh"

template <bool Condition, class Then, class Else> struct Selector { using Type = Then; };
template <class Then, class Else> struct Selector<false, Then, Else> { using Type = Else; };
template <bool Condition, class Then, class Else>
using Select = typename Selector<Condition, Then, Else>::Type;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <class T> T lesser(T a, T b) { return b < a ? b : a; }
template <class T> T greater(T a, T b) { return a < b ? b : a; }

// For __launch_bounds__: leaves registers for `resident` threads on a multiprocessor.
constexpr int blocks_for(int resident, int threads) {
    constexpr int most = RESIDENT_THREADS_OF(__CUDA_ARCH__ / 10);
    int possible = resident < most ? resident : most;
    return possible > threads ? possible / threads : 1;
}

inline u32 lane_id() { return threadIdx.x % WARP; }
inline u32 warp_id() { return threadIdx.x / WARP; }
inline u32 lower_lanes() { return (1u << lane_id()) - 1; }

// Runs those of `all` that this launch is for. They are numbered from 0.
template <class... Phase> void run_phases(phases_argument phases, Phase... all) {
    int number = 0;
    auto run = [&](auto phase) {
        if (number > 0 && number > phases.first && number <= phases.last)
            grid_sync();
        if (number >= phases.first && number <= phases.last)
            phase();
        number++;
    };
    (run(all), ...);
}

// Another lane's copy of a value of any type.
template <class T> T from_lane(T value, u32 lane) {
    u32 words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (u32 &word : words)
        word = warp_read(word, lane % WARP);
    memcpy(&value, words, sizeof value);
    return value;
}

// Those of `lanes` that have this lane's lowest bits. Ballots beat the match instruction here.
template <int Bits> u32 lanes_alike(u32 value, u32 lanes = ~0u) {
#pragma unroll
    for (int bit = 0; bit < Bits; bit++)
        lanes &= warp_agree(value, bit);
    return lanes;
}

// The sum of `value` over this lane and the lower ones.
template <class T> T sum_through_lane(T value) {
#pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        T earlier = from_lane(value, lane_id() - distance);
        value += lane_id() >= distance ? earlier : 0;
    }
    return value;
}

// The sum of `value` over the threads before this one. `total` gets the whole block's.
template <class T> T sum_before(T value, T *total) {
    __shared__ T warp_totals[WARP];
    T sum = sum_through_lane(value);
    if (lane_id() == WARP - 1)
        warp_totals[warp_id()] = sum;
    block_sync();
    T through = sum_through_lane(lane_id() < blockDim.x / WARP ? warp_totals[lane_id()] : 0);
    sum += from_lane(through, warp_id()) - warp_totals[warp_id()];
    *total = from_lane(through, WARP - 1);
    block_sync();
    return sum - value;
}
