// How generated code reaches its arguments and memory, and checks an index.
#pragma once

#include "access/report.cuh"
#include "formula/values.cuh"

namespace formula {

// Cutting an offset down to these lets the compiler do the same to all arithmetic that leads to it.
using Offset = Select<OFFSET_BITS == 64, i64, i32>;
using Count = Select<OFFSET_BITS == 64, u64, u32>;

// A place or the number of an entry, in no more bits than it needs.
struct Short {
    Offset number;

    Short() = default;
    Short(Integer value) : number(Offset(value.lanes[0])) {}
    operator Integer() const { return {number}; }
};

// Sizes, strides, addresses and bound numbers.
struct Words {
    i64 all[WORDS];

    Integer operator[](int number) const { return {all[number]}; }
    Lanes<f64, 1> real(int number) const { return {bit_cast<f64>(all[number])}; }

    template <class Step> auto among(int first, const Step &step) const {
        return each_lane([&](i64 i) { return all[first + i]; }, step);
    }
};

template <class T>
constexpr bool is_small_float =
    is_same<T, f16> || is_same<T, bf16> || is_same<T, f8e4m3> || is_same<T, f8e5m2>;
template <class T>
constexpr bool is_float = is_small_float<T> || is_same<T, f32> || is_same<T, f64>;

template <class T> auto widened(T element) {
    if constexpr (is_float<T>)
        return exact(element);
    else
        return i64(element);
}

template <class T, class Number> T narrowed(Number number) {
    if constexpr (is_float<T>)
        return rounded<T>(number);
    else
        return T(number);
}

// A pack is PIECES vectors of neighbouring columns. Where vectors are short it has several, which
// lie far apart, so that a warp's loads are still of neighbours. A piece past the row's end repeats
// the first.
constexpr int VECTOR = LANES / PIECES;

struct Column {
    Offset of[PIECES];
};

// Where a truth is given, only the elements for which it holds are touched. The others read as 0.
template <class T, int Alignment = 16> struct Array {
    // A vector's elements move in as few words as its alignment allows.
    static constexpr int BYTES = sizeof(T) * VECTOR, WORD = BYTES < Alignment ? BYTES : Alignment;
    using Word = Select<WORD == 16, u128,
                        Select<WORD == 8, u64, Select<WORD == 4, u32, Select<WORD == 2, u16, u8>>>>;
    struct Packed {
        Word words[PIECES][BYTES / sizeof(Word)];
    };

    T *elements;

    Array(Integer address) : elements((T *)address.lanes[0]) {}

    Word *words_at(i64 offset) const { return (Word *)(elements + Offset(offset)); }

    template <class At, class Truth = i64>
    auto read(const At &offset, const Truth &truth = 1) const {
        return each_lane(
            [&](i64 at, i64 holds) { return widened(holds ? elements[Offset(at)] : T()); }, offset,
            truth);
    }

    template <class At, class Truth = i64>
    auto read_row(const At &offset, Column column, const Truth &truth = 1) const {
        Packed packed = {};
#pragma unroll
        for (int piece = 0; piece < PIECES && lane(truth, 0); piece++)
#pragma unroll
            for (int i = 0; i < BYTES / int(sizeof(Word)); i++)
                packed.words[piece][i] = words_at(lane(offset, 0) + column.of[piece])[i];
        return each_lane([](T element) { return widened(element); }, bit_cast<Pack<T>>(packed));
    }

    template <class At, class Value, class Truth = i64>
    void write(const At &offset, const Value &value, const Truth &truth = 1) const {
#pragma unroll
        for (int i = 0; i < lanes_among<At, Value, Truth>; i++)
            if (lane(truth, i))
                elements[Offset(lane(offset, i))] = narrowed<T>(lane(value, i));
    }

    template <class At, class Value, class Truth = i64>
    void write_row(const At &offset, Column column, const Value &value,
                   const Truth &truth = 1) const {
        Pack<T> pack =
            each_lane([](auto number, T) { return narrowed<T>(number); }, value, Pack<T>());
        Packed packed = bit_cast<Packed>(pack);
#pragma unroll
        for (int piece = 0; piece < PIECES && lane(truth, 0); piece++)
#pragma unroll
            for (int i = 0; i < BYTES / int(sizeof(Word)); i++)
                store_once(words_at(lane(offset, 0) + column.of[piece]) + i,
                           packed.words[piece][i]);
    }
};

// Adds atomically. Under a sorted index a thread meets the same cell again, so it keeps a running
// sum.
template <class T> struct Adder {
    T *cells[LANES] = {};
    T sums[LANES];

    void flush(int i) {
        if (cells[i])
            global_add(cells[i], {sums[i]});
    }

    template <class At, class Value, class Truth = i64>
    void add(Array<T> array, Column column, const At &offset, const Value &value,
             const Truth &truth = 1) {
#pragma unroll
        for (int i = 0; i < LANES; i++) {
            if (i >= VECTOR && column.of[i / VECTOR] == column.of[0])
                continue;
            int own = lanes_among<At, Truth> > 1 ? i : 0; // or all lanes have one cell
            T *cell = lane(truth, i) ? array.elements + Offset(lane(offset, i)) : nullptr;
            if (cell != cells[own])
                flush(own);
            sums[own] =
                cell && cell == cells[own] ? sums[own] + T(lane(value, i)) : T(lane(value, i));
            cells[own] = cell;
        }
    }

    ~Adder() {
#pragma unroll
        for (int i = 0; i < LANES; i++)
            flush(i);
    }
};

// A bad index waits here until its thread ends. A branch to report it would keep later loads from
// starting.
struct Indices {
    const program_argument &call;
    i64 rank = ~0ULL >> 1;
    i64 value = 0, extent = 0;

    template <class T, class Value, class Extent>
    auto place(const Value &values, const Extent &extents) const {
        rules_argument rules = call.rules;
        rules.outside = OUTSIDE;
        if (PLAIN_RULES)
            rules.base = rules.pads_u64 = rules.pads_others = 0;
        return each_lane(
            [&](i64 given, i64 size) { return place_of(rules, given, size, is_same<T, u64>); },
            values, extents);
    }

    // Takes places, and then their values, extents and positions. Returns the places.
    template <class... Values> auto check(Integer site, const Values &...values) {
        return each_lane(
            [&](i64 place, i64 given, i64 size, i64 position) {
                i64 own = (site.lanes[0] << POSITION_BITS) + position;
                bool is_first = (place == BAD_PLACE) & (own < rank);
                rank = is_first ? own : rank;
                value = is_first ? given : value;
                extent = is_first ? size : extent;
                return place;
            },
            values...);
    }

    ~Indices() {
        if (rank == i64(~0ULL >> 1))
            return;
        index_argument index = {};
        index.operand = int(rank >> POSITION_BITS);
        index.call = call.call;
        index.claim = call.claim;
        index.report = call.report;
        report_bad_value(index, rank & ((1LL << POSITION_BITS) - 1), value, extent, 0);
    }
};

// A list of a program, whose address is that word.
template <class T, int Word> struct List {
    static constexpr bool exists = !is_same<T, void>;

    static Offset get(const Words &words, Offset i, Offset otherwise) {
        if constexpr (exists)
            return load_constant((const T *)words.all[Word] + i);
        else
            return otherwise;
    }
};

// A pack's coordinates in the domain. The last is that of its first column.
struct Point {
    Offset at[RANK];
    Offset columns;

    Count packs() const { return (Count(columns) + LANES - 1) / LANES; }

    // Packs are numbered in row-major order. A row that a team reduces counts as one.
    Point(const program_argument &call, const Words &words, Count number, bool has_packs = true)
        : columns(words.all[RANK - 1]) {
#pragma unroll
        for (int axis = RANK - 1; axis > 0; axis--) {
            Count extent = axis < RANK - 1 ? words.all[axis] : has_packs ? packs() : 1;
            Count outer = (multiply_high(number, Count(call.multipliers[axis - 1])) + number) >>
                          call.shifts[axis - 1];
            at[axis] = number - outer * extent;
            number = outer;
        }
        at[0] = number;
        at[RANK - 1] *= VECTOR;
    }

    Integer operator[](int axis) const { return {at[axis]}; }

    Column column() const {
        Column column;
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++) {
            Offset own = at[RANK - 1] + piece * packs() * VECTOR;
            column.of[piece] = piece == 0 || own < columns ? own : at[RANK - 1];
        }
        return column;
    }
};

// The extent of the domain's first axis.
template <class Length> Offset count_lines(const Words &words) {
    return lesser(Offset(words.all[0]), Length::get(words, 0, words.all[0]));
}

inline Pack<i64> each_column(Column column) {
    Pack<i64> columns;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        columns.lanes[i] = column.of[i / VECTOR] + i % VECTOR;
    return columns;
}

} // namespace formula
