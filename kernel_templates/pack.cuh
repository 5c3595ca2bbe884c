// What one thread moves: LANES neighbours of type ELEMENT, in accesses of type WORD.
#pragma once

#include "arguments.h"
#include "threads.cuh"

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

template <class Part> struct Complex { Part real, imag; };

using c64 = Complex<f32>;
using c128 = Complex<f64>;

using Element = ELEMENT;

struct Pack {
    Element lanes[LANES];
};

// One word, but for a complex number that is only aligned like its parts.
constexpr int PACK_WORDS = sizeof(Pack) / sizeof(WORD);

struct Words {
    WORD words[PACK_WORDS];
};

template <class Load> Pack load_words(const void *base, i64 offset, Load load) {
    Words loaded;
#pragma unroll
    for (int i = 0; i < PACK_WORDS; i++)
        loaded.words[i] = load(((const Words *)base)[offset].words + i);
    return bit_cast<Pack>(loaded);
}

template <class Store> void store_words(void *base, i64 offset, Pack pack, Store store) {
    Words stored = bit_cast<Words>(pack);
#pragma unroll
    for (int i = 0; i < PACK_WORDS; i++)
        store(((Words *)base)[offset].words + i, stored.words[i]);
}

struct Tensors : tensors_argument {
    Pack fill_pack() const {
        Pack pack;
        memcpy(&pack, fill, sizeof pack);
        return pack;
    }

    // A gather may come back for the same row.
    Pack look_up(i64 offset) const {
        return load_words(data, offset, [](const WORD *word) { return load_constant(word); });
    }

    Pack read_data(i64 offset) const {
        return load_words(data, offset, [](const WORD *word) { return load_once(word); });
    }

    Pack read_update(i64 offset) const {
        return load_words(updates, offset, [](const WORD *word) { return load_once(word); });
    }

    // For updates that are read out of order, where neighbouring rows share cache lines.
    Pack look_up_update(i64 offset) const {
        return load_words(updates, offset, [](const WORD *word) { return load_constant(word); });
    }

    Pack read_out(i64 offset) const {
        return load_words(out, offset, [](const WORD *word) { return *word; });
    }

    void write(i64 offset, Pack pack) const {
        store_words(out, offset, pack, [](WORD *word, WORD value) { store_once(word, value); });
    }

    // For cells that are written out of order, or that a later kernel comes back to.
    void write_cached(i64 offset, Pack pack) const {
        store_words(out, offset, pack, [](WORD *word, WORD value) { *word = value; });
    }

    // What a cell starts as, unless it keeps what it holds.
    Pack leftover_pack(i64 data_offset) const {
        return leftover == LEFTOVER_FILL ? fill_pack() : read_data(data_offset);
    }

    // Settles a cell that no update reached.
    void leave(i64 out_offset, i64 data_offset) const {
        if (leftover != LEFTOVER_KEEP)
            write(out_offset, leftover_pack(data_offset));
    }
};
