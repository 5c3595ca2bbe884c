// What one thread moves: LANES neighbours of type ELEMENT, in accesses of type WORD.
#pragma once

#include "arguments.h"
#include "floats.cuh"
#include "options.cuh"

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

template <class From> Pack converted(From from) {
    if constexpr (is_same<From, Pack>) {
        return from;
    } else {
        Pack pack;
#pragma unroll
        for (int i = 0; i < LANES; i++)
            pack.lanes[i] = rounded<Element>(exact(from.lanes[i]));
        return pack;
    }
}

struct Tensors : tensors_argument {
    Pack fill_pack() const {
        Pack pack;
        memcpy(&pack, fill, sizeof pack);
        return pack;
    }

    // A gather may come back for the same row.
    InputPack look_up(i64 offset) const {
        return InputPack::load(data, offset, [](auto *word) { return load_constant(word); });
    }

    Pack read_data(i64 offset) const {
        return Pack::load(data, offset, [](auto *word) { return load_once(word); });
    }

    InputPack read_update(i64 offset) const {
        return InputPack::load(updates, offset, [](auto *word) { return load_once(word); });
    }

    // For updates whose cache lines are read in parts, or where no table needs the caches.
    InputPack look_up_update(i64 offset) const {
        return InputPack::load(updates, offset, [](auto *word) { return load_constant(word); });
    }

    Pack read_out(i64 offset) const {
        return Pack::load(out, offset, [](auto *word) { return *word; });
    }

    void write(i64 offset, Pack pack) const {
        pack.store(out, offset, [](WORD *word, WORD value) { store_once(word, value); });
    }

    // For cells that are written out of order, or that a later kernel comes back to.
    void write_cached(i64 offset, Pack pack) const {
        pack.store(out, offset, [](WORD *word, WORD value) { *word = value; });
    }

    // What a cell starts as, unless it keeps what it holds.
    Pack leftover_pack(i64 data_offset) const {
        return leftover == LEFTOVER_FILL ? fill_pack() : read_data(data_offset);
    }

    // Settles a cell that no update reached.
    void leave(i64 out_offset, i64 data_offset) const {
        if (leftover == LEFTOVER_FILL)
            write(out_offset, fill_pack());
        if (leftover == LEFTOVER_DATA)
            write(out_offset, read_data(data_offset));
    }
};
