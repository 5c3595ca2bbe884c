// The #defines that a spec may leave out, and what they then are.
#pragma once

#include "threads.cuh"

// The type and the word of a gather's data or a scatter's updates.
#ifndef INPUT
#define INPUT ELEMENT
#define INPUT_WORD WORD
#endif

// What floats are converted and weighted in.
#ifndef FLOAT
#define FLOAT void
#endif

#ifndef SOURCE
#define SOURCE void
#endif

#ifndef WEIGHT
#define WEIGHT void
#endif

#ifndef HAS_ARG
#define HAS_ARG 0
#endif

#ifndef HAS_COUNT
#define HAS_COUNT 0
#endif

#ifndef HAS_LINKS
#define HAS_LINKS 0
#endif

#ifndef COLUMNS
#define COLUMNS 1
#endif

constexpr bool has_source = !is_same<SOURCE, void>;
constexpr bool has_weights = !is_same<WEIGHT, void>;
