/* Random numbers as a pure function of their position, so that any order of drawing agrees. */
#ifndef STREW_CLI_RANDOM_H
#define STREW_CLI_RANDOM_H

#include <stdint.h>

/* Number `position` of the SplitMix64 sequence that starts at `seed`. */
static inline uint64_t random_at(uint64_t seed, uint64_t position) {
    uint64_t bits = seed + (position + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#endif
