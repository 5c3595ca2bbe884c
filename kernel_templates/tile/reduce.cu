// A scatter that reduces whole lines in shared memory, in any order. LANES is 1.
//
// A block that has all of a tile's entries writes each cell once. Given partials, blocks share
// them, and leave partial states for merge.cu.
#include "reduce/contention.cuh"
#include "tile/tile.cuh"

// The states, then words that tell how many updates arrived.
//
// A mean and a count need their number. Elsewhere it only matters whether any did, and a state that
// has left the identity shows that. So a bit is set only in the rare case that an update leaves it
// there.
struct Cells {
    static constexpr bool counts = reduction == Reduce::mean || has_count;
    StateLane *states;
    u32 *arrivals;

    explicit Cells(const Tile &tile) {
        u32 count = tile.cell_count() + (HAS_HOT_COPIES ? THREADS / WARP * TILE_HOT_CELLS : 0);
        states = (StateLane *)((u32 *)shared_memory() + (HAS_HOT_COPIES ? TILE_HOT_CELLS : 0));
        arrivals = (u32 *)(states + count);
#pragma unroll 4
        for (u32 cell = threadIdx.x; cell < count; cell += THREADS)
            states[cell] = identity<StateLane>();
        for (u32 word = threadIdx.x; word < (counts ? count : (count + 31) / 32); word += THREADS)
            arrivals[word] = 0;
    }

    void add(u32 cell, StateLane value, u32 count) {
        StateLane state = atomic_combine(&states[cell], value);
        if (counts)
            atomic_add(&arrivals[cell], count);
        else if (is_identity(state))
            atomic_or(&arrivals[cell / 32], 1u << cell % 32);
    }

    StateLane take(u32 cell) {
        return bit_cast<StateLane>(atomic_swap((decltype(bits_of(StateLane())) *)&states[cell],
                                               bits_of(identity<StateLane>())));
    }

    // Exact for a mean, and otherwise just nonzero if any arrived.
    u32 arrived(u32 cell) const {
        if (counts)
            return arrivals[cell];
        return !is_identity(states[cell]) || (arrivals[cell / 32] >> cell % 32 & 1);
    }
};

constexpr u32 NO_CELL = ~0u;

// The places that a block holds. Those of one line's shards are neighbours in the grid, so they run
// together, and only the first to want an entry waits for memory.
struct Shard {
    u32 count, first, places;

    explicit Shard(const Tile &tile)
        : count(HAS_SHARDS ? tile.shards : 1), first(blockIdx.x % count * tile.places),
          places(HAS_SHARDS ? lesser(tile.places, tile.line_places - first) : tile.places) {}
};

// Warps that add floats to one cell keep undoing each other's attempts. So a tile that has no room
// for copies of all cells gives each warp one of the few that are seen to be hot. They follow the
// tile's own cells.
struct HotCopies {
    u32 *owners = (u32 *)shared_memory();
    u32 first; // the warp's
    bool are_used = false;

    explicit HotCopies(const Tile &tile) : first(tile.cell_count() + warp_id() * TILE_HOT_CELLS) {
        for (u32 slot = threadIdx.x; slot < TILE_HOT_CELLS && HAS_HOT_COPIES; slot += THREADS)
            owners[slot] = NO_CELL;
    }

    static u32 slot_of(u32 cell) { return multiply_high(cell * 0x9e3779b1u, u32(TILE_HOT_CELLS)); }

    // Two lanes with one cell are a sign that it is hot.
    void notice(u32 cell, bool repeats) {
        if (repeats && load_fresh(&owners[slot_of(cell)]) == NO_CELL)
            atomic_compare_swap(&owners[slot_of(cell)], NO_CELL, cell);
        are_used |= warp_ballot(repeats) != 0;
    }

    u32 copy_of(u32 cell) const {
        return cell != NO_CELL && load_fresh(&owners[slot_of(cell)]) == cell ? first + slot_of(cell)
                                                                             : cell;
    }

    // Reading and adding take turns, as cells share their words of arrivals.
    void merge(Cells &cells) const {
        for (u32 slot = lane_id(); slot < TILE_HOT_CELLS; slot += WARP) {
            u32 arrivals = cells.arrived(first + slot);
            block_sync();
            if (arrivals)
                cells.add(owners[slot], cells.states[first + slot], arrivals);
            block_sync();
        }
    }
};

// Where few lanes of a warp share a line, a thread takes neighbouring entries instead, at no cost
// to its loads. It can then fold the runs of a sorted or skewed index by itself.
inline bool takes_neighbours(const Tile &tile) {
    return tile.lines_are_inner && tile.line_bits >= 3;
}

inline void add_neighbours(Cells &cells, const u32 (&wanted)[IN_FLIGHT],
                           const Update (&updates)[IN_FLIGHT]) {
    StateLane state = identity<StateLane>();
    u32 count = 0;
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        StateLane value = state_of(updates[k]).lanes[0];
        state = count++ ? combine(state, value) : value;
        if (k + 1 < IN_FLIGHT && wanted[k + 1] == wanted[k])
            continue;
        if (wanted[k] != NO_CELL)
            cells.add(wanted[k], state, count);
        count = 0;
    }
}

// Otherwise its warp first folds equal cells, if the first ones show that they crowd. `rival` is
// how far away the nearest lane is that can want the same cell.
inline void add_with_warp(Cells &cells, HotCopies &hot, u32 (&wanted)[IN_FLIGHT],
                          const Update (&updates)[IN_FLIGHT], u32 rival, const Tile &tile) {
    bool repeats = rival < WARP && from_lane(wanted[0], lane_id() + rival) == wanted[0] &&
                   wanted[0] != NO_CELL;
    if (HAS_HOT_COPIES)
        hot.notice(wanted[0], repeats);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT && hot.are_used; k++)
        wanted[k] = hot.copy_of(wanted[k]);
    // Among many places, even one pair is a sign of skew.
    bool folds = rival < WARP &&
                 (is_crowded(repeats) ||
                  (tile.places >= 1024 && is_crowded(repeats && wanted[0] < tile.cell_count(), 1)));
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        StateLane value = state_of(updates[k]).lanes[0];
        u32 count = folds ? fold_equal_lanes(wanted[k], value) : 1;
        if (wanted[k] != NO_CELL && count)
            cells.add(wanted[k], value, count);
    }
}

// Into copy 0. Reading and adding take turns, as cells share their words of arrivals.
inline void merge_copies(const Tile &tile, const Line &line, Cells &cells) {
    u32 copies = 1u << tile.copy_bits;
    for (u32 first = 0; first < tile.places; first += line.team_size) {
        u32 place = first + line.rank;
        StateLane state = identity<StateLane>();
        u32 arrivals = 0;
        for (u32 i = 0; i < copies && place < tile.places; i++) {
            if (u32 copy = (place + i) & (copies - 1)) { // lanes start in different banks
                state = combine(state, cells.states[line.cell(place, copy)]);
                arrivals += cells.arrived(line.cell(place, copy));
            }
        }
        block_sync();
        if (arrivals)
            cells.add(line.cell(place), state, arrivals);
        block_sync();
    }
}

inline void settle_line(const Operands &operands, const Walk<PLACE_RANK> &places, Shard shard,
                        const Line &line, const Cells &cells) {
    for (u32 first = 0; first < shard.places; first += line.stride()) {
        auto place = [&](int k) { return u32(line.item(first, k, shard.places)); };
        auto at = [&](int k) { return line.at + places.locate(shard.first + place(k)); };
        Pack own[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (line.has(first, k, shard.places))
                own[k] = operands.own_value(at(k));
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            u32 cell = line.cell(place(k));
            if (line.has(first, k, shard.places))
                settle_cell(operands, at(k), own[k], State{{cells.states[cell]}},
                            cells.arrived(cell));
        }
    }
}

inline void store_partials(const partials_argument &partials, u32 split, const Tile &tile,
                           const Line &line, const Cells &cells) {
    for (u32 place = line.rank; place < tile.places && line.exists; place += line.team_size) {
        u64 cell = tile.lines_are_inner ? place * tile.lines + line.number
                                        : u64(line.number) * tile.places + place;
        ((StateLane *)partials.states)[split * partials.cells + cell] =
            cells.states[line.cell(place)];
        partials.arrivals[split * partials.cells + cell] = cells.arrived(line.cell(place));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(TILE_RESIDENT_THREADS, THREADS))
    KERNEL(Operands operands, IndexOf<INDEX, COMPONENTS, false> index, Walk<LINE_RANK> lines,
           Walk<ENTRY_RANK> entries, Walk<PLACE_RANK> places, Tile tile,
           partials_argument partials) {
    u32 splits = tile.splits;
    u32 copies = 1u << tile.copy_bits;
    Shard shard(tile);
    u32 split = blockIdx.x / shard.count % splits;
    Cells cells(tile);
    HotCopies hot(tile);
    Line line(tile, lines, blockIdx.x / shard.count / splits);
    block_sync();

    u32 own_first = takes_neighbours(tile) ? line.rank * IN_FLIGHT : line.rank;
    u32 turns_to_park = parking_turn(blockIdx.x * THREADS + threadIdx.x, tile.parking_span);
    u32 parked_cell = NO_CELL;
    StateLane parked = identity<StateLane>();
    u32 step = takes_neighbours(tile) ? 1 : line.team_size;
    for (Count first = split * line.stride(); first < tile.entry_count();
         first += splits * line.stride()) {
        auto entry = [&](int k) { return first + own_first + k * step; };
        auto at = [&](int k) {
            return line.at + entries.locate(lesser(entry(k), tile.entry_count() - 1));
        };
        Update updates[IN_FLIGHT];
        Count place[IN_FLIGHT];
        load_entries<AGAIN>(operands, index, at, place, updates);

        u32 wanted[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            u32 own = u32(place[k]) - shard.first; // far beyond it for a skipped entry
            bool arrives = own < shard.places && line.exists && entry(k) < tile.entry_count();
            wanted[k] = arrives ? line.cell(own, line.rank & (copies - 1)) : NO_CELL;
        }
        if (takes_neighbours(tile))
            add_neighbours(cells, wanted, updates);
        else
            add_with_warp(cells, hot, wanted, updates, line.cell_stride, tile);
        if (PARKS && turns_to_park-- == 0 && wanted[0] != NO_CELL) {
            parked_cell = wanted[0];
            parked = cells.take(parked_cell);
        }
    }
    if (PARKS && parked_cell != NO_CELL)
        cells.add(parked_cell, parked, 0);
    block_sync();

    if (HAS_HOT_COPIES)
        hot.merge(cells);
    if (copies > 1)
        merge_copies(tile, line, cells);
    if (partials.states)
        store_partials(partials, split, tile, line, cells);
    else
        settle_line(operands, places, shard, line, cells);
}
