// Reading and writing the operands. One thread moves a pack: LANES neighbours, in accesses of type
// WORD.
#pragma once

#include "access/index.cuh"
#include "base/floats.cuh"

// For kernels that move no values.
#ifndef ELEMENT
#define ELEMENT u8
#define LANES 1
#define WORD u8
#endif

// A spec names the type of a gather's data or a scatter's updates only if it is not out's.
#ifndef INPUT
#define INPUT ELEMENT
#define INPUT_WORD WORD
#endif

#ifndef SOURCE_TYPE
#define SOURCE_TYPE void
#endif

constexpr bool has_source = !is_same<SOURCE_TYPE, void>;

template <class Part> struct Complex { Part real, imag; };

using c64 = Complex<f32>;
using c128 = Complex<f64>;

using Element = ELEMENT;

// It moves in one word, unless it is aligned to less than its size.
template <class T, class Word> struct PackOf {
    T lanes[LANES];

    struct Words {
        Word words[sizeof(T) * LANES / sizeof(Word)];
    };

    template <class Load> static PackOf load(const void *base, i64 offset, Load load_word) {
        Words loaded;
#pragma unroll
        for (u32 i = 0; i < sizeof loaded / sizeof(Word); i++)
            loaded.words[i] = load_word(((const Words *)base)[offset].words + i);
        return bit_cast<PackOf>(loaded);
    }

    template <class Store> void store(void *base, i64 offset, Store store_word) const {
        Words stored = bit_cast<Words>(*this);
#pragma unroll
        for (u32 i = 0; i < sizeof stored / sizeof(Word); i++)
            store_word(((Words *)base)[offset].words + i, stored.words[i]);
    }
};

using Pack = PackOf<Element, WORD>;
using InputPack = PackOf<INPUT, INPUT_WORD>;
using Words = Pack::Words;

// Whether memory is worth its room in the caches after this access.
enum Caching { ONCE, AGAIN };

struct NoSourceIndex {};
using SourceIndex = IndexOf<Select<has_source, SOURCE_TYPE, i64>, 1, false>;

struct Operands : operands_argument, Select<has_source, SourceIndex, NoSourceIndex> {
    // For an operand that this launch does not write.
    template <Caching C, class P> static P read(const void *base, i64 offset) {
        return P::load(base, offset, [](auto *word) {
            return C == ONCE ? load_once(word) : load_constant(word);
        });
    }

    Pack read_out(i64 offset) const {
        return Pack::load(out, offset, [](auto *word) { return *word; });
    }

    template <Caching C> void write(i64 offset, Pack pack) const {
        pack.store(out, offset, [](WORD *word, WORD value) {
            C == ONCE ? store_once(word, value) : void(*word = value);
        });
    }

    Pack fill_pack() const {
        Pack pack;
        memcpy(&pack, fill, sizeof pack);
        return pack;
    }

    // What a cell starts as, unless it keeps what it holds.
    Pack leftover_pack(At cell) const {
        return leftover == LEFTOVER_FILL ? fill_pack() : read<ONCE, Pack>(data, cell.data);
    }

    // What a cell holds before any update: in `out`, in `data`, or the fill.
    Pack own_value(At cell) const {
        return leftover == LEFTOVER_KEEP ? read_out(cell.out) : leftover_pack(cell);
    }
};
