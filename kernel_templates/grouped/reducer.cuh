// Reducing a group of up to 64 entries, or a piece of a longer one. A thread takes COLUMNS packs,
// and goes through the entries in order.
#pragma once

#include "grouped/link.cuh"
#include "grouped/partials.cuh"

// A thread's packs of a row. Where packs are narrow it has several, which share the work of finding
// the entries. They lie far apart, so that a warp's loads are still of neighbours.
struct Columns {
    const axis_argument &axis; // its extent is the threads of a row
    Count packs_left;          // in the row, from the first on
    Accumulator accumulators[COLUMNS];

    Columns(const Walk<SLICE_RANK + 1> &items, const Partials &partials, At at)
        : axis(items.axes[SLICE_RANK]), packs_left(Count(partials.row_packs) - at.pack) {}

    bool has(int j) const { return j == 0 || j * Count(axis.extent) < packs_left; }

    // From the first pack to another. Past the end it repeats the first.
    At shift(int j) const { return along(axis, has(j) ? j * Count(axis.extent) : 0); }

    template <class Visit> void for_each(Visit visit) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            if (has(j))
                visit(accumulators[j], shift(j));
    }

    void begin(const Operands &operands, At cell) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            accumulators[j] = begin_cell(operands, cell + shift(j));
    }
};

struct Round {
    Count sources[IN_FLIGHT] = {};
    Weight weights[IN_FLIGHT] = {};
};

struct Group {
    Key key, begin, end;
};

// `order.entry` gives the entry at a sorted position.
template <class Order> struct Reducer {
    const Operands &operands;
    const Walk<DESTINATION_RANK> &destinations;
    const Walk<SLICE_RANK + 1> &items; // the threads of a row, row after row
    const Partials &partials;
    const Walk<ENTRY_RANK> &entries;
    const Link *links;
    Order order;

    Count row_threads() const { return (Count(partials.row_packs) + (COLUMNS - 1)) / COLUMNS; }

    // The sources and weights of entry(0) and those that follow.
    template <class Entry> Round find_round(At cell, Entry entry) const {
        auto locate = [&](u32 k) { return cell + entries.locate(entry(k)); };
        Round round;
        const Count destinations[IN_FLIGHT] = {}; // every sorted entry has one
        bool has_sources = HAS_LINKS;
#pragma unroll
        for (u32 k = 0; k < IN_FLIGHT; k++) {
            if constexpr (HAS_LINKS) {
                Link link = links[entry(k)];
                round.sources[k] = link.source;
                round.weights[k] = link.weight;
                has_sources &= link.source != SKIPPED;
            } else {
                round.weights[k] = load_weight(operands, locate(k));
            }
        }
        if (has_source && !has_sources)
            find_sources(operands, locate, destinations, round.sources);
        return round;
    }

    // Adds up to 64 entries, IN_FLIGHT at a time. While their updates load, it finds the next ones.
    void add_to(Columns &columns, At cell, Key start, u32 count) const {
        auto entry = [&](u32 i) { return Count(order.entry(start + lesser(i, count - 1))); };
        auto round_from = [&](u32 first) {
            return first < count ? find_round(cell, [&](u32 k) { return entry(first + k); })
                                 : Round();
        };
        Round round = round_from(0);
#pragma unroll 1
        for (u32 first = 0; first < count; first += IN_FLIGHT) {
            auto arrives = [&](u32 k) { return first + k < count && round.sources[k] != SKIPPED; };
            At at[IN_FLIGHT];
            Update updates[IN_FLIGHT][COLUMNS];
#pragma unroll
            for (u32 k = 0; k < IN_FLIGHT; k++)
                at[k] = cell + entries.locate(entry(first + k));
#pragma unroll
            for (u32 k = 0; k < IN_FLIGHT; k++)
#pragma unroll
                for (int j = 0; j < COLUMNS && arrives(k); j++)
                    updates[k][j] = load_update<AGAIN>(operands, at[k] + columns.shift(j),
                                                       round.sources[k], round.weights[k]);
            Round next = round_from(first + IN_FLIGHT);
#pragma unroll
            for (u32 k = 0; k < IN_FLIGHT; k++)
#pragma unroll
                for (int j = 0; j < COLUMNS && arrives(k); j++)
                    columns.accumulators[j].add(updates[k][j]);
            round = next;
        }
    }

    // Into its cell, unless it is long.
    void reduce_group(Group group, At at) const {
        At cell = at + destinations.locate(Count(group.key));
        Key length = greater(group.begin, group.end) - group.begin; // the caller's offsets may fall
        if (!takes_last && length > RUN)
            return;
        Columns columns(items, partials, at);
        if (length)
            columns.begin(operands, cell);
        Key taken = takes_last ? lesser(length, Key(1)) : length;
        add_to(columns, cell, group.end - taken, u32(taken));
        columns.for_each([&](const Accumulator &accumulator, At shift) {
            store_cell<ONCE>(operands, cell + shift, accumulator, length);
        });
    }

    // Into their partial totals. The thread takes every `stride`-th item from `first` on.
    void reduce_pieces(PieceLists lists, Count first, Count stride) const {
        Count item_count = takes_last ? 0 : lists.counts[0] * row_threads();
        for (Count item = first; item < item_count; item += stride) {
            At at = items.locate(item);
            Piece piece = lists.at(0)[at.key];
            At cell = at + destinations.locate(Count(piece.key));
            Count slot = partials.slot(piece, piece.start, at);
            Columns columns(items, partials, at);
            columns.for_each([&](auto &, At shift) { partials.clear_counters(piece, at + shift); });
            if (piece.start == piece.group_begin)
                columns.begin(operands, cell);
            add_to(columns, cell, piece.start,
                   u32(lesser(piece.group_end - piece.start, Key(RUN))));
            columns.for_each([&](const Accumulator &accumulator, At shift) {
                partials.store(slot + shift.pack, accumulator);
            });
        }
    }
};

// Such a reducer leaves registers for more threads.
constexpr bool is_lean =
    COLUMNS == 1 && sizeof(Total) <= 32 && !has_source && !has_weights && !has_arg;
