// The load: what an entry contributes. That is a pack of the input, which any source index picks,
// converted to FLOAT and multiplied by any weight.
#pragma once

#include "access/operands.cuh"

#ifndef WEIGHTS_TYPE
#define WEIGHTS_TYPE void
#endif

#ifndef FLOAT
#define FLOAT void
#endif

constexpr bool has_weights = !is_same<WEIGHTS_TYPE, void>;
constexpr bool loads_floats = !is_same<FLOAT, void>;
using Weight = Select<has_weights, WEIGHTS_TYPE, f32>;
using Float = Select<loads_floats, FLOAT, f32>;

// As it was read. Arithmetic waits for `lane`, so that several loads can be in flight.
struct Update {
    InputPack pack;
    Weight weight;
    Offset ordinal; // what arg calls it
    bool is_skipped;

    template <class T> static auto value(T element, Weight weight) {
        if constexpr (has_weights)
            return Float(exact(element)) * Float(exact(weight));
        else if constexpr (loads_floats)
            return Float(exact(element));
        else
            return element;
    }

    auto lane(int i) const { return value(pack.lanes[i], weight); }
};

// What an assign or a gather makes of it.
inline Pack assigned(Update update) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        pack.lanes[i] = rounded<Element>(update.lane(i));
    return pack;
}

template <Caching C> Update load_data(const Operands &operands, Offset offset) {
    return {operands.read<C, InputPack>(operands.data, offset)};
}

inline Weight load_weight(const Operands &operands, At at) {
    return has_weights ? ((const Weight *)operands.weights)[at.weights] : Weight();
}

// Sources repeat, so their rows are always worth caching.
template <Caching C>
Update load_update(const Operands &operands, At at, Count source, Weight weight) {
    Update update = {{}, weight, at.ordinal, has_source && source == SKIPPED};
    if (!update.is_skipped)
        update.pack = operands.read < has_source ? AGAIN : C,
        InputPack >
            (operands.updates,
             at.updates + (has_source ? Offset(source) * Offset(operands.source_stride) : 0));
    return update;
}

template <Caching C> Update load_update(const Operands &operands, At at, Count source = 0) {
    return load_update<C>(operands, at, source, load_weight(operands, at));
}

inline At in_source_index(At at) {
    at.index = at.source_index;
    return at;
}

// Resolves the sources of the entries at(k) that have a destination. The others' are SKIPPED.
template <int N, class Locate, class All>
void find_sources(const All &operands, Locate at, const Count (&destinations)[N],
                  Count (&sources)[N]) {
    u32 wanted = 0;
#pragma unroll
    for (int k = 0; k < N; k++) {
        wanted |= u32(destinations[k] != SKIPPED) << k;
        sources[k] = 0;
    }
    if constexpr (has_source)
        operands.resolve(
            sources, [&](int k) { return in_source_index(at(k)); }, wanted);
#pragma unroll
    for (int k = 0; k < N && has_source; k++)
        sources[k] = destinations[k] == SKIPPED ? SKIPPED : sources[k];
}

// The same for one entry that has a destination.
inline Count source_of(const Operands &operands, At at) {
    Count source[1];
    find_sources(
        operands, [&](int) { return at; }, {Count(0)}, source);
    return source[0];
}

// Takes their destinations from the entries whose source is skipped.
template <int N, class Locate>
void drop_unsourced(const Operands &operands, Locate at, Count (&destinations)[N],
                    Count (&sources)[N]) {
    find_sources(operands, at, destinations, sources);
#pragma unroll
    for (int k = 0; k < N && has_source; k++)
        destinations[k] = sources[k] == SKIPPED ? SKIPPED : destinations[k];
}

// Finds the places of the entries at(k), and what they contribute there.
template <Caching C, int N, class AnyIndex, class Locate>
void load_entries(const Operands &operands, const AnyIndex &index, Locate at, Count (&places)[N],
                  Update (&updates)[N]) {
    // Without a source they need not wait for the index.
#pragma unroll
    for (int k = 0; k < N && !has_source; k++)
        updates[k] = load_update<C>(operands, at(k));
    Count sources[N];
    index.resolve(places, at);
    drop_unsourced(operands, at, places, sources);
#pragma unroll
    for (int k = 0; k < N && has_source; k++)
        updates[k] = load_update<C>(operands, at(k), sources[k]);
}
