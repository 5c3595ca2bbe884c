// A scatter that reduces whole lines in shared memory, in the deterministic order. LANES is 1.
//
// The block loads a chunk of entries. In rounds, each cell then takes the earliest one that still
// waits for it. Where that would take too many rounds, the warps add the rest in turn.
#include "reduce/store.cuh"
#include "tile/tile.cuh"

constexpr u32 NO_CELL = ~0u;

// The levels of the tree above a cell's latest run. Only a cell with over RUN updates gets one.
struct Record {
    Wide of_runs, of_spans; // a span is RUN runs
    u32 runs;

    void add(Wide run) {
        if (runs++ % RUN == 0) {
            of_spans = combine(of_spans, of_runs);
            of_runs = identity();
        }
        of_runs = combine(of_runs, run);
    }
};

struct Cell {
    Wide total; // of its latest run
    u32 tally;  // the number of any record, above the length of that run

    u32 length() const { return tally % (1 << TALLY_RUN_BITS); }
    u32 record() const { return tally >> TALLY_RUN_BITS; }

    // The first of the records counts the others in its `runs`.
    void begin_run(Record *records) {
        u32 number = record();
        if (number == 0) {
            number = atomic_add(&records->runs, 1u) + 1;
            records[number] = {identity(), identity(), 0};
        }
        records[number].add(total);
        *this = {identity(), number << TALLY_RUN_BITS};
    }

    void add(Wide value, Record *records) {
        if (length() == RUN)
            begin_run(records);
        *this = {combine(total, value), tally + 1};
    }

    // The values of `lanes`, in their order. The whole warp takes part. Without a branch in the
    // loop, its shuffles overlap.
    void add_lanes(u32 lanes, Wide own, Record *records) {
        static_assert(RUN >= WARP, "a warp's values end at most one run");
        u32 room = RUN - length(), added = 0;
        Wide overflow = identity();
#pragma unroll
        for (int lane = 0; lane < WARP; lane++) {
            Wide value = from_lane(own, lane);
            bool arrives = lanes >> lane & 1;
            total = arrives && added < room ? combine(total, value) : total;
            overflow = arrives && added >= room ? combine(overflow, value) : overflow;
            added += arrives;
        }
        if (added > room) {
            begin_run(records);
            total = overflow;
            added -= room;
        }
        tally += added;
    }
};

struct Cells {
    u32 *claims = (u32 *)shared_memory(); // cells share them, which only costs a few more rounds
    Record *records = (Record *)(claims + ORDERED_CLAIMS);
    Wide *totals;
    u16 *tallies;

    explicit Cells(const Tile &tile)
        : totals((Wide *)(records + tile.long_cells + 1)),
          tallies((u16 *)(totals + tile.cell_count())) {
        for (u32 i = threadIdx.x; i < ORDERED_CLAIMS; i += THREADS)
            claims[i] = 0;
        if (threadIdx.x == 0)
            records->runs = 0;
    }

    u32 &claim(u32 cell) const { return claims[cell % ORDERED_CLAIMS]; }
    Cell get(u32 cell) const { return {totals[cell], tallies[cell]}; }

    void set(u32 cell, Cell to) const {
        totals[cell] = to.total;
        tallies[cell] = u16(to.tally);
    }

    void store(const Operands &operands, At at, Cell cell) const {
        u32 arrivals = cell.length();
        if (cell.record()) {
            Record record = records[cell.record()];
            arrivals += record.runs * RUN;
            record.add(cell.total);
            cell.total = combine(record.of_spans, record.of_runs);
        }
        store_cell<ONCE>(operands, at, {{{cell.total}}}, arrivals);
    }
};

// A thread's entries of a chunk. Within a line, they are in order by warp, then by k, then by lane.
struct Chunk {
    static constexpr u32 SIZE = IN_FLIGHT * THREADS;

    u32 waiting[IN_FLIGHT]; // for that cell, or NO_CELL
    Wide values[IN_FLIGHT];

    template <class AnyIndex>
    Chunk(const Operands &operands, const AnyIndex &index, const Walk<ENTRY_RANK> &entries,
          const Tile &tile, const Line &line, u32 first) {
        // So many lanes of a warp share a line.
        u32 span = tile.lines_are_inner ? greater(u32(WARP) >> tile.line_bits, 1u)
                                        : lesser(line.team_size, u32(WARP));
        u32 own = first + (line.rank & -span) * IN_FLIGHT + (line.rank & (span - 1));
        auto at = [&](int k) {
            return line.at + entries.locate(lesser(Count(own + k * span), tile.entry_count() - 1));
        };
        Update updates[IN_FLIGHT];
        Count places[IN_FLIGHT];
        load_entries<AGAIN>(operands, index, at, places, updates);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            bool arrives =
                places[k] != SKIPPED && line.exists && own + k * span < tile.entry_count();
            waiting[k] = arrives ? line.cell(u32(places[k])) : NO_CELL;
            values[k] = total_of(updates[k]).lanes[0];
        }
    }

    bool waits() const {
        u32 all = NO_CELL;
#pragma unroll
        for (u32 cell : waiting)
            all &= cell;
        return all != NO_CELL;
    }

    // The highest bid wins: that of the latest round, and of those the earliest entry's. Returns
    // how many threads still wait.
    u32 add_earliest(const Cells &cells, u32 round) {
        auto bid = [&](int k) {
            return round * SIZE + SIZE - 1 - ((warp_id() * IN_FLIGHT + k) * WARP + lane_id());
        };
        bool takes_part = waits();
#pragma unroll
        for (int k = 0; k < IN_FLIGHT && takes_part; k++)
            if (waiting[k] != NO_CELL)
                atomic_max(&cells.claim(waiting[k]), bid(k));
        block_sync();
#pragma unroll
        for (int k = 0; k < IN_FLIGHT && takes_part; k++) {
            if (waiting[k] == NO_CELL || cells.claim(waiting[k]) != bid(k))
                continue;
            Cell cell = cells.get(waiting[k]);
            cell.add(values[k], cells.records);
            cells.set(waiting[k], cell);
            waiting[k] = NO_CELL;
        }
        return block_count(waits());
    }

    // Of the lanes that wait for one cell, the lowest adds the values of all.
    static void add_in_warp(const Cells &cells, u32 wanted, Wide own) {
        if (!warp_ballot(wanted != NO_CELL))
            return;
        u32 alike = warp_match(wanted);
        bool leads = wanted != NO_CELL && !(alike & lower_lanes());
        Cell cell = leads ? cells.get(wanted) : Cell();
        cell.add_lanes(leads ? alike : 0, own, cells.records);
        if (leads)
            cells.set(wanted, cell);
        warp_sync();
    }

    void add_in_turn(const Cells &cells) const {
        for (u32 warp = 0; warp < THREADS / WARP; warp++) {
#pragma unroll
            for (int k = 0; k < IN_FLIGHT && warp == warp_id(); k++)
                add_in_warp(cells, waiting[k], values[k]);
            block_sync();
        }
    }

    void add_to(const Cells &cells, u32 *round) {
        constexpr u32 FIRST_ROUNDS = 3, FEW_WAITING = 8;
        for (u32 rounds = 1, before = THREADS; u32 left = add_earliest(cells, ++*round);
             rounds++, before = left)
            if (rounds >= FIRST_ROUNDS && left > FEW_WAITING && left > before - before / 16)
                return add_in_turn(cells);
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(TILE_RESIDENT_THREADS, THREADS))
    KERNEL(Operands operands, IndexOf<INDEX, COMPONENTS, false> index, Walk<LINE_RANK> lines,
           Walk<ENTRY_RANK> entries, Walk<PLACE_RANK> places, Tile tile) {
    Cells cells(tile);
    Line line(tile, lines);
#pragma unroll 4
    for (u32 place = line.rank; place < tile.places; place += line.team_size)
        cells.set(line.cell(place),
                  {begin_cell(operands, line.at + places.locate(place)).total.lanes[0], 0});
    block_sync();

    for (u32 first = 0, round = 0; first < tile.entry_count(); first += line.stride())
        Chunk(operands, index, entries, tile, line, first).add_to(cells, &round);

#pragma unroll 4
    for (u32 place = line.rank; place < tile.places && line.exists; place += line.team_size)
        cells.store(operands, line.at + places.locate(place), cells.get(line.cell(place)));
}
